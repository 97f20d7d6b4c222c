"""Which roots make up each cluster, by what they define and where they stand."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import DAEMON_SET, KARPENTER_POOL, NODE, NODE_CLASSES, NODE_POOL, TEMPLATES
from poolfit.cluster.owner_kinds import owner_kind
from poolfit.pods.workloads import ROLLOUT
from poolfit.schema import Document, text_at
from poolfit.sources.manifests import manifests_in
from poolfit.sources.tree.loose import Entry
from poolfit.sources.tree.roots import Root, tentative

_POOLS: dict[tuple[str, str], Kind[Any]] = {
    (kind.api_version, kind.kind): kind for kind in (KARPENTER_POOL, NODE_POOL)
}
# One cluster cannot have two of these by one name. Two folders may well both bring a Namespace.
_OTHERS: tuple[Kind[Any], ...] = (*NODE_CLASSES.values(), DAEMON_SET, *TEMPLATES, owner_kind(ROLLOUT))
_TELLING = _POOLS | {(kind.api_version, kind.kind): kind for kind in _OTHERS}
# Each cluster that Flux keeps has its own.
_FLUX = "kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system"
_SYNONYMS = {"production": "prod", "prd": "prod", "development": "dev", "stage": "staging", "stg": "staging"}


@dataclass(eq=False)
class Group:
    name: str
    words: frozenset[str]
    """Those of its folder's path that tell it from its rivals', such as `prod`."""
    roots: list[Root] = field(default_factory=list)


def has_pool(root: Root) -> bool:
    kinds = {*_POOLS, (NODE.api_version, NODE.kind)}
    return any(_type_of(manifest) in kinds for manifest in _manifests(root))


def clusters_of(roots: Sequence[Root], top: Path, *, has_common_pool: bool) -> tuple[list[Group], list[Root]]:
    """Also the roots that belong to none. There is no group where all is one cluster."""
    rivals = _rivals(roots)
    if not rivals:
        return [], []
    homes = _homes(rivals, top)
    shared: list[Root] = []
    for root in roots:
        home = next(filter(None, map(homes.get, (root.place, *root.place.parents))), None)
        (home.roots if home else shared).append(root)

    def can_join(group: Group, others: Iterable[Root]) -> bool:
        return all(rivals.get(root, set()).isdisjoint(group.roots) for root in others)

    clusters: list[Group] = []
    with_pools = [home for home in homes.values() if any(map(has_pool, home.roots))]
    for home in (*with_pools, *(home for home in homes.values() if home not in with_pools)):
        # `apps/prod` goes with `prod-eu` and `prod-us`, but a folder of pools only with its like.
        suited = (
            c for c in clusters if home.words == c.words or (home not in with_pools and home.words < c.words)
        )
        joined = [cluster for cluster in suited if home.words and can_join(cluster, home.roots)]
        for cluster in joined:
            cluster.roots += home.roots
            cluster.name = _shared_name(cluster, home, with_pools)
        clusters += [] if joined else [home]
    all_are_installed = all(any(r.is_installed and has_pool(r) for r in c.roots) for c in clusters)
    for root in shared:
        words = _words(os.path.relpath(root.place, top))
        named = [cluster for cluster in clusters if cluster.words & words]
        if not named and root.is_rendered and not root.is_installed and all_are_installed:
            continue  # Flux and Argo CD say what each cluster has, and this is not among it
        most = max((len(cluster.words & words) for cluster in named), default=0)
        for cluster in (c for c in named or clusters if len(c.words & words) == most):
            cluster.roots.append(root)
        if not named and root.is_rendered and not has_pool(root):
            doubt = "whether this cluster installs the chart, and with which values"
            root.entries = [tentative(e, doubt) if _is_guessed(e) else e for e in root.entries]
    whole = [c for c in clusters if has_common_pool or any(map(has_pool, c.roots))] or clusters
    placed = {root for cluster in whole for root in cluster.roots}
    if placed.issuperset(roots) and not any(root.is_rendered for root in rivals) and _are_alike(whole):
        return [], []  # plain folders that only repeat each other
    return _with_unique_names(whole), [root for root in roots if root not in placed]


def _are_alike(clusters: Sequence[Group]) -> bool:
    first, *others = ([m for root in cluster.roots for m in _manifests(root)] for cluster in clusters)
    return all(len(other) == len(first) and all(m in first for m in other) for other in others)


def _is_guessed(entry: Entry) -> bool:
    return isinstance(entry, Document) and entry.is_tentative


def _rivals(roots: Sequence[Root]) -> dict[Root, set[Root]]:
    """Those that define the same pool, or define some other object differently."""
    owners: dict[tuple[object, str], dict[Root, Any]] = defaultdict(dict)
    sent: dict[Root, str] = {}
    for root in roots:
        for manifest in _manifests(root):
            kind, name = _TELLING.get(_type_of(manifest)), text_at(manifest, "metadata", "name")
            if kind and name:
                owners[kind, kind.key(text_at(manifest, "metadata", "namespace"), name)].setdefault(
                    root, manifest
                )
                sent[root] = root.destination
            elif (*_type_of(manifest), name) == _FLUX:
                owners[_FLUX, name][root] = manifest.get("spec")
    rivals: dict[Root, set[Root]] = defaultdict(set)
    for one, other in permutations(filter(sent.get, sent), 2):
        if one.destination != other.destination:
            rivals[one].add(other)
    for (kind_, _), defined in owners.items():
        for (one, ours), (other, theirs) in combinations(defined.items(), 2):
            if one.place != other.place and (kind_ in _POOLS.values() or ours != theirs):
                rivals[one].add(other)
                rivals[other].add(one)
    return dict(rivals)


def _homes(rivals: dict[Root, set[Root]], top: Path) -> dict[Path, Group]:
    """For each, the widest folder that holds none of its rivals."""
    folders = {}
    for root, others in rivals.items():
        taken = {folder for other in others for folder in (other.place, *other.place.parents)}
        free = [folder for folder in (root.place, *root.place.parents) if folder not in taken]
        folders[root] = free[-1] if free else root.place
    homes = {}
    for root, folder in sorted(folders.items(), key=lambda entry: entry[1]):
        own, *theirs = (_words(os.path.relpath(folders[each], top)) for each in (root, *rivals[root]))
        common = own.intersection(*theirs)
        homes[folder] = Group(os.path.relpath(folder, top), own - common or _words(folder.name))
    return homes


def _shared_name(cluster: Group, home: Group, with_pools: Sequence[Group]) -> str:
    """The folder of its pools, unless no one folder stands for it."""
    is_named_well = cluster in with_pools and home not in with_pools
    names = {Path(group.name).name for group in (cluster, home)}
    return cluster.name if is_named_well or len(names) > 1 else names.pop()


def _with_unique_names(clusters: list[Group]) -> list[Group]:
    seen: dict[str, int] = defaultdict(int)
    for cluster in clusters:
        seen[cluster.name] += 1
        cluster.name += f"-{seen[cluster.name]}" * (seen[cluster.name] > 1)
    return sorted(clusters, key=lambda cluster: cluster.name)


def _words(text: str) -> frozenset[str]:
    return frozenset(_SYNONYMS.get(word, word) for word in re.findall(r"[^\W_]+", text.lower()))


def _manifests(root: Root) -> Iterator[dict[str, Any]]:
    return (manifest for document in root.documents for _, manifest in manifests_in(document))


def _type_of(manifest: dict[str, Any]) -> tuple[str, str]:
    return text_at(manifest, "apiVersion"), text_at(manifest, "kind")
