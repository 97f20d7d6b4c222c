"""The InstanceCatalog spec. Docstrings become the CRD's descriptions."""

from typing import Annotated, Self

from pydantic import Field, StrictBool, StrictInt, field_validator, model_validator

from poolfit.api.v1alpha1.node_pool import Count, LabelValue
from poolfit.quantities import CPU, MEMORY, ResourceList
from poolfit.schema import ClosedModel, Labels, Resources

MAX_TYPES = 5000


DAY_PATTERN = r"^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])$"


class OfferingSpec(ClosedModel):
    """One way to buy the type."""

    zone: LabelValue | None = None
    """The node's topology.kubernetes.io/zone."""
    capacity_type: LabelValue = "on-demand"
    """The node's karpenter.sh/capacity-type; on-demand by default."""
    price: Annotated[str, Field(pattern=r"^[0-9]{1,12}(\.[0-9]{1,12})?$")] | None = None
    """Per hour, as a decimal string. Reports take it for US dollars."""


class Ec2Spec(ClosedModel):
    """Marks an EC2 type, whose memory is as advertised and whose pod count follows from its interfaces."""

    network_interfaces: Count
    """On the default network card."""
    addresses_per_interface: Annotated[StrictInt, Field(ge=1, le=2**31 - 1)]
    """IPv4 addresses per network interface."""
    instance_store_gb: Count = Field(0, alias="instanceStoreGB")
    """All local disks together, in decimal GB."""
    other_cards: tuple[Count, ...] | None = Field(None, max_length=255)
    """The interfaces of each further network card. This and what follows default to the bundled type's."""
    ena: StrictBool | None = None
    """Whether it supports the Elastic Network Adapter."""
    nested_virtualization: StrictBool | None = None
    """Whether it supports nested virtualization."""
    enclaves: StrictBool | None = None
    """Whether it supports Nitro Enclaves."""


class AzureSpec(ClosedModel):
    """Marks an Azure size, whose memory is as advertised and which gets Karpenter's labels for it."""

    premium_io: StrictBool = Field(False, alias="premiumIO")
    """Whether it supports premium storage."""
    accelerated_networking: StrictBool = False
    """Whether it supports accelerated networking."""
    encryption_at_host: StrictBool = False
    """Whether it supports encryption at host."""
    ephemeral_os_disk_gb: Count = Field(0, alias="ephemeralOSDiskGB")
    """The largest ephemeral OS disk, in decimal GB."""
    ultra_ssd_zones: tuple[LabelValue, ...] = Field((), alias="ultraSSDZones", max_length=16)
    """The zones in which it can have ultra disks."""


class GceSpec(ClosedModel):
    """Marks a Compute Engine type, whose memory is as advertised and which gets Karpenter's labels for it."""

    accelerators: tuple[LabelValue, ...] = Field((), max_length=64)
    """The kinds that are built in, such as nvidia-l4."""
    local_ssd_gib: tuple[Count, ...] = Field((), alias="localSSDGiB", max_length=255)
    """The size of each local SSD that comes with it."""


class InstanceTypeSpec(ClosedModel):
    """A kind of machine."""

    name: Annotated[LabelValue, Field(min_length=1)]
    """The node's node.kubernetes.io/instance-type."""
    labels: Labels = Field(default_factory=dict)
    """Labels on every node of the type. Unless given, the os is linux and the arch amd64."""
    capacity: Resources
    """What a node reports as capacity. It needs cpu and memory; pods and storage default by profile."""
    offerings: tuple[OfferingSpec, ...] | None = None
    """Where the type is sold. By default on demand and in every zone; with an empty list, nowhere."""
    ec2: Ec2Spec | None = Field(None, alias="ec2")
    azure: AzureSpec | None = None
    gce: GceSpec | None = None

    @field_validator("capacity")
    @classmethod
    def _has_essentials(cls, capacity: ResourceList) -> ResourceList:
        if not capacity.amount(CPU) or not capacity.amount(MEMORY):
            raise ValueError("needs cpu and memory")
        return capacity


class InstanceCatalogSpec(ClosedModel):
    """The instance types."""

    instance_types: tuple[InstanceTypeSpec, ...] = Field(max_length=MAX_TYPES)
    """Each with a name of its own."""
    prices_as_of: Annotated[str, Field(pattern=DAY_PATTERN)] | None = None
    """The day on which the prices held, as YYYY-MM-DD."""
    region: LabelValue | None = None
    """The region that this catalog covers. A pool on Azure or GCP uses the catalog of its own region."""

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        seen = set()
        for entry in self.instance_types:
            if entry.name in seen:
                raise ValueError(f"instanceTypes lists {entry.name} twice")
            seen.add(entry.name)
        return self
