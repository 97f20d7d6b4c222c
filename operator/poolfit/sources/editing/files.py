"""The user's files with edits made in memory, and their diff."""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from poolfit.api.output.errors import file_and_line
from poolfit.api.v1alpha1.snapshot import SNAPSHOT
from poolfit.json_patch import END, Operation, patched, value_at
from poolfit.schema import Document, Manifest, text_at
from poolfit.sources.documents import chunks_of, parse_chunk
from poolfit.sources.editing.items import item_of
from poolfit.sources.editing.splice import NotEditableError, as_document, spliced
from poolfit.sources.manifests import is_snapshot

MAX_CHARACTERS = 2**21  # of one document. Beyond that it is a dump, and each edit would take seconds

_LONGEST_LINE = 10_000  # of a diff
_CONTEXT = 3

_RENDERED = "it is rendered, so make the change where its values come from"


@dataclass(frozen=True, slots=True)
class _File:
    content: bytes
    encoding: str
    chunks: Mapping[int, str]
    """By the line that each document began on, which edits do not move."""

    @classmethod
    def read(cls, name: str) -> "_File":
        content = Path(name).read_bytes()
        # With the byte order named, a mark stays in the text and is written back as it was.
        detected = json.detect_encoding(content).removesuffix("-sig")
        encoding = detected + ("-le" if content[:1] == b"\xff" else "-be") * (
            detected in ("utf-16", "utf-32")
        )
        return cls(content, encoding, dict(chunks_of(content.decode(encoding))))

    @property
    def text(self) -> str:
        return "".join(self.chunks.values())


@dataclass(frozen=True, slots=True)
class Files:
    edited: Mapping[str, _File] = field(default_factory=dict)

    def with_patch(self, source: str, manifest: Manifest | None, operations: Sequence[Operation]) -> "Files":
        """`manifest` is the object as it was read from there. With none, a new one is put after that.

        Raises NotEditableError.
        """
        name, line = file_and_line(source)
        if name is None or line is None:
            raise NotEditableError(
                "it comes from a cluster, a snapshot or a tool's output, and not from a manifest"
            )
        try:
            file = self.edited.get(name) or _File.read(name)
            start = max(start for start in file.chunks if start <= line)
            text = _edited(name, file.chunks[start], _position_of(source), manifest, operations)
        except OSError as error:
            raise NotEditableError(f"{name}: {error.strerror}") from None
        except (yaml.YAMLError, ValueError):
            raise NotEditableError(f"{name} is not written in a way that can be edited") from None
        return Files({**self.edited, name: replace(file, chunks={**file.chunks, start: text})})

    def diff(self, folders: Sequence[str], since: "Files | None" = None) -> str:
        """Its paths start at the `root`. Raises NotEditableError."""
        earlier, root = since.edited if since else {}, self.root(folders)
        return "".join(
            line for name in sorted(self.edited) for line in self._diff_of(name, root, earlier.get(name))
        )

    def root(self, folders: Sequence[str]) -> Path:
        """The working folder, or else one of these or the nearest above them, that holds all the files."""
        parents = [Path(name).resolve().parent for name in self.edited]
        given = [Path(folder).resolve() for folder in (".", *folders)]
        holding = (folder for folder in given if all(parent.is_relative_to(folder) for parent in parents))
        return next(holding, None) or Path(os.path.commonpath([*parents, *filter(Path.is_dir, given[1:])]))

    def originals(self) -> dict[Path, bytes]:
        """By real path, as they were read."""
        return {Path(name).resolve(): file.content for name, file in self.edited.items()}

    def contents(self) -> dict[Path, bytes]:
        """Likewise, with the edits."""
        return {Path(name).resolve(): file.text.encode(file.encoding) for name, file in self.edited.items()}

    def _diff_of(self, name: str, root: Path, earlier: _File | None) -> Iterator[str]:
        file, shown = self.edited[name], Path(name).resolve().relative_to(root).as_posix()
        if file.encoding != "utf-8":
            raise NotEditableError(f"git takes {name} for binary; only --write can edit it")
        before = earlier.text if earlier else file.content.decode(file.encoding)
        for line in _unified_diff(before, file.text, shown):
            if len(line) > _LONGEST_LINE:
                raise NotEditableError(f"that line of {name} is too long to show; only --write can edit it")
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _unified_diff(before: str, after: str, name: str) -> Iterator[str]:
    """difflib gets only the part that differs, as it takes seconds for a long file."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    same = _shared(old, new)
    head, tail = max(same - _CONTEXT, 0), max(_shared(old[same:][::-1], new[same:][::-1]) - _CONTEXT, 0)
    parts = old[head : len(old) - tail], new[head : len(new) - tail]
    for line in difflib.unified_diff(*parts, _header(f"a/{name}"), _header(f"b/{name}"), n=_CONTEXT):
        is_range = line.startswith("@@")
        yield re.sub(r"(?<=[-+])[0-9]+", lambda start: str(int(start[0]) + head), line) if is_range else line


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """How many lines both start with."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def _header(path: str) -> str:
    """As git writes a name."""
    if re.fullmatch(r'[^\\"\x00-\x1f]*', path):
        return path + "\t" * (" " in path)
    return '"' + re.sub(r'[\\"\x00-\x1f]', lambda match: f"\\{ord(match[0]):03o}", path) + '"'


def _position_of(source: str) -> int | None:
    match = re.search(r" items\[([0-9]+)\]$", source)
    return int(match[1]) if match else None


def _content(name: str, chunk: str) -> Any:
    """Of its first document. A fix may have put a new object after that."""
    first = next(text for _, text in chunks_of(chunk.removeprefix("\ufeff").replace("\r\n", "\n")) if text)
    documents = list(parse_chunk(name, 1, first))
    if len(documents) != 1 or not isinstance(documents[0], Document):
        raise NotEditableError(_RENDERED)
    return documents[0].content


def _edited(
    name: str, chunk: str, position: int | None, manifest: Manifest | None, operations: Sequence[Operation]
) -> str:
    if len(chunk) > MAX_CHARACTERS:
        raise NotEditableError(f"its document in {name} is longer than {MAX_CHARACTERS:,} characters")
    if _is_snapshot(name, chunk):
        raise NotEditableError("it is in a snapshot")
    if manifest is None:
        if name.lower().endswith(".json"):
            raise NotEditableError(f"{name} cannot take another document")
        newline = "\r\n" if "\r\n" in chunk else "\n"
        return chunk + newline * (not chunk.endswith("\n")) + as_document(patched(None, operations), newline)
    own, *added = (text for _, text in chunks_of(chunk) if text)
    if position is not None and (item := item_of(own, position)):
        return "".join([item.whole(_patched_text(name, item.text, None, manifest, operations)), *added])
    return "".join([_patched_text(name, own, position, manifest, operations), *added])


@lru_cache(maxsize=2)
def _is_snapshot(name: str, chunk: str) -> bool:
    content = _content(name, chunk) if SNAPSHOT in chunk else None
    return isinstance(content, dict) and is_snapshot(content)


def _patched_text(
    name: str, text: str, position: int | None, manifest: Manifest, operations: Sequence[Operation]
) -> str:
    content = _content(name, text)
    prefix = () if position is None else (position,) if isinstance(content, list) else ("items", position)
    for operation in operations:
        if not _agree(value_at(content, prefix), manifest, operation):
            raise NotEditableError(_RENDERED)
        whole = replace(operation, path=(*prefix, *operation.path))
        text = spliced(text, whole)
        content, manifest = patched(content, [whole]), patched(manifest, [operation])
        if _content(name, text) != content:
            raise NotEditableError(f"{name} shares that part by an anchor")
    return text


def _agree(written: Any, read: Manifest, operation: Operation) -> bool:
    """Whether the path means the same in the file as in what kustomize or Helm made of it."""
    names = [text_at(each, "metadata", "name") for each in (written, read)]
    if not names[0] or names[0] not in names[1] or text_at(written, "kind") not in ("", read.get("kind")):
        return False
    path = operation.path[:-1] if operation.path[-1] == END else operation.path
    for depth in (depth for depth, step in enumerate(path) if isinstance(step, int)):
        ours, theirs = (value_at(each, path[: depth + 1]) for each in (written, read))
        if any(value_at(ours, (key,)) != value_at(theirs, (key,)) for key in ("name", "key")):
            return False
    has_parent = value_at(written, operation.path[:-1]) is not None
    return has_parent and value_at(written, path) == value_at(read, path)
