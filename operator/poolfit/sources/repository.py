"""The paths that a command is given → the input of each cluster in them."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from poolfit.api.config import Cluster, Settings
from poolfit.api.output.errors import InputError, Skipped
from poolfit.schema import Document
from poolfit.sources.config import ConfigFile
from poolfit.sources.documents import STDIN, Texts, parse_documents, source_of
from poolfit.sources.tree import kustomization
from poolfit.sources.tree.grouping import clusters_of, has_pool
from poolfit.sources.tree.helm import CHART_FILE, Release
from poolfit.sources.tree.installed import Installer
from poolfit.sources.tree.loose import Entry, not_read
from poolfit.sources.tree.programs import Permissions
from poolfit.sources.tree.roots import Given, Root, RootFinder
from poolfit.sources.tree.walk import exclusion
from poolfit.sources.unfilled import filled


@dataclass(frozen=True, slots=True, eq=False)
class ClusterFiles:
    name: str | None
    """None where the input holds only one, and nothing names it."""
    entries: Sequence[Entry]
    settings: Settings
    places: frozenset[str] = frozenset()
    """Of its roots, from the top of the input. They tell the same cluster in another revision."""
    unrendered: Mapping[str, Entry] = field(default_factory=dict)
    """By such a place, why a root of the whole input gave nothing."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Repository:
    config: ConfigFile
    excludes: Sequence[str]
    permissions: Permissions
    texts: Texts
    kubernetes_version: str
    on_tool_error: Callable[[str], None]
    """Gets what kustomize or Helm said, which no entry holds."""

    def clusters(self, paths: Sequence[str], wanted: str | None) -> list[ClusterFiles]:
        """Where the config has the `wanted` one, no other is rendered."""
        folders = [_real(folder) for folder in _split(paths)[0]]
        stated = [c for c in self.config.content.clusters if not paths or self._is_among(c, folders)]
        if not stated:
            return self._found(self.config.content, _Scan(self, paths, self.config.content))
        chosen = [cluster for cluster in stated if cluster.name == wanted] or stated
        own = {_real(self.config.path(path)) for cluster in stated for path in cluster.paths}
        # Named files, and folders outside the repository, add to every cluster.
        home = _real(self.config.path("."))
        extra = [
            p for p in paths if _real(p) not in own and not (os.path.isdir(p) and _overlap(_real(p), home))
        ]
        common = _Scan(self, extra, self.config.content).roots
        scans = {}
        for cluster in chosen:
            settings = self.config.content.under(cluster)
            scans[cluster.name] = settings, _Scan(self, [*map(self.config.path, cluster.paths)], settings)
        rest = [] if len(chosen) < len(stated) else self._in_no_cluster(paths, [s for _, s in scans.values()])
        top = Path(os.path.commonpath(folders)) if folders else home
        return [
            ClusterFiles(name, [*_entries([*scan.roots, *common]), *rest], settings, _places(scan.roots, top))
            for name, (settings, scan) in scans.items()
        ]

    def _is_among(self, cluster: Cluster, folders: Sequence[Path]) -> bool:
        return any(
            _overlap(_real(self.config.path(path)), folder) for path in cluster.paths for folder in folders
        )

    def _found(self, settings: Settings, scan: "_Scan") -> list[ClusterFiles]:
        named = [root for root in scan.roots if not root.place.parts]
        found = [root for root in scan.roots if root.place.parts]
        top = Path(os.path.commonpath(scan.folders)) if scan.folders else Path.cwd()
        with_objects = [root for root in found if any(root.documents)]
        groups, left = clusters_of(with_objects, top, has_common_pool=any(map(has_pool, named)))

        failed = {os.path.relpath(root.place, top): root.entries[0] for root in found if root.has_failed}
        if not groups:
            return [
                ClusterFiles(None, list(_entries(scan.roots)), settings, _places(with_objects, top), failed)
            ]
        why = "it is not known which cluster this is for. State the clusters in .poolfit.yaml"
        rest = [
            *(Skipped(source=scan.show(root.folder), message=why, could_matter=True) for root in left),
            *(entry for root in left for entry in root.entries if not isinstance(entry, Document)),
            *_entries([root for root in found if not any(root.documents)]),
        ]
        return [
            ClusterFiles(
                group.name,
                [*_entries([*named, *group.roots]), *rest],
                settings,
                _places(group.roots, top),
                failed,
            )
            for group in groups
        ]

    def _in_no_cluster(self, paths: Sequence[str], scans: Sequence["_Scan"]) -> list[Entry]:
        """What the named folders hold beside the clusters' paths."""
        folders = [_real(folder) for folder in _split(paths)[0]]
        finder = _finder(self, paths, self.config.content)
        covered = {path for scan in scans for path in scan.covered()}
        listing, why = finder.listing(folders), f"is in no cluster of {self.config.name}"

        def is_left(path: Path) -> bool:
            return covered.isdisjoint((path, *path.parents))

        roots = [folder for folder in (*listing.kustomizations, *listing.charts) if is_left(folder)]
        entries: list[Entry] = [Skipped(source=finder.show(f), message=why, could_matter=True) for f in roots]
        covered.update(roots)
        for folder in filter(is_left, listing.files):
            for file in (folder / name for name in listing.files[folder] if folder / name not in covered):
                entries += not_read(finder.show(file), why)
        return entries


class _Scan:
    """The roots of some paths. The files among them are one root, with no place."""

    def __init__(self, repository: Repository, paths: Sequence[str], settings: Settings) -> None:
        folders, files = _split(paths)
        self.folders, self._files = [*dict.fromkeys(map(_real, folders))], [*map(_real, files)]
        self._finder = _finder(repository, paths, settings)
        self.show, path = self._finder.show, repository.config.path
        releases = {
            _real(path(chart)): Release(value_files=[_real(path(file)) for file in values])
            for chart, values in settings.helm_values.items()
        }
        given = Given(variables=settings.variables, releases=releases)
        self._values = [file for release in releases.values() for file in release.value_files]
        named = [
            Root(_real(name).parent, list(_read_named(name, repository.texts, settings))) for name in files
        ]
        self._installer = Installer(self._finder, self.folders)
        roots = [*named, *self._finder.roots(self.folders, given, are_named=True)]
        self.roots = self._installer.with_installed(roots, given)

    def covered(self) -> Iterator[Path]:
        """The files and folders that it has read."""
        yield from (*self.folders, *self._files, *self._values, *self._installer.targets)
        for root in self.roots:
            if root.is_rendered and kustomization.file_in(root.folder):
                yield from self._finder.kustomizations.included_by(root.folder)


def _finder(repository: Repository, paths: Sequence[str], settings: Settings) -> RootFinder:
    given = {_real(folder): folder for folder in _split(paths)[0]}
    by_flag = exclusion(repository.excludes, [*given, Path.cwd()])
    by_config = exclusion(settings.exclude, [_real(repository.config.path("."))])

    def show(path: Path) -> str:
        real = next((folder for folder in given if path.is_relative_to(folder)), None)
        if real:
            return os.path.normpath(os.path.join(given[real], path.relative_to(real)))
        return str(path) if any(map(os.path.isabs, paths)) else os.path.relpath(path)

    def is_excluded(folder: Path, name: str) -> bool:
        return by_flag(folder, name) or by_config(folder, name)

    return RootFinder(
        permissions=repository.permissions,
        kubernetes_version=repository.kubernetes_version,
        is_excluded=is_excluded,
        show=show,
        texts=repository.texts,
        on_tool_error=repository.on_tool_error,
    )


def _split(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """Folders and files. A kustomization or a Chart.yaml stands for its folder."""
    folders: list[str] = []
    files: list[str] = []
    for path in dict.fromkeys(path if path == STDIN else str(Path(path)) for path in paths):
        if Path(path).name in (*kustomization.NAMES, CHART_FILE) and os.path.isfile(path):
            folders.append(str(Path(path).parent))
        else:
            (folders if path != STDIN and os.path.isdir(path) else files).append(path)
    return folders, files


def _read_named(name: str, texts: Texts, settings: Settings) -> Iterator[Entry]:
    if isinstance(text := texts.of(name), InputError):
        yield text
    else:
        yield from parse_documents(source_of(name), filled(text, settings.variables))


def _entries(roots: Sequence[Root]) -> Iterator[Entry]:
    for root in roots:
        place = str(root.place) if root.place.parts else ""
        yield from (replace(e, root=place) if isinstance(e, Document) else e for e in root.entries)


def _places(roots: Sequence[Root], top: Path) -> frozenset[str]:
    return frozenset(os.path.relpath(root.place, top) for root in roots if root.place.parts)


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))


def _overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
