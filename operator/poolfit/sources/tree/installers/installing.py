"""One link → the roots that it installs."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from poolfit.api.output.errors import InputError, Skipped, file_of
from poolfit.api.v1alpha1.snapshot import VARIABLE
from poolfit.schema import Document, entries_at, field_at
from poolfit.sources.tree.charts import CHART_FILE, read_chart
from poolfit.sources.tree.helm import Release
from poolfit.sources.tree.installers.links import Link, LinkedFile
from poolfit.sources.tree.kustomization import NAMES, file_in, is_remote, with_fields
from poolfit.sources.tree.loose import meaning_of
from poolfit.sources.tree.programs import ALLOW_REMOTE, RenderError, without_credentials
from poolfit.sources.tree.root import Gap, Root, digest_of, tentative
from poolfit.sources.tree.roots import Given, RootFinder
from poolfit.sources.unfilled import Variables
from poolfit.wording import listed


def is_chart(folder: Path) -> bool:
    return os.path.isfile(folder / CHART_FILE) and not file_in(folder)


@dataclass(frozen=True, slots=True)
class Installation:
    finder: RootFinder
    given: Given
    link: Link
    source: str
    """Of the object that has the link."""
    tops: Sequence[Path]
    """Where its paths may start."""

    def of_folder(self, target: Path) -> list[Root]:
        if is_chart(target):
            return [self._of_chart(target, None)]
        link, renderer = self.link, self.finder.renderer
        # What the user states wins over the link's own.
        variables = Variables(
            {**link.variables.values, **self.given.variables.values}, link.variables.are_all_known
        )
        fields = dict(link.kustomization)
        if link.may_lack_components:
            fields["components"] = [
                c for c in entries_at(fields, "components") if os.path.exists(target / str(c))
            ]
        if file_in(target):
            own = renderer.kustomizations.of(target)
            top = with_fields(own.file, own.content, fields) if fields and not own.fault else own
            return [self._as_installed(renderer.overlay(top, variables))]
        roots = self.finder.roots(self.finder.listing([target]), [], replace(self.given, variables=variables))
        if fields and not any(isinstance(entry, InputError) for root in roots for entry in root.entries):
            # Flux writes a kustomization for a folder that has none.
            top = with_fields(target / NAMES[0], {"resources": list(_resources(roots, target))}, fields)
            rest = [
                replace(r, entries=[e for e in r.entries if isinstance(e, Skipped)])
                for r in roots
                if not r.is_rendered
            ]
            roots = [renderer.overlay(top, variables), *rest]
        return [self._as_installed(self._with_chosen_files(root, target)) for root in roots]

    def of_remote_chart(self, folder: Path) -> Root:
        """`folder` is that of the root which has the link."""
        link, renderer = self.link, self.finder.renderer
        if link.chart and renderer.permissions.remote and not VARIABLE.search(repr(link.chart)):
            try:
                root = self._of_chart(renderer.helm.fetch(link.chart), self.source)
            except RenderError as error:
                root = self._with_digest(renderer.failed(Root(folder, []), self.source, error))
            return replace(root, folder=folder, files=tuple(self._own_files()))
        why, needs = f"{link.title} installs {link.wanted}, which is not in the input", None
        if link.chart and not renderer.permissions.remote:
            why, needs = f"{why}. Pass {ALLOW_REMOTE} to fetch it", ALLOW_REMOTE
        entry = Skipped(source=self.source, message=why, could_matter=True, needs=needs)
        return self._with_digest(Root(folder, [entry], gaps=[Gap(entry)], files=tuple(self._own_files())))

    def assumed_origin(self) -> Gap:
        """Its path was found here, but may be another repository's or another revision's."""
        why = f"{self.link.title} takes another revision or repository than before, which is not in the input"
        entry = Skipped(source=self.source, message=why, could_matter=True)
        return Gap(entry, (), f"origin of {self.link.title}", digest_of(self.link.origin), is_assumption=True)

    def _of_chart(self, folder: Path, source: str | None) -> Root:
        link = self.link
        lacking: dict[str, object] = {}
        files: list[Path] = []
        for file in link.value_files:
            if found := self._found(file, folder):
                files += found
            elif is_remote(file.path):
                lacking[f"values file {without_credentials(file.path)}"] = None
            elif not file.is_optional and (file.is_in_chart or link.release.replaces_defaults):
                files.append(folder / file.path)  # which Helm then misses, as it would in the cluster
            elif not file.is_optional:  # it may be another repository's
                lacking[f"values file {file.path}"] = None
        stated = self.given.releases.get(folder, Release()).value_files
        of_files = [
            (name, (self._found(file, folder) or [folder / file.path])[0])
            for name, file in link.file_parameters
        ]
        release = replace(
            link.release,
            value_files=[*files, *stated],
            replaces_defaults=link.release.replaces_defaults and bool(files),
            parameters=[
                *link.release.parameters,
                *(("--set-file", f"{name}={file}") for name, file in of_files),
            ],
        )
        root = self.finder.renderer.chart(read_chart(folder), release, self.given.variables, source=source)
        root.files += tuple(file for _, file in of_files)
        with_lacks = replace(self, link=replace(link, not_applied={**link.not_applied, **lacking}))
        return with_lacks._as_installed(root)

    def _found(self, file: LinkedFile, chart: Path | None) -> list[Path]:
        """Argo CD takes patterns too."""
        for start in filter(None, [chart] if file.is_in_chart else self.tops):
            if "\0" not in file.path and (
                names := sorted(glob.glob(file.path.lstrip("/"), root_dir=start, recursive=True))
            ):
                return [Path(os.path.realpath(start / name)) for name in names]
        return []

    def _own_files(self) -> Iterator[Path]:
        """Those of the repository that a chart from elsewhere is given."""
        for file in (*self.link.value_files, *(file for _, file in self.link.file_parameters)):
            yield from self._found(file, None)

    def _with_digest(self, root: Root) -> Root:
        """For one that gave nothing, so that any change to the link counts."""
        files = tuple(self._own_files())
        digest = digest_of(self.link, [*map(meaning_of, files)])
        root.gaps += [Gap(gap.entry, files, self.link.title, digest) for gap in root.gaps[:1]]
        return root

    def _with_chosen_files(self, root: Root, target: Path) -> Root:
        link = self.link
        for position, entry in enumerate(root.entries if not root.is_rendered else ()):
            name = Path(os.path.relpath(os.path.realpath(file_of(entry.source)), target))
            is_included = any(fnmatchcase(name.as_posix(), pattern) for pattern in link.included)
            is_excluded = any(fnmatchcase(name.as_posix(), pattern) for pattern in link.excluded)
            if not isinstance(entry, Skipped) and (
                is_excluded or not is_included or (len(name.parts) > 1 and not link.recurses)
            ):
                why = f"is left out by the directory settings of {link.title}"
                root.entries[position] = Skipped(source=file_of(entry.source), message=why, could_matter=True)
        return root

    def _as_installed(self, root: Root) -> Root:
        link = self.link
        if root.has_failed:
            return self._with_digest(self._excused(root))
        for _, manifest in root.manifests if link.namespace else ():
            metadata = field_at(manifest, "metadata")
            if isinstance(metadata, dict) and (link.overrides_namespace or not metadata.get("namespace")):
                metadata["namespace"] = link.namespace
        if link.not_applied and any(root.documents):
            root.entries = [tentative(entry) for entry in root.entries]
            why = f"{link.title} is read without its {listed(link.not_applied)}"
            entry = Skipped(source=self.source, message=why, could_matter=True)
            root.add_gap(Gap(entry, (), link.title, digest_of(link.not_applied)))
        return root

    def _excused(self, root: Root) -> Root:
        """A chart may fail for values that only the cluster has, and what the input lacks is no error."""
        link, (gap,) = self.link, root.gaps
        values = repr((link.release.values, link.release.parameters, link.value_files))
        lack = listed(link.not_applied) or ("variables" if re.search(r"\$\{\w", values) else "")
        if not lack or gap.is_of_machine or isinstance(gap.entry, Skipped):
            return root
        why = f"{link.title} {gap.entry.message}. It may need its {lack}"
        entry = Skipped(source=self.source, message=why, could_matter=True)
        return replace(root, entries=[entry], gaps=[replace(gap, entry=entry)])


def _resources(roots: Sequence[Root], target: Path) -> Iterator[str]:
    for root in roots:
        if root.is_rendered and file_in(root.folder):
            yield os.path.relpath(root.folder, target)
        elif not root.is_rendered:
            files = (file_of(entry.source) for entry in root.entries if isinstance(entry, Document))
            yield from dict.fromkeys(os.path.relpath(os.path.realpath(file), target) for file in files)
