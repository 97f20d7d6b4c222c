"""The instance types that a pool could have, before its requirements.

They come in layers: a catalog, then the image's operating system, then what the pool's Nodes show.
Last, the node class takes out those that it cannot launch.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace

from poolfit.cluster.node_index import NodeState
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.regions import RegionHints
from poolfit.instances.profiles import Profile
from poolfit.instances.types import InstanceType, OfferedType, Offering, price_key
from poolfit.pools.spec.imported import FROM_NODES
from poolfit.pools.spec.nodes import UNLABELLED, by_type, common_labels, most_settled
from poolfit.pools.spec.ruled_out import ClassFilter
from poolfit.providers.node_class import NodeClass, Objection
from poolfit.providers.protocol import Provider, RegionalTypes
from poolfit.providers.registry import CATALOGS, LABELS, PROVIDERS, labels_of
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.scheduling.labels import WellKnownLabels
from poolfit.scheduling.requirements import Requirements
from poolfit.wording import listed

_FROM_OBJECT = "InstanceCatalog"

_DEFAULT_WINDOWS_BUILD = "10.0.20348"  # Windows Server 2022
_NOT_ON_WINDOWS = "Windows needs amd64"


@dataclass(frozen=True, slots=True, kw_only=True)
class InstanceTypes(RegionalTypes):
    """A pool's types, and where they came from."""

    source: str
    well_known: WellKnownLabels
    type_keys: frozenset[str]
    """The labels that the type fixes: where it has no value for one, its nodes lack the label."""
    reservation_keys: frozenset[str] = frozenset()
    """Further labels of offerings, where the node class shows its reservations."""
    ruled_out: Mapping[str, str] = field(default_factory=dict)
    """By name, why the node class cannot launch a type. These are not in `all`."""
    excluded: tuple[OfferedType, ...] = ()
    """Those types."""
    unjudged: Mapping[str, str] = field(default_factory=dict)
    """By name, a need of the node class that a type is only taken to meet."""
    doubted: Mapping[str, str] = field(default_factory=dict)
    """By name, why the provider may not launch a type, though that is not certain."""
    catalog_doubt: str | None = None
    """Why the catalog may be another region's, or is and so is not used. It follows "because"."""
    label_notes: Mapping[str, str] = field(default_factory=dict)

    @property
    def offering_keys(self) -> frozenset[str]:
        return self.well_known.offering_keys | self.reservation_keys

    @property
    def keys(self) -> frozenset[str]:
        return self.type_keys | self.well_known.offering_keys

    @property
    def are_learnt(self) -> bool:
        """Whether only the types that run are known."""
        return self.source == FROM_NODES

    @property
    def title(self) -> str:
        if self.are_learnt:
            return "the pool's Nodes (its catalog.source)"
        return f"the catalog{f' for {self.region}' if self.region else ''}"

    def matching(
        self, requirements: Requirements, among: Iterable[OfferedType] | None = None
    ) -> Iterator[OfferedType]:
        """With only the offerings that the requirements allow."""
        on_type = requirements.restricted_to(self.type_keys)
        on_offering = requirements.restricted_to(self.offering_keys)
        allowed: dict[int, tuple[Offering, ...]] = {}  # by identity: types sold alike share their offerings
        for offered in self.all if among is None else among:
            if not on_type.allow(offered.instance_type.labels):
                continue
            if id(offered.offerings) not in allowed:
                allowed[id(offered.offerings)] = tuple(filter(on_offering.allow, offered.offerings))
            if offerings := allowed[id(offered.offerings)]:
                is_whole = len(offerings) == len(offered.offerings)
                yield offered if is_whole else OfferedType(offered.instance_type, offerings, offered.prices)

    def why_ruled_out(
        self, requirements: Requirements, among: Iterable[OfferedType] | None = None
    ) -> str | None:
        """What the node class does to types that meet the requirements, if anything: "rules out …"."""
        by_reason = defaultdict(list)
        for offered in self.matching(requirements, self.excluded if among is None else among):
            by_reason[self.ruled_out[offered.instance_type.name]].append(offered.instance_type.name)
        commonest = sorted(by_reason.items(), key=lambda entry: -len(entry[1]))[:3]
        phrases = [f"{listed(names, most=3)}, because {reason}" for reason, names in commonest]
        return f"rules out {'; and '.join(phrases)}" if phrases else None


def source_of(inputs: PoolInputs, provider: Provider) -> str:
    if stated := inputs.spec.catalog.source:
        return stated
    return _FROM_OBJECT if inputs.catalog else provider.catalog.source if provider.catalog else FROM_NODES


def has_own_types(inputs: PoolInputs, provider: Provider) -> bool:
    """Whether the provider knows more of them than a user's list says."""
    listed = inputs.catalog.types if inputs.catalog else ()
    is_listed = bool(listed) and all(provider.is_own_type(offered.instance_type) for offered in listed)
    return is_listed or source_of(inputs, provider) in CATALOGS


def region_of_pool(
    inputs: PoolInputs,
    provider: Provider,
    requirements: Requirements,
    nodes: Iterable[NodeState],
    hints: RegionHints,
    zones: frozenset[str],
) -> tuple[str | None, bool]:
    """As stated, else that of its subnets, its Nodes, the cluster's, its zones, or other pools' zones.

    Also whether that is a guess, as it is where the other pools name several regions.
    """
    # One repository may hold several clouds' pools.
    is_anothers = any(p.has_region(hints.stated or "") for p in PROVIDERS if p is not provider)
    flagged = None if is_anothers and not provider.has_region(hints.stated or "") else hints.stated
    if stated := inputs.spec.catalog.region or flagged:
        return stated, False

    def regions_of(zones: Iterable[str]) -> Counter[str]:
        return Counter(filter(None, map(provider.region_of, zones)))

    is_bundled = source_of(inputs, provider) in CATALOGS
    is_imported = bool(provider.listing_command(None))
    of_subnets = regions_of(name for name, _ in (inputs.node_class.zones if inputs.node_class else ()))
    of_nodes = Counter(filter(None, (state.node.labels.get(labels.REGION) for state in nodes)))
    # The zones of a user's own catalog may be named in any way.
    keys = LABELS.zone_keys if is_bundled or is_imported else LABELS.zone_keys - {labels.ZONE}
    required = Counter(requirements.named_values(labels.REGION))
    required += regions_of({zone for key in keys for zone in requirements.named_values(key)})
    own = (
        of_subnets
        or of_nodes
        or hints.of_nodes
        or regions_of(zones if is_bundled or is_imported else ())
        or required
    )
    counts = own or regions_of(hints.named.elements() if is_bundled or is_imported else ())
    is_guess = is_bundled and not own and len(counts) > 1
    return min(counts, key=lambda name: (-counts[name], name), default=None), is_guess


def catalog_types(
    inputs: PoolInputs,
    provider: Provider,
    requirements: Requirements,
    region: str | None,
    zones: frozenset[str],
) -> InstanceTypes:
    """No type at all where they are to be learnt from Nodes. `zones` are those that have a Node."""
    source, node_class = source_of(inputs, provider), inputs.node_class
    well_known = labels_of(provider) if has_own_types(inputs, provider) else LABELS
    type_keys = well_known.type_keys
    if source in CATALOGS:
        offered = CATALOGS[source].offered(region, inputs.node_class, requirements, zones)
    else:
        region = region or (inputs.catalog.region if inputs.catalog else None)
        named = zones | requirements.named_values(labels.ZONE)
        placed = (
            _in_region(inputs.catalog.types, provider, inputs.node_class, region, named)
            if inputs.catalog
            else ()
        )
        offered = RegionalTypes(region=region, all=tuple(placed))
        type_keys |= _keys_of(offered.all)
    found = {part.name: getattr(offered, part.name) for part in fields(offered)}
    found["all"] = tuple(map(provider.as_launched, offered.all))
    if node_class and node_class.labels and source != FROM_NODES:
        found["all"] = tuple(_with_labels(offered_type, node_class.labels) for offered_type in found["all"])
        type_keys = type_keys.union(node_class.labels)
    if node_class:
        found["label_notes"] = dict(node_class.label_notes)
        # Types that are learnt have only the offerings that run.
        found["reservation_keys"] = frozenset() if source == FROM_NODES else node_class.reservation_keys
    return InstanceTypes(source=source, well_known=well_known, type_keys=type_keys, **found)


def _with_labels(offered: OfferedType, fixed: Mapping[str, str | None]) -> OfferedType:
    merged = {**offered.instance_type.labels, **fixed}
    present = {key: value for key, value in merged.items() if value is not None}
    return replace(offered, instance_type=replace(offered.instance_type, labels=present))


def with_image_and_nodes(
    types: InstanceTypes,
    inputs: PoolInputs,
    provider: Provider,
    requirements: Requirements,
    profile: Profile,
    nodes: Iterable[NodeState],
) -> InstanceTypes:
    running = by_type(nodes)
    if types.are_learnt:
        learnt = tuple(_learnt(provider, name, same, None) for name, same in running.items())
        return _launchable(replace(types, all=learnt, type_keys=_keys_of(learnt)), inputs.node_class, {})
    known = tuple(_on_windows(types.all, inputs, requirements)) if profile.is_windows else types.all
    ruled_out = {
        offered.instance_type.name: _NOT_ON_WINDOWS
        for offered in (known if profile.is_windows else ())
        if offered.instance_type.labels[labels.ARCH] != "amd64"
    }
    # A type that runs exists, whatever the catalog or a provider's list says.
    names = {UNLABELLED, *(offered.instance_type.name for offered in known)}
    unlisted = (_learnt(provider, name, same, types) for name, same in running.items() if name not in names)
    every = (*_sold_where_they_run(known, running), *unlisted)
    types = replace(types, all=every)
    launched = (
        o.instance_type for o in known if inputs.is_karpenters and o.instance_type.name not in running
    )
    objections = {t.name: objection for t in launched if (objection := provider.left_out(t))}
    doubted = {name: objection.reason for name, objection in objections.items() if not objection.is_certain}
    wanted = _wanted(types, requirements, objections) if doubted else ()
    ruled_out |= {name: objection.reason for name, objection in objections.items() if name not in wanted}
    return _launchable(replace(types, doubted=doubted), inputs.node_class, ruled_out)


def _wanted(
    types: InstanceTypes, requirements: Requirements, objections: Mapping[str, Objection]
) -> set[str]:
    """The doubted types count only in a pool that names them, or has no others."""
    matching = {offered.instance_type.name for offered in types.matching(requirements)}
    if any(map(requirements.named_values, LABELS.naming_keys)) or matching <= objections.keys():
        return {name for name in matching & objections.keys() if not objections[name].is_certain}
    return set()


def _launchable(
    types: InstanceTypes, node_class: NodeClass | None, settled: Mapping[str, str]
) -> InstanceTypes:
    ruled_out, unjudged = dict(settled), {}
    if node_class:
        class_filter = ClassFilter(node_class)
        for instance_type in (offered.instance_type for offered in types.all):
            if instance_type.name not in settled and (objection := class_filter.objection(instance_type)):
                if objection.is_certain:
                    ruled_out[instance_type.name] = objection.reason
                else:
                    unjudged[instance_type.name] = objection.reason
    return replace(
        types,
        all=tuple(offered for offered in types.all if offered.instance_type.name not in ruled_out),
        excluded=tuple(offered for offered in types.all if offered.instance_type.name in ruled_out),
        ruled_out=ruled_out,
        unjudged=unjudged,
    )


def _in_region(
    catalog: Sequence[OfferedType],
    provider: Provider,
    node_class: NodeClass | None,
    region: str | None,
    zones: frozenset[str],
) -> Iterator[OfferedType]:
    """An InstanceCatalog's offerings, in the pool's region and subnets. One with no zone is in each."""
    subnets = dict(node_class.zones) if node_class else {}
    any_zone = sorted(subnets or zones)
    further = provider.zone_labels(region, node_class)
    reservations = sorted((node_class and node_class.reservations) or ())

    def placed(offering: Offering) -> Iterator[Offering]:
        for zone in [offering[labels.ZONE]] if labels.ZONE in offering else any_zone or [""]:
            implied = {labels.REGION: region, labels.ZONE: zone, **further.get(zone, {})}
            if not subnets or zone in subnets:
                yield {key: value for key, value in implied.items() if value} | dict(offering)

    distinct = {id(offered.offerings): offered.offerings for offered in catalog}
    offerings = {
        key: tuple(o for offering in sold for o in placed(offering)) for key, sold in distinct.items()
    }
    for offered in catalog:
        sold, name = offerings[id(offered.offerings)], offered.instance_type.name
        reserved = tuple(
            {**offering, labels.CAPACITY_TYPE: labels.RESERVED, **dict(reservation.labels)}
            for reservation in reservations
            if reservation.instance_type == name
            for offering in sold
            if offering.get(labels.ZONE) == reservation.zone
            and offering[labels.CAPACITY_TYPE] == labels.ON_DEMAND
        )
        yield replace(offered, offerings=sold + reserved if reserved else sold)


def _sold_where_they_run(
    offered_types: Sequence[OfferedType], running: Mapping[str, list[NodeState]]
) -> Iterator[OfferedType]:
    """A cloud brings types to further zones. One that the pool cannot use at all is not added."""
    for offered in offered_types:
        nodes = (state.node.labels for state in running.get(offered.instance_type.name, ()))
        seen = {
            (given[labels.ZONE], given.get(labels.CAPACITY_TYPE, labels.ON_DEMAND))
            for given in nodes
            # A Node outlasts its reservation.
            if labels.ZONE in given and given.get(labels.CAPACITY_TYPE) != labels.RESERVED
        }
        if seen and (new := seen - set(map(price_key, offered.offerings))):
            distinct = {id(other.offerings): other.offerings for other in offered_types}.values()
            alike = {tuple(o.items()): o for offerings in distinct for o in offerings if price_key(o) in new}
            yield replace(offered, offerings=(*offered.offerings, *alike.values()))
        else:
            yield offered


def _keys_of(offered_types: Iterable[OfferedType]) -> frozenset[str]:
    return LABELS.type_keys.union(*(offered.instance_type.labels for offered in offered_types))


def _on_windows(
    offered_types: Iterable[OfferedType], inputs: PoolInputs, requirements: Requirements
) -> Iterator[OfferedType]:
    build = inputs.node_class and inputs.node_class.windows_build
    build = build or min(requirements.named_values(labels.WINDOWS_BUILD), default=_DEFAULT_WINDOWS_BUILD)
    for offered in offered_types:
        changed = {labels.WINDOWS_BUILD: build, **offered.instance_type.labels, labels.OS: "windows"}
        yield replace(offered, instance_type=replace(offered.instance_type, labels=changed))


def _learnt(
    provider: Provider, name: str, running: Sequence[NodeState], beside: InstanceTypes | None
) -> OfferedType:
    """With no catalog beside it, the type has every label that its Nodes share."""
    nodes = [state.node for state in most_settled(running)]
    shared = common_labels([node.labels for node in nodes])
    kept = shared.keys() - LABELS.offering_keys - {labels.HOSTNAME} if beside is None else beside.type_keys
    offering_keys = LABELS.offering_keys if beside is None else beside.offering_keys
    offerings = {
        tuple((key, n.labels[key]) for key in sorted(offering_keys & n.labels.keys())) for n in nodes
    }
    measured = InstanceType(
        name=name,
        labels={key: value for key, value in shared.items() if key in kept},
        capacity=ResourceList.min_present(node.capacity for node in nodes),
        measured=True,
    )
    return OfferedType(provider.from_nodes(measured), tuple(map(dict, sorted(offerings))))
