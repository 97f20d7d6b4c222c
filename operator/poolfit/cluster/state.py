"""The records of one cluster, and which pools a change has made stale."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from poolfit.api.v1alpha1.node_pool import KarpenterSpec, Template
from poolfit.cluster.daemon_index import Daemon, DaemonIndex, read_daemon_set
from poolfit.cluster.discovery import DiscoveryPlan, plan_discovery
from poolfit.cluster.node_index import NodeIndex
from poolfit.cluster.records.catalogs import read_catalog
from poolfit.cluster.records.nodes import read_node
from poolfit.cluster.records.pod_requirements import WorkloadShape, shared
from poolfit.cluster.records.pods import Pod, PodShape
from poolfit.cluster.records.pools import Pool, read_karpenter_pool, read_pool
from poolfit.cluster.records.stored_pods import read_any_pod
from poolfit.cluster.records.volumes import VolumeIndex, read_volume
from poolfit.cluster.records.workloads import WorkloadTemplate, read_workload_template
from poolfit.cluster.totals import Sign, swap, tally
from poolfit.cluster.view import ClusterView, InvalidView, PoolInputs, PoolView
from poolfit.instances.types import OfferedType
from poolfit.pods.limit_ranges import read_limit_range
from poolfit.pods.policies import Policies
from poolfit.pods.runtime_classes import read_runtime_class
from poolfit.pods.versions import DEFAULT_VERSION, rules_for
from poolfit.providers.aws.node_class import EC2_NODE_CLASS
from poolfit.providers.node_class import NodeClass
from poolfit.providers.registry import provider_of_class
from poolfit.quantities import ResourceList
from poolfit.schema import FieldError, InvalidObject, Manifest

Record = TypeVar("Record")


class Kind(StrEnum):
    NODE_POOL = "NodePool"
    INSTANCE_CATALOG = "InstanceCatalog"
    KARPENTER_POOL = "KarpenterNodePool"
    NODE_CLASS = "EC2NodeClass"
    DAEMON_SET = "DaemonSet"
    NODE = "Node"
    POD = "Pod"
    VOLUME = "PersistentVolume"
    LIMIT_RANGE = "LimitRange"
    RUNTIME_CLASS = "RuntimeClass"


# Reports say that one of these is unreadable.
_REPORTED_KINDS = (Kind.DAEMON_SET, Kind.INSTANCE_CATALOG, Kind.KARPENTER_POOL, Kind.NODE_CLASS)


class ClusterState:
    """Objects are keyed by `namespace/name`, or by name where they have no namespace."""

    def __init__(self, kubernetes_version: str = DEFAULT_VERSION, *, partial: bool = False) -> None:
        """A partial picture, as from files, may lack kinds that the real cluster has."""
        self.rules = rules_for(kubernetes_version)
        self.policies = Policies(partial=partial)
        self.pools: dict[str, Pool] = {}
        self.unreadable: dict[Kind, dict[str, str]] = {kind: {} for kind in Kind}
        self.stale: set[str] = set()
        self.discovery_is_stale = True
        """Also set by any other change that is not a pod's."""
        self.pending_has_changed = False
        self.pods: dict[str, Pod] = {}
        self._views: dict[str, PoolView | InvalidView] = {}
        self._volumes = VolumeIndex()
        self._claimants: dict[str, Counter[str]] = {}
        self._templates: dict[str, tuple[str, str, Manifest]] = {}
        self._candidates: dict[str, WorkloadTemplate] = {}
        self.nodes = NodeIndex()
        self.daemon_sets = DaemonIndex()
        self._karpenter_pools: dict[str, KarpenterSpec] = {}
        self.node_classes: dict[str, NodeClass] = {}
        self._catalogs: dict[str, tuple[OfferedType, ...]] = {}
        self._pending: Counter[WorkloadShape] = Counter()
        self._namespaces: dict[str, Counter[str]] = {}

    def put(self, kind: Kind, key: str, manifest: Manifest) -> None:
        """Add or replace an object. One that raises InvalidObject counts as absent and is remembered."""
        try:
            self._set(kind, key, manifest)
        except InvalidObject as invalid:
            self._set(kind, key, None)
            self._set_unreadable(kind, key, str(invalid))
            raise
        self._set_unreadable(kind, key, None)

    def remove(self, kind: Kind, key: str) -> None:
        self._set(kind, key, None)
        self._set_unreadable(kind, key, None)

    def put_template(self, kind: str, key: str, manifest: Manifest) -> None:
        """A workload to judge by its template. The operator has none: it sees their pods."""
        name = f"{kind}/{key}"
        self.remove_template(name)
        swap(self._candidates, name, read_workload_template(kind, key, manifest, self.policies, self.rules))
        self._templates[name] = kind, key, manifest

    def remove_template(self, name: str) -> None:
        self._candidates.pop(name, None)
        self._templates.pop(name, None)

    def readmit_templates(self) -> None:
        """After the policies have changed."""
        for template in list(self._templates.values()):
            self.put_template(*template)

    def daemons(self) -> tuple[Daemon, ...]:
        return self.daemon_sets.daemons(self.policies, self.rules)

    def templates(self) -> tuple[WorkloadTemplate, ...]:
        bind = self._volumes.bind
        return tuple(replace(c, workload=bind(c.workload, c.claims)) for c in self._candidates.values())

    @property
    def has_changed(self) -> bool:
        return bool(self.stale) or self.discovery_is_stale or self.pending_has_changed

    def view(self, *, thorough: bool = False, with_nodes: bool = False) -> ClusterView:
        """Afterwards no pool is stale."""
        while self.stale:
            name = self.stale.pop()
            swap(self._views, name, self.pool_view(name) if name in self.pools else None)
        self.pending_has_changed = False
        with_nodes = with_nodes or thorough or bool(self._pending or self._candidates)
        return ClusterView(
            pools=dict(sorted(self._views.items())),
            pending=frozenset(self._pending),
            templates=self.templates(),
            nodes=tuple(map(self.nodes.state, self.nodes.nodes)) if with_nodes else (),
            nodes_version=self.nodes.version,
            is_thorough=thorough,
        )

    def set_kubernetes_version(self, version: str) -> None:
        if (rules := rules_for(version)) != self.rules:
            self.rules = rules
            self.daemon_sets.outdate(self.daemon_sets.templates)
            self._outdate_all()

    @property
    def has_daemons(self) -> bool:
        return bool(self.daemon_sets.templates)

    def namespace_requests(self) -> dict[str, ResourceList]:
        """Of the pods that have not finished, bound or not."""
        return {namespace: ResourceList(totals) for namespace, totals in self._namespaces.items()}

    def discovery_plan(self) -> DiscoveryPlan:
        karpenter_pools = self._karpenter_pools.keys() | self.unreadable[Kind.KARPENTER_POOL].keys()
        return plan_discovery(self.pools, karpenter_pools, self.nodes.groups)

    def pool_view(self, name: str) -> PoolView | InvalidView:
        pool = self.pools[name]
        try:
            definition = self._define(pool)
        except InvalidObject as invalid:
            return InvalidView(pool, invalid.errors)
        return PoolView(
            pool=pool,
            inputs=definition,
            totals=self.nodes.totals(name),
            nodes=self.nodes.members(name),
            daemons=self.daemons(),
            unreadable_daemons=dict(self.unreadable[Kind.DAEMON_SET]),
            waiting_daemons=tuple(self.nodes.waiting_daemons(name)),
            regions=self.nodes.regions.copy(),
            zones=frozenset(self.nodes.zones),
            kubernetes_version=self.rules.version,
        )

    def _define(self, pool: Pool) -> PoolInputs:
        spec = pool.spec
        if spec is None or pool.errors:
            raise InvalidObject(*pool.errors)
        launch = KarpenterSpec(
            template=spec.template or Template(),
            limits=spec.limits,
            weight=spec.weight,
            replicas=spec.replicas,
            disruption=spec.disruption,
        )
        if pool.follows:
            field = "spec.karpenterNodePoolRef.name"
            followed = self._referred(field, Kind.KARPENTER_POOL, self._karpenter_pools, pool.follows)
            overrides = {"limits": followed.limits | spec.limits, "weight": spec.weight or followed.weight}
            launch = followed.model_copy(update=overrides)
        reference = launch.template.spec.node_class_ref
        class_name = reference.name if reference and provider_of_class(reference) else ""
        catalog = spec.catalog.name
        return PoolInputs(
            name=pool.name,
            generated=pool.generated,
            selector=pool.selector or (),
            spec=spec,
            launch=launch,
            node_class=self.node_classes.get(class_name),
            node_class_fault=self.unreadable[Kind.NODE_CLASS].get(class_name),
            catalog=self._referred("spec.catalog.name", Kind.INSTANCE_CATALOG, self._catalogs, catalog)
            if catalog
            else None,
        )

    def _referred(self, field: str, kind: Kind, records: Mapping[str, Record], name: str) -> Record:
        if name in records:
            return records[name]
        reason = self.unreadable[kind].get(name)
        fault = f"{kind}/{name} cannot be read: {reason}" if reason else f"there is no {kind}/{name}"
        raise InvalidObject(FieldError(field, fault))

    def _set(self, kind: Kind, key: str, manifest: Manifest | None) -> None:
        def read(reader: Callable[[Manifest], Record]) -> Record | None:
            return None if manifest is None else reader(manifest)

        def store(records: dict[str, Record], reader: Callable[[Manifest], Record]) -> bool:
            record = read(reader)
            return swap(records, key, record) != record

        namespace, daemon_sets, changed = key.partition("/")[0], self.daemon_sets, False
        match kind:
            case Kind.POD:
                self.set_pod(key, read(lambda pod: read_any_pod(namespace, pod, self.policies, self.rules)))
            case Kind.VOLUME:
                claims = self._volumes.set(key, read(read_volume))
                for pod_key in {pod_key for claim in claims for pod_key in self._claimants.get(claim, ())}:
                    self.set_pod(pod_key, self.pods[pod_key])
            case Kind.NODE_POOL:
                if store(self.pools, read_pool):
                    self.stale.add(key)
                    self.discovery_is_stale = True
                    self.nodes.set_selector(key, self.pools[key].selector if manifest else None)
            case Kind.NODE:  # any Node can tell any pool its region or a zone
                changed = self.nodes.set_node(key, read(read_node))
            case Kind.KARPENTER_POOL:
                changed = store(self._karpenter_pools, read_karpenter_pool)
            case Kind.NODE_CLASS:
                changed = store(self.node_classes, EC2_NODE_CLASS.read)
            case Kind.INSTANCE_CATALOG:
                changed = store(self._catalogs, read_catalog)
            case Kind.DAEMON_SET:
                changed = daemon_sets.set_template(key, read(lambda ds: read_daemon_set(ds, self.rules)))
            case Kind.LIMIT_RANGE:
                affected = (ds for ds in daemon_sets.templates if ds.startswith(f"{namespace}/"))
                changed = store(self.policies.limit_ranges, read_limit_range) and daemon_sets.outdate(
                    affected
                )
            case Kind.RUNTIME_CLASS:
                store(self.policies.runtime_classes, read_runtime_class)
                changed = daemon_sets.outdate(daemon_sets.templates)
        if changed:
            self._outdate_all()

    def _outdate_all(self) -> None:
        self.stale.update(self.pools)
        self.discovery_is_stale = True

    def _set_unreadable(self, kind: Kind, key: str, reason: str | None) -> None:
        if swap(self.unreadable[kind], key, reason) != reason and kind in _REPORTED_KINDS:
            self._outdate_all()

    def set_pod(self, key: str, pod: Pod | None) -> None:
        if pod and pod.claims and (workload := pod.shape.workload):
            shape = shared(PodShape, pod.shape.requests, self._volumes.bind(workload, pod.claims))
            pod = replace(pod, shape=shape)
        previous = swap(self.pods, key, pod)
        if previous == pod:
            return
        if previous:
            self._count_pod(key, previous, -1)
        if pod:
            self._count_pod(key, pod, 1)

    def _count_pod(self, key: str, pod: Pod, sign: Sign) -> None:
        in_namespace = self._namespaces.get(pod.namespace) or Counter()
        tally(in_namespace, pod.shape.requests, sign)
        swap(self._namespaces, pod.namespace, in_namespace or None)
        self.stale.update(self.nodes.count_pod(pod, sign))
        daemon_pod = pod.shape.daemon_pod
        if daemon_pod and not daemon_pod.is_static:
            self.daemon_sets.set_pod(daemon_pod.key, key, (pod.created, daemon_pod) if sign > 0 else None)
            self.stale.update(self.pools)
        if pod.is_pending and (workload := pod.shape.workload):
            tally(self._pending, {workload: 1}, sign)
            self.pending_has_changed = True
        for claim in pod.claims:
            claimants = self._claimants.get(claim) or Counter()
            tally(claimants, {key: 1}, sign)
            swap(self._claimants, claim, claimants or None)
