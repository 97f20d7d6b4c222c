"""A chart → its objects, by the real `helm template`, each with the template that it comes from."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from poolfit.cluster.kinds import WATCHED
from poolfit.schema import Document, entries_at, text_at
from poolfit.sources.documents import read_documents, text_of
from poolfit.sources.tree.programs import Permissions, RenderError, output_of

CHART_FILE = "Chart.yaml"

_SOURCE = re.compile(r"^# Source: [^/\n]+/(.+)$", re.MULTILINE)
_POOL_OR_DAEMON = re.compile(r"""^kind: *["']?(?:NodePool|DaemonSet)\b""", re.MULTILINE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Release:
    """How a chart is installed."""

    name: str = ""
    namespace: str = ""
    value_files: Sequence[Path] = ()
    values: object = None
    parameters: Sequence[tuple[str, str]] = ()
    """Each is a flag of Helm's, such as --set, and its NAME=VALUE."""


@dataclass(frozen=True, slots=True)
class Chart:
    folder: Path
    is_library: bool
    dependencies: frozenset[Path]
    """The charts beside it that it includes."""


def read_chart(folder: Path) -> Chart:
    documents = read_documents([str(folder / CHART_FILE)])
    content = next(
        (entry.content for entry in documents if isinstance(entry, Document) and entry.content), {}
    )
    places = (
        text_at(entry, "repository").partition("file://")[2] for entry in entries_at(content, "dependencies")
    )
    local = (Path(os.path.realpath(folder / place)) for place in places if place and "\0" not in place)
    return Chart(folder, text_at(content, "type") == "library", frozenset(local) - {folder})


def template(helm: str, folder: Path, release: Release, version: str, permissions: Permissions) -> str:
    """Raises RenderError."""
    flags = [f"--kube-version={version}", "--skip-tests"]
    # A chart may ask whether the cluster has these.
    flags += (f"--api-versions={k.api_version}{end}" for k in WATCHED if k.crd for end in ("", f"/{k.kind}"))
    # Helm fetches what a values schema refers to.
    flags.append("--dependency-update" if permissions.remote else "--skip-schema-validation")
    flags += [f"--namespace={release.namespace}"] if release.namespace else []
    # Helm reads this flag as CSV.
    flags += ('--values="{}"'.format(str(file).replace('"', '""')) for file in release.value_files)
    flags += ["--values=-"] if release.values else []
    flags += (f"{flag}={assignment}" for flag, assignment in release.parameters)
    name = release.name or re.sub("[^a-z0-9]+", "-", folder.name.lower())[:40].strip("-") or "release"
    values = release.values if isinstance(release.values, str) else json.dumps(release.values)
    try:
        return output_of([helm, "template", *flags, "--", name, folder], permissions, values)
    except RenderError as error:
        if "missing in charts/ directory" in error.said:
            remedy = "Run `helm dependency build`, or pass --allow-remote"
            raise RenderError(f"it lacks charts that it depends on. {remedy}", error.said) from None
        raise


def idle_templates(folder: Path, rendered: str) -> Iterator[tuple[Path, str]]:
    """Those of pools and DaemonSets that gave nothing, each with its text."""
    used = {folder / name for name in _SOURCE.findall(rendered)}
    for file in sorted(folder.glob("templates/**/[!_]*")):
        if file not in used and isinstance(text := text_of(str(file)), str) and _POOL_OR_DAEMON.search(text):
            yield file, text


def origin(folder: Path, chunk: str, kind: str) -> tuple[Path, int]:
    """The template, or Chart.yaml for a packed subchart's. The line is that which gives the kind."""
    match = _SOURCE.search(chunk)
    if not match or not isinstance(text := text_of(str(folder / match[1])), str):
        return folder / CHART_FILE, 1
    lines = (n for n, line in enumerate(text.splitlines(), start=1) if line.split() == ["kind:", kind])
    return folder / match[1], next(lines, 1)
