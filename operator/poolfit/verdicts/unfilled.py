"""What variables that nothing filled leave open.

Such a request, requirement or limit is left out, which can only help a pod. So a no by size still holds.
"""

import re
from collections.abc import Iterator

from poolfit.cluster.kinds import DAEMON_SET, KARPENTER_POOL, NODE_POOL
from poolfit.cluster.view import ClusterView
from poolfit.pools.model import PoolModel

_MAY_SELECT = re.compile(r"\bspec\.(?!limits|weight|disruption)")


def unfilled_in(cluster: ClusterView, *names: str) -> Iterator[str]:
    """Each is worded to follow "it depends on"."""
    return (f"the unfilled {cluster.unfilled[name]} of {name}" for name in names if name in cluster.unfilled)


def of_pool(cluster: ClusterView, model: PoolModel) -> Iterator[str]:
    inputs = model.inputs
    return unfilled_in(
        cluster, f"{KARPENTER_POOL.title}/{inputs.follows}", f"{NODE_POOL.title}/{inputs.name}"
    )


def of_labels_and_taints(cluster: ClusterView, model: PoolModel) -> Iterator[str]:
    """Nothing else of a pool could turn a no into a yes."""
    return filter(_MAY_SELECT.search, of_pool(cluster, model))


def of_class(cluster: ClusterView, model: PoolModel) -> Iterator[str]:
    reference = model.inputs.class_ref
    return unfilled_in(cluster, reference.title if reference else "")


def of_new_node(cluster: ClusterView, model: PoolModel) -> Iterator[str]:
    yield from of_pool(cluster, model)
    yield from of_class(cluster, model)
    yield from unfilled_in(
        cluster, *(name for name in cluster.unfilled if name.startswith(f"{DAEMON_SET.title}/"))
    )
