"""A kustomization or a chart → a root, with what it had to go without."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from poolfit.api.output.errors import InputError, Skipped
from poolfit.schema import Document, field_at, text_at
from poolfit.sources.documents import Texts, chunks_of, first_content, parse_chunk
from poolfit.sources.manifests import manifests_in
from poolfit.sources.tree import helm, kustomize
from poolfit.sources.tree.charts import CHART_FILE, VALUES_FILE, Chart, Dependency, content_of
from poolfit.sources.tree.helm import Helm, Release
from poolfit.sources.tree.kustomization import Kustomization, Kustomizations, files_of
from poolfit.sources.tree.loose import read_found, skipped
from poolfit.sources.tree.programs import (
    ALLOW_REMOTE,
    MissingProgramError,
    Permissions,
    RemoteError,
    RenderError,
)
from poolfit.sources.tree.root import Entry, Gap, Root, digest_of, tentative
from poolfit.sources.tree.without_remote import left_out, with_optional_patches, without_remote
from poolfit.sources.unfilled import Variables

_UNDER_HELM_VALUES = "under helmValues in .poolfit.yaml"


@dataclass(kw_only=True)
class Renderer:
    permissions: Permissions
    helm: Helm
    texts: Texts
    show: Callable[[Path], str]
    """A real path as the user would write it."""
    kustomizations: Kustomizations = field(default_factory=Kustomizations)
    _built: dict[str, str] = field(default_factory=dict)

    def overlay(self, top: Kustomization, variables: Variables, *, is_named: bool = False) -> Root:
        layers = self.kustomizations.layers(top)
        root = Root(top.file.parent, [], is_rendered=True, files=files_of(layers))
        try:
            kustomize.check_references(layers, self.show)
            if (key := digest_of(top.file, top.content)) not in self._built:
                self._built[key] = self._build(layers)
        except RenderError as error:
            files = (file for layer in layers for file in (*layer.resources, *layer.patches))
            found = (entry for file in files for entry in read_found(self.show(file), self.texts, variables))
            broken = next((entry for entry in found if isinstance(entry, InputError)), None)
            root.files += tuple(layer.file.parent for layer in layers if layer.fault)
            is_excused = isinstance(error, RemoteError) and not is_named
            return self.failed(root, self.show(top.file), error, is_excused=is_excused, cause=broken)
        origins = kustomize.Origins(layers, self.show)
        root.entries += _rendered(variables.filled(self._built[key]), lambda _, found: origins.of(found))
        if not self.permissions.remote:
            self._note_remote(root, layers)
        return root

    def _build(self, layers: Sequence[Kustomization]) -> str:
        def build(changed: Sequence[Kustomization]) -> str:
            edited = (layer for layer in changed if layer is not self.kustomizations.of(layer.file.parent))
            return kustomize.build(
                changed, self.permissions, kustomize.as_edits(edited) | {**self.texts.edits}
            )

        remote = [address for layer in layers for address in layer.remote]
        if self.permissions.remote or not remote:
            return build(layers)
        local = [without_remote(layer) if layer.remote else layer for layer in layers]
        try:
            return build(local)
        except (RemoteError, MissingProgramError):
            raise
        except RenderError:
            try:
                return build([with_optional_patches(layer) for layer in local])
            except RenderError as error:
                raise RemoteError(f"it {kustomize.needs_remote(remote[0])}", error.said) from None

    def _note_remote(self, root: Root, layers: Sequence[Kustomization]) -> None:
        remote = [(layer, address) for layer in layers for address in layer.remote]
        rendered = {(text_at(m, "kind"), text_at(m, "metadata", "name")) for _, m in root.manifests}
        written = left_out(layers, rendered) if remote else {}
        for layer, address in remote:
            entry = _needing_remote(self.show(layer.file), kustomize.needs_remote(address))
            root.add_gap(Gap(entry, (layer.file, *written), address, digest_of(*written.values())))

    def chart(
        self,
        chart: Chart,
        release: Release | None,
        variables: Variables,
        *,
        is_named: bool = False,
        source: str | None = None,
    ) -> Root:
        """With no release, nothing in the repository installs it. `source` stands for a fetched one."""
        folder, given = chart.folder, release or Release()
        root = Root(folder, [], is_rendered=True, files=(*_own_files(chart), *given.value_files))
        try:
            text, lacking = self.helm.template(chart, given, self.texts.edits)
            root.entries += _rendered(variables.filled(text), self._origin_in(folder, source))
            for fields in given.post_renderers if root.entries else ():
                text = kustomize.post_rendered(text, fields, self.permissions)
                root.entries = list(_rendered(variables.filled(text), _origin_as_in(root, source)))
        except RenderError as error:
            lacks_values = release is None and not helm.is_broken(error)
            if lacks_values and not isinstance(error, RemoteError):
                error = RenderError(f"{error}. Give it values {_UNDER_HELM_VALUES}", error.said)
            is_excused = (lacks_values or isinstance(error, RemoteError)) and not is_named
            return self.failed(root, source or self.show(folder / CHART_FILE), error, is_excused=is_excused)
        for dependency in lacking:
            root.add_gap(self._without_dependency(chart, given, dependency))
        if release is None:
            self._with_default_values(root, text, is_named=is_named)
        return root

    def _origin_in(self, folder: Path, source: str | None) -> Callable[[str, object], str]:
        def origin(chunk: str, manifest: object) -> str:
            file, line = helm.origin(folder, chunk, text_at(manifest, "kind"))
            return f"{self.show(file)}:{line}"

        return (lambda *_: source) if source else origin

    def _without_dependency(self, chart: Chart, release: Release, dependency: Dependency) -> Gap:
        files, keys = (
            (chart.folder / VALUES_FILE, *release.value_files),
            (dependency.alias, "global", *dependency.conditions),
        )
        inline = (first_content(values) if isinstance(values, str) else values for values in release.values)
        values = [
            field_at(each, *key.split(".")) for each in (*map(content_of, files), *inline) for key in keys
        ]
        parameters = [assignment for _, assignment in release.parameters if assignment.startswith(keys)]
        why = (
            f"depends on the chart {dependency.chart.name}, which is remote. Pass {ALLOW_REMOTE} to fetch it"
        )
        entry = _needing_remote(self.show(chart.folder / CHART_FILE), why)
        digest = digest_of(dependency.chart, dependency.conditions, values, parameters)
        return Gap(entry, (chart.folder / CHART_FILE, *files), dependency.alias, digest)

    def _with_default_values(self, root: Root, text: str, *, is_named: bool) -> None:
        folder = root.folder
        found = {*folder.glob("values?*.y*ml"), *folder.glob("values/*.y*ml")}
        others = sorted(found - {folder / VALUES_FILE})
        if not is_named:
            doubt = f"the values of {self.show(others[0])}, which are not used" if others else None
            root.entries = [tentative(entry, doubt) for entry in root.entries]
        unused = f"is not used. Give it {_UNDER_HELM_VALUES}"
        root.entries += (
            Skipped(source=self.show(file), message=unused, could_matter=True) for file in others
        )
        idle = f"gives nothing with the default values. Give others {_UNDER_HELM_VALUES}"
        for file, own in helm.idle_templates(folder, text):
            entry = skipped(self.show(file), idle, own)
            root.add_gap(Gap(entry, (file,), str(file.relative_to(folder)), digest_of(own)))

    def failed(
        self,
        root: Root,
        source: str,
        error: RenderError,
        *,
        is_excused: bool = False,
        cause: InputError | None = None,
    ) -> Root:
        """`cause` is a broken file of it, which says more than the tool can."""
        message, is_of_machine = f"cannot be rendered: {error}", isinstance(error, MissingProgramError)
        entry: InputError | Skipped = cause or InputError(source=source, message=message)
        if is_excused and not (cause or is_of_machine):
            needs = ALLOW_REMOTE if isinstance(error, RemoteError) else None
            entry = Skipped(source=source, message=message, could_matter=True, needs=needs)
        said = [f"{source}: {error.said}"] * bool(error.said)
        gap = Gap(entry, root.files, is_of_machine=is_of_machine)
        return replace(root, entries=[entry], has_failed=True, gaps=[gap], said=said)


def _needing_remote(source: str, message: str) -> Skipped:
    return Skipped(source=source, message=message, could_matter=True, needs=ALLOW_REMOTE)


def _own_files(chart: Chart) -> Iterator[Path]:
    names = (CHART_FILE, VALUES_FILE, "templates", "charts", "files")
    return (folder / name for folder in (chart.folder, *chart.beside) for name in names)


def _origin_as_in(root: Root, fallback: str | None) -> Callable[[str, object], str]:
    """kustomize drops the comments by which Helm names each template."""
    sources: Mapping[object, str] = {_name_of(manifest): source for source, manifest in root.manifests}
    other = fallback or root.entries[0].source
    return lambda _, manifest: sources.get(_name_of(manifest), other)


def _name_of(manifest: object) -> object:
    return text_at(manifest, "kind"), text_at(manifest, "metadata", "name")


def _rendered(text: str, origin: Callable[[str, object], str]) -> Iterator[Entry]:
    for line, chunk in chunks_of(text):
        for entry in parse_chunk("", line, chunk):
            if isinstance(entry, InputError):
                yield entry.model_copy(update={"source": origin(chunk, None)})
            else:
                yield from (Document(origin(chunk, found), found) for _, found in manifests_in(entry))
