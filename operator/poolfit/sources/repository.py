"""The paths that a command is given → the input of each cluster in them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from poolfit.api.config import FILE_NAME, Cluster, Settings
from poolfit.api.output.errors import InputError, Skipped, file_of
from poolfit.schema import Document
from poolfit.sources.config import ConfigFile
from poolfit.sources.documents import STDIN, Texts, parse_documents, source_of
from poolfit.sources.tree import kustomization
from poolfit.sources.tree.ambiguity import settle
from poolfit.sources.tree.charts import CHART_FILE
from poolfit.sources.tree.grouping import Group, clusters_of, has_pool
from poolfit.sources.tree.helm import Helm, Release
from poolfit.sources.tree.installers.installed import Installations
from poolfit.sources.tree.loose import not_read
from poolfit.sources.tree.programs import Permissions
from poolfit.sources.tree.rendering import Renderer
from poolfit.sources.tree.root import Entry, Gap, Root
from poolfit.sources.tree.roots import Given, RootFinder
from poolfit.sources.tree.walk import HELMFILES, exclusion
from poolfit.sources.unfilled import Variables


@dataclass(frozen=True, eq=False)
class ClusterFiles:
    name: str | None
    """None where the input holds only one, and nothing names it."""
    roots: Sequence[Root]
    settings: Settings
    top: Path | None
    """The folder that holds all that were named. None if only files were."""
    rendered: frozenset[Path]
    """The files and folders that some cluster of the input has rendered."""

    @cached_property
    def entries(self) -> list[Entry]:
        """A values file is no manifest, and is not listed as unread if a chart has taken it."""
        found: dict[object, Entry] = {}
        for root in self.roots:
            place = str(root.place) if root.place.parts else ""
            listed = [gap.entry for gap in root.gaps]
            for entry in root.entries:
                if isinstance(entry, Document):
                    found[len(found)] = replace(entry, root=place)
                elif isinstance(entry, InputError) or entry in listed or not self._has_rendered(root, entry):
                    key = entry if entry in listed or isinstance(entry, InputError) else entry.source
                    if key not in found or (isinstance(entry, Skipped) and entry.could_matter):
                        found[key] = entry
        return list(found.values())

    def _has_rendered(self, root: Root, entry: Skipped) -> bool:
        return bool(self.rendered) and root.folder / os.path.basename(entry.source) in self.rendered

    def place_of(self, root: Root) -> str:
        """From the top, so that it tells the same root in another revision."""
        return os.path.relpath(root.place, self.top) if self.top and root.place.is_absolute() else ""

    @cached_property
    def places(self) -> frozenset[str]:
        return frozenset(filter(None, (self.place_of(root) for root in self.roots if any(root.documents))))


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
        """Where the config has the `wanted` one, no other is rendered. Raises AmbiguousError."""
        folders = [*dict.fromkeys(map(_real, _split(paths)[0]))]
        stated = [
            c for c in self.config.content.clusters if not paths or any(self._is_in(c, f) for f in folders)
        ]
        with ExitStack() as stack:
            helm = Helm(self.permissions, self.kubernetes_version, stack)
            found = self._stated(helm, paths, stated, wanted) if stated else self._found(helm, paths, folders)
        every = [root for *_, roots in found for root in roots]
        for line in (line for root in every for line in root.said):
            self.on_tool_error(line)
        rendered = frozenset(file for root in every if not root.has_failed for file in root.files)
        top = (
            Path(os.path.commonpath(folders)) if folders else None if paths else _real(self.config.path("."))
        )
        return [ClusterFiles(name, roots, settings, top, rendered) for name, settings, roots in found]

    def _is_in(self, cluster: Cluster, folder: Path) -> bool:
        own = (_real(self.config.path(path)) for path in cluster.paths)
        return any(path.is_relative_to(folder) or folder.is_relative_to(path) for path in own)

    def _stated(
        self, helm: Helm, paths: Sequence[str], stated: Sequence[Cluster], wanted: str | None
    ) -> list[tuple[str | None, Settings, list[Root]]]:
        chosen = [cluster for cluster in stated if cluster.name == wanted] or stated
        own = {_real(self.config.path(path)) for cluster in stated for path in cluster.paths}
        # Named files, and folders that no cluster has a path in, add to every cluster.
        extra = [
            path
            for path in paths
            if _real(path) not in own
            and not (os.path.isdir(path) and any(self._is_in(c, _real(path)) for c in stated))
        ]
        common, top = self._roots(helm, extra, self.config.content), _real(self.config.path("."))
        found: list[tuple[str | None, Settings, list[Root]]] = []
        for cluster in chosen:
            settings = self.config.content.under(cluster)
            roots = self._roots(helm, [*map(self.config.path, cluster.paths)], settings, [top])
            found.append((cluster.name, settings, [*roots, *common]))
        if len(chosen) == len(stated):
            covered = {*own, *map(_real, extra)}
            covered.update(path for *_, roots in found for root in roots for path in _read_by(root))
            rest = self._in_no_cluster(helm, paths, covered)
            found = [(name, settings, [*roots, *rest]) for name, settings, roots in found]
        return found

    def _found(
        self, helm: Helm, paths: Sequence[str], folders: Sequence[Path]
    ) -> list[tuple[str | None, Settings, list[Root]]]:
        settings = self.config.content
        roots = self._roots(helm, paths, settings)
        of_files = [root for root in roots if not root.place.parts]
        placed = [root for root in roots if root.place.parts and (any(root.documents) or root.gaps)]
        top = Path(os.path.commonpath(folders)) if folders else Path.cwd()
        named = folders if len(folders) > 1 else ()
        groups, left = clusters_of(placed, top, named, has_common_pool=any(map(has_pool, of_files)))
        settle(groups or [Group("", frozenset(), placed)], top, folders)
        if not groups:
            return [(None, settings, roots)]
        show = self._finder(helm, paths, settings).renderer.show
        rest = [_unplaced(root, show) for root in left] + [
            r for r in roots if r.place.parts and r not in placed
        ]
        return [(group.name, settings, [*of_files, *group.roots, *rest]) for group in groups]

    def _roots(
        self, helm: Helm, paths: Sequence[str], settings: Settings, outer: Sequence[Path] = ()
    ) -> list[Root]:
        """Each named file is one, with no place. The repository may start at a folder of `outer` too."""
        folders, files = _split(paths)
        named = [*dict.fromkeys(map(_real, folders))]
        finder, path = self._finder(helm, paths, settings), self.config.path
        releases = {
            _real(path(chart)): Release(value_files=[_real(path(file)) for file in values])
            for chart, values in settings.helm_values.items()
        }
        given = Given(
            variables=Variables(settings.variables),
            releases=releases,
            helmfile_environment=settings.helmfile_environment,
        )
        listing = finder.listing(named)
        found = [Root(_real(name).parent, list(self._read_named(name, given))) for name in files]
        found += finder.roots(listing, named, given)
        return Installations(finder, [*outer, *named], given).roots(found, listing.helmfiles)

    def _read_named(self, name: str, given: Given) -> Iterator[Entry]:
        if isinstance(text := self.texts.of(name), InputError):
            yield text
        else:
            yield from parse_documents(source_of(name), given.variables.filled(text))

    def _in_no_cluster(self, helm: Helm, paths: Sequence[str], covered: set[Path]) -> list[Root]:
        """What the named folders hold beside the clusters' paths."""
        finder = self._finder(helm, paths, self.config.content)
        listing, why = finder.listing(map(_real, _split(paths)[0])), f"is in no cluster of {self.config.name}"
        show, found = finder.renderer.show, []

        def is_left(path: Path) -> bool:
            return covered.isdisjoint((path, *path.parents))

        for folder in [folder for folder in (*listing.kustomizations, *listing.charts) if is_left(folder)]:
            entry = Skipped(source=show(folder), message=why, could_matter=True)
            found.append(Root(folder, [entry], gaps=[Gap(entry, (folder,))], place=folder))
        covered = covered | {root.folder for root in found}
        for folder in filter(is_left, listing.files):
            files = (folder / name for name in listing.files[folder] if folder / name not in covered)
            found.append(
                Root(folder, [entry for file in files for entry in not_read(show(file), why)], place=folder)
            )
        return found

    def _finder(self, helm: Helm, paths: Sequence[str], settings: Settings) -> RootFinder:
        given = {_real(folder): folder for folder in _split(paths)[0]}
        by_flag = exclusion(self.excludes, [*given, Path.cwd()])
        by_config = exclusion(settings.exclude, [_real(self.config.path("."))])

        def show(path: Path) -> str:
            real = next((folder for folder in given if path.is_relative_to(folder)), None)
            if real:
                return os.path.normpath(os.path.join(given[real], path.relative_to(real)))
            return str(path) if any(map(os.path.isabs, paths)) else os.path.relpath(path)

        renderer = Renderer(permissions=self.permissions, helm=helm, texts=self.texts, show=show)
        return RootFinder(renderer, lambda folder, name: by_flag(folder, name) or by_config(folder, name))


def _read_by(root: Root) -> Iterator[Path]:
    for file in root.files:
        yield file.parent if file.name in (*kustomization.NAMES, CHART_FILE) else file
    if not root.is_rendered and root.is_installed:
        yield from (_real(file_of(entry.source)) for entry in root.entries)


def _unplaced(root: Root, show: Callable[[Path], str]) -> Root:
    """Its objects are not judged, and its faults stay."""
    others: list[Entry] = [entry for entry in root.entries if not isinstance(entry, Document)]
    left = replace(root, entries=others, files=(), gaps=list(root.gaps))
    if any(root.documents):
        why = f"it is not known which cluster this is for. State the clusters in {FILE_NAME}"
        files = root.files or tuple(_real(file_of(document.source)) for document in root.documents)
        left.add_gap(Gap(Skipped(source=show(root.folder), message=why, could_matter=True), files))
    return left


def _split(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """Folders and files. A kustomization, a Chart.yaml or a helmfile stands for its folder."""
    folders: list[str] = []
    files: list[str] = []
    for path in dict.fromkeys(path if path == STDIN else str(Path(path)) for path in paths):
        if Path(path).name in (*kustomization.NAMES, CHART_FILE, *HELMFILES) and os.path.exists(path):
            folders.append(str(Path(path).parent))
        else:
            (folders if path != STDIN and os.path.isdir(path) else files).append(path)
    return folders, files


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))
