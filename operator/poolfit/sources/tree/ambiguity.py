"""Roots of one cluster that differ on a DaemonSet or a node class, so that no verdict is certain."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import yaml

from poolfit.api.config import FILE_NAME
from poolfit.api.output.errors import InputError, Skipped, file_of
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import DAEMON_SET, NODE_CLASSES
from poolfit.schema import Document, text_at
from poolfit.sources.tree.grouping import Group, home_of, homes_of, type_of
from poolfit.sources.tree.root import Root

_DECISIVE: tuple[Kind[Any], ...] = (DAEMON_SET, *NODE_CLASSES.values())
_KINDS = {(kind.api_version, kind.kind): kind for kind in _DECISIVE}

_Version = tuple[Root, str, object]


class AmbiguousError(Exception):
    def __init__(self, error: InputError, config: str) -> None:
        self.error = error
        self.config = config
        """One to start from."""


def settle(clusters: Sequence[Group], top: Path, named: Sequence[Path]) -> None:
    """Takes out what a chart's defaults or an unused overlay repeat. Raises AmbiguousError for the rest."""
    rivals: dict[Root, set[Root]] = defaultdict(set)
    errors = []
    for cluster in clusters:
        for title, versions in _versions(cluster).items():
            for (one, source, ours), (other, second, theirs) in combinations(_deployed(title, versions), 2):
                # Between paths that the user names, the reader refuses the second.
                are_together = any(
                    one.place.is_relative_to(n) and other.place.is_relative_to(n) for n in named
                )
                if ours != theirs and one is not other and are_together:
                    rivals[one].add(other)
                    rivals[other].add(one)
                    first, last = (os.path.relpath(root.place, top) for root in (one, other))
                    which = (
                        f"in {last} from the one in {first}"
                        if source == second
                        else f"from the one in {source}"
                    )
                    message = (
                        f"differs {which}, and nothing says which cluster has which. "
                        f"State the clusters in {FILE_NAME}, or exclude one of the two"
                    )
                    errors.append(InputError(source=second, object=title, message=message))
    if errors:
        raise AmbiguousError(errors[0], _config(clusters, rivals, top))


def _versions(cluster: Group) -> dict[str, list[_Version]]:
    found: dict[str, list[_Version]] = defaultdict(list)
    for root in cluster.roots:
        for source, manifest in root.manifests:
            if (kind := _KINDS.get(type_of(manifest))) and (name := text_at(manifest, "metadata", "name")):
                key = kind.key(text_at(manifest, "metadata", "namespace"), name)
                found[f"{kind.title}/{key}"].append((root, source, manifest))
    return found


def _deployed(title: str, versions: Sequence[_Version]) -> Sequence[_Version]:
    """An installed one wins over a kustomization or chart that is not. A chart's defaults lose to any."""
    is_any_installed = any(root.is_installed for root, *_ in versions)

    def is_spare(root: Root) -> bool:
        has_defaults = all(document.is_tentative for document in root.documents)
        return root.is_rendered and not root.is_installed and (is_any_installed or has_defaults)

    kept = [version for version in versions if not is_spare(version[0])] or versions[:1]
    for root, source, manifest in (version for version in versions if version not in kept):
        if manifest != kept[0][2]:
            why = f"{title} differs from the one in {kept[0][1]}, which is judged"
            root.entries = [
                e for e in root.entries if not (isinstance(e, Document) and e.content is manifest)
            ]
            root.entries.append(Skipped(source=source, message=why, could_matter=True))
    return kept


def _config(clusters: Sequence[Group], rivals: dict[Root, set[Root]], top: Path) -> str:
    homes, every = homes_of(rivals, top), [root for cluster in clusters for root in cluster.roots]
    sure = {cluster.name: [r for r in cluster.roots if not home_of(r, homes)] for cluster in clusters}
    unplaced = [folder for folder in homes if os.path.exists(folder)]
    if len(clusters) == 1:  # each side of the clash is then taken for a cluster
        common, sure, unplaced = sure.popitem()[1], {}, []
        for root in every:
            if home := home_of(root, homes):
                sure.setdefault("-".join(sorted(home.words)) or "main", list(common)).append(root)
    entries = [
        {"name": name, "paths": sorted(set(_paths(roots, every, top)))} for name, roots in sure.items()
    ]
    text = yaml.safe_dump({"clusters": entries}, sort_keys=False, default_flow_style=None, width=110)
    notes = (
        f"# Add {os.path.relpath(folder, top)!a} to the paths of the clusters that have it.\n"
        for folder in unplaced
    )
    return f"# {FILE_NAME}, to start from\n{text}{''.join(notes)}"


def _paths(roots: Sequence[Root], every: Sequence[Root], top: Path) -> Iterator[str]:
    """The widest folders that hold no other cluster's root."""
    taken = {
        f
        for root in every
        if root not in roots and not root.is_installed
        for f in (root.folder, *root.folder.parents)
    }
    for root in (
        root for root in roots if (any(root.documents) or root.is_rendered) and not root.is_installed
    ):
        free = [f for f in (root.folder, *root.folder.parents) if f not in taken and f.is_relative_to(top)]
        files = (os.path.realpath(file_of(document.source)) for document in root.documents)
        yield from (
            os.path.relpath(path, top)
            for path in (free[-1:] or ([root.folder] if root.is_rendered else files))
        )
