"""A chart → its objects, by the real `helm template`, each with the template that it comes from."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolfit.sources.documents import text_of
from poolfit.sources.signals import temporary_folder
from poolfit.sources.tree.api_versions import API_VERSIONS
from poolfit.sources.tree.charts import CHART_FILE, VALUES_FILE, Chart, Dependency, RemoteChart, copy_chart
from poolfit.sources.tree.programs import (
    ALLOW_REMOTE,
    Permissions,
    RemoteError,
    RenderError,
    output_of,
    program,
    without_credentials,
)

_SOURCE = re.compile(r"^# Source: [^/\n]+/(.+)$", re.MULTILINE)
_POOL_OR_DAEMON = re.compile(r"""^kind: *["']?(?:NodePool|DaemonSet)\b""", re.MULTILINE)
# No values could mend these.
_BROKEN = re.compile(r"(?<!YAML )parse error|Chart\.yaml|cannot load|validation: chart|found in Chart")


class _FetchError(RenderError):
    pass


@dataclass(frozen=True, slots=True, kw_only=True)
class Release:
    """How a chart is installed. Of its values, the later win."""

    name: str = ""
    namespace: str = ""
    value_files: Sequence[Path] = ()
    replaces_defaults: bool = False
    """Those files stand in for the chart's own values."""
    values: Sequence[object] = ()
    """Each is a mapping, or its text."""
    parameters: Sequence[tuple[str, str]] = ()
    """Each is a flag of Helm's, such as --set, and its NAME=VALUE."""
    post_renderers: Sequence[Mapping[str, Any]] = ()
    """Each has the fields of a kustomization."""


class Helm:
    def __init__(self, permissions: Permissions, kubernetes_version: str, stack: ExitStack) -> None:
        """The charts that it fetches are kept until the stack closes."""
        self._permissions, self._version, self._stack = permissions, kubernetes_version, stack
        self._fetched: dict[RemoteChart, Path | RenderError] = {}

    def template(
        self, chart: Chart, release: Release, edits: Mapping[Path, bytes]
    ) -> tuple[str, list[Dependency]]:
        """Also the remote dependencies that it went without. Raises RenderError."""
        helm, folder, lacking = program("helm"), chart.folder, []
        name = release.name or re.sub("[^a-z0-9]+", "-", folder.name.lower())[:40].strip("-") or "release"
        with temporary_folder() as temporary:
            if chart.missing or release.replaces_defaults or any(p.is_relative_to(folder) for p in edits):
                folder = temporary / "chart"
                lacking = copy_chart(chart, folder, edits, self.fetch if self._permissions.remote else None)
            if release.replaces_defaults:
                (folder / VALUES_FILE).unlink(missing_ok=True)
            flags = self._flags(release, temporary)
            try:
                return output_of([helm, "template", *flags, "--", name, folder], self._permissions), lacking
            except RenderError as error:
                if not lacking or is_broken(error):
                    raise
                why = f"it lacks the chart {lacking[0].chart.name}. Pass {ALLOW_REMOTE} to fetch that"
                raise RemoteError(why, error.said) from None

    def _flags(self, release: Release, temporary: Path) -> list[str]:
        files = list(release.value_files)
        for position, values in enumerate(filter(None, release.values)):
            files.append(temporary / f"values-{position}.yaml")
            text = values if isinstance(values, str) else json.dumps(values, default=str)
            files[-1].write_text(text, encoding="utf-8", errors="replace")
        return [
            f"--kube-version={self._version}",
            f"--api-versions={','.join(API_VERSIONS)}",
            f"--namespace={release.namespace or 'default'}",
            "--skip-tests",
            # Helm fetches what a values schema refers to.
            *["--skip-schema-validation"] * (not self._permissions.remote),
            # Helm reads this flag as CSV.
            *('--values="{}"'.format(str(file).replace('"', '""')) for file in files),
            *(f"{flag}={assignment}" for flag, assignment in release.parameters),
        ]

    def fetch(self, chart: RemoteChart) -> Path:
        """Each once. Raises RenderError."""
        if chart not in self._fetched:
            try:
                self._fetched[chart] = self._pull(chart)
            except RenderError as error:
                self._fetched[chart] = error
        if isinstance(found := self._fetched[chart], RenderError):
            raise found
        return found

    def _pull(self, chart: RemoteChart) -> Path:
        helm, folder = program("helm"), self._stack.enter_context(temporary_folder())
        flags = ["--untar", f"--untardir={folder}", *[f"--version={chart.version}"] * bool(chart.version)]
        flags += ["--plain-http"] * chart.is_plain_http
        if re.match("https?://", chart.repository):
            flags += [f"--repo={chart.repository}", "--", chart.name]
        else:  # an OCI registry, or one of the user's own repositories by its name
            flags += ["--", f"{re.sub('^(@|alias:)', '', chart.repository).rstrip('/')}/{chart.name}"]
        try:
            output_of([helm, "pull", *flags], self._permissions)
        except RenderError as error:
            what = f"{chart.name} {chart.version}".strip()
            why = f"the chart {what} cannot be fetched from {without_credentials(chart.repository)}"
            raise _FetchError(f"{why}: {error}", error.said) from None
        return next((file.parent for file in folder.glob(f"*/{CHART_FILE}")), folder)


def is_broken(error: RenderError) -> bool:
    """Whether a chart failed for more than the lack of values."""
    return isinstance(error, _FetchError) or not error.said or bool(_BROKEN.search(error.said))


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
