"""Which roots make up each cluster. Only two pools of one name, or two entry points, make two clusters."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

from poolfit.cluster.kinds import KARPENTER_POOL, NODE, NODE_POOL
from poolfit.schema import Document, text_at
from poolfit.sources.tree.root import Entry, Root, tentative

_POOLS = {(kind.api_version, kind.kind) for kind in (KARPENTER_POOL, NODE_POOL)}
_ENTRY_POINTS = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"),
    ("fluxcd.controlplane.io", "FluxInstance"),
    ("argoproj.io", "Application"),
}
_SYNONYMS = {"production": "prod", "prd": "prod", "development": "dev", "stage": "staging", "stg": "staging"}

Rivals = Mapping[Root, Collection[Root]]


@dataclass(eq=False)
class Group:
    name: str
    words: frozenset[str]
    """Those of its folder's path that tell it from its rivals', such as `prod`."""
    roots: list[Root] = field(default_factory=list)


def has_pool(root: Root) -> bool:
    kinds = {*_POOLS, (NODE.api_version, NODE.kind)}
    return any(type_of(manifest) in kinds for _, manifest in root.manifests)


def clusters_of(
    roots: Sequence[Root], top: Path, named: Collection[Path], *, has_common_pool: bool
) -> tuple[list[Group], list[Root]]:
    """Also the roots that belong to none, as no `named` one does. With one cluster there is no group."""
    if not (rivals := _rivals(roots)):
        return [], []
    homes = homes_of(rivals, top)
    shared: list[Root] = []
    for root in roots:
        home = home_of(root, homes)
        (home.roots if home else shared).append(root)
    clusters = _joined(list(homes.values()), rivals)
    all_are_installed = all(any(r.is_installed and has_pool(r) for r in c.roots) for c in clusters)
    known = frozenset[str]().union(*(cluster.words for cluster in clusters))
    for root in shared:
        words = frozenset() if root.folder in named else _telling(root, shared, known, top)
        most = max(len(cluster.words & words) for cluster in clusters)
        is_loose = not most and root.is_rendered and not root.is_installed and root.folder not in named
        if is_loose and all_are_installed and not root.has_failed:
            continue  # Flux and Argo CD say what each cluster has, and this is not among it
        for cluster in (c for c in clusters if len(c.words & words) == most):
            cluster.roots.append(root)
        if is_loose and not has_pool(root):
            doubt = "whether this cluster installs the chart, and with which values"
            root.entries = [tentative(e, doubt) if _is_guessed(e) else e for e in root.entries]

    def is_judged(cluster: Group) -> bool:
        own = (root for root in cluster.roots if root not in shared)
        return has_common_pool or any(map(has_pool, cluster.roots)) or any(r.folder in named for r in own)

    whole = list(filter(is_judged, clusters)) or clusters
    placed = {root for cluster in whole for root in cluster.roots}
    if placed.issuperset(roots) and not any(root.is_rendered for root in rivals) and _are_alike(whole):
        return [], []  # plain folders that only repeat each other
    return _with_unique_names(whole), [root for root in roots if root not in placed]


def _telling(root: Root, others: Sequence[Root], known: frozenset[str], top: Path) -> frozenset[str]:
    """The clusters' words in its path. In `staging-cleaner` one counts only beside a `prod-cleaner`."""
    found: set[str] = set()
    for folder in (each for each in (root.place, *root.place.parents) if top in each.parents):
        words = _words(folder.name)
        beside = (
            _words(f.name)
            for other in others
            for f in (other.place, *other.place.parents)
            if f.parent == folder.parent
        )
        if words <= known or (
            words & known and any(w != words and w & known and w - known == words - known for w in beside)
        ):
            found |= words
    return frozenset(found)


def _joined(homes: Sequence[Group], rivals: Rivals) -> list[Group]:
    """`apps/prod` goes with `prod-eu` and `prod-us`, but a folder of pools only with its like."""

    def can_join(group: Group, others: Iterable[Root]) -> bool:
        return all(set(rivals.get(root, ())).isdisjoint(group.roots) for root in others)

    clusters: list[Group] = []
    with_pools = [home for home in homes if any(map(has_pool, home.roots))]
    for home in (*with_pools, *(home for home in homes if home not in with_pools)):
        suited = (
            c for c in clusters if home.words == c.words or (home not in with_pools and home.words < c.words)
        )
        joined = [cluster for cluster in suited if home.words and can_join(cluster, home.roots)]
        for cluster in joined:
            cluster.roots += home.roots
            cluster.name = _shared_name(cluster, home, with_pools)
        clusters += [] if joined else [home]
    return clusters


def _are_alike(clusters: Sequence[Group]) -> bool:
    first, *others = ([m for root in cluster.roots for _, m in root.manifests] for cluster in clusters)
    return len(clusters) > 1 and all(
        len(other) == len(first) and all(m in first for m in other) for other in others
    )


def _is_guessed(entry: Entry) -> bool:
    return isinstance(entry, Document) and entry.is_tentative


def _rivals(roots: Sequence[Root]) -> Rivals:
    """Those that define the same pool, differ on an entry point, or are sent to different clusters."""
    owners: dict[tuple[object, ...], dict[Root, Any]] = defaultdict(dict)
    for root in roots:
        for _, manifest in root.manifests:
            (version, kind), name = type_of(manifest), text_at(manifest, "metadata", "name")
            if (version, kind) in _POOLS:
                owners[version, kind, name][root] = root  # which differs from any other
            elif (version.partition("/")[0], kind) in _ENTRY_POINTS and not root.is_installed:
                owners[kind, text_at(manifest, "metadata", "namespace"), name][root] = manifest.get("spec")
    rivals: dict[Root, set[Root]] = defaultdict(set)
    sent = [root for root in roots if root.destination and any(root.documents)]
    for one, other in permutations(sent, 2):
        if one.destination != other.destination:
            rivals[one].add(other)
    for defined in owners.values():
        for (one, ours), (other, theirs) in combinations(defined.items(), 2):
            if one.place != other.place and ours != theirs:
                rivals[one].add(other)
                rivals[other].add(one)
    return rivals


def homes_of(rivals: Rivals, top: Path) -> dict[Path, Group]:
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


def home_of(root: Root, homes: Mapping[Path, Group]) -> Group | None:
    return next(filter(None, map(homes.get, (root.place, *root.place.parents))), None)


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


def type_of(manifest: dict[str, Any]) -> tuple[str, str]:
    return text_at(manifest, "apiVersion"), text_at(manifest, "kind")
