"""How much of a cluster a verdict covers."""

from collections.abc import Sequence

from poolfit.analysis.analyzer import Analysis
from poolfit.analysis.conditions import NO_TYPE_JUDGED
from poolfit.api.output.check import Judged
from poolfit.cluster.view import ClusterView, PoolView

NOTHING_JUDGED = "no pool has a catalog or a Node, so no type is judged. See `poolfit catalog import --help`"


def judged_in(cluster: ClusterView, analysis: Analysis) -> Judged:
    without_types = sum(report.summary == NO_TYPE_JUDGED for report in analysis.reports.values())
    views = (view for view in cluster.pools.values() if isinstance(view, PoolView))
    return Judged(
        pools=len(cluster.pools) - without_types,
        pools_without_types=without_types,
        daemon_sets=max((len(view.daemons) for view in views), default=0),
        is_whole_cluster=cluster.is_complete,
    )


def judged_together(parts: Sequence[Judged]) -> Judged:
    return Judged(
        pools=sum(part.pools for part in parts),
        pools_without_types=sum(part.pools_without_types for part in parts),
        daemon_sets=sum(part.daemon_sets for part in parts),
        is_whole_cluster=all(part.is_whole_cluster for part in parts),
    )


def is_nothing_judged(judged: Judged) -> bool:
    return bool(judged.pools_without_types) and not judged.pools
