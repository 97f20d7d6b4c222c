"""The fields of a pod that decide its size and its place."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from poolfit.pods.spec_fields import IRRELEVANT, IRRELEVANT_VOLUMES
from poolfit.quantities import ResourceList
from poolfit.scheduling.affinity import Affinity, unknown_parts
from poolfit.scheduling.ports import ANY_ADDRESS, HostPort
from poolfit.scheduling.taints import Toleration
from poolfit.scheduling.topology import SpreadConstraint
from poolfit.schema import Labels, Model, SignedResources

Side = Literal["requests", "limits"]
SIDES: tuple[Side, ...] = ("requests", "limits")


class ResourceBlock(Model):
    """A `resources` field, of a container or of the pod."""

    requests: SignedResources = ResourceList()
    limits: SignedResources = ResourceList()
    claims: tuple[Any, ...] = ()

    def side(self, side: Side) -> ResourceList:
        return self.requests if side == "requests" else self.limits

    def filled_from(self, *, requests: ResourceList, limits: ResourceList) -> Self:
        """With these as defaults for the names that are missing."""
        return self.model_copy(update={"requests": requests | self.requests, "limits": limits | self.limits})


NO_RESOURCES = ResourceBlock()


class Port(Model):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = Field("", alias="hostIP")
    protocol: str = ""


class Container(Model):
    name: str = ""
    resources: ResourceBlock = NO_RESOURCES
    restart_policy: str = ""
    ports: tuple[Port, ...] = ()

    @property
    def is_sidecar(self) -> bool:
        """Meaningful for an init container only."""
        return self.restart_policy == "Always"


class PodSize(Model):
    """The part of a spec that decides its size."""

    containers: tuple[Container, ...] = Field(min_length=1)
    init_containers: tuple[Container, ...] = ()
    resources: ResourceBlock | None = None
    overhead: SignedResources = ResourceList()
    node_name: str = ""

    @property
    def pod_level(self) -> ResourceBlock:
        return self.resources or NO_RESOURCES

    @property
    def all_containers(self) -> tuple[Container, ...]:
        return self.init_containers + self.containers

    @property
    def host_ports(self) -> tuple[HostPort, ...]:
        """Those that the pod holds for as long as it runs."""
        sidecars = [container for container in self.init_containers if container.is_sidecar]
        return tuple(
            HostPort(port.host_port, port.protocol or "TCP", port.host_ip or ANY_ADDRESS, of_sidecar)
            for containers, of_sidecar in ((self.containers, False), (sidecars, True))
            for container in containers
            for port in container.ports
            if port.host_port
        )

    def container_paths(self) -> Iterator[tuple[str, Container]]:
        for field, containers in (("initContainers", self.init_containers), ("containers", self.containers)):
            for index, container in enumerate(containers):
                yield f"{field}[{index}]", container

    def with_each_container(self, field: str, value: Callable[[Container], object]) -> Self:
        """With one field replaced in every app and init container."""

        def replaced(containers: tuple[Container, ...]) -> tuple[Container, ...]:
            return tuple(container.model_copy(update={field: value(container)}) for container in containers)

        return self.model_copy(
            update={
                "containers": replaced(self.containers),
                "init_containers": replaced(self.init_containers),
            }
        )


class Named(Model):
    """A list entry of which only the name is read."""

    name: str = ""


class ClaimSource(Model):
    claim_name: str = ""


class EphemeralSource(Model):
    volume_claim_template: Any = None


class Volume(Named):
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: EphemeralSource | None = None
    disk: str = ""
    """The field by which it names a disk itself, without a claim."""

    @model_validator(mode="before")
    @classmethod
    def _name_the_disk(cls, data: Any) -> Any:
        return data | {"disk": inline_disk(data)} if isinstance(data, dict) else data


class PodSpec(PodSize):
    node_selector: Labels = Field(default_factory=dict)
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    host_network: bool = False
    runtime_class_name: str = ""
    os: Named = Named()
    scheduling_gates: tuple[Named, ...] = ()
    resource_claims: tuple[Named, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    volumes: tuple[Volume, ...] = ()
    scheduler_name: str = ""
    priority: int | None = None
    priority_class_name: str = ""
    preemption_policy: str = ""
    unknown_fields: tuple[str, ...] = ()
    """The names of those that may matter, such as a newer Kubernetes has."""
    unknown_affinity: tuple[str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return data | {
            "unknownFields": unknown_fields(data),
            "unknownAffinity": unknown_parts(data.get("affinity")),
        }

    def claim_names(self, pod_name: str) -> Iterator[str]:
        for volume in self.volumes:
            if volume.persistent_volume_claim:
                yield volume.persistent_volume_claim.claim_name
            elif volume.ephemeral is not None:
                yield f"{pod_name}-{volume.name}"


EVALUATED = frozenset(str(field.alias) for field in PodSpec.model_fields.values()) - {
    "unknownFields",
    "unknownAffinity",
}
_KNOWN = EVALUATED | IRRELEVANT
_NO_DISK = IRRELEVANT_VOLUMES | {"name", "persistentVolumeClaim", "ephemeral"}


def unknown_fields(spec: Mapping[str, Any]) -> list[str]:
    return sorted(str(name) for name in spec.keys() - _KNOWN if spec[name] is not None)


def inline_disk(volume: Mapping[str, Any]) -> str:
    return next((str(name) for name in volume if name not in _NO_DISK and volume[name] is not None), "")
