"""What a kustomization refers to. Only kustomize itself says what comes of that."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from poolfit.api.output.errors import InputError
from poolfit.schema import Document, entries_at, field_at, text_at
from poolfit.sources.documents import parse_documents, read_documents
from poolfit.sources.manifests import manifests_in

NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
RESOURCE_FIELDS = ("resources", "bases", "components")
PATCH_FIELDS = ("patches", "patchesjson6902", "patchesstrategicmerge")

_REMOTE = re.compile(r"(?:git::)?(?:[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+[:/]|github\.com[:/])", re.IGNORECASE)
_PLUGIN_FIELDS = ("generators", "transformers", "validators")
# Under these keys, at any depth, a kustomization or a built-in plugin names files.
_FILE_KEYS = ("path", "paths", "files", "env", "envs", "crds", "configurations", "targetFilePath")
_VALUES_KEYS = ("valuesFile", "additionalValuesFiles")
_INLINE_KEYS = ("valuesInline", "fieldSpecs", "labels", "commonLabels", "commonAnnotations", "annotations")


@dataclass(slots=True)
class Kustomization:
    """Its paths are real ones."""

    file: Path
    content: dict[str, Any] = field(default_factory=dict)
    """Its fields, in lower case, since kustomize takes them in any."""
    is_component: bool = False
    bases: list[Path] = field(default_factory=list)
    resources: list[Path] = field(default_factory=list)
    patches: list[Path] = field(default_factory=list)
    targets: list[tuple[str, str, Path]] = field(default_factory=list)
    """The kind and name that each inline or targeted patch changes, and the file that holds it."""
    others: list[Path] = field(default_factory=list)
    """Further files and folders that it reads."""
    missing: list[str] = field(default_factory=list)
    remote: list[str] = field(default_factory=list)
    has_charts: bool = False
    fault: InputError | None = None


def file_in(folder: Path) -> Path | None:
    return next((folder / name for name in NAMES if os.path.isfile(folder / name)), None)


class Kustomizations:
    """Each is read once."""

    def __init__(self) -> None:
        self._by_folder: dict[Path, Kustomization] = {}

    def of(self, folder: Path) -> Kustomization:
        if folder not in self._by_folder:
            self._by_folder[folder] = _read(file_in(folder) or folder / NAMES[0])
        return self._by_folder[folder]

    def layers(self, top: Kustomization) -> list[Kustomization]:
        """That one, and then all that it includes, the nearest first."""
        found = {top.file.parent: top}
        waiting = list(top.bases)
        for folder in waiting:
            if folder not in found:
                found[folder] = self.of(folder)
                waiting += found[folder].bases
        return list(found.values())


def included_by(layers: Sequence[Kustomization]) -> set[Path]:
    return {path for k in layers for path in (*k.bases, *k.resources, *k.patches, *k.others)}


def files_of(layers: Sequence[Kustomization]) -> tuple[Path, ...]:
    return tuple(path for k in layers for path in (k.file, *k.resources, *k.patches, *k.others))


def with_fields(file: Path, content: Mapping[str, Any], added: Mapping[str, Any]) -> Kustomization:
    """As Flux and Argo CD edit one before they build it: a list grows, and a value is replaced."""
    merged = dict(content)
    for name, value in added.items():
        is_list = isinstance(value, list)
        merged[name.lower()] = [*entries_at(merged, name.lower()), *value] if is_list else value
    found = Kustomization(file, merged)
    _add_fields(found, merged)
    return found


def is_remote(name: object) -> bool:
    return isinstance(name, str) and bool(_REMOTE.match(name))


def _read(file: Path) -> Kustomization:
    found, entries = Kustomization(file), list(read_documents([str(file)]))
    found.fault = next((entry for entry in entries if isinstance(entry, InputError)), None)
    for document in (entry for entry in entries if isinstance(entry, Document)):
        given = document.content if isinstance(document.content, dict) else {}
        found.content |= {str(name).lower(): value for name, value in given.items()}
    _add_fields(found, found.content)
    return found


def _add_fields(found: Kustomization, content: dict[str, Any]) -> None:
    found.is_component |= content.get("kind") == "Component"
    for name in (e for key in RESOURCE_FIELDS for e in entries_at(content, key)):
        if path := _local(found, name):
            (found.bases if file_in(path) else found.resources).append(path)
    patches = [entry for key in PATCH_FIELDS for entry in entries_at(content, key)]
    for entry in patches:
        name = entry if isinstance(entry, str) else text_at(entry, "path")
        file = _local(found, name) if name and not is_inline(name) else None
        found.patches += [file] if file else []
        inline = parse_documents("", "" if file else name or text_at(entry, "patch"))
        named = [
            (text_at(entry, "target", "kind"), text_at(entry, "target", "name")),
            *(
                (text_at(d.content, "kind"), text_at(d.content, "metadata", "name"))
                for d in inline
                if isinstance(d, Document)
            ),
        ]
        found.targets += ((*pair, file or found.file) for pair in named if all(pair))
    for entry in (e for key in _PLUGIN_FIELDS for e in entries_at(content, key) if isinstance(e, str)):
        _add_plugins(found, entry)
    for chart in (*entries_at(content, "helmcharts"), *entries_at(content, "helmchartinflationgenerator")):
        _add_chart(found, chart, text_at(content, "helmglobals", "chartHome"))
    _add_files(found, content)


def _add_plugins(found: Kustomization, entry: str) -> None:
    if is_inline(entry):
        documents = parse_documents("", entry)
    elif path := _local(found, entry):
        found.others.append(path)
        found.bases += [path] if file_in(path) else []
        documents = read_documents([str(path)])
    else:
        return
    for document in (document for document in documents if isinstance(document, Document)):
        for _, config in manifests_in(document):
            if config.get("kind") == "HelmChartInflationGenerator":
                _add_chart(found, config, text_at(config, "chartHome"))
            _add_files(found, config)


def _add_chart(found: Kustomization, chart: object, home: str) -> None:
    found.has_charts = True
    folder = found.file.parent / (home or "charts") / text_at(chart, "name")
    found.others.append(Path(os.path.realpath(folder)))
    keys = (key for key in chart if "repo" in str(key).lower()) if isinstance(chart, dict) else ()
    found.remote += (str(field_at(chart, key)) for key in keys if field_at(chart, key))


def _add_files(found: Kustomization, content: object) -> None:
    for name in _file_names(content, is_file=False):
        # A generator's file may be given as KEY=PATH.
        name = name if _REMOTE.match(name) else name.partition("=")[2] or name
        if _REMOTE.match(name):
            found.remote.append(name)
        elif "\0" not in name:
            found.others.append(Path(os.path.realpath(found.file.parent / name)))


def _file_names(value: object, *, is_file: bool) -> Iterator[str]:
    if isinstance(value, str) and is_file and not is_inline(value):
        yield value
    elif isinstance(value, list):
        for entry in value:
            yield from _file_names(entry, is_file=is_file)
    elif isinstance(value, dict):
        for key, inner in value.items():
            if not _is_among(key, _INLINE_KEYS):
                yield from _file_names(inner, is_file=_is_among(key, (*_FILE_KEYS, *_VALUES_KEYS)))


def _is_among(key: object, names: tuple[str, ...]) -> bool:
    return str(key).lower() in map(str.lower, names)


def _local(found: Kustomization, name: object) -> Path | None:
    """Notes it instead, if it is remote or missing."""
    if not isinstance(name, str):
        return None
    if _REMOTE.match(name):
        found.remote.append(name)
    elif os.path.exists(path := found.file.parent / name):
        return Path(os.path.realpath(path))
    else:
        found.missing.append(name)
    return None


def is_inline(text: str) -> bool:
    return "\n" in text.strip() or text.lstrip().startswith(("{", "["))
