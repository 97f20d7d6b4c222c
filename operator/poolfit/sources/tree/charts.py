"""A chart's folder: what it depends on, and a copy of it that Helm can render."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolfit.schema import entries_at, field_at, text_at
from poolfit.sources.documents import first_content, text_of
from poolfit.sources.tree.programs import RenderError

CHART_FILE, VALUES_FILE = "Chart.yaml", "values.yaml"
EMPTY_CHART = "{apiVersion: v2, name: empty, version: 1.0.0}"

_MOST_LEVELS = 8
_NOT_COPIED = shutil.ignore_patterns(".git", "node_modules", ".terraform", ".venv")


@dataclass(frozen=True, slots=True)
class RemoteChart:
    repository: str
    """An http, https or oci address."""
    name: str
    version: str = ""
    is_plain_http: bool = False


Fetch = Callable[[RemoteChart], Path]


@dataclass(frozen=True, slots=True)
class Dependency:
    chart: RemoteChart
    alias: str
    """The key of its values."""
    conditions: tuple[str, ...]
    """The paths of the values that switch it on."""
    folder: Path | None
    """Where it is, if it is in the repository."""


@dataclass(frozen=True, slots=True)
class Chart:
    folder: Path
    is_library: bool
    missing: tuple[Dependency, ...]
    """Those that its folder `charts` lacks."""
    beside: frozenset[Path]
    """The charts of the repository that it includes."""


def content_of(file: Path) -> Any:
    """Of its first document. Helm says what is wrong with one that cannot be read."""
    text = text_of(str(file)) if os.path.isfile(file) else ""
    return (first_content(text) if isinstance(text, str) else None) or {}


def read_chart(folder: Path) -> Chart:
    every = list(_dependencies(folder))
    present = {text_at(content_of(file), "name") for file in folder.glob(f"charts/*/{CHART_FILE}")}
    present |= {re.sub(r"-v?[0-9]+\.[0-9].*", "", file.name) for file in folder.glob("charts/*.tgz")}
    return Chart(
        folder,
        text_at(content_of(folder / CHART_FILE), "type") == "library",
        tuple(entry for entry in every if entry.chart.name not in present),
        frozenset(entry.folder for entry in every if entry.folder and entry.folder != folder),
    )


def _dependencies_file(folder: Path) -> Path:
    older = folder / "requirements.yaml"
    return older if os.path.isfile(older) else folder / CHART_FILE


def _dependencies(folder: Path) -> Iterator[Dependency]:
    file = _dependencies_file(folder)
    locked = entries_at(content_of(file.with_suffix(".lock")), "dependencies")
    versions = {text_at(entry, "name"): text_at(entry, "version") for entry in locked}
    for entry in entries_at(content_of(file), "dependencies"):
        name, repository = text_at(entry, "name"), text_at(entry, "repository")
        wanted, place = str(field_at(entry, "version") or ""), repository.partition("file://")[2]
        is_exact = re.fullmatch(r"v?[0-9]+\.[0-9]+\.[0-9]+[-+\w.]*", wanted)
        yield Dependency(
            RemoteChart(repository, name, wanted if is_exact else versions.get(name, wanted)),
            text_at(entry, "alias") or name,
            (
                *text_at(entry, "condition").replace(",", " ").split(),
                *["tags"] * bool(field_at(entry, "tags")),
            ),
            Path(os.path.realpath(folder / place)) if place and "\0" not in place else None,
        )


def copy_chart(
    chart: Chart, copy: Path, edits: Mapping[Path, bytes], fetch: Fetch | None, level: int = 0
) -> list[Dependency]:
    """With its dependencies in place. Returns those that it had to go without. Raises RenderError."""
    try:
        shutil.copytree(
            chart.folder,
            copy,
            ignore=_NOT_COPIED,
            ignore_dangling_symlinks=True,
            copy_function=shutil.copyfile,
        )
    except OSError:
        raise RenderError("some of its files cannot be read") from None
    for path in (path for path in edits if path.is_relative_to(chart.folder)):
        (copy / path.relative_to(chart.folder)).write_bytes(edits[path])
    lacking, dropped = [], set()
    for position, entry in enumerate({each.chart: each for each in chart.missing}.values()):
        inner = copy / "charts" / f"dependency-{position}"
        if level > _MOST_LEVELS or (entry.folder and not os.path.isfile(entry.folder / CHART_FILE)):
            raise RenderError(f"it depends on the chart {entry.chart.name}, which is missing or includes it")
        if entry.folder:
            lacking += copy_chart(read_chart(entry.folder), inner, edits, fetch, level + 1)
        elif fetch and entry.chart.repository:
            shutil.copytree(fetch(entry.chart), inner)
        elif entry.chart.repository:
            dropped.add(entry.chart.name)
    if dropped:
        content = content_of(file := _dependencies_file(copy))
        kept = [entry for entry in content["dependencies"] if text_at(entry, "name") not in dropped]
        file.write_text(json.dumps(content | {"dependencies": kept}), encoding="utf-8")
    return lacking + [entry for entry in chart.missing if entry.chart.name in dropped]
