"""A file that was found by walking: its manifests, or why it is none."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from poolfit.api.output.errors import InputError, Skipped
from poolfit.schema import Document
from poolfit.sources.documents import MAX_BYTES, SUFFIXES, chunks_of, parse_chunk, text_of
from poolfit.sources.manifests import manifests_in
from poolfit.sources.tree.walk import PROGRAM_SUFFIXES
from poolfit.sources.unfilled import filled, with_any_values

Entry = Document | InputError | Skipped

_NO_MANIFEST = "is no manifest"
_KINDS = (
    "(?:NodePool|\\w*NodeClass|Provisioner|NodeOverlay|DaemonSet|Deployment|StatefulSet|Rollout|HelmRelease)"
)
_SPELLS_OUT = re.compile(rf"""\bkind\\?["']?\s*[:=]\s*\\?["']?{_KINDS}\b""")
_INSTALLS = re.compile(r'"(?:helm_release|kubernetes_daemon_?set\w*|aws_eks_addon)"|^releases:', re.MULTILINE)
_TEMPLATE = re.compile(r"\{\{|\{%|%\{|<%|\$\{[\w.]*\s*[(?]|#@ ")
_OWN_FIELDS = [
    re.compile(rf"""^(?:- )?["']?{name}["']?\s*:|[{{,]\s*"{name}"\s*:""", re.MULTILINE)
    for name in ("apiVersion", "kind")
]


def read_found(name: str, variables: Mapping[str, str]) -> list[Entry]:
    """Most files of a repository are no manifests, and those are told without being parsed."""
    if not os.path.isfile(name):
        return [Skipped(source=name, message="is no regular file")]
    if isinstance(text := text_of(name), InputError):
        is_plain = name.lower().endswith(SUFFIXES) and _may_be_manifest(Path(name))
        return [text if is_plain else Skipped(source=name, message=text.message)]
    if name.lower().endswith(PROGRAM_SUFFIXES):
        return [Skipped(source=name, message="is a program", could_matter=True)] if could_matter(text) else []
    if not name.lower().endswith(SUFFIXES):
        return [Skipped(source=name, message="is a template", could_matter=could_matter(text))]
    if "apiVersion" not in text and "metadata" not in text:
        return [Skipped(source=name, message=_NO_MANIFEST, could_matter=could_matter(text))]
    entries = list(_entries(name, filled(text, variables)))
    return entries or [Skipped(source=name, message=_NO_MANIFEST, could_matter=could_matter(text))]


def not_read(name: str, why: str) -> list[Entry]:
    text = text_of(name) if os.path.isfile(name) else ""
    matters = not isinstance(text, str) or could_matter(text)
    return [Skipped(source=name, message=why, could_matter=matters)] * (
        matters or not name.endswith(PROGRAM_SUFFIXES)
    )


def could_matter(text: str) -> bool:
    has_version = "apiVersion" in text or "api_version" in text
    if has_version and _SPELLS_OUT.search(text):
        return True
    return ("resource " in text or "releases:" in text) and bool(_INSTALLS.search(text))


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
            if isinstance(entry, Document):
                is_manifest = any(_has_own_fields(manifest) for _, manifest in manifests_in(entry))
                yield from [entry] * is_manifest
            elif _is_template(chunk):
                templates.append(chunk)
            elif all(pattern.search(chunk) for pattern in _OWN_FIELDS):
                yield entry
    if templates:
        yield Skipped(source=name, message="is a template", could_matter=any(map(could_matter, templates)))


def _is_template(chunk: str) -> bool:
    """For one that does not parse. A mere variable excuses that only if a value would mend it."""
    if _TEMPLATE.search(chunk):
        return True
    plain = with_any_values(chunk)
    return plain != chunk and not any(isinstance(entry, InputError) for entry in parse_chunk("", 1, plain))


def _has_own_fields(content: Mapping[str, object]) -> bool:
    """Any two, so that a manifest which lacks one is refused, and not passed over."""
    return len(content.keys() & {"apiVersion", "kind", "metadata"}) > 1
