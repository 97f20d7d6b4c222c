"""A kustomization with its remote resources and charts left out, so that its own objects can be judged."""

import json
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from poolfit.schema import Document, entries_at, field_at, text_at
from poolfit.sources.documents import parse_documents, text_of
from poolfit.sources.tree.kustomization import (
    PATCH_FIELDS,
    RESOURCE_FIELDS,
    Kustomization,
    is_inline,
    is_remote,
    with_fields,
)


def without_remote(layer: Kustomization) -> Kustomization:
    """It may still name a remote patch or the like, which cannot be left out."""
    content = dict(layer.content)
    for name in RESOURCE_FIELDS & content.keys():
        content[name] = [entry for entry in entries_at(content, name) if not is_remote(entry)]
    if charts := entries_at(content, "helmcharts"):
        content["helmcharts"] = [chart for chart in charts if chart not in _remote_charts(layer)]
    # kustomize refuses one that is empty.
    return with_fields(layer.file, content, {"commonAnnotations": content.get("commonannotations") or {}})


def with_optional_patches(layer: Kustomization) -> Kustomization:
    """kustomize fails on a patch for an object that is absent, unless the patch has a `target`."""
    content = {name: value for name, value in layer.content.items() if name not in PATCH_FIELDS}
    return with_fields(layer.file, content, {"patches": [patch for _, patch in _patches(layer)]})


def left_out(layers: Sequence[Kustomization], rendered: Collection[tuple[str, str]]) -> dict[Path, list[Any]]:
    """By file, what is written for the objects left out. `rendered` has the others' kinds and names."""
    found: dict[Path, list[Any]] = {}
    for layer in layers:
        for chart in _remote_charts(layer):
            found.setdefault(layer.file, []).append(chart)
            names = (field_at(chart, "valuesFile"), *entries_at(chart, "additionalValuesFiles"))
            for file in (layer.file.parent / name for name in names if isinstance(name, str)):
                found[file] = [_text(file)]
        for file, patch in _patches(layer):
            kind, name = (text_at(patch, "target", key) for key in ("kind", "name"))
            if not (name and any(kind in ("", k) and name in n for k, n in rendered)):
                found.setdefault(file, []).append(patch)
    return found


def _remote_charts(layer: Kustomization) -> list[Any]:
    return [chart for chart in entries_at(layer.content, "helmcharts") if field_at(chart, "repo")]


def _text(file: Path) -> str:
    return text if isinstance(text := text_of(str(file)), str) else ""


def _patches(layer: Kustomization) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each inline and with a target, after the file that holds it."""
    for entry in (entry for name in PATCH_FIELDS for entry in entries_at(layer.content, name)):
        given = (
            entry if isinstance(entry, dict) else {"patch" if is_inline(str(entry)) else "path": str(entry)}
        )
        file = layer.file.parent / name if (name := text_at(given, "path")) else layer.file
        text = _text(file) if name else text_at(given, "patch")
        rest = {key: value for key, value in given.items() if key != "path"}
        if "target" in given:
            yield file, rest | {"patch": text}
            continue
        for patch in (d.content for d in parse_documents("", text) if isinstance(d, Document) and d.content):
            target = {"kind": text_at(patch, "kind"), "name": text_at(patch, "metadata", "name")}
            yield file, rest | {"patch": json.dumps(patch, default=str), "target": target}
