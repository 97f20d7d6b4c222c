"""Roots, with what Flux, Argo CD and helmfile install put beneath them."""

import os
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from poolfit.api.output.errors import Skipped, file_of
from poolfit.schema import text_at
from poolfit.sources.tree.charts import CHART_FILE
from poolfit.sources.tree.installers import argo, flux, helmfile
from poolfit.sources.tree.installers.application_sets import Generator, NotGeneratedError
from poolfit.sources.tree.installers.installing import Installation, is_chart
from poolfit.sources.tree.installers.links import Link
from poolfit.sources.tree.kustomization import NAMES
from poolfit.sources.tree.programs import MissingProgramError, RenderError
from poolfit.sources.tree.root import Gap, Root, digest_of
from poolfit.sources.tree.roots import Given, RootFinder
from poolfit.sources.tree.walk import EXCLUDED

_READERS = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): flux.kustomization_links,
    ("helm.toolkit.fluxcd.io", "HelmRelease"): flux.release_links,
    ("argoproj.io", "Application"): argo.application_links,
}
_APPLICATION_SET = "argoproj.io", "ApplicationSet"
# These install something too, and are only listed.
_NOT_FOLLOWED = {
    ("helm.cattle.io", "HelmChart"),
    ("helm.crossplane.io", "Release"),
    ("fluxcd.controlplane.io", "ResourceSet"),
}
_OF_AGENTS = ("DatadogAgent", "FluentBit")
# Any other object whose operator makes a DaemonSet or a pool of it.
_WRAPS = re.compile(
    r"(?i)'mode': 'daemonset'|^(?=.*'kind': '(DaemonSet|NodePool)')(?=.*'(containers|requirements)':)"
)
_REFERRED = ("ConfigMap", "Secret", "HelmRepository", "OCIRepository", "GitRepository", "HelmChart")


def tops_of(folder: Path, named: Sequence[Path]) -> list[Path]:
    """Where its repository may start."""
    lineage = (folder, *folder.parents)
    of_git = next((parent for parent in lineage if os.path.exists(parent / ".git")), None)
    return [top for top in dict.fromkeys((*named, of_git, Path.cwd())) if top and top in lineage]


@dataclass(frozen=True, slots=True, eq=False)
class _Installer:
    """An object that installs something, in its root."""

    chain: tuple[Root, ...]
    """From a root that was found by walking down to that one."""
    source: str
    manifest: dict[str, Any]

    @property
    def root(self) -> Root:
        return self.chain[-1]


class Installations:
    def __init__(self, finder: RootFinder, named: Sequence[Path], given: Given) -> None:
        self._finder, self._named, self._given = finder, named, given
        self._renderer, self._hook_edits = finder.renderer, cache(helmfile.hook_edits)
        self._chains: list[tuple[Root, ...]] = []
        self._waiting: deque[_Installer] = deque()
        self._referred: dict[tuple[str, str], list[tuple[tuple[Root, ...], dict[str, Any]]]] = defaultdict(
            list
        )
        self._places: dict[object, list[Path]] = defaultdict(list)
        """Of the installers, by kind and name."""
        self._installed: set[Path] = set()
        """Like bases, the folders that something installs are no roots of their own."""
        self._read_twice: set[tuple[Path, str]] = set()
        self._replaced: set[Root] = set()

    def roots(self, found: Sequence[Root], helmfiles: Sequence[Path]) -> list[Root]:
        for root in found:
            self._add((root,))
        for path in helmfiles:
            if not any(path in chain[0].files for chain in self._chains):  # as another one's part
                self._follow_helmfile(path)
        postponed: list[_Installer] = []
        while self._waiting or postponed:
            if self._waiting:
                if not self._follow(entry := self._waiting.popleft()):
                    postponed.append(entry)
            else:  # what they refer to may have come since. If not, the first goes without it
                postponed = [entry for entry in postponed if not self._follow(entry)]
                if postponed and not self._waiting:
                    self._follow(postponed.pop(0), is_last_try=True)
        return [chain[-1] for chain in self._chains if self._counts(chain)]

    def _counts(self, chain: Sequence[Root]) -> bool:
        first = chain[0]
        is_apart = not first.place.parts or first.folder not in self._installed or _is_beside(first)
        return is_apart and self._replaced.isdisjoint(chain)

    def _add(self, chain: tuple[Root, ...]) -> None:
        self._chains.append(chain)
        for source, manifest in chain[-1].manifests:
            group, kind = _type_of(manifest)
            name = text_at(manifest, "metadata", "name")
            if (group, kind) in (*_READERS, _APPLICATION_SET, *_NOT_FOLLOWED):
                self._waiting.append(_Installer(chain, source, manifest))
                self._places[kind, name].append(_place_of(chain[-1]))
            elif kind in _REFERRED:
                self._referred[kind, name].append((chain, manifest))
            elif "." in group and (kind in _OF_AGENTS or _WRAPS.search(repr(manifest.get("spec")))):
                self._waiting.append(_Installer(chain, source, manifest))

    def _lookup(self, entry: _Installer, kind: str, namespace: str, name: str) -> dict[str, Any] | None:
        """The nearest, unless it is nearer still to the same installer of another cluster."""
        own = _place_of(entry.root)
        twins = self._places[entry.manifest["kind"], text_at(entry.manifest, "metadata", "name")]
        by_nearness = defaultdict(list)
        for chain, manifest in self._referred[kind, name]:
            place, theirs = _place_of(chain[-1]), text_at(manifest, "metadata", "namespace")
            is_ours = _nearness(own, place) >= max(_nearness(twin, place) for twin in twins)
            if is_ours and self._counts(chain) and not (namespace and theirs and namespace != theirs):
                by_nearness[_nearness(own, place)].append(manifest)
        first, *others = by_nearness[max(by_nearness)] if by_nearness else [None]
        return first if all(other == first for other in others) else None

    def _follow(self, entry: _Installer, *, is_last_try: bool = False) -> bool:
        """False if it waits for an object."""
        if not self._counts(entry.chain) or self._is_excluded(_file(entry.source)):
            return True
        tops = self._tops(entry.root.folder)
        if read := _READERS.get(_type_of(entry.manifest)):
            links = list(read(entry.manifest, partial(self._lookup, entry)))
        elif _type_of(entry.manifest) == _APPLICATION_SET:
            links = list(self._generated(entry, tops))
        else:
            links = []
            self._note(entry, "installs what poolfit does not render")
        if any(link.awaits_objects for link in links) and not is_last_try:
            return False
        for link in links:
            self._install(entry.chain, Installation(self._finder, self._given, link, entry.source, tops))
        return True

    def _tops(self, folder: Path) -> list[Path]:
        """A repository may keep what Flux or Argo CD reads in a subfolder."""
        outer = tops_of(folder, self._named)
        inner = [each for each in (folder, *folder.parents) if any(map(each.is_relative_to, outer))]
        return list(dict.fromkeys((*outer, *reversed(inner))))

    def _generated(self, entry: _Installer, tops: Sequence[Path]) -> Iterator[Link]:
        generator = Generator(entry.manifest, tops, self._renderer.helm)
        for each in generator.generators:
            try:
                for application in generator.applications(each):
                    yield from argo.application_links(application, partial(self._lookup, entry))
            except NotGeneratedError as error:
                self._note(entry, str(error))
            except MissingProgramError as error:
                self._beneath(
                    entry.chain, self._renderer.failed(Root(entry.root.folder, []), entry.source, error)
                )
        entry.root.files += tuple(generator.files)

    def _note(self, entry: _Installer, why: str) -> None:
        title = f"{entry.manifest['kind']} {text_at(entry.manifest, 'metadata', 'name')}"
        skipped = Skipped(source=entry.source, message=f"{title} {why}", could_matter=True)
        entry.root.add_gap(Gap(skipped, (), title, digest_of(entry.manifest.get("spec"))))

    def _follow_helmfile(self, path: Path) -> None:
        stated, folder = self._given.helmfile_environment, path.parent
        environments = [stated] if stated else helmfile.environments_of(path)
        top = min(tops_of(folder, self._named), default=folder)
        for environment in environments:
            destination = environment if len(environments) > 1 else ""
            root = Root(folder / path.name, [], is_rendered=True, place=folder, destination=destination)
            try:
                built = helmfile.build(
                    path, environment, top, self._hook_edits(top), self._renderer.permissions
                )
            except RenderError as error:
                if destination and not isinstance(error, MissingProgramError):
                    error = RenderError(f"in the environment {environment}, {error}", error.said)
                failed = self._renderer.failed(
                    replace(root, files=(folder,)), self._renderer.show(path), error
                )
                self._add((failed,))
                continue
            root.files = (path, *built.files)
            for other in (
                chain[0] for chain in self._chains if not chain[0].is_rendered and chain[0].place.parts
            ):
                # A patch may look like a whole manifest.
                other.entries = [e for e in other.entries if _file(e.source) not in root.files]
            self._add((root,))
            for file, link in built.links:
                link, source = replace(link, destination=destination), f"{self._renderer.show(file)}:1"
                self._install(
                    (root,), Installation(self._finder, self._given, link, source, [file.parent]), top
                )

    def _install(
        self, chain: tuple[Root, ...], installation: Installation, bound: Path | None = None
    ) -> None:
        link, root = installation.link, chain[-1]
        top, target = _target(link, installation.tops, bound)
        holders = [n for n, each in enumerate(chain) if target and _is_read_from(each, target)]
        is_own = bool(holders)
        if target and is_own and (target != top or link.name == flux.BOOTSTRAP):
            self._read_again(chain[: holders[0] + 1], installation, target)
            return
        if target and self._is_excluded(target):
            root.entries.append(Skipped(source=self._renderer.show(target), message=EXCLUDED))
            return
        if target and not is_own:
            found = [(each, each.folder.relative_to(target)) for each in installation.of_folder(target)]
            for each, _ in found:
                self._installed.update(
                    {
                        each.folder,
                        *(file.parent for file in each.files if each.is_rendered and _is_root_file(file)),
                    }
                )
        else:
            found = [(installation.of_remote_chart(root.folder), Path())]
        steps = map(_as_step, filter(None, (link.destination, link.name)))
        place = _place_of(root).joinpath(*steps)
        for each, below in found:
            each.destination, each.is_installed = link.destination or root.destination, True
            each.place = place / below
            if target and not each.has_failed:
                each.gaps.append(installation.assumed_origin())
            self._add((*chain, each))

    def _read_again(self, chain: tuple[Root, ...], installation: Installation, target: Path) -> None:
        """It installs the folder that holds it, which was read without its settings."""
        link, (*above, own) = installation.link, chain
        has_settings = (
            link.kustomization or link.variables.values or link.not_applied or any(link.release.values)
        )
        if not has_settings or (target, link.title) in self._read_twice:
            return
        self._read_twice.add((target, link.title))
        beside = (each[-1] for each in self._chains if list(each[:-1]) == above)
        self._replaced.update(root for root in beside if root.place.parts and _is_read_from(root, target))
        for root in installation.of_folder(target):
            root.place = own.place / os.path.relpath(root.folder, own.folder) if above else root.folder
            root.destination, root.is_installed = own.destination, own.is_installed
            self._add((*above, root))

    def _beneath(self, chain: tuple[Root, ...], root: Root) -> None:
        self._add((*chain, replace(root, place=_place_of(chain[-1]))))

    def _is_excluded(self, path: Path) -> bool:
        inner = (
            each for each in (path, *path.parents) if any(each.parent.is_relative_to(n) for n in self._named)
        )
        return any(self._finder.is_excluded(each.parent, each.name) for each in inner)


def _target(link: Link, tops: Sequence[Path], bound: Path | None) -> tuple[Path | None, Path | None]:
    """The top that its path starts at, and the folder, which must be inside `bound` or else the top."""
    for top in tops if link.path and "\0" not in link.path else ():
        target = Path(os.path.realpath(top / str(link.path).lstrip("/")))
        if target.is_relative_to(bound or top) and os.path.isdir(target):
            return top, target
    return None, None


def _is_root_file(file: Path) -> bool:
    return file.name in (*NAMES, CHART_FILE)


def _is_beside(root: Root) -> bool:
    """Such as the files beside a chart, which its installation does not read again."""
    is_only_listed = not root.gaps and all(isinstance(entry, Skipped) for entry in root.entries)
    return not root.is_rendered and (is_only_listed or is_chart(root.folder))


def _is_read_from(root: Root, folder: Path) -> bool:
    return root.folder.is_relative_to(folder) and (root.is_rendered or not is_chart(folder))


def _file(source: str) -> Path:
    return Path(os.path.realpath(file_of(source)))


def _type_of(manifest: dict[str, Any]) -> tuple[str, str]:
    return text_at(manifest, "apiVersion").partition("/")[0], text_at(manifest, "kind")


def _place_of(root: Root) -> Path:
    return root.place if root.place.parts else root.folder


def _nearness(one: Path, other: Path) -> int:
    return len(Path(os.path.commonpath([one, other])).parts)


def _as_step(name: str) -> str:
    return name.replace("/", "-").strip(".") or "-"
