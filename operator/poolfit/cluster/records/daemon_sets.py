"""What is kept of a DaemonSet."""

from dataclasses import dataclass, replace

from pydantic import Field

from poolfit.cluster.records.pods import FIRST_GENERATION
from poolfit.pods.admission import template_errors
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import Workload, read_workload
from poolfit.schema import InvalidObject, Manifest, Model, parse


class _Annotations(Model):
    generation: str | int = Field("", alias="deprecated.daemonset.template.generation")


class _Metadata(Model):
    annotations: _Annotations = _Annotations()


class _UpdateStrategy(Model):
    type: str = ""


class _Spec(Model):
    update_strategy: _UpdateStrategy = _UpdateStrategy()


class _Envelope(Model):
    metadata: _Metadata
    spec: _Spec


@dataclass(frozen=True, slots=True)
class DaemonSet:
    """Its pod template, and what tells its own pods from those of an earlier one."""

    workload: Workload
    uid: str
    generation: str
    """Of its template, as its pods' labels give it."""
    rolls_out: bool
    """False under OnDelete, where old pods stay until someone deletes them."""

    @property
    def relevant_fields(self) -> object:
        """Without what changes with every node and rollout, and matters to no figure."""
        return self.workload.spec, self.uid, self.generation, self.rolls_out

    def applied_over(self, stored: "DaemonSet") -> "DaemonSet":
        """A manifest lacks the uid and the generation by which its pods are known."""
        return replace(stored, workload=self.workload, rolls_out=self.rolls_out)


def read_daemon_set(manifest: Manifest, rules: Rules) -> DaemonSet:
    """Raises InvalidObject for one that the server would not store."""
    workload = read_workload("DaemonSet", manifest, rules)
    if errors := template_errors(workload):
        raise InvalidObject(*errors)
    envelope = parse(_Envelope, manifest)
    rolls_out = envelope.spec.update_strategy.type != "OnDelete"
    generation = envelope.metadata.annotations.generation or workload.metadata.generation
    return DaemonSet(workload, workload.metadata.uid, str(generation or FIRST_GENERATION), rolls_out)
