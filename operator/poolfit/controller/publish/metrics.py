"""The metrics of pools and namespaces, read at each scrape so that series vanish with their object."""

from calendar import timegm
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from poolfit.analysis.blocked_workloads import BlockedWorkload
from poolfit.api.v1alpha1.status import CapacityRow, Finding, PoolReport
from poolfit.quantities import CPU, MEMORY, MILLI, ResourceList, is_bytes
from poolfit.scheduling.labels import ON_DEMAND, SPOT

_AMOUNT = ("resource", "unit")

MAX_BLOCKED_SERIES = 500
OTHER_NAMESPACES = "_other"  # no namespace can have this name

# Name after `poolfit_`: the labels beside `nodepool`, and the help text.
FAMILIES = {
    "nodepool_ready": ((), "1 if the spec is valid and the report complete, else 0."),
    "nodepool_nodes": ((), "Nodes that belong to the pool."),
    "nodepool_min_values_required": (("key",), "Distinct values that minValues demands."),
    "nodepool_min_values_available": (
        ("key",),
        "Distinct values of the key among the pool's usable types.",
    ),
    "nodepool_min_values_violation": (("key",), "1 if fewer values are available than required, else 0."),
    "nodepool_instance_types": (("state",), "Instance types that match the pool, and those that are usable."),
    "nodepool_daemonset_overhead": (
        ("bound", *_AMOUNT),
        "The least and most that DaemonSets take from a node.",
    ),
    "nodepool_allocatable": (_AMOUNT, "Allocatable of the pool's Nodes."),
    "nodepool_requests": (("kind", *_AMOUNT), "Requests of the pods on the pool's Nodes."),
    "nodepool_free": (_AMOUNT, "Allocatable minus requests, without the Nodes that are not Ready."),
    "nodepool_stranded": (
        _AMOUNT,
        "What is free on Nodes that have room for none of the pool's workload pods.",
    ),
    "nodepool_hourly_cost": (("part",), "US dollars an hour: for all Nodes, for daemons and for free room."),
    "nodepool_held_hourly_cost": (
        ("cause",),
        "US dollars an hour for the Nodes that this cause keeps from consolidation.",
    ),
    "nodepool_prices_timestamp_seconds": ((), "The date of the pool's oldest prices, in Unix time."),
    "nodepool_limit": (_AMOUNT, "The pool's limits."),
    "nodepool_limit_remaining": (_AMOUNT, "The pool's limits minus the capacity of its Nodes."),
    "nodepool_findings": (("code", "severity"), "Findings on the pool."),
    "instance_type_allocatable": (("instance_type", *_AMOUNT), "Allocatable of a node of this type."),
    "instance_type_daemonset_overhead": (
        ("instance_type", *_AMOUNT),
        "What DaemonSets take from such a node.",
    ),
    "instance_type_available": (("instance_type", *_AMOUNT), "The room for workloads on an empty node."),
    "instance_type_allocatable_drift": (("instance_type", *_AMOUNT), "Observed minus modelled allocatable."),
    "instance_type_expected_allocatable": (
        ("instance_type", *_AMOUNT),
        "The likely allocatable of a real node.",
    ),
    "instance_type_hourly_price": (("instance_type", "capacity_type", "source"), "US dollars an hour."),
}

# A family, its label values beside `nodepool`, and a value.
Sample = tuple[str, tuple[str, ...], float]


@dataclass(frozen=True, slots=True)
class Exported:
    """What a scrape shows of one pool."""

    report: PoolReport
    instance_types: frozenset[str] | None
    """The types that get series of their own; None for all."""
    limits: ResourceList


class LeaderOnly(Collector):
    """So that a sum over the replicas counts each pool once."""

    def __init__(self, is_leading: Callable[[], bool], *collectors: Collector) -> None:
        self._is_leading = is_leading
        self._collectors = collectors

    def collect(self) -> Iterator[Metric]:
        for collector in self._collectors if self._is_leading() else ():
            yield from collector.collect()


class PoolCollector(Collector):
    def __init__(self, pools: Mapping[str, Exported]) -> None:
        self._pools = pools

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(f"poolfit_{name}", help_text, labels=("nodepool", *labels))
            for name, (labels, help_text) in FAMILIES.items()
        }
        for pool, exported in sorted(self._pools.items()):
            for name, labels, value in _samples(exported):
                families[name].add_metric((pool, *labels), value)
        yield from families.values()


class ClusterCollector(Collector):
    """Counts the findings that belong to no pool."""

    LABELS: tuple[str, ...] = ("code", "severity")

    def __init__(self, findings: Callable[[], Iterable[Finding]]) -> None:
        self._findings = findings

    def collect(self) -> Iterator[GaugeMetricFamily]:
        help_text = "Findings that belong to no single pool."
        family = GaugeMetricFamily("poolfit_cluster_findings", help_text, labels=self.LABELS)
        for labels, count in _by_kind(self._findings()).items():
            family.add_metric(labels, count)
        yield family


class BlockedCollector(Collector):
    LABELS: tuple[str, ...] = ("namespace", "cause")

    def __init__(self, blocked: Callable[[], Iterable[BlockedWorkload]]) -> None:
        self._blocked = blocked

    def collect(self) -> Iterator[GaugeMetricFamily]:
        help_text = "Workloads with a Pending pod that gets no node."
        family = GaugeMetricFamily("poolfit_workloads_blocked", help_text, labels=self.LABELS)
        counts = Counter((workload.namespace, str(workload.cause)) for workload in self._blocked())
        others: Counter[tuple[str, str]] = Counter()
        # By name and not by count, so that an alert does not move between series.
        for labels in sorted(counts)[MAX_BLOCKED_SERIES:]:
            others[OTHER_NAMESPACES, labels[1]] += counts.pop(labels)
        for labels, count in sorted((counts + others).items()):
            family.add_metric(labels, count)
        yield family


def _by_kind(findings: Iterable[Finding]) -> Counter[tuple[str, str]]:
    return Counter((finding.code, str(finding.severity)) for finding in findings)


class NamespaceCollector(Collector):
    LABELS: tuple[str, ...] = ("namespace", *_AMOUNT)

    def __init__(self, requests: Callable[[], Mapping[str, ResourceList]]) -> None:
        self._requests = requests

    def collect(self) -> Iterator[GaugeMetricFamily]:
        help_text = "Requests of the namespace's pods that have not finished, as the scheduler counts them."
        family = GaugeMetricFamily("poolfit_namespace_requests", help_text, labels=self.LABELS)
        for namespace, requests in sorted(self._requests().items()):
            for _, labels, value in _amounts(family.name, requests, namespace):
                family.add_metric(labels, value)
        yield family


def _samples(exported: Exported) -> Iterator[Sample]:
    report = exported.report
    yield "nodepool_ready", (), report.ready.status == "True"
    for labels, count in _by_kind(report.findings).items():
        yield "nodepool_findings", labels, count
    for entry in report.min_values:
        yield "nodepool_min_values_required", (entry.key,), entry.required
        yield "nodepool_min_values_available", (entry.key,), entry.available
        yield "nodepool_min_values_violation", (entry.key,), not entry.satisfied
    yield from _amounts("nodepool_limit", exported.limits)
    if counts := report.instance_types:
        yield "nodepool_instance_types", ("matching",), counts.matching
        yield "nodepool_instance_types", ("usable",), counts.usable
    if overhead := report.daemon_set_overhead:
        yield from _amounts("nodepool_daemonset_overhead", overhead.min, "min")
        yield from _amounts("nodepool_daemonset_overhead", overhead.max, "max")
    if usage := report.usage:
        yield "nodepool_nodes", (), usage.nodes
        yield from _amounts("nodepool_allocatable", usage.allocatable)
        yield from _amounts("nodepool_requests", usage.daemon_requests, "daemon")
        yield from _amounts("nodepool_requests", usage.workload_requests, "workload")
        yield from _amounts("nodepool_free", usage.free)
        yield from _amounts("nodepool_limit_remaining", usage.remaining_limits)
        yield from _amounts("nodepool_stranded", usage.stranded or ResourceList())
    if cost := report.cost:
        for part, dollars in (("total", cost.hourly), ("daemonSets", cost.daemon_sets), ("free", cost.free)):
            yield "nodepool_hourly_cost", (part,), float(dollars)
        for cause, dollars in (cost.held or {}).items():
            yield "nodepool_held_hourly_cost", (cause,), float(dollars)
        if cost.prices_as_of:
            year, month, day = map(int, cost.prices_as_of.split("-"))
            yield "nodepool_prices_timestamp_seconds", (), timegm((year, month, day, 0, 0, 0))
    for row in report.capacity:
        if exported.instance_types is None or row.instance_type in exported.instance_types:
            yield from _of_type(row)


def _of_type(row: CapacityRow) -> Iterator[Sample]:
    figures = {
        "allocatable": row.allocatable,
        "daemonset_overhead": row.daemon_set_overhead,
        "available": row.available,
        "allocatable_drift": row.drift,
        # Only its memory differs from allocatable.
        "expected_allocatable": row.expected_allocatable and row.expected_allocatable.only(MEMORY.__eq__),
    }
    for name, amounts in figures.items():
        yield from _amounts(f"instance_type_{name}", amounts or ResourceList(), row.instance_type)
    if price := row.hourly_price:
        for kind, dollars in ((ON_DEMAND, price.on_demand), (SPOT, price.spot)):
            if dollars:
                source = (kind == "spot" and price.spot_source) or price.source
                yield "instance_type_hourly_price", (row.instance_type, kind, source), float(dollars)


def _amounts(family: str, resources: ResourceList, *labels: str) -> Iterator[Sample]:
    for name, millis in sorted(resources.items()):
        yield family, (*labels, name, unit_of(name)), millis / MILLI


def unit_of(resource: str) -> str:
    """kube-scheduler's `unit` label."""
    if resource == CPU:
        return "cores"
    if resource == "storage" or is_bytes(resource):
        return "bytes"
    return "integer" if resource.startswith("attachable-volumes-") else ""
