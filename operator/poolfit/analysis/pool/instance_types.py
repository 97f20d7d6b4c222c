"""The instance types that a pool could have, before its requirements: from a catalog, or from its Nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from poolfit.cluster.node_index import NodeState
from poolfit.cluster.view import PoolInputs, PoolView
from poolfit.instances.types import InstanceType, OfferedType, Offering
from poolfit.providers.aws import ec2
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirements

EC2, NODES = "EC2", "Nodes"

_UNLABELLED = "unknown"
_DEFAULT_WINDOWS_BUILD = "10.0.20348"


@dataclass(frozen=True, slots=True, kw_only=True)
class InstanceTypes:
    source: str
    region: str | None
    all: tuple[OfferedType, ...]
    type_keys: frozenset[str] = labels.TYPE_KEYS
    """The labels that the type fixes: where it has no value for one, its nodes lack the label."""
    guessed_region: bool = False
    unlisted_zones: tuple[str, ...] = ()
    """Zones that are taken to sell every type."""
    assumes_reservations: bool = False

    @property
    def keys(self) -> frozenset[str]:
        return self.type_keys | labels.OFFERING_KEYS

    @property
    def title(self) -> str:
        if self.source == NODES:
            return "the pool's Nodes (its catalog.source)"
        return f"the catalog{f' for {self.region}' if self.region else ''}"

    def matching(
        self, requirements: Requirements, among: Iterable[OfferedType] | None = None
    ) -> Iterator[OfferedType]:
        """With only the offerings that the requirements allow."""
        on_type = requirements.restricted_to(self.type_keys)
        on_offering = requirements.restricted_to(labels.OFFERING_KEYS)
        allowed: dict[int, tuple[Offering, ...]] = {}  # by identity: types sold alike share their offerings
        for offered in self.all if among is None else among:
            if not on_type.allow(offered.instance_type.labels):
                continue
            if id(offered.offerings) not in allowed:
                allowed[id(offered.offerings)] = tuple(filter(on_offering.allow, offered.offerings))
            if offerings := allowed[id(offered.offerings)]:
                yield OfferedType(offered.instance_type, offerings, offered.prices)


def source_of(inputs: PoolInputs) -> str:
    reference = inputs.class_ref
    follows_another_provider = inputs.spec.karpenter_node_pool_ref and reference and not reference.is_ec2
    return inputs.spec.catalog.source or (NODES if follows_another_provider else EC2)


def by_type(members: Iterable[NodeState]) -> dict[str, list[NodeState]]:
    """Leaves out Nodes that have not reported their size yet."""
    groups = defaultdict(list)
    for member in members:
        if member.node.capacity:
            groups[member.node.labels.get(labels.INSTANCE_TYPE) or _UNLABELLED].append(member)
    return dict(sorted(groups.items()))


def most_settled(members: Sequence[NodeState]) -> Sequence[NodeState]:
    """The settled ones, or all if none is."""
    return [member for member in members if member.node.settled] or members


def instance_types_of(view: PoolView, requirements: Requirements, *, gaps: bool) -> InstanceTypes:
    inputs, source = view.inputs, source_of(view.inputs)
    region, running = _region(view, requirements), by_type(view.members)
    if source == NODES:
        offered_types = tuple(_learnt(group, None) for group in running.items())
        return InstanceTypes(
            source=source, region=region, all=offered_types, type_keys=_keys_of(offered_types)
        )
    if inputs.catalog is None:
        types = _from_ec2(view, requirements, region)
    else:
        offered_types = tuple(_in_region(inputs.catalog, region, view, requirements))
        types = InstanceTypes(
            source=source, region=region, all=offered_types, type_keys=_keys_of(offered_types)
        )
    offered_types = tuple(_on_windows(types.all, inputs, requirements)) if gaps else types.all
    # A type that runs exists, whatever the catalog says.
    known = {_UNLABELLED, *(offered.instance_type.name for offered in types.all)}
    learnt = (_learnt(group, types.type_keys) for group in running.items() if group[0] not in known)
    return replace(types, all=(*_sold_where_they_run(offered_types, running), *learnt))


def _sold_where_they_run(
    offered_types: Sequence[OfferedType], running: Mapping[str, list[NodeState]]
) -> Iterator[OfferedType]:
    """AWS brings types to further zones. One that the pool cannot use at all is not added."""
    for offered in offered_types:
        nodes = (member.node.labels for member in running.get(offered.instance_type.name, ()))
        seen = {
            (given[labels.ZONE], given.get(labels.CAPACITY_TYPE, labels.ON_DEMAND))
            for given in nodes
            if labels.ZONE in given
        }
        if seen and (new := seen - set(map(_way, offered.offerings))):
            distinct = {id(other.offerings): other.offerings for other in offered_types}.values()
            alike = {tuple(o.items()): o for offerings in distinct for o in offerings if _way(o) in new}
            yield replace(offered, offerings=(*offered.offerings, *alike.values()))
        else:
            yield offered


def _way(offering: Offering) -> tuple[str | None, str | None]:
    return offering.get(labels.ZONE), offering.get(labels.CAPACITY_TYPE)


def _keys_of(offered_types: Iterable[OfferedType]) -> frozenset[str]:
    return labels.TYPE_KEYS.union(*(offered.instance_type.labels for offered in offered_types))


def _region(view: PoolView, requirements: Requirements) -> str | None:
    node_class = view.inputs.node_class
    of_subnets = (
        Counter(filter(None, (ec2.region_of(name) for name, _ in node_class.zones))) if node_class else None
    )
    required = Counter(requirements.named_values(labels.REGION))
    zones = requirements.named_values(labels.ZONE) if source_of(view.inputs) == EC2 else frozenset()
    required.update(filter(None, map(ec2.region_of, zones | requirements.named_values(labels.ZONE_ID))))
    counts = of_subnets or view.totals.regions or view.regions or required
    return view.inputs.spec.catalog.region or min(counts, key=lambda n: (-counts[n], n), default=None)


def _from_ec2(view: PoolView, requirements: Requirements, named_region: str | None) -> InstanceTypes:
    region, node_class = named_region or ec2.DEFAULT_REGION, view.inputs.node_class
    subnets = tuple(
        zone for zone in (node_class.zones if node_class else ()) if ec2.region_of(zone[0]) == region
    )
    zones = subnets or _known_zones(view, requirements, region)
    reservations = node_class.reservations if node_class else None
    if reservations is None and labels.RESERVED not in requirements.named_values(labels.CAPACITY_TYPE):
        reservations = frozenset()
    return InstanceTypes(
        source=EC2,
        region=region,
        all=ec2.offered_types(region, zones, reservations),
        guessed_region=named_region is None,
        unlisted_zones=tuple(zone[0] for zone in zones if not ec2.find_zone(region, zone)),
        assumes_reservations=reservations is None,
    )


def _known_zones(view: PoolView, requirements: Requirements, region: str) -> tuple[ec2.ZoneRef, ...]:
    listed = ec2.zones_of(region)
    # A zone is real if a Node runs in it or it is named like a Local Zone; any other is a typing error.
    real = {zone for zone in view.zones if ec2.region_of(zone) == region}
    prefix = f"{region}-" if listed else region
    real |= {zone for zone in requirements.named_values(labels.ZONE) if zone.startswith(prefix)}
    if not listed:
        real = real or {f"{region}{letter}" for letter in "abc"}
    return (*listed, *((name, None) for name in sorted(real - dict(listed).keys())))


def _in_region(
    catalog: Sequence[OfferedType], region: str | None, view: PoolView, requirements: Requirements
) -> Iterator[OfferedType]:
    """An InstanceCatalog's offerings, in the pool's region and subnets. One with no zone is in each."""
    node_class = view.inputs.node_class
    subnets = dict(node_class.zones) if node_class else {}
    any_zone = sorted(subnets or view.zones | requirements.named_values(labels.ZONE))
    zone_ids = dict(ec2.zones_of(region or "")) | subnets
    reservations = (node_class and node_class.reservations) or frozenset()

    def placed(offering: Offering) -> Iterator[Offering]:
        for zone in [offering[labels.ZONE]] if labels.ZONE in offering else any_zone or [""]:
            implied = {labels.REGION: region, labels.ZONE: zone, labels.ZONE_ID: zone_ids.get(zone)}
            if not subnets or zone in subnets:
                yield {key: value for key, value in implied.items() if value} | dict(offering)

    distinct = {id(offered.offerings): offered.offerings for offered in catalog}
    offerings = {
        key: tuple(o for offering in sold for o in placed(offering)) for key, sold in distinct.items()
    }
    for offered in catalog:
        sold, name = offerings[id(offered.offerings)], offered.instance_type.name
        reserved = tuple(
            {**offering, labels.CAPACITY_TYPE: labels.RESERVED}
            for offering in (sold if reservations else ())
            if (name, offering.get(labels.ZONE)) in reservations
            and offering[labels.CAPACITY_TYPE] == labels.ON_DEMAND
        )
        yield replace(offered, offerings=sold + reserved if reserved else sold)


def _on_windows(
    offered_types: Iterable[OfferedType], inputs: PoolInputs, requirements: Requirements
) -> Iterator[OfferedType]:
    build = inputs.node_class and inputs.node_class.windows_build
    build = build or min(requirements.named_values(labels.WINDOWS_BUILD), default=_DEFAULT_WINDOWS_BUILD)
    for offered in offered_types:
        given = offered.instance_type.labels
        if given[labels.ARCH] == "amd64":
            changed = {labels.WINDOWS_BUILD: build, **given, labels.OS: "windows"}
            yield replace(offered, instance_type=replace(offered.instance_type, labels=changed))


def _learnt(group: tuple[str, list[NodeState]], type_keys: frozenset[str] | None) -> OfferedType:
    """With no keys given, the type has every label that its Nodes share."""
    name, members = group
    nodes = [member.node for member in most_settled(members)]
    shared = common_labels([node.labels for node in nodes])
    kept = shared.keys() - labels.OFFERING_KEYS - {labels.HOSTNAME} if type_keys is None else type_keys
    ways = {
        tuple((key, n.labels[key]) for key in sorted(labels.OFFERING_KEYS & n.labels.keys())) for n in nodes
    }
    on_ec2 = ec2.types_by_name().get(name)
    instance_type = InstanceType(
        name=name,
        labels={key: value for key, value in shared.items() if key in kept},
        capacity=ResourceList.min_present(node.capacity for node in nodes),
        ec2=on_ec2.ec2 if on_ec2 else None,
        measured=True,
    )
    return OfferedType(instance_type, tuple(map(dict, sorted(ways))))


def common_labels(every: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {key: value for key, value in every[0].items() if all(other.get(key) == value for other in every)}
