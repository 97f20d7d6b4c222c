"""Folders → roots: kustomizations and charts that nothing includes, and folders of plain manifests."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from poolfit.api.output.errors import InputError, Skipped, file_of
from poolfit.schema import text_at
from poolfit.sources.tree.charts import read_chart
from poolfit.sources.tree.helm import Release
from poolfit.sources.tree.kustomization import files_of, included_by
from poolfit.sources.tree.loose import not_read, read_found
from poolfit.sources.tree.rendering import Renderer
from poolfit.sources.tree.root import Entry, Gap, Root
from poolfit.sources.tree.walk import Listing, walk
from poolfit.sources.unfilled import Variables


@dataclass(frozen=True, slots=True, kw_only=True)
class Given:
    """What the user states for rendering."""

    variables: Variables = field(default_factory=Variables)
    releases: Mapping[Path, Release] = field(default_factory=dict)
    """By the chart's folder."""
    helmfile_environment: str | None = None


@dataclass(frozen=True, slots=True)
class RootFinder:
    renderer: Renderer
    is_excluded: Callable[[Path, str], bool]

    def roots(self, listing: Listing, named: Sequence[Path], given: Given) -> list[Root]:
        """A folder that is named is a root whatever includes it."""
        overlays, included = self._overlays(listing, set(named))
        charts = [*map(read_chart, listing.charts)]
        included.update(*(chart.beside for chart in charts))
        roots = [self._overlay(folder, given, is_named=folder in named) for folder in overlays]
        for chart in charts:
            if (is_named := chart.folder in named) or not (chart.is_library or chart.folder in included):
                release = given.releases.get(chart.folder)
                roots.append(self.renderer.chart(chart, release, given.variables, is_named=is_named))
        governed = set(listing.kustomizations)
        for folder, names in listing.files.items():
            left = [name for name in names if folder / name not in included] if included else names
            is_governed = bool(left) and not governed.isdisjoint((folder, *folder.parents))
            entries = list(self._files(folder, left, given, is_governed=is_governed))
            roots += [Root(folder, entries)] if folder in named else _apart(folder, entries)
        for path, why, matters in listing.left_out:
            entry = Skipped(source=self.renderer.show(path), message=why, could_matter=matters)
            roots.append(Root(path, [entry], gaps=[Gap(entry)]))
        return sorted((replace(r, place=r.folder) for r in roots if r.entries), key=lambda root: root.folder)

    def listing(self, folders: Iterable[Path]) -> Listing:
        parts = [walk(folder, self.is_excluded) for folder in folders]
        return Listing(
            list(dict.fromkeys(folder for part in parts for folder in part.kustomizations)),
            list(dict.fromkeys(folder for part in parts for folder in part.charts)),
            list(dict.fromkeys(path for part in parts for path in part.helmfiles)),
            {folder: names for part in parts for folder, names in part.files.items()},
            list(dict.fromkeys(entry for part in parts for entry in part.left_out)),
        )

    def _overlays(self, listing: Listing, named: set[Path]) -> tuple[list[Path], set[Path]]:
        read = self.renderer.kustomizations
        reach = {folder: included_by(read.layers(read.of(folder))) for folder in listing.kustomizations}
        included = set[Path]().union(*reach.values())
        overlays = [folder for folder in reach if folder in named or folder not in included]
        covered = set(overlays).union(*map(reach.__getitem__, overlays))
        for folder in reach:  # those that include each other, which kustomize then refuses
            if folder not in covered:
                overlays.append(folder)
                covered |= reach[folder]
        return overlays, included

    def _overlay(self, folder: Path, given: Given, *, is_named: bool) -> Root:
        read = self.renderer.kustomizations
        if not (top := read.of(folder)).is_component:
            return self.renderer.overlay(top, given.variables, is_named=is_named)
        source, why = self.renderer.show(top.file), "is a component, and no kustomization here includes it"
        entry = (
            InputError(source=source, message=why)
            if is_named
            else Skipped(source=source, message=why, could_matter=True)
        )
        return Root(folder, [entry], gaps=[Gap(entry, files_of(read.layers(top)))])

    def _files(self, folder: Path, names: list[str], given: Given, *, is_governed: bool) -> Iterator[Entry]:
        prefix = os.path.join(self.renderer.show(folder), "").removeprefix("./") if names else ""
        for name in names:
            if is_governed:  # it may be a patch that is not in use
                yield from not_read(prefix + name, "no kustomization includes it")
            else:
                yield from read_found(prefix + name, self.renderer.texts, given.variables)


def _apart(folder: Path, entries: list[Entry]) -> list[Root]:
    """Files that define one pool differently, as a folder of examples does, are each a root."""
    whole = Root(folder, entries)
    versions: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    for source, manifest in whole.manifests:
        if manifest.get("kind") == "NodePool":
            key = text_at(manifest, "apiVersion"), text_at(manifest, "metadata", "name")
            versions[key][file_of(source)] = manifest
    differing = (files for files in versions.values() if any(a != b for a, b in pairwise(files.values())))
    if not (apart := {file for files in differing for file in files}):
        return [whole]
    own = (
        Root(folder / Path(file).name, [entry for entry in entries if file_of(entry.source) == file])
        for file in sorted(apart)
    )
    return [Root(folder, [entry for entry in entries if file_of(entry.source) not in apart]), *own]
