"""Which of a pool's changes leave its Nodes drifted."""

from collections.abc import Iterator
from dataclasses import replace

from poolfit.cluster.drift import Drift
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import PoolView
from poolfit.pools.spec.resolve import resolve_view
from poolfit.providers.registry import LABELS
from poolfit.scheduling.taints import tolerated


def drift_of_pools(before: ClusterState, after: ClusterState) -> Iterator[tuple[str, Drift]]:
    for name in before.pools.keys() & after.pools.keys():
        old, new = before.pool_view(name), after.pool_view(name)
        if isinstance(old, PoolView) and isinstance(new, PoolView) and new.nodes:
            yield name, _drift(old, new)


def _drift(old: PoolView, new: PoolView) -> Drift:
    was, now = old.inputs.launch.template.spec, new.inputs.launch.template.spec
    changed = {key for key, _ in _given_labels(old).items() - _given_labels(new).items()}
    changed |= {entry.key for entry in set(was.requirements) ^ set(now.requirements)}
    added_taints = set(now.taints) - set(was.taints)
    return Drift(
        settings=not _is_unchanged(old, new) and _launch_settings(old) != _launch_settings(new),
        labels=frozenset(changed - LABELS.keys),
        daemons=frozenset(
            daemon.key
            for daemon in new.daemons
            if not tolerated(added_taints, daemon.tolerations)
            or any(r.key in changed for clause in daemon.clauses for r in clause)
        ),
    )


def _is_unchanged(old: PoolView, new: PoolView) -> bool:
    """In all that its settings are resolved from, which is slow."""
    was, now = ((view.inputs, [state.node for state in view.nodes], view.regions) for view in (old, new))
    return was == now


def _given_labels(view: PoolView) -> dict[str, str]:
    return view.inputs.launch.template.metadata.labels | view.inputs.spec.node.labels


def _launch_settings(view: PoolView) -> object:
    node_class = view.inputs.node_class
    booted_with = replace(resolve_view(view).node_settings, assumed_overhead=None)
    return booted_with, node_class and node_class.user_data_digest
