"""What is kept of a DaemonSet."""

from dataclasses import dataclass, field, replace

from pydantic import Field

from poolfit.cluster.records.labels import object_labels
from poolfit.cluster.records.pods import FIRST_GENERATION
from poolfit.cluster.records.policies.strategies import (
    ON_DELETE,
    Strategy,
    TemplateMarks,
    read_marks,
    read_strategy,
)
from poolfit.instances.network import PodNetwork
from poolfit.pods.admission import template_errors
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import Workload, read_template_meta, read_workload
from poolfit.providers.registry import CNIS
from poolfit.quantities import ResourceList
from poolfit.scheduling.selectors import ObjectLabels
from poolfit.schema import InvalidObject, Manifest, Model, parse
from poolfit.variables import main_container, read_variables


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
    strategy: Strategy
    network: PodNetwork | None
    """Only the CNI's has one."""
    labels: ObjectLabels
    """Of its pods."""
    marks: TemplateMarks
    injected: ResourceList = field(default_factory=ResourceList)
    """What webhooks added to the pods of the template that a change has replaced."""

    @property
    def rolls_out(self) -> bool:
        """False under OnDelete, where old pods stay until someone deletes them."""
        return self.strategy.type != ON_DELETE

    @property
    def relevant_fields(self) -> object:
        """Without what changes with every node and rollout, and matters to no figure."""
        template = self.workload.spec, self.labels, self.injected
        return template, self.uid, self.generation, self.strategy, self.network

    def applied_over(self, stored: "DaemonSet") -> "DaemonSet":
        """A manifest lacks the uid and the generation by which its pods are known."""
        return replace(self, uid=stored.uid, generation=stored.generation)


def read_daemon_set(namespace: str, manifest: Manifest, rules: Rules) -> DaemonSet:
    """Raises InvalidObject for one that the server would not store."""
    workload = read_workload("DaemonSet", manifest, rules)
    if errors := template_errors(workload):
        raise InvalidObject(*errors)
    envelope = parse(_Envelope, manifest)
    strategy = read_strategy("DaemonSet", manifest)
    assert strategy is not None
    generation = envelope.metadata.annotations.generation or workload.metadata.generation
    network = None
    if cni := CNIS.get(workload.metadata.name):
        container = main_container(manifest["spec"]["template"]["spec"], cni.name)
        network = cni.read(f"{namespace}/{cni.name}", read_variables(container, cni.variables))
    meta = read_template_meta("DaemonSet", manifest)
    own = object_labels(namespace, meta.labels, meta.annotations)
    uid = workload.metadata.uid
    return DaemonSet(
        workload, uid, str(generation or FIRST_GENERATION), strategy, network, own, read_marks(manifest)
    )
