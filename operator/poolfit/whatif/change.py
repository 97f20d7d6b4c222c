"""Objects added, replaced or removed, as applying them to the cluster would."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from poolfit.api.v1alpha1.snapshot import was_accepted
from poolfit.cluster.karpenter_crds import change_refusals
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import KARPENTER_POOL, NODE_POOL
from poolfit.cluster.state import ClusterState
from poolfit.schema import FieldError, Manifest, faults_of
from poolfit.whatif.drift import drift_of_pools
from poolfit.whatif.rollout import DaemonChange, outdate_pods, roll_out_daemons

ObjectKey = tuple[Kind[Any], str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    """Its steps happen in the order of these fields."""

    removed: Sequence[ObjectKey] = ()
    applied: Mapping[ObjectKey, Manifest] = field(default_factory=dict)
    pruned: Sequence[ObjectKey] = ()
    is_complete: bool = False
    """The objects are a whole cluster's, so what they change is admitted with no benefit of the doubt."""
    has_old_snapshot: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """The cluster once a change is applied and its DaemonSets are rolled out."""

    state: ClusterState
    refused: Sequence[tuple[ObjectKey, Sequence[FieldError]]]
    daemon_changes: Sequence[DaemonChange]
    pools_with_new_settings: Collection[str]
    """Those whose Nodes no longer show what a new node would have."""
    has_old_snapshot: bool
    """On either side."""


def apply_change(before: ClusterState, change: Change) -> Outcome:
    """Gives a new state, and leaves the old one alone."""
    after = before.copy()
    after.policies.partial &= not change.is_complete
    for target in change.removed:
        after.remove(*target)
    faults = [
        (target, faults_of(_apply, after, *target, manifest)) for target, manifest in change.applied.items()
    ]
    after.discover()
    faults += (((kind, key), after.pool_errors(key)) for kind, key in change.applied if kind is NODE_POOL)
    for target in change.pruned:
        after.remove(*target)
    after.discover()
    daemon_changes = roll_out_daemons(before, after)
    outdate_pods(before, after)
    has_old_snapshot = before.has_old_snapshot or change.has_old_snapshot
    drifts = dict(drift_of_pools(before, after, has_old_snapshot=has_old_snapshot))
    for pool, drift in drifts.items():
        after.set_drift(pool, drift)
    return Outcome(
        state=after,
        refused=[entry for entry in faults if entry[1]],
        daemon_changes=daemon_changes,
        pools_with_new_settings={pool for pool, drift in drifts.items() if drift.settings},
        has_old_snapshot=has_old_snapshot,
    )


def _apply(state: ClusterState, kind: Kind[Any], key: str, manifest: Manifest) -> None:
    stored = state.records(kind).get(key)
    state.put(kind, key, manifest)
    if stored and kind is KARPENTER_POOL:
        name, faults = f"{kind.title}/{key}", tuple(change_refusals(stored, state.records(kind)[key]))
        if faults and not was_accepted(manifest):  # else it has been deleted and made anew
            state.refusals[name] = (*state.refusals.get(name, ()), *faults)
    if stored and kind.applied_over:
        state.store(kind, key, kind.applied_over(state.records(kind)[key], stored))
