"""What is kept of a ResourceQuota, and what it charges a pod."""

from dataclasses import dataclass
from typing import Any

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.pods.spec import PodSpec
from poolfit.quantities import CPU, MEMORY, MILLI, PODS, ResourceList, is_bytes
from poolfit.schema import Manifest, Model, Resources, parse

QUOTA_FIELDS = keep(spec=keep("hard", "scopes", "scopeSelector"), status=keep("used"))


class _Spec(Model):
    hard: Resources = ResourceList()
    scopes: tuple[str, ...] = ()
    scope_selector: Any = None


class _Status(Model):
    used: Resources = ResourceList()


class _QuotaManifest(Model):
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True)
class Quota:
    """Its amounts are named `pods`, `requests.NAME` and `limits.NAME`."""

    hard: ResourceList
    used: ResourceList
    """By its status, which a manifest lacks."""
    is_scoped: bool


def read_quota(manifest: Manifest) -> Quota | None:
    """None for one that does not bear on pods."""
    quota = parse(_QuotaManifest, manifest)
    hard, used = map(_of_pods, (quota.spec.hard, quota.status.used))
    return Quota(hard, used, bool(quota.spec.scopes or quota.spec.scope_selector)) if hard else None


def charge_of(requests: ResourceList, limits: ResourceList) -> ResourceList:
    charge = {f"requests.{name}": amount for name, amount in requests.items() if name != PODS}
    return ResourceList(
        charge | {f"limits.{name}": amount for name, amount in limits.items()} | {PODS: MILLI}
    )


def unstated_amounts(pod: PodSpec) -> frozenset[str]:
    """A quota on cpu or memory wants it stated by each container, unless the pod has resources of its own."""
    if pod.pod_level.requests or pod.pod_level.limits:
        return frozenset()
    return frozenset(
        f"{side}.{name}"
        for container in (*pod.containers, *pod.init_containers)
        for side in ("requests", "limits")
        for name in (CPU, MEMORY)
        if name not in container.resources.side(side)
    )


def _of_pods(amounts: ResourceList) -> ResourceList:
    found: dict[str, int] = {}
    for given, amount in amounts.items():
        name = f"requests.{given}" if given == CPU or is_bytes(given) else given.removeprefix("count/")
        if name == PODS or (name.startswith(("requests.", "limits.")) and name != "requests.storage"):
            found[name] = min(amount, found.get(name, amount))
    return ResourceList(found)
