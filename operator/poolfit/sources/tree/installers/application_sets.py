"""An ApplicationSet → its Applications, by those generators that need only the repository."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from poolfit.schema import Document, entries_at, field_at, text_at
from poolfit.sources.documents import first_content, parse_documents
from poolfit.sources.signals import temporary_folder
from poolfit.sources.tree.charts import CHART_FILE, EMPTY_CHART, content_of, read_chart
from poolfit.sources.tree.helm import Helm, Release
from poolfit.sources.tree.installers.links import as_text
from poolfit.sources.tree.programs import MissingProgramError, RenderError

MAX_APPLICATIONS = 1_000

Parameters = dict[str, Any]

_PLAIN_TAG = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
# Argo CD's Go templates have the functions that Helm's have, so Helm fills them.
_FILLING_TEMPLATE = """
{{- range $parameters := .Values.parameters }}
{{- $filled := list }}
{{- range $text := $.Values.texts }}{{ $filled = append $filled (tpl $text $parameters) }}{{ end }}
---
{{ toJson (dict "filled" $filled) }}
{{- end }}
"""


class NotGeneratedError(Exception):
    """Worded to follow the ApplicationSet's name."""


class Generator:
    def __init__(self, manifest: dict[str, Any], tops: Sequence[Path], helm: Helm) -> None:
        """`tops` are where its repository may start."""
        self._spec, self._tops, self._helm = manifest.get("spec"), tops, helm
        self._is_go = bool(field_at(self._spec, "goTemplate"))
        self.files: list[Path] = []
        """Those that it has taken parameters from."""

    @property
    def generators(self) -> list[Any]:
        return entries_at(self._spec, "generators")

    def applications(self, generator: object) -> list[dict[str, Any]]:
        """Raises NotGeneratedError, and MissingProgramError."""
        parameters = self._parameters(generator)
        own = (field_at(generator, name, "template") for name in ("list", "git", "matrix", "merge"))
        template = _merged(field_at(self._spec, "template"), next(filter(None, own), {}))
        patch = text_at(self._spec, "templatePatch")
        found = self._filled({"template": template, "patch": patch}, parameters)
        return [_merged(each["template"], first_content(each["patch"]) or {}) for each in found]

    def _parameters(self, generator: object) -> list[Parameters]:
        kinds = [name for name in generator if name != "selector"] if isinstance(generator, dict) else []
        readers = {
            "list": self._of_list,
            "git": self._of_git,
            "matrix": self._of_matrix,
            "merge": self._of_merge,
        }
        if not kinds or kinds[0] not in readers:
            raise NotGeneratedError(
                f"has the generator {''.join(map(str, kinds[:1]))}, which needs more than files"
            )
        found = list(readers[kinds[0]](field_at(generator, kinds[0])))
        if len(found) > MAX_APPLICATIONS:
            raise NotGeneratedError(f"gives more than the limit of {MAX_APPLICATIONS:,} Applications")
        return [each for each in found if _is_selected(field_at(generator, "selector"), _flat(each))]

    def _of_list(self, given: object) -> Iterator[Parameters]:
        written = first_content(text_at(given, "elementsYaml"))
        elements = [*entries_at(given, "elements"), *(written if isinstance(written, list) else ())]
        return (element for element in elements if isinstance(element, dict))

    def _of_git(self, given: object) -> Iterator[Parameters]:
        are_files = not entries_at(given, "directories")
        entries = entries_at(given, "files" if are_files else "directories")
        top, paths = next(
            ((top, paths) for top in self._tops if (paths := _matching(top, entries, are_files=are_files))),
            (None, []),
        )
        if top is None:
            raise NotGeneratedError("takes its Applications from paths that are not in the input")
        for path in paths:
            self.files += [top / path] * are_files
            content = content_of(top / path) if are_files else {}
            of_path = self._of_path(path.parent if are_files else path, path.name if are_files else None)
            prefix = text_at(given, "pathParamPrefix")
            for own in content if isinstance(content, list) else [content]:
                found = (own if isinstance(own, dict) else {}) | ({prefix: of_path} if prefix else of_path)
                values = field_at(given, "values")
                yield found | {"values": self._filled(values, [found])[0]} if values else found

    def _of_path(self, folder: Path, file: str | None) -> Parameters:
        names = {"basename": folder.name} | ({"filename": file} if file else {})
        names |= {
            f"{key}Normalized": re.sub("[^-a-z0-9.]", "-", name.lower()).strip("-.")
            for key, name in names.items()
        }
        if self._is_go:
            return {"path": {"path": folder.as_posix(), "segments": list(folder.parts), **names}}
        segments = {f"path[{n}]": part for n, part in enumerate(folder.parts)}
        return {"path": folder.as_posix(), **segments, **{f"path.{key}": name for key, name in names.items()}}

    def _of_matrix(self, given: object) -> Iterator[Parameters]:
        if len(generators := entries_at(given, "generators")) != 2:
            raise NotGeneratedError("has a matrix of other than two generators")
        firsts, second = self._parameters(generators[0]), generators[1]
        # The second may use the parameters of the first. Its `values` are filled later, with its own.
        is_fixed = "{{" not in json.dumps(second, default=str) or field_at(second, "git", "values")
        seconds = [second] * len(firsts) if is_fixed else self._filled(second, firsts)
        for first, filled in zip(firsts, seconds, strict=True):
            yield from (_merged(other, first) for other in self._parameters(filled))

    def _of_merge(self, given: object) -> Iterator[Parameters]:
        base, *others = [*map(self._parameters, entries_at(given, "generators"))] or [[]]

        def key_of(parameters: Parameters) -> object:
            return [_flat(parameters).get(str(key)) for key in entries_at(given, "mergeKeys")]

        for parameters in base:
            for other in (other for each in others for other in each if key_of(other) == key_of(parameters)):
                parameters = _merged(parameters, other)
            yield parameters

    def _filled(self, template: object, every: Sequence[Parameters]) -> list[Any]:
        """For each set of parameters."""
        texts = list(dict.fromkeys(text for text in _texts(template) if "{{" in text))
        if self._is_go and texts and every:
            results = self._by_helm(texts, every)
        else:
            results = [[_plainly_filled(text, _flat(parameters)) for text in texts] for parameters in every]
        return [_with_texts(template, dict(zip(texts, result, strict=True))) for result in results]

    def _by_helm(self, texts: Sequence[str], every: Sequence[Parameters]) -> list[list[str]]:
        with temporary_folder() as folder:
            (folder / "templates").mkdir()
            (folder / "templates/all.yaml").write_text(_FILLING_TEMPLATE)
            (folder / CHART_FILE).write_text(EMPTY_CHART)
            release = Release(values=[{"texts": texts, "parameters": every}])
            try:
                text, _ = self._helm.template(read_chart(folder), release, {})
            except MissingProgramError:
                raise
            except RenderError:
                raise NotGeneratedError("has a template that Helm's functions cannot fill") from None
        documents = (entry for entry in parse_documents("", text) if isinstance(entry, Document))
        return [entries_at(document.content, "filled") for document in documents if document.content]


def _matching(top: Path, entries: Sequence[object], *, are_files: bool) -> list[Path]:
    found: dict[bool, set[Path]] = {False: set(), True: set()}
    for entry in entries:
        pattern = re.sub(r"\*\*(?=[^/])|(?<=[^/])\*\*", "*", text_at(entry, "path")).strip("/")
        paths = (
            top.glob(pattern) if Path(pattern).parts and ".." not in pattern and "\0" not in pattern else ()
        )
        kept = (path.relative_to(top) for path in paths if path.is_file() == are_files)
        found[bool(field_at(entry, "exclude"))].update(
            p for p in kept if not p.name.startswith(".") or are_files
        )
    return sorted(found[False] - found[True])


def _is_selected(selector: object, parameters: Mapping[str, str]) -> bool:
    labels = field_at(selector, "matchLabels")
    for key, value in labels.items() if isinstance(labels, dict) else ():
        if parameters.get(key) != as_text(value):
            return False
    for entry in entries_at(selector, "matchExpressions"):
        value, operator = parameters.get(text_at(entry, "key")), text_at(entry, "operator")
        values = [as_text(each) for each in entries_at(entry, "values")]
        holds = value in values if operator.endswith("In") else value is not None
        if holds == (operator in ("NotIn", "DoesNotExist")):
            return False
    return True


def _flat(value: object, prefix: str = "") -> dict[str, str]:
    """With dots between the keys."""
    if not isinstance(value, dict | list):
        return {prefix.removesuffix("."): as_text(value)}
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: text for name, inner in entries for key, text in _flat(inner, f"{prefix}{name}.").items()}


def _plainly_filled(text: str, parameters: Mapping[str, str]) -> str:
    return _PLAIN_TAG.sub(lambda tag: parameters.get(tag[1], tag[0]), text)


def _merged(base: Any, later: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(later, dict)):
        return base if later in ("", None) else later
    return base | {key: _merged(base.get(key), value) for key, value in later.items()}


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for inner in (
        (*value, *value.values()) if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from _texts(inner)


def _with_texts(value: Any, filled: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {_with_texts(key, filled): _with_texts(inner, filled) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_texts(inner, filled) for inner in value]
    return filled.get(value, value) if isinstance(value, str) else value
