"""Whether Karpenter would use one of its pools or node classes."""

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.schema import Manifest, Model, ObjectMeta, parse

# A condition's message may name the account's resources.
CONDITION_FIELDS = keep(conditions=keep("type", "status"))
# A pool's Ready does not depend on it.
REGISTRATION_HEALTHY = "NodeRegistrationHealthy"


class _Condition(Model):
    type: str = ""
    status: str | bool = ""  # unquoted in YAML, True is a boolean


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()


class _Envelope(Model):
    metadata: ObjectMeta = ObjectMeta()
    status: _Status = _Status()


def conditions_of(manifest: Manifest) -> dict[str, str]:
    return {each.type: str(each.status) for each in parse(_Envelope, manifest).status.conditions}


def why_unready(manifest: Manifest) -> str | None:
    """Worded to follow the object's name. A manifest has no status, and is taken to become Ready."""
    if parse(_Envelope, manifest).metadata.deletion_timestamp:
        return "is being deleted"
    conditions = conditions_of(manifest)
    if (ready := conditions.pop("Ready", "True")) == "True":
        return None
    failed = [f"{name}=False" for name, status in sorted(conditions.items()) if status == "False"]
    return f"is not Ready ({', '.join(failed) or f'Ready={ready}'})"
