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


class _Envelope(Model):
    metadata: _Metadata


@dataclass(frozen=True, slots=True)
class DaemonSet:
    """Its pod template, and what tells its own pods from those of an earlier one."""

    workload: Workload
    uid: str
    generation: str
    """Of its template, as its pods' labels give it."""

    @property
    def relevant_fields(self) -> object:
        """Without what changes with every node and rollout, and matters to no figure."""
        return self.workload.spec, self.uid, self.generation

    def applied_over(self, stored: "DaemonSet") -> "DaemonSet":
        """A manifest lacks the uid and the generation by which its pods are known."""
        return replace(stored, workload=self.workload)


def read_daemon_set(manifest: Manifest, rules: Rules) -> DaemonSet:
    """Raises InvalidObject for one that the server would not store."""
    workload = read_workload("DaemonSet", manifest, rules)
    if errors := template_errors(workload):
        raise InvalidObject(*errors)
    generation = parse(_Envelope, manifest).metadata.annotations.generation or workload.metadata.generation
    return DaemonSet(workload, workload.metadata.uid, str(generation or FIRST_GENERATION))
