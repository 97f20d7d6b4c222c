"""The pools as Karpenter would use them now: in its order."""

from collections.abc import Mapping
from dataclasses import dataclass

from poolfit.cluster.view import ClusterView, InvalidView, PoolView
from poolfit.pools.model import PoolModel
from poolfit.pools.regions import in_region


@dataclass(frozen=True, eq=False)
class UsablePool:
    """One that could be analysed."""

    view: PoolView
    model: PoolModel

    @property
    def name(self) -> str:
        return self.view.pool.name

    @property
    def may_not_grow(self) -> bool:
        """A node group that is only learnt from its Nodes."""
        return self.model.pool.types.are_learnt and not self.model.pool.has_unknown_types

    @property
    def replicas_to_add(self) -> int:
        """Negative where it has too many."""
        kept = sum(not state.node.deleting for state in self.view.nodes)
        return (self.view.inputs.launch.replicas or 0) - kept


def in_karpenters_order(cluster: ClusterView) -> list[PoolView | InvalidView]:
    """The highest weight first, and then the name that is later in the alphabet."""

    def rank(view: PoolView | InvalidView) -> tuple[int, str]:
        weight = view.inputs.launch.weight if isinstance(view, PoolView) else None
        return weight or 0, view.pool.follows or view.pool.name

    return sorted(cluster.pools.values(), key=rank, reverse=True)


class Pools:
    def __init__(self, cluster: ClusterView, models: Mapping[str, PoolModel]) -> None:
        self._cluster, self._models = cluster, models
        self._elsewhere: dict[str, Pools] = {}
        self.views = in_karpenters_order(cluster)
        self.by_name = {
            view.pool.name: UsablePool(view, models[view.pool.name])
            for view in self.views
            if isinstance(view, PoolView) and view.pool.name in models
        }
        self.unanalysed = [view for view in self.views if view.pool.name not in self.by_name]
        ready = [pool for pool in self.by_name.values() if not pool.model.inputs.unready]
        self.provisioning = [pool for pool in ready if pool.model.provisions]
        self.others = [pool for pool in ready if not pool.model.provisions]
        """Node groups and static pools."""
        self.fitters = [pool.model.fitter for pool in self.provisioning]
        self.respect_preferences = all(pool.model.respects_preferences for pool in self.provisioning)
        self.have_soft_taints = any(pool.model.soft_taints for pool in self.provisioning)

    def in_region(self, region: str) -> "Pools":
        """With those whose region is guessed moved there."""
        if region not in self._elsewhere:
            moved = {name: in_region(model, region) for name, model in self._models.items()}
            self._elsewhere[region] = Pools(self._cluster, moved)
        return self._elsewhere[region]
