"""The pools that a cluster implies: one for each Karpenter NodePool and each managed node group."""

import hashlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from poolfit.api import API_VERSION
from poolfit.cluster.records.nodes import Node
from poolfit.cluster.records.pools import GENERATED_LABELS, Pool
from poolfit.providers.registry import NODE_GROUP_LABELS
from poolfit.scheduling import labels

# A label and its value.
Group = tuple[str, str]


@dataclass(frozen=True, slots=True)
class DiscoveryPlan:
    """What to create and delete so that each source has one pool."""

    missing: list[dict[str, Any]]
    """Manifests of the pools to create."""
    obsolete: list[Pool]
    """Generated pools whose Karpenter pool is gone, or that a user's pool now covers."""


def group_of(node: Node) -> Group | None:
    if labels.NODEPOOL in node.labels or node.virtual:
        return None
    return next(((key, node.labels[key]) for key in NODE_GROUP_LABELS if node.labels.get(key)), None)


def plan_discovery(
    pools: Mapping[str, Pool], karpenter_pools: Collection[str], groups: Collection[Group]
) -> DiscoveryPlan:
    sources = {(labels.NODEPOOL, name) for name in karpenter_pools} | set(groups)
    # No Node shows whether a node group is gone or only at zero.
    sources |= {s for pool in pools.values() if pool.generated and not pool.follows for s in _covers(pool)}
    uncovered = sources - {
        source for pool in pools.values() if not pool.generated for source in _covers(pool)
    }
    obsolete = []
    for _, pool in sorted(pools.items()):
        if pool.generated:
            covered = set(_covers(pool))
            # An edited pool goes only with its Karpenter pool.
            is_orphan = pool.follows and not covered & sources
            if is_orphan or (not covered & uncovered and any(_is_unedited(pool, s) for s in covered)):
                obsolete.append(pool)
            uncovered -= covered
    taken = set(pools)
    missing = []
    for source in sorted(uncovered, key=lambda source: (source[0] != labels.NODEPOOL, source)):
        if name := next((name for name in _names(source) if name not in taken), None):
            taken.add(name)
            metadata = {"name": name, "labels": dict(GENERATED_LABELS)}
            missing.append(
                {"apiVersion": API_VERSION, "kind": "NodePool", "metadata": metadata, "spec": _spec(source)}
            )
    return DiscoveryPlan(missing, obsolete)


def _covers(pool: Pool) -> Iterator[Group]:
    if pool.follows:
        yield labels.NODEPOOL, pool.follows
    elif pool.spec and (selector := pool.spec.node_selector):
        yield from ((key, value) for key, value in selector.match_labels.items() if key in NODE_GROUP_LABELS)
        for entry in selector.match_expressions:
            if entry.key in NODE_GROUP_LABELS and entry.operator == "In":
                yield from ((entry.key, value) for value in entry.values)


def _is_unedited(pool: Pool, source: Group) -> bool:
    return pool.spec is not None and pool.spec.model_dump(by_alias=True, exclude_unset=True) == _spec(source)


def _spec(source: Group) -> dict[str, Any]:
    key, value = source
    if key == labels.NODEPOOL:
        return {"karpenterNodePoolRef": {"name": value}}
    profile = NODE_GROUP_LABELS[key].profile
    spec = {"nodeSelector": {"matchLabels": {key: value}}, "catalog": {"source": "Nodes"}}
    return spec | ({"node": {"profile": profile}} if profile else {})


def _names(source: Group) -> tuple[str, ...]:
    """In order of preference."""
    key, value = source
    if key == labels.NODEPOOL:
        name, origin = value, "karpenter"
    else:
        name, origin = (
            re.sub(r"[^a-z0-9]+", "-", value.lower()).strip("-") or "group",
            NODE_GROUP_LABELS[key].service,
        )
    return name, f"{name}-{origin}", f"{name}-{hashlib.sha256(repr(source).encode()).hexdigest()[:8]}"
