"""The records of one cluster, and which pools a change has made stale."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from poolfit.api.v1alpha1.snapshot import unfilled_of, was_accepted
from poolfit.cluster.claims import ClaimResolver
from poolfit.cluster.daemon_index import DaemonIndex
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.discovery import DiscoveryPlan, plan_discovery
from poolfit.cluster.drift import Drift
from poolfit.cluster.kind import Kind, ReadContext, Record
from poolfit.cluster.kinds import (
    AUTOSCALER_STATUS,
    AUTOSCALERS,
    BUDGET,
    CAPACITY_BUFFER,
    CSI_NODE,
    DAEMON_SET,
    DEPLOYMENT,
    KARPENTER_POOL,
    KINDS,
    LIMIT_RANGE,
    NAMESPACE,
    NO_CAPACITY,
    NODE,
    NODE_CLAIM,
    NODE_OVERLAY,
    NODE_POOL,
    ON_PLACEMENT,
    POD,
    PRIORITY_CLASS,
    QUOTA,
    REVISION,
    RUNTIME_CLASS,
    TEMPLATES,
    VOLUME,
)
from poolfit.cluster.launches import StartingClaims
from poolfit.cluster.node_index import NodeIndex, with_nominated
from poolfit.cluster.pool_inputs import inputs_of
from poolfit.cluster.records import karpenter
from poolfit.cluster.records.karpenter import KarpenterSettings
from poolfit.cluster.records.nodes import Node, is_unready
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import Pod
from poolfit.cluster.records.workloads import WorkloadTemplate, read_stored_workload
from poolfit.cluster.regions import RegionHints, places_named
from poolfit.cluster.templates import buffer_notes, templates_of, with_buffers
from poolfit.cluster.totals import PodTotals, Sign, swap, tally
from poolfit.cluster.view import ClusterView, InvalidView, PoolView
from poolfit.cluster.volume_index import VolumeIndex
from poolfit.instances.network import PodNetwork
from poolfit.instances.prices import PriceList
from poolfit.pods.policies import Policies
from poolfit.pods.versions import DEFAULT_VERSION, rules_for
from poolfit.quantities import ResourceList
from poolfit.scheduling import labels
from poolfit.schema import FieldError, InvalidObject, Manifest


class ClusterState:
    """A record of each object, keyed by `namespace/name`, or by name where it has no namespace."""

    def __init__(self, kubernetes_version: str = DEFAULT_VERSION, *, partial: bool = False) -> None:
        """A partial state, as from files, may lack kinds that the real cluster has."""
        # Other projects' kinds of workload join these as they come.
        self._records: dict[Kind[Any], dict[str, Any]] = defaultdict(dict, {k: {} for k in KINDS.values()})
        self.unreadable: Mapping[Kind[Any], dict[str, str]] = defaultdict(
            dict, {k: {} for k in KINDS.values()}
        )
        self.pools, self.pods = self.records(NODE_POOL), self.records(POD)
        self.rules = rules_for(kubernetes_version)
        self.policies = Policies(partial, self._records[LIMIT_RANGE], self._records[RUNTIME_CLASS])
        self.nodes = NodeIndex()
        self.stale: set[str] = set()
        self.discovery_is_stale = True
        """Also set by any other change that is not a pod's."""
        self.placement_has_changed = False
        self.has_old_snapshot = False
        self.now: int | None = None
        """For whoever reads the cluster to set, in seconds since 1970."""
        self.refused: set[Kind[Any]] = set()
        self.live_prices: PriceList | str | None = None
        """From Karpenter's metrics, or why there are none though they were asked for."""
        self.unfilled: dict[str, str] = {}
        """By `Kind/key`, the fields that were written as variables which nothing filled."""
        self.refusals: dict[str, tuple[FieldError, ...]] = {}
        """Likewise, why Karpenter would not accept a manifest."""
        self._stated_settings = KarpenterSettings()
        self._gates_of_original: frozenset[str] = frozenset()
        """In a copy, since a gate stays on when a change replaces the objects that showed it."""
        self._stated_region: str | None = None
        self._named_places: Counter[str] = Counter()
        self._controller_pods: dict[str, Pod] = {}
        self._networks: dict[str, PodNetwork] = {}
        self._daemons = DaemonIndex(self.records(DAEMON_SET))
        self._volumes = VolumeIndex()
        self._claims = StartingClaims(self)
        self._in_flight: Mapping[str, Node] = {}
        self._pod_totals = PodTotals()
        self._last_pending: Mapping[WorkloadShape, int] = {}
        self._drift: dict[str, Drift] = {}
        self._views: dict[str, PoolView | InvalidView] = {}

    def records(self, kind: Kind[Record]) -> Mapping[str, Record]:
        return self._records[kind]

    def put(self, kind: Kind[Any], key: str, manifest: Manifest) -> None:
        """Add or replace an object. One that raises InvalidObject counts as absent and is remembered."""
        try:
            record = kind.read(manifest, ReadContext(key.partition("/")[0], self.policies, self.rules))
        except InvalidObject as invalid:
            self.store(kind, key, None, str(invalid))
            self._note_refusals(kind, key, manifest, invalid.errors)
            raise
        self._note_refusals(kind, key, manifest, ())
        self.store(kind, key, record)
        swap(self.unfilled, f"{kind.title}/{key}", unfilled_of(manifest) if record else None)

    def _note_refusals(
        self, kind: Kind[Any], key: str, manifest: Manifest, faults: Sequence[FieldError]
    ) -> None:
        if kind.refusals:
            found = (
                {} if was_accepted(manifest) else {f.field: f for f in (*kind.refusals(manifest), *faults)}
            )
            swap(self.refusals, f"{kind.title}/{key}", tuple(found.values()) or None)

    def remove(self, kind: Kind[Any], key: str) -> None:
        self.store(kind, key, None)
        self.unfilled.pop(f"{kind.title}/{key}", None)
        self.refusals.pop(f"{kind.title}/{key}", None)

    def store(self, kind: Kind[Record], key: str, record: Record | None, fault: str | None = None) -> None:
        """Set an object's record, or why it has none."""
        stored: Any = self._with_volumes(record) if isinstance(record, Pod) and record.claims else record
        if (previous := swap(self._records[kind], key, stored)) != stored:
            self._index(kind, key, previous, stored)
        if swap(self.unreadable[kind], key, fault) != fault and kind.fault_is_reported:
            self._outdate_all()

    def copy(self) -> "ClusterState":
        """Records never change, so the two share them."""
        twin = ClusterState(self.rules.version, partial=self.policies.partial)
        twin._adopt_pods(self)
        for kind, records in self._records.items():
            twin.unreadable[kind].update(self.unreadable[kind])
            for key, record in records.items() if kind is not POD else ():
                twin.store(kind, key, record)
        twin.refused, twin.live_prices = set(self.refused), self.live_prices
        twin.has_old_snapshot, twin.unfilled = self.has_old_snapshot, dict(self.unfilled)
        twin.refusals, twin.now = dict(self.refusals), self.now
        twin._stated_settings, twin._stated_region = self._stated_settings, self._stated_region
        twin._drift, twin._gates_of_original = dict(self._drift), self._gates_in_use()
        twin._daemons.adopt(self.daemons())
        return twin

    def _adopt_pods(self, other: "ClusterState") -> None:
        """With their totals, since to count each again is most of the cost of a copy. It has no Node yet."""
        self._records[POD].update(other.pods)
        self.nodes.adopt_pods(other.nodes)
        self._daemons.adopt_pods(other._daemons)
        self._volumes.claimants = {claim: pods.copy() for claim, pods in other._volumes.claimants.items()}
        self._pod_totals, self._controller_pods = other._pod_totals.copy(), dict(other._controller_pods)

    def set_kubernetes_version(self, version: str) -> None:
        if (rules := rules_for(version)) != self.rules:
            self.rules = rules
            self._outdate_daemons()

    def set_refused(self, kind: Kind[Any], *, is_refused: bool) -> None:
        if is_refused != (kind in self.refused):
            self.refused ^= {kind}
            self._outdate_all()

    def set_live_prices(self, prices: PriceList | str | None) -> None:
        if prices != self.live_prices:
            self.live_prices = prices
            self._outdate_all()

    def state_karpenter_settings(self, settings: KarpenterSettings) -> None:
        """They win over those that its objects show."""
        self._stated_settings = settings
        self._outdate_all()

    def state_region(self, region: str | None) -> None:
        """It wins over all but a pool's own `spec.catalog.region`."""
        if region != self._stated_region:
            self._stated_region = region
            self._outdate_all()

    def karpenter_settings(self) -> KarpenterSettings:
        """Those of its Deployment, or else of its newest Pod."""
        pods = sorted(self._controller_pods.items(), key=lambda entry: (entry[1].created, entry[0]))
        deployments = {key: record for key, record in self.records(DEPLOYMENT).items() if record.karpenter}
        shown = [deployments[key].karpenter for key in sorted(deployments)]
        shown += (pod.karpenter for _, pod in reversed(pods))
        settings = next(filter(None, shown), KarpenterSettings()) | self._stated_settings
        return replace(settings, gates_in_use=self._gates_in_use())

    def _gates_in_use(self) -> frozenset[str]:
        gates = set(self._gates_of_original)
        if any(overlay.has_status for overlay in self.records(NODE_OVERLAY).values()):
            gates.add(karpenter.NODE_OVERLAY)
        static = {name for name, p in self.records(KARPENTER_POOL).items() if p.spec.replicas is not None}
        if static and any(n.labels.get(labels.NODEPOOL) in static for n in self.records(NODE).values()):
            gates.add(karpenter.STATIC_CAPACITY)
        return frozenset(gates)

    def networks(self) -> dict[str, PodNetwork]:
        """By the name of each CNI. Of two DaemonSets with that name, kube-system's counts."""
        ordered = sorted(self._networks, key=lambda key: (key.startswith("kube-system/"), key))
        return {key.partition("/")[2]: self._networks[key] for key in ordered}

    def set_drift(self, pool: str, drift: Drift) -> None:
        self._drift[pool] = drift
        self.stale.add(pool)

    @property
    def has_changed(self) -> bool:
        return bool(self.stale) or self.discovery_is_stale or self.placement_has_changed

    def daemons(self) -> tuple[Daemon, ...]:
        return self._daemons.daemons(self.policies, self.rules)

    def templates(self) -> Iterator[WorkloadTemplate]:
        foreign = sorted((kind for kind in self._records if kind.title not in KINDS), key=repr)
        records = [entry for kind in (*TEMPLATES, *foreign) for entry in self._records[kind].items()]
        return with_buffers(templates_of(records, self, self._resolver(), self.rules), self)

    def templates_for(self, kind: Kind[Any], key: str, manifest: Manifest) -> list[WorkloadTemplate]:
        """Of a workload or a Pod that is not stored. Raises InvalidObject."""
        stored = read_stored_workload(kind.kind, key.partition("/")[0], manifest, self.rules)
        return list(templates_of([(key, stored)], self, self._resolver(), self.rules))

    def workload_of(self, key: str) -> WorkloadShape | None:
        """What a pod would ask of a node if it had none."""
        pod = self.pods[key]
        if not (pod.claims and (workload := pod.shape.workload)):
            return pod.shape.workload
        return self._resolver().resolve(workload, pod.claims, pod.claim_templates, lambda k, _: k == key)

    def is_pending(self, key: str) -> bool:
        """A pod is also Pending if the Node that it is nominated for has gone."""
        pod = self.pods[key]
        return pod.is_pending or bool(pod.nominated_node and pod.nominated_node not in self.records(NODE))

    def _resolver(self) -> ClaimResolver:
        return ClaimResolver(self, self._volumes)

    def namespace_requests(self) -> dict[str, ResourceList]:
        """Of the pods that have not finished, bound or not."""
        return {namespace: ResourceList(totals) for namespace, totals in self._pod_totals.namespaces.items()}

    def discovery_plan(self) -> DiscoveryPlan:
        karpenter_pools = self.records(KARPENTER_POOL).keys() | self.unreadable[KARPENTER_POOL].keys()
        return plan_discovery(self.pools, karpenter_pools, self.nodes.groups)

    def discover(self) -> None:
        """Take on the pools that the operator would keep, for a state that no operator keeps."""
        for pool in self.discovery_plan().obsolete:
            self.remove(NODE_POOL, pool.name)
        for manifest in self.discovery_plan().missing:
            self.put(NODE_POOL, manifest["metadata"]["name"], manifest)

    def view(self, *, with_usage: bool = False) -> ClusterView:
        """Afterwards no pool is stale."""
        while self.stale:
            name = self.stale.pop()
            swap(self._views, name, self.pool_view(name) if name in self.pools else None)
        self.placement_has_changed = False
        return self.last_view(with_usage=with_usage)

    def last_view(self, *, with_usage: bool = True) -> ClusterView:
        """With the pools as the last view had them. What is stale stays so."""
        totals = self._pod_totals
        unplaced = [*totals.with_claims, *filter(self.is_pending, totals.nominated)]
        # Held until the next view, so that shapes which stay the same stay the same objects.
        self._last_pending = totals.pending + Counter(filter(None, map(self.workload_of, unplaced)))
        templates = tuple(self.templates())
        with_volumes = with_usage or unplaced or templates
        with_usage = bool(with_volumes or totals.pending)
        return ClusterView(
            pools=dict(sorted(self._views.items())),
            pending=self._last_pending,
            held=dict(totals.held),
            templates=templates,
            bounds={b.target: b for kind in reversed(AUTOSCALERS) for b in self.records(kind).values()},
            quotas=dict(self.records(QUOTA)),
            buffers={f"{CAPACITY_BUFFER.title}/{key}": b for key, b in self.records(CAPACITY_BUFFER).items()},
            buffer_notes=tuple(buffer_notes(templates, self)),
            nodes=self.nodes.states(),
            usage=with_nominated(self.nodes.usages(), totals.nominated) if with_usage else None,
            attachment_limits=dict(self.records(CSI_NODE)) if with_volumes else {},
            free_attachments=self._resolver().free_attachments() if with_volumes else {},
            namespaces=dict(self.records(NAMESPACE)) if with_usage else {},
            priority_classes=dict(self.records(PRIORITY_CLASS)),
            budgets=dict(self.records(BUDGET)) if with_usage else {},
            groups_at_zero=tuple(sorted(set[str]().union(*self.records(AUTOSCALER_STATUS).values()))),
            is_complete=not self.policies.partial,
            unseen=tuple(kind.title for kind in ON_PLACEMENT if kind in self.refused),
            has_old_snapshot=self.has_old_snapshot,
            unfilled=dict(self.unfilled),
            refusals=dict(self.refusals),
            rules=self.rules,
            daemon_strategies={key: record.strategy for key, record in self.records(DAEMON_SET).items()},
            launches=self._claims.launches(self.now),
            now=self.now,
            unready_zones=self.nodes.unready_zones(),
        )

    def pool_view(self, name: str) -> PoolView | InvalidView:
        pool, drift = self.pools[name], self._drift.get(name)
        try:
            inputs = inputs_of(pool, self)
        except InvalidObject as invalid:
            return InvalidView(pool, invalid.errors)
        nodes, followed = self.nodes.states(name), self.records(KARPENTER_POOL).get(pool.follows or "")
        return PoolView(
            pool=pool,
            inputs=inputs,
            totals=self.nodes.totals(name),
            free=tuple(self.nodes.free(state.name) for state in nodes),
            unready=frozenset(position for position, state in enumerate(nodes) if is_unready(state.node)),
            nodes=tuple(map(drift.still_true, nodes)) if drift else nodes,
            daemons=self.daemons(),
            unreadable_daemons=dict(self.unreadable[DAEMON_SET]),
            waiting_daemons=tuple(self.nodes.waiting_daemons(name)),
            regions=RegionHints(self._stated_region, self.nodes.regions.copy(), self._named_places.copy()),
            zones=frozenset(self.nodes.zones),
            kubernetes_version=self.rules.version,
            acknowledged=pool.acknowledged + (followed.acknowledged if followed else ()),
            drift=drift,
        )

    def pool_errors(self, name: str) -> tuple[FieldError, ...]:
        view = self.pool_view(name) if name in self.pools else None
        return view.errors if isinstance(view, InvalidView) else ()

    def _index(self, kind: Kind[Any], key: str, previous: Any, record: Any) -> None:
        """Follow a changed record. A kind that is not named here makes every pool stale."""
        if kind is POD:
            if previous:
                self._count_pod(key, previous, -1)
            if record:
                self._count_pod(key, record, 1)
            if (previous and previous.karpenter) or (record and record.karpenter):
                swap(self._controller_pods, key, record if record and record.karpenter else None)
                self._outdate_all()
        elif kind is VOLUME:
            for pod_key in self._volumes.replace(key, previous, record):
                self.store(POD, pod_key, self.pods[pod_key])
            self.placement_has_changed |= bool(self._pod_totals.with_claims)
        elif kind in ON_PLACEMENT:
            self.placement_has_changed |= kind is BUDGET or self._pod_totals.has_pending
        elif kind is NODE_POOL:
            self.nodes.set_selector(key, record and record.selector)
            self._count_places(previous, record)
            self.stale.add(key)
            self.discovery_is_stale = True
        elif kind is NODE:
            self.nodes.set_node(key, record)
            self._claims.set_node(key, previous, record)
            self._follow_claims()
            self._outdate_all()  # any Node can tell any pool its region or a zone
        elif kind is NODE_CLAIM:
            swap(self._claims.starts, key, record and record.start)
            self._follow_claims()
            self.placement_has_changed = True
        elif kind is NO_CAPACITY:
            self.placement_has_changed = True
        elif kind is DAEMON_SET:
            swap(self._networks, key, record and record.network)
            if (previous and previous.relevant_fields) != (record and record.relevant_fields):
                self._daemons.outdate([key])
                self._outdate_all()
        elif kind is REVISION:
            if previous:
                self._daemons.set_revision(previous.daemon, key, None)
            if record:
                self._daemons.set_revision(record.daemon, key, record)
            self._outdate_all()
        elif kind is LIMIT_RANGE:
            prefix = f"{key.partition('/')[0]}/"
            if self._daemons.outdate(name for name in self.records(DAEMON_SET) if name.startswith(prefix)):
                self._outdate_all()
        elif kind is RUNTIME_CLASS:
            self._outdate_daemons()
        else:
            self._count_places(previous, record)
            self._outdate_all()

    def _follow_claims(self) -> None:
        """One that is in flight counts as a Node that is starting, as it does for Karpenter."""
        was, self._in_flight = self._in_flight, self._claims.in_flight()
        for name in sorted(was.keys() | self._in_flight.keys()):
            if was.get(name) is not self._in_flight.get(name):
                self.nodes.set_node(name, self._in_flight.get(name) or self.records(NODE).get(name))
                self._outdate_all()

    def _count_places(self, previous: object, record: object) -> None:
        if (was := places_named(previous)) != (now := places_named(record)):
            tally(self._named_places, was, -1)
            tally(self._named_places, now, 1)
            self._outdate_all()  # one pool can tell the others their region

    def _outdate_daemons(self) -> None:
        self._daemons.outdate(self.records(DAEMON_SET))
        self._outdate_all()

    def _outdate_all(self) -> None:
        self.stale.update(self.pools)
        self.discovery_is_stale = True

    def _with_volumes(self, pod: Pod) -> Pod:
        shape = pod.shape
        role = self._volumes.bind(shape.workload, pod.claims) if shape.workload else shape.role
        return replace(pod, shape=shape.with_role(role))

    def _count_pod(self, key: str, pod: Pod, sign: Sign) -> None:
        self.stale.update(self.nodes.count_pod(pod, sign))
        daemon_pod = pod.shape.daemon_pod
        if daemon_pod and not daemon_pod.is_static:
            self._daemons.set_pod(daemon_pod.key, key, (pod.created, daemon_pod) if sign > 0 else None)
            self.stale.update(self.pools)
        had_pending = self._pod_totals.has_pending
        self._pod_totals.count_pod(key, pod, sign)
        # Any pod may be in the way of those that wait.
        self.placement_has_changed |= had_pending or self._pod_totals.has_pending
        self._volumes.count_pod(key, pod.claims, sign)
