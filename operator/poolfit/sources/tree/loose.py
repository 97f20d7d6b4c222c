"""A file that was found by walking: its manifests, or why it is none."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from poolfit.api.output.errors import InputError, Skipped
from poolfit.cluster.kinds import AUTOSCALER_STATUS, FAILED_SCHEDULING, KINDS, NAMESPACE
from poolfit.schema import Document, field_at
from poolfit.sources.documents import (
    MAX_BYTES,
    SUFFIXES,
    Texts,
    chunks_of,
    parse_chunk,
    parse_documents,
    text_of,
)
from poolfit.sources.manifests import manifests_in
from poolfit.sources.tree.root import Entry
from poolfit.sources.tree.walk import JSON_LINES, PROGRAM_SUFFIXES
from poolfit.sources.unfilled import Variables, with_any_values

_NO_MANIFEST = "is no manifest"
_KINDS = (
    "(?:NodePool|\\w*NodeClass|Provisioner|NodeOverlay|DaemonSet|Deployment|StatefulSet|Rollout|HelmRelease)"
)
_SPELLS_OUT = re.compile(rf"""\bkind\\?["']?\s*[:=]\s*\\?["']?{_KINDS}\b""")
_INSTALLS = re.compile(r'"(?:helm_release|kubernetes_daemon_?set\w*|aws_eks_addon)"|^releases:', re.MULTILINE)
_TEMPLATE = re.compile(r"\{\{|\{%|%\{|<%|\$\{[\w.]*\s*[(?]|#@ ")
_PLACEHOLDER = re.compile(r"\{[A-Z_]+\}")
_COMMENT = re.compile(r"\s*(?:$|(?:#(?!@)|//)(?!.*\{\{))")
_JSON_KEY = re.compile(r'[{,]\s*"(apiVersion|kind)"\s*:')
_FIRST_INDENT = re.compile(r"^(?!---)([ \t]*)[^\s#]", re.MULTILINE)
_KIND_LINE = re.compile(
    r"""^([ \t]*)(?:- )?["']?kind["']?\s*:?\s*["']?(\w+)|["']kind["']\s*:\s*["'](\w+)""", re.MULTILINE
)
# A fault in one of these can hide a pool or a pod. Little is read of ConfigMaps, Events and Namespaces.
_READ_KINDS = {kind.kind for kind in KINDS.values()} - {
    AUTOSCALER_STATUS.kind,
    FAILED_SCHEDULING.kind,
    NAMESPACE.kind,
}
_READ_KINDS |= {"Snapshot", "Rollout", "Kustomization", "HelmRelease", "Application", "ApplicationSet"}
_PATCH = re.compile(r"(?<![a-z])patch[^/]*(?:/[^/]*)?$", re.IGNORECASE)


def read_found(name: str, texts: Texts, variables: Variables) -> list[Entry]:
    """Most files of a repository are no manifests, and those are told without being parsed."""
    if not os.path.isfile(name):
        return [Skipped(source=name, message="is no regular file")]
    if isinstance(text := texts.of(name), InputError):
        is_plain = name.lower().endswith(SUFFIXES) and _may_be_manifest(Path(name))
        return [text if is_plain else Skipped(source=name, message=text.message)]
    if name.lower().endswith(PROGRAM_SUFFIXES):
        return [skipped(name, "is a program", text)] if could_matter(text) else []
    if not name.lower().endswith((*SUFFIXES, *JSON_LINES)):
        return [skipped(name, "is a template", text)]
    if "apiVersion" not in text and "metadata" not in text:
        return [skipped(name, _NO_MANIFEST, text)]
    entries = list(_entries(name, variables.filled(text)))
    return entries or [skipped(name, _NO_MANIFEST, text)]


def not_read(name: str, why: str) -> list[Entry]:
    text = text_of(name) if os.path.isfile(name) else ""
    matters = not isinstance(text, str) or could_matter(text)
    return [Skipped(source=name, message=why, could_matter=matters)] * (
        matters or not name.endswith(PROGRAM_SUFFIXES)
    )


def skipped(source: str, why: str, text: str) -> Skipped:
    return Skipped(source=source, message=why, could_matter=could_matter(text))


def could_matter(text: str) -> bool:
    has_version = "apiVersion" in text or "api_version" in text
    if has_version and _SPELLS_OUT.search(text):
        return True
    return ("resource " in text or "releases:" in text) and bool(_INSTALLS.search(text))


def meaning_of(file: Path | None) -> object:
    """What it says, without its comments and layout."""
    text = text_of(str(file)) if file and os.path.isfile(file) else ""
    if not (file and isinstance(text, str)):
        return file and file.stat().st_size
    entries = list(parse_documents("", text)) if file.name.lower().endswith(SUFFIXES) else None
    if entries is not None and all(isinstance(entry, Document) for entry in entries):
        return [e.content for e in entries if isinstance(e, Document) and e.content is not None]
    return [line.rstrip() for line in text.splitlines() if not _COMMENT.match(line)]


def _may_be_manifest(file: Path) -> bool:
    """For one that cannot be read as text."""
    with suppress(OSError):
        if file.stat().st_size <= MAX_BYTES:
            return b"apiVersion" in file.read_bytes()
    return True


def _entries(name: str, text: str) -> Iterator[Entry]:
    templates = []
    for line, chunk in chunks_of(text):
        for entry in parse_chunk(name, line, chunk):
            if not isinstance(entry, InputError):
                if any(_has_own_fields(manifest) for _, manifest in manifests_in(entry)):
                    yield skipped(entry.source, "is a patch", chunk) if _is_patch(name, entry) else entry
            elif _is_template(chunk):
                templates.append(chunk)
            elif _is_meant_as_manifest(chunk) and _may_be_read(chunk):
                yield entry
            elif _is_meant_as_manifest(chunk) or chunk != text:
                message = f"is of no kind that poolfit reads, and has {entry.message}"
                yield Skipped(source=entry.source, message=message, could_matter="containers" in chunk)
    if templates:
        yield skipped(name, "is a template", "".join(templates))


def _may_be_read(chunk: str) -> bool:
    """For one that does not parse, by the outermost kind that it names."""
    kinds = [(len(match[1] or ""), match[2] or match[3]) for match in _KIND_LINE.finditer(chunk)]
    outermost = min(kinds, default=(0, ""))[0]
    return not kinds or any(
        kind.removesuffix("List") in _READ_KINDS | {""} for n, kind in kinds if n == outermost
    )


def _is_meant_as_manifest(chunk: str) -> bool:
    """For one that does not parse: two of its own fields stand at its top level."""
    indent = first[1] if (first := _FIRST_INDENT.search(chunk)) else ""
    own = re.findall(rf"""^{indent}(?:- )?["']?(apiVersion|kind|metadata)["']?\s*:""", chunk, re.MULTILINE)
    return len(set(_JSON_KEY.findall(chunk)) if chunk.lstrip().startswith(("{", "[")) else set(own)) > 1


def _is_patch(name: str, document: Document) -> bool:
    """One for `kubectl patch`, by its name or its folder's. A whole workload has a selector."""
    content = document.content
    is_workload = field_at(content, "apiVersion") == "apps/v1"
    return is_workload and not field_at(content, "spec", "selector") and bool(_PATCH.search(name))


def _is_template(chunk: str) -> bool:
    """For one that does not parse. A mere variable excuses that only if a value would mend it."""
    if _TEMPLATE.search(chunk):
        return True
    plain = _PLACEHOLDER.sub("1", with_any_values(chunk))
    return plain != chunk and not any(isinstance(entry, InputError) for entry in parse_chunk("", 1, plain))


def _has_own_fields(content: Mapping[str, object]) -> bool:
    """Any two, so that a manifest which lacks one is refused, and not passed over."""
    return len(content.keys() & {"apiVersion", "kind", "metadata"}) > 1
