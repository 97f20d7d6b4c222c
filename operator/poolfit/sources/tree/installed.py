"""Roots, with what their Flux and Argo CD objects install put beneath them."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from poolfit.analysis.wording import listed
from poolfit.api.output.errors import Skipped
from poolfit.schema import Document, field_at
from poolfit.sources.manifests import manifests_in
from poolfit.sources.tree.helm import Release
from poolfit.sources.tree.links import Link, links_of
from poolfit.sources.tree.loose import Entry
from poolfit.sources.tree.roots import Given, Root, RootFinder, tentative

_BOOTSTRAP = "flux-system"


def tops_of(folder: Path, named: Sequence[Path]) -> list[Path]:
    """Where its repository may start."""
    lineage = (folder, *folder.parents)
    of_git = next((parent for parent in lineage if os.path.exists(parent / ".git")), None)
    return [top for top in dict.fromkeys((*named, Path.cwd(), of_git)) if top and top in lineage]


class Installer:
    def __init__(self, finder: RootFinder, named: Sequence[Path]) -> None:
        self._finder, self._named = finder, named
        self.targets: set[Path] = set()
        """The folders that some object installs. Like bases, they are no roots of their own."""
        self._unentered: dict[Path, Skipped] = {}

    def with_installed(self, roots: Sequence[Root], given: Given) -> list[Root]:
        groups = [(root, list(self._beneath(root, given, ()))) for root in roots if not self._is_target(root)]
        kept = [entry for root, found in groups if not self._is_target(root) for entry in (root, *found)]
        read = {root.folder for root in kept}
        return kept + [Root(f, [why], place=f) for f, why in self._unentered.items() if f not in read]

    def _is_target(self, root: Root) -> bool:
        is_named = root.folder in self._named or not root.place.parts
        return not is_named and not self.targets.isdisjoint((root.folder, *root.folder.parents))

    def _beneath(self, root: Root, given: Given, above: tuple[Path, ...]) -> Iterator[Root]:
        found = (entry for document in list(root.documents) for entry in manifests_in(document))
        for source, link in ((source, link) for source, manifest in found for link in links_of(manifest)):
            top, target = self._target(root, link)
            chain = (*above, root.folder)
            is_own = target and any(folder.is_relative_to(target) for folder in chain)
            if is_own and (target != top or link.name == _BOOTSTRAP):
                continue  # it installs itself, among what has been read
            if not (top and target) or is_own:
                why = f"{link.title} installs {link.wanted}, which is not at hand"
                root.entries.append(Skipped(source=source, message=why, could_matter=True))
                continue
            if link.not_applied:
                why = f"{link.title} is read without its {listed(link.not_applied)}"
                root.entries.append(Skipped(source=source, message=why, could_matter=True))
            self.targets.add(target)
            inner = _given(given, link, top, target)
            for installed in self._finder.roots([target], inner, are_named=False):
                if not link.recurses and installed.folder != target and any(installed.documents):
                    why = f"is left out by {link.title}, whose directory.recurse is off"
                    shown = self._finder.show(installed.folder)
                    self._unentered[installed.folder] = Skipped(source=shown, message=why, could_matter=True)
                    continue
                steps = map(_as_step, filter(None, (link.destination, link.name)))
                place = (root.place if root.place.parts else root.folder).joinpath(*steps)
                installed.destination, installed.is_installed = link.destination or root.destination, True
                installed.place = place / installed.folder.relative_to(target)
                installed.entries = [_as_installed(entry, link) for entry in installed.entries]
                yield installed
                yield from self._beneath(installed, given, chain)

    def _target(self, root: Root, link: Link) -> tuple[Path | None, Path | None]:
        for top in tops_of(root.folder, self._named) if link.path and "\0" not in link.path else ():
            target = Path(os.path.realpath(top / str(link.path).lstrip("/")))
            if target.is_relative_to(top) and os.path.isdir(target):
                return top, target
        return None, None


def _as_step(name: str) -> str:
    return name.replace("/", "-").strip(".") or "-"


def _given(given: Given, link: Link, top: Path, target: Path) -> Given:
    """What the user states wins over the link's own."""
    stated = given.releases.get(target)
    release = Release(
        name=link.release,
        namespace=link.namespace,
        value_files=[*(top / file for file in link.value_files), *(stated.value_files if stated else ())],
        values=link.values,
        parameters=link.parameters,
    )
    return Given(
        variables={**link.variables, **given.variables}, releases={**given.releases, target: release}
    )


def _as_installed(entry: Entry, link: Link) -> Entry:
    entry = tentative(entry) if link.not_applied else entry
    if isinstance(entry, Document) and link.namespace:
        for _, manifest in manifests_in(entry):
            metadata = field_at(manifest, "metadata")
            if isinstance(metadata, dict) and (link.overrides_namespace or not metadata.get("namespace")):
                metadata["namespace"] = link.namespace
    return entry
