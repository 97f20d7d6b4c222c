"""A helmfile → its releases, by the real `helmfile build`. Helm then renders each, as it does any other."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolfit.schema import entries_at, field_at, text_at
from poolfit.sources.documents import chunks_of, first_content, text_of
from poolfit.sources.signals import temporary_folder
from poolfit.sources.tree.charts import CHART_FILE, EMPTY_CHART, RemoteChart, content_of
from poolfit.sources.tree.helm import Release
from poolfit.sources.tree.installers.hooks import has_hooks, without_hooks
from poolfit.sources.tree.installers.links import Link, LinkedFile, as_patches, as_text, present
from poolfit.sources.tree.mirror import mirrored
from poolfit.sources.tree.programs import Permissions, RenderError, output_of, program, without_credentials

DEFAULT_ENVIRONMENT = "default"

_ENVIRONMENTS = re.compile(r"^environments:.*\n(?:(?:[ \t#].*|\{\{.*)?(?:\n|\Z))*", re.MULTILINE)
_SOURCE = re.compile(r"^#\s+Source: (.+)$", re.MULTILINE)
_PATCH_FIELDS = ("strategicMergePatches", "jsonPatches")
_SUFFIXES = (".yaml", ".yml", ".gotmpl")


@dataclass(frozen=True, slots=True)
class Built:
    links: list[tuple[Path, Link]]
    """Each after the file that has its release. Their paths start at that file's folder."""
    files: list[Path]
    """All that helmfile has read, as far as its output shows."""


def _texts(folder: Path, pattern: str) -> Iterator[tuple[Path, str]]:
    for file in sorted(folder.glob(pattern)):
        if file.suffix in _SUFFIXES and file.is_file() and isinstance(text := text_of(str(file)), str):
            yield file, text


def environments_of(helmfile: Path) -> list[str]:
    """helmfile has no command that lists them, so they are taken from it and from the files beside it."""
    texts = (*_texts(helmfile.parent, "*"), *_texts(helmfile.parent, "[bce]*/*"), *_texts(helmfile, "*"))
    names = []
    for block in (block for _, text in texts for block in _ENVIRONMENTS.findall(text)):
        keys = re.findall(r"^( +)([\w.-]+):", block, re.MULTILINE)
        names += [name for indent, name in keys if indent == keys[0][0]]
    return list(dict.fromkeys(names)) or [DEFAULT_ENVIRONMENT]


def hook_edits(top: Path) -> dict[Path, str]:
    return {file: without_hooks(text) for file, text in _texts(top, "**/*") if has_hooks(text)}


def build(
    helmfile: Path, environment: str, top: Path, edits: Mapping[Path, str], permissions: Permissions
) -> Built:
    """`top` holds all that it may read, and `edits` are its `hook_edits`. Raises RenderError."""
    command = [program("helmfile"), f"--helm-binary={program('helm')}", f"--environment={environment}"]
    if kustomize := shutil.which("kustomize"):
        command.append(f"--kustomize-binary={kustomize}")
    for file in (file for file, text in edits.items() if has_hooks(text)):
        raise RenderError(f"helmfile would run a hook of {file.name}. Put `hooks:` on a line of its own")
    encoded = {file: text.encode() for file, text in edits.items()}
    try:
        with mirrored([helmfile.parent, top], [], encoded) as folder, temporary_folder() as empty:
            # Or else it would fetch each release's chart. Its output still names the real ones.
            (empty / CHART_FILE).write_text(EMPTY_CHART)
            command += [f"--chart={empty}", f"--file={folder / helmfile.name}"]
            command += ["--allow-no-matching-release", "build"]
            variables = _variables(permissions)
            plain, embedded = (
                output_of([*command, *flags], permissions, variables) for flags in ([], ["--embed-values"])
            )
    except RenderError as error:
        if "HELMFILE_DISABLE_INSECURE" in error.said:
            remedy = "Pass --allow-plugins for exec and readFile, and also --allow-remote for a remote file"
            raise RenderError(
                f"it needs what helmfile calls insecure features. {remedy}", error.said
            ) from None
        raise

    def states(output: str) -> Iterator[tuple[Path, Any]]:
        for _, chunk in chunks_of(output):
            if source := _SOURCE.search(chunk):
                yield (
                    Path(os.path.normpath(helmfile.parent / os.path.relpath(source[1], folder))),
                    first_content(chunk),
                )

    links = [(file, link) for file, state in states(embedded) for link in _links(state, file.parent)]
    return Built(
        links, [path for file, state in states(plain) for path in (file, *_files(state, file, environment))]
    )


def _variables(permissions: Permissions) -> dict[str, str]:
    variables = {"HELMFILE_DISABLE_HOOKS": "true", "HELMFILE_UPGRADE_NOTICE_DISABLED": "true"}
    if not permissions.plugins:
        variables["HELMFILE_DISABLE_INSECURE_TEMPLATE_FUNCTIONS"] = "true"
    if not (permissions.plugins or permissions.remote):
        variables["PATH"] = ""  # for a hook that a template makes up
        variables["HELMFILE_DISABLE_INSECURE_FEATURES"] = "true"
    return variables


def _files(state: object, file: Path, environment: str) -> Iterator[Path]:
    names = [
        *entries_at(state, "bases"),
        *entries_at(state, "values"),
        *entries_at(state, "environments", environment, "values"),
    ]
    for release in entries_at(state, "releases"):
        names += (
            *(name for field in ("values", *_PATCH_FIELDS) for name in entries_at(release, field)),
            *(field_at(entry, "file") for entry in entries_at(release, "set")),
        )
    return (Path(os.path.realpath(file.parent / name)) for name in names if isinstance(name, str))


def _links(state: object, folder: Path) -> Iterator[Link]:
    repositories = {text_at(entry, "name"): entry for entry in entries_at(state, "repositories")}
    for release in entries_at(state, "releases"):
        condition = text_at(release, "condition")
        if field_at(release, "installed") is False or (
            condition and not field_at(state, "renderedvalues", *condition.split("."))
        ):
            continue
        name, chart = text_at(release, "name"), text_at(release, "chart")
        namespace = text_at(release, "namespace") or text_at(state, "namespace")
        is_local = os.path.isdir(folder / chart)
        merges, operations = (_patches(release, field, folder) for field in _PATCH_FIELDS)
        patches = list(as_patches(merges, operations))
        settings = [(flag, entry) for flag in ("set", "setString") for entry in entries_at(release, flag)]
        yield Link(
            name=name,
            title=f"The release {name}",
            wanted=f"the chart {without_credentials(chart)}",
            path=chart if is_local else None,
            chart=None
            if is_local
            else _remote_chart(chart, as_text(field_at(release, "version")), repositories),
            origin=present(release, "chart", "version"),
            namespace=namespace,
            release=Release(
                name=name,
                namespace=namespace,
                values=entries_at(release, "values"),
                parameters=[_parameter(*each) for each in settings if not field_at(each[1], "file")],
                post_renderers=[{"patches": patches}] * bool(patches),
            ),
            file_parameters=[
                (text_at(e, "name"), LinkedFile(text_at(e, "file")))
                for _, e in settings
                if field_at(e, "file")
            ],
            not_applied=present(release, "secrets", "transformers", "postRenderer", "dependencies")
            | {f"patch {each}": None for each in (*merges, *operations) if not isinstance(each, dict)},
        )


def _patches(release: object, name: str, folder: Path) -> list[object]:
    """A file that is a template stays a name."""
    given = entries_at(release, name)
    return [
        content_of(folder / e) or e if isinstance(e, str) and not e.endswith(".gotmpl") else e for e in given
    ]


def _parameter(field: str, entry: object) -> tuple[str, str]:
    def escaped(value: object) -> str:
        return re.sub("[,{}]", r"\\\g<0>", as_text(value))

    several: Sequence[object] = entries_at(entry, "values")
    value = f"{{{','.join(map(escaped, several))}}}" if several else escaped(field_at(entry, "value"))
    return "--set" if field == "set" else "--set-string", f"{text_at(entry, 'name')}={value}"


def _remote_chart(chart: str, version: str, repositories: dict[str, object]) -> RemoteChart | None:
    if chart.startswith("oci://"):
        registry, _, name = chart.rpartition("/")
        return RemoteChart(registry, name, version)
    alias, _, name = chart.partition("/")
    if not (address := text_at(repository := repositories.get(alias), "url")):
        return None
    is_oci = field_at(repository, "oci") and "://" not in address
    return RemoteChart(
        f"oci://{address}" if is_oci else address, name, version, bool(field_at(repository, "plainHttp"))
    )
