"""The fields of a pod's status that bear on its size."""

from poolfit.pods.spec import ResourceBlock
from poolfit.quantities import ResourceList
from poolfit.schema import Model, Resources


class Allocation(Model):
    """What the kubelet has set aside, and what is in force."""

    allocated_resources: Resources = ResourceList()
    resources: ResourceBlock | None = None


class ContainerStatus(Allocation):
    name: str = ""


class PodCondition(Model):
    type: str = ""
    status: str | bool = ""  # unquoted in YAML, False is a boolean
    reason: str = ""


class PodStatus(Allocation):
    phase: str = ""
    qos_class: str = ""
    nominated_node_name: str = ""
    conditions: tuple[PodCondition, ...] = ()
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()

    @property
    def is_terminal(self) -> bool:
        """A pod that is only being deleted still holds its resources."""
        return self.phase in ("Succeeded", "Failed")

    @property
    def resize_is_infeasible(self) -> bool:
        return next((c.reason for c in self.conditions if c.type == "PodResizePending"), None) == "Infeasible"

    @property
    def is_unready(self) -> bool:
        """A snapshot may show only the reason, which a pod that is Ready lacks."""
        ready = (c for c in self.conditions if c.type == "Ready")
        return any(str(c.status) == "False" or (c.status == "" and c.reason) for c in ready)

    def of_container(self, name: str) -> ContainerStatus:
        statuses = self.container_statuses + self.init_container_statuses
        return next((status for status in statuses if status.name == name), _UNREPORTED)


_UNREPORTED = ContainerStatus()
NO_STATUS = PodStatus()
