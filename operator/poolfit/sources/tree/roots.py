"""Folders → roots: kustomizations and charts that nothing includes, and folders of plain manifests."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from poolfit.api.output.errors import InputError, Skipped, file_and_line
from poolfit.schema import Document, text_at
from poolfit.sources.documents import SUFFIXES, Texts, chunks_of, parse_chunk
from poolfit.sources.manifests import manifests_in
from poolfit.sources.tree import helm, kustomize
from poolfit.sources.tree.helm import CHART_FILE, Release
from poolfit.sources.tree.kustomization import Kustomization, Kustomizations
from poolfit.sources.tree.loose import Entry, not_read, read_found, skipped
from poolfit.sources.tree.mirror import mirrored
from poolfit.sources.tree.programs import Permissions, RenderError
from poolfit.sources.tree.walk import Listing, walk
from poolfit.sources.unfilled import filled


@dataclass(slots=True, eq=False)
class Root:
    folder: Path
    """The real one."""
    entries: list[Entry]
    is_rendered: bool = False
    has_failed: bool = False
    destination: str = ""
    """The cluster that the object which installs it names."""
    is_installed: bool = False
    place: Path = field(default_factory=Path)
    """Where it counts as standing: its folder, or beneath the object that installs it."""

    @property
    def documents(self) -> Iterator[Document]:
        return (entry for entry in self.entries if isinstance(entry, Document))


@dataclass(frozen=True, slots=True, kw_only=True)
class Given:
    """What a root is rendered with."""

    variables: Mapping[str, str] = field(default_factory=dict)
    releases: Mapping[Path, Release] = field(default_factory=dict)
    """By the chart's folder."""


@dataclass(kw_only=True)
class RootFinder:
    permissions: Permissions
    kubernetes_version: str
    texts: Texts
    is_excluded: Callable[[Path, str], bool]
    show: Callable[[Path], str]
    """A real path as the user would write it."""
    on_tool_error: Callable[[str], None]
    kustomizations: Kustomizations = field(default_factory=Kustomizations)
    _built: dict[Path, tuple[str, kustomize.Origins]] = field(default_factory=dict)

    def roots(self, folders: Sequence[Path], given: Given, *, are_named: bool) -> list[Root]:
        """One that is named is a root whatever includes it, and a failure to render it is an error."""
        listing, named = self.listing(folders), set(folders)
        overlays, included = self._overlays(listing, named)
        charts = [*map(helm.read_chart, listing.charts)]
        included.update(*(chart.dependencies for chart in charts))
        roots = [self._overlay(folder, given, is_named=are_named and folder in named) for folder in overlays]
        roots += (
            self._chart(chart.folder, given, is_named=are_named and chart.folder in named)
            for chart in charts
            if chart.folder in named or not (chart.is_library or chart.folder in included)
        )
        governed = set(listing.kustomizations)
        failed = {root.folder for root in roots if root.has_failed}
        for folder, names in listing.files.items():
            left = [name for name in names if folder / name not in included] if included else names
            above = next((f for f in (folder, *folder.parents) if f in governed), None) if left else None
            if above not in failed:  # whose one line stands for its files too
                entries = list(self._files(folder, left, given, is_governed=bool(above)))
                roots += [Root(folder, entries)] if folder in named else _apart(folder, entries)
        for path, why, matters in listing.left_out:
            roots.append(Root(path, [Skipped(source=self.show(path), message=why, could_matter=matters)]))
        return sorted((replace(r, place=r.folder) for r in roots if r.entries), key=lambda root: root.folder)

    def listing(self, folders: Iterable[Path]) -> Listing:
        parts = [walk(folder, self.is_excluded) for folder in folders]
        return Listing(
            list(dict.fromkeys(folder for part in parts for folder in part.kustomizations)),
            list(dict.fromkeys(folder for part in parts for folder in part.charts)),
            {folder: names for part in parts for folder, names in part.files.items()},
            list(dict.fromkeys(entry for part in parts for entry in part.left_out)),
        )

    def _overlays(self, listing: Listing, named: set[Path]) -> tuple[list[Path], set[Path]]:
        reach = {folder: self.kustomizations.included_by(folder) for folder in listing.kustomizations}
        included = set[Path]().union(*reach.values())
        overlays = [folder for folder in reach if folder in named or folder not in included]
        covered = set(overlays).union(*map(reach.__getitem__, overlays))
        for folder in reach:  # those that include each other, which kustomize then refuses
            if folder not in covered:
                overlays.append(folder)
                covered |= reach[folder]
        return overlays, included

    def _files(self, folder: Path, names: list[str], given: Given, *, is_governed: bool) -> Iterator[Entry]:
        prefix = os.path.join(self.show(folder), "").removeprefix("./") if names else ""
        for name in names:
            if is_governed:  # it may be a patch that is not in use
                yield from not_read(prefix + name, "no kustomization includes it")
            else:
                yield from read_found(prefix + name, self.texts, given.variables)

    def _overlay(self, folder: Path, given: Given, *, is_named: bool) -> Root:
        layers, command = self.kustomizations.layers(folder), kustomize.kustomize_command()
        try:
            if layers[0].is_component:
                raise RenderError("it is a component, and no kustomization here includes it")
            kustomize.check_references(layers, self.show)
            if command is None:
                return Root(folder, list(self._without_kustomize(layers, given)), is_rendered=True)
            if folder not in self._built:
                text = kustomize.build(command, layers, self.permissions, self.show, self.texts.edits)
                self._built[folder] = text, kustomize.Origins(layers, self.show)
        except RenderError as error:
            files = (file for layer in layers for file in (*layer.resources, *layer.patches))
            found = (
                entry for file in files for entry in read_found(self.show(file), self.texts, given.variables)
            )
            if broken := [entry for entry in found if isinstance(entry, InputError)]:
                return Root(folder, [*broken], is_rendered=True, has_failed=True)
            return self._unrendered(layers[0].file, error, is_named=is_named)
        text, origins = self._built[folder]
        entries = _rendered(filled(text, given.variables), lambda _, manifest: origins.of(manifest))
        return Root(folder, list(entries), is_rendered=True)

    def _without_kustomize(self, layers: Sequence[Kustomization], given: Given) -> Iterator[Entry]:
        lack = "neither kustomize nor kubectl is installed"
        why = f"is not rendered, as {lack}. Only the whole objects that it names are read"
        yield Skipped(source=self.show(layers[0].file), message=why, could_matter=True)
        for layer in layers:
            for file in layer.resources:
                yield from read_found(self.show(file), self.texts, given.variables)
            for file in layer.patches:
                yield from not_read(self.show(file), f"is a patch, and {lack}")

    def _chart(self, folder: Path, given: Given, *, is_named: bool) -> Root:
        release = given.releases.get(folder)
        if not (program := shutil.which("helm")):
            return Root(folder, list(self._without_helm(folder, given)), is_rendered=True)
        try:
            with mirrored([folder], [], self.texts.edits) as chart:
                version = self.kubernetes_version
                text = helm.template(program, chart, release or Release(), version, self.permissions)
        except RenderError as error:
            return self._unrendered(folder / CHART_FILE, error, is_named=is_named)

        def origin(chunk: str, manifest: object) -> str:
            file, line = helm.origin(folder, chunk, text_at(manifest, "kind"))
            return f"{self.show(file)}:{line}"

        entries = list(_rendered(filled(text, given.variables), origin))
        if release is None:
            remedy = "under helmValues in .poolfit.yaml"
            others = sorted(
                {*folder.glob("values?*.y*ml"), *folder.glob("values/*.y*ml")} - {folder / "values.yaml"}
            )
            if not is_named:
                doubt = f"the values of {self.show(others[0])}, which are not used" if others else None
                entries = [tentative(entry, doubt) for entry in entries]
            unused = f"is not used. Give it {remedy}"
            entries += (Skipped(source=self.show(file), message=unused, could_matter=True) for file in others)
            idle = f"gives nothing with the default values. Give others {remedy}"
            entries += (
                skipped(self.show(file), idle, own) for file, own in helm.idle_templates(folder, text)
            )
        return Root(folder, entries, is_rendered=True)

    def _without_helm(self, folder: Path, given: Given) -> Iterator[Entry]:
        why = "is not rendered, as helm is not installed. Only templates that are whole objects are read"
        yield Skipped(source=self.show(folder / CHART_FILE), message=why, could_matter=True)
        for file in sorted(file for file in folder.glob("templates/**/*") if file.suffix.lower() in SUFFIXES):
            entries = read_found(self.show(file), self.texts, given.variables)
            # A document that parses may stand between an `if` and its `end`.
            is_whole = all(isinstance(entry, Document) for entry in entries)
            yield from entries if is_whole else not_read(self.show(file), "is a template")

    def _unrendered(self, file: Path, error: RenderError, *, is_named: bool) -> Root:
        source, message = self.show(file), f"cannot be rendered: {error}"
        if error.said:
            self.on_tool_error(f"{source}: {error.said}")
        entry: Entry = (
            InputError(source=source, message=message)
            if is_named
            else Skipped(source=source, message=message, could_matter=True)
        )
        return Root(file.parent, [entry], is_rendered=True, has_failed=True)


def _apart(folder: Path, entries: list[Entry]) -> list[Root]:
    """Files that define one pool differently, as a folder of examples does, are each a root."""
    versions: dict[tuple[str, str], dict[str, object]] = defaultdict(dict)
    for document in (entry for entry in entries if isinstance(entry, Document)):
        for _, manifest in manifests_in(document):
            if manifest.get("kind") == "NodePool":
                key = text_at(manifest, "apiVersion"), text_at(manifest, "metadata", "name")
                versions[key][_file_of(document)] = manifest
    differing = (files for files in versions.values() if any(a != b for a, b in pairwise(files.values())))
    if not (apart := {file for files in differing for file in files}):
        return [Root(folder, entries)]
    own = (
        Root(folder / Path(file).name, [e for e in entries if _file_of(e) == file]) for file in sorted(apart)
    )
    return [Root(folder, [entry for entry in entries if _file_of(entry) not in apart]), *own]


def _file_of(entry: Entry) -> str:
    return file_and_line(entry.source)[0] or entry.source


def tentative(entry: Entry, doubt: str | None = None) -> Entry:
    return (
        replace(entry, is_tentative=True, doubt=doubt or entry.doubt)
        if isinstance(entry, Document)
        else entry
    )


def _rendered(text: str, origin: Callable[[str, object], str]) -> Iterator[Entry]:
    for line, chunk in chunks_of(text):
        for entry in parse_chunk("", line, chunk):
            if isinstance(entry, InputError):
                yield entry.model_copy(update={"source": origin(chunk, None)})
            else:
                yield from (Document(origin(chunk, found), found) for _, found in manifests_in(entry))
