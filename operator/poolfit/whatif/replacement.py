"""The Nodes that Karpenter would replace for drift after a change, and what holds them back."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from poolfit.api.v1alpha1.node_pool import Template
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.node_index import NodeUsage
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.findings.changes import NODES_DRIFTED
from poolfit.providers.node_class import NodeClass
from poolfit.providers.registry import LABELS, NODE_CLASS_KINDS
from poolfit.providers.spec_digests import masked
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement
from poolfit.schema import text_at
from poolfit.simulator.disruption.evictions import Blocker, Evictions, nodes_at_once, pool_budget
from poolfit.wording import counted, listed

_DRIFTED = "Drifted"
_USER_DATA = "userData"
_DEFAULT_EXPIRY = "720h"
_SECONDS = {"h": 3600, "m": 60, "s": 1}


@dataclass(frozen=True, slots=True)
class Causes:
    """The changed fields that drift every Node of a pool."""

    certain: tuple[str, ...] = ()
    possible: tuple[str, ...] = ()
    """Whether these do cannot be told from the input."""


@dataclass(frozen=True, slots=True)
class Replacement:
    nodes: Sequence[str]
    ruled_out: Sequence[str]
    """Those of them whose like the pool can no longer launch."""
    blocked: Sequence[tuple[str, Blocker]]
    finding: Finding


def causes_of(old: PoolInputs, new: PoolInputs, *, has_old_snapshot: bool) -> Causes:
    if not (old.is_karpenters and new.is_karpenters):
        return Causes()
    was, now = _hashed(old.launch.template), _hashed(new.launch.template)
    unkept = ("metadata.annotations",) if has_old_snapshot else ()
    certain = [f"spec.template.{name}" for name in was if was[name] != now[name] and name not in unkept]
    reference = new.class_ref
    if not (reference and reference == old.class_ref and old.node_class and new.node_class):
        return Causes(tuple(certain))
    kind = next(k for k in NODE_CLASS_KINDS if (k.group, k.kind) == (reference.group, reference.kind))
    before, after = old.node_class.digests, new.node_class.digests
    changed = sorted(name for name in {*before, *after} if before.get(name) != after.get(name))
    if has_old_snapshot:  # it has only part of most fields, and of user data only that there is some
        possible = [name for name in changed if name == _USER_DATA and name in before and name in after]
        fields = [name for name in changed if name == _USER_DATA and not possible]
    else:
        possible = [name for name in changed if name in kind.fields_that_may_drift]
        stated = (name for name in changed if name in after or name.partition(".")[0] not in kind.defaulted)
        fields = [name for name in stated if name not in possible]
    fields = fields or list(_by_meaning(old.node_class, new.node_class, kind.disk_field))
    return Causes(
        (*certain, *(f"{name} of {reference.title}" for name in fields)),
        tuple(f"{name} of {reference.title}" for name in possible),
    )


def replacement_of(
    old: PoolInputs, new: PoolInputs, causes: Causes, nodes: Sequence[NodeUsage], evictions: Evictions
) -> Replacement | None:
    """`nodes` are the pool's. Those that had drifted before the change are not its doing."""
    if not (old.is_karpenters and new.is_karpenters):
        return None
    nodes = [u for u in nodes if labels.NODEPOOL in u.state.node.labels and not u.state.node.deleting]
    was, now = _requirements(old.launch.template), _requirements(new.launch.template)
    unmet = {u: keys for u in nodes if (keys := _unmet(now, u)) and not _unmet(was, u)}
    if not (drifted := sorted(nodes if causes.certain else unmet, key=lambda usage: usage.state.name)):
        return None
    of_pool = pool_budget(new.launch.disruption, _DRIFTED)
    # A Node launched with a grace period is drained whatever its pods say.
    by_pods = old.launch.template.spec.termination_grace_period is None
    blocked = [
        (usage.state.name, blocker)
        for usage in drifted
        for blocker in dict.fromkeys(filter(None, (of_pool, *evictions.blockers(usage, by_pods=by_pods))))
    ]
    why = f"the change of {listed(causes.certain)}"
    if not causes.certain:
        why = f"the requirement on {listed(sorted(set[str]().union(*unmet.values())))}"
    names, held = [usage.state.name for usage in drifted], len(dict(blocked))
    pods = sum(count for usage in drifted for shape, count in usage.shapes.items() if shape.workload)
    message = (
        f"Karpenter would replace {len(names)} of the pool's {counted(len(nodes), 'Node')} "
        f"({listed(names, most=3)}) for {why}, and evict {counted(pods, 'pod')}."
    )
    budgets = new.launch.disruption.get("budgets")
    has_schedule = isinstance(budgets, list) and any(text_at(budget, "schedule") for budget in budgets)
    if not of_pool and (most := nodes_at_once(new.launch.disruption, _DRIFTED, len(nodes))) is not None:
        message += f" Its budgets allow at most {most} at a time{', and fewer on a schedule' * has_schedule}."
    message += f" {held} of them cannot be drained." * bool(held)
    finding = Finding(
        code=NODES_DRIFTED, severity=Severity.INFO, subject=f"NodePool/{new.name}", message=message
    )
    return Replacement(names, [usage.state.name for usage in unmet], blocked, finding)


def _hashed(template: Template) -> dict[str, object]:
    """What Karpenter's hash of a pool covers."""
    spec = template.spec
    return {
        "metadata.labels": template.metadata.labels,
        "metadata.annotations": masked(template.metadata.annotations),
        "spec.taints": set(spec.taints),
        "spec.startupTaints": set(spec.startup_taints),
        "spec.nodeClassRef": spec.node_class_ref,
        "spec.expireAfter": _seconds(spec.expire_after or _DEFAULT_EXPIRY),
        "spec.terminationGracePeriod": _seconds(spec.termination_grace_period or ""),
    }


def _seconds(duration: str) -> int:
    """Never is 0."""
    return sum(int(n) * _SECONDS[unit] for n, unit in re.findall(r"([0-9]{1,12})([hms])", duration))


def _by_meaning(old: NodeClass, new: NodeClass, disk_field: str) -> Iterator[str]:
    """For where the fields themselves cannot be compared."""
    if (old.profile, old.windows_build) != (new.profile, new.windows_build):
        yield "the image family"
    if old.kubelet != new.kubelet:
        yield "the kubelet settings"
    if (set(old.devices), old.raid0) != (set(new.devices), new.raid0):
        yield disk_field


def _requirements(template: Template) -> list[Requirement]:
    given = template.spec.requirements
    return [Requirement.of(LABELS.normalized(r.key), r.operator, r.values) for r in given]


def _unmet(requirements: Sequence[Requirement], usage: NodeUsage) -> set[str]:
    """A well-known label that a Node lacks says nothing against it."""
    given = usage.state.node.labels
    known = (r for r in requirements if r.key in given or r.key not in LABELS.keys)
    return {r.key for r in known if not r.allows(given.get(r.key))}
