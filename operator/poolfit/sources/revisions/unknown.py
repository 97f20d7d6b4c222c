"""Objects that a change leaves with a part that is not known."""

from collections.abc import Iterator

from poolfit.api.output.errors import InputError, file_of
from poolfit.cluster.kinds import KARPENTER_POOL, SHAPING_NODES
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import PoolView
from poolfit.sources.changes import BaseReading, ChangeReading

_OF_NODES = {kind.title for kind in SHAPING_NODES}


def newly_unknown(base: BaseReading, change: ChangeReading, after: ClusterState) -> Iterator[InputError]:
    """Only between two sets of files, since a cluster has a value for everything."""
    if not base.cluster.policies.partial:
        return
    known = {(file_of(error.source).rpartition("/")[2], error.message) for error in base.excused}
    yield from (e for e in change.excused if (file_of(e.source).rpartition("/")[2], e.message) not in known)
    for name, source in change.origins.items():
        fields = after.unfilled.get(name)
        if fields and fields != base.cluster.unfilled.get(name) and name.partition("/")[0] in _OF_NODES:
            yield InputError(
                source=source, message=f"in {name}, nothing fills {fields}. Set variables in .poolfit.yaml"
            )
    for name in after.pools.keys() & base.cluster.pools.keys():
        was, now = base.cluster.pool_view(name), after.pool_view(name)
        if isinstance(was, PoolView) and isinstance(now, PoolView) and was.inputs.node_class:
            wanted, pool = now.inputs.class_ref, f"{KARPENTER_POOL.title}/{now.inputs.follows}"
            if wanted and wanted != was.inputs.class_ref and not now.inputs.node_class:
                message = f"{name} now refers to {wanted.title}, which the input lacks"
                yield InputError(source=change.origins.get(pool, ""), message=message)
