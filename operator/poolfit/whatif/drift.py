"""Which of a pool's changes leave its Nodes drifted."""

from collections.abc import Iterator
from dataclasses import replace

from poolfit.api.v1alpha1.node_pool import Template
from poolfit.cluster.drift import Drift
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import PoolView
from poolfit.pools.spec.resolve import resolve_view
from poolfit.providers.node_class import NodeClass
from poolfit.providers.protocol import NodeClassKind
from poolfit.providers.registry import LABELS, NODE_CLASS_KINDS
from poolfit.providers.spec_digests import changed_fields, masked
from poolfit.quantities.durations import seconds_of
from poolfit.scheduling.taints import tolerated

_USER_DATA = "userData"
_IMAGES = "amiSelectorTerms"
_DEFAULT_EXPIRY = "720h"


def drift_of_pools(
    before: ClusterState, after: ClusterState, *, has_old_snapshot: bool
) -> Iterator[tuple[str, Drift]]:
    for name in before.pools.keys() & after.pools.keys():
        old, new = before.pool_view(name), after.pool_view(name)
        if isinstance(old, PoolView) and isinstance(new, PoolView):
            certain, possible = _causes(old.inputs, new.inputs, has_old_snapshot=has_old_snapshot)
            drift = _drift(old, new) if new.nodes else Drift()
            had_grace_period = old.inputs.launch.template.spec.termination_grace_period is not None
            yield (
                name,
                replace(drift, causes=certain, possible_causes=possible, had_grace_period=had_grace_period),
            )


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


def _causes(
    old: PoolInputs, new: PoolInputs, *, has_old_snapshot: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The changed fields that drift every Node, and those that may."""
    if not (old.is_karpenters and new.is_karpenters):
        return (), ()
    was, now = _hashed(old.launch.template), _hashed(new.launch.template)
    unkept = ("metadata.annotations",) if has_old_snapshot else ()
    of_pool = [f"spec.template.{name}" for name in was if was[name] != now[name] and name not in unkept]
    reference = new.class_ref
    if not (reference and reference == old.class_ref and old.node_class and new.node_class):
        return tuple(of_pool), ()
    kind = next(k for k in NODE_CLASS_KINDS if (k.group, k.kind) == (reference.group, reference.kind))
    compare = _by_what_is_kept if has_old_snapshot else _by_digests
    certain, possible = compare(old.node_class, new.node_class, kind)
    return (
        (*of_pool, *(f"{name} of {reference.title}" for name in certain)),
        tuple(f"{name} of {reference.title}" for name in possible),
    )


def _hashed(template: Template) -> dict[str, object]:
    """What Karpenter's hash of a pool covers."""
    spec = template.spec
    return {
        "metadata.labels": template.metadata.labels,
        "metadata.annotations": masked(template.metadata.annotations),
        "spec.taints": set(spec.taints),
        "spec.startupTaints": set(spec.startup_taints),
        "spec.nodeClassRef": spec.node_class_ref,
        "spec.expireAfter": seconds_of(spec.expire_after or _DEFAULT_EXPIRY),
        "spec.terminationGracePeriod": spec.termination_grace_period
        and seconds_of(spec.termination_grace_period),
    }


def _by_digests(old: NodeClass, new: NodeClass, kind: NodeClassKind) -> tuple[list[str], list[str]]:
    certain, possible = list(_by_image(old, new)), list[str]()
    for name in changed_fields(old.digests, new.digests):
        # A stored class shows a default that we do not know, and its manifest does not.
        may_be_default = name not in new.digests and kind.defaulted.get(name.partition(".")[0], "") is None
        if not (may_be_default or name in kind.fields_that_never_drift or name in certain):
            (possible if name in kind.fields_that_may_drift else certain).append(name)
    return certain, possible


def _by_what_is_kept(old: NodeClass, new: NodeClass, kind: NodeClassKind) -> tuple[list[str], list[str]]:
    """An older snapshot has only part of most fields, and of user data only that there is some."""
    certain, possible = list(_by_image(old, new)), list[str]()
    if _USER_DATA in changed_fields(old.digests, new.digests):
        (possible if _USER_DATA in old.digests and _USER_DATA in new.digests else certain).append(_USER_DATA)
    if old.kubelet != new.kubelet:
        certain.append("the kubelet settings")
    if (set(old.devices), old.raid0) != (set(new.devices), new.raid0):
        certain.append(kind.disk_field)
    return certain, possible


def _by_image(old: NodeClass, new: NodeClass) -> Iterator[str]:
    if (old.profile, old.windows_build) != (new.profile, new.windows_build):
        yield "the image family"
    elif old.pinned_images and new.pinned_images and old.pinned_images.isdisjoint(new.pinned_images):
        yield _IMAGES
