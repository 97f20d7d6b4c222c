"""Text → YAML or JSON documents, each with the place where it starts."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import yaml

from poolfit.api.output.errors import InputError
from poolfit.schema import Document
from poolfit.sources.json_text import json_documents, looks_like_json
from poolfit.sources.yaml_text import load_yaml

STDIN = "-"
MAX_BYTES = 8 * 2**30
SUFFIXES = (".yaml", ".yml", ".json")

_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_PREAMBLE = re.compile(r"(?:(?:---)?[ \t]*(?:#.*)?\n)*")


def read_documents(paths: Iterable[str]) -> Iterator[Document | InputError]:
    """A folder stands for all its YAML and JSON files."""
    for name in dict.fromkeys(name for path in paths for name in _expand(path)):
        text = text_of(name)
        yield from [text] if isinstance(text, InputError) else parse_documents(source_of(name), text)


def source_of(name: str) -> str:
    return "standard input" if name == STDIN else name


def text_of(name: str) -> str | InputError:
    try:
        return _text(name)
    except OSError as error:
        return InputError(source=source_of(name), message=error.strerror or str(error))
    except UnicodeDecodeError as error:
        message = f"byte {error.start} is not valid text; save it as UTF-8"
        return InputError(source=source_of(name), message=message)


@dataclass(frozen=True, slots=True)
class Texts:
    """The files of one command, which may read them twice, the second time with edits."""

    edits: Mapping[Path, bytes] = field(default_factory=dict)
    """By real path, what to read in place of a file."""
    _streams: dict[str, str | InputError] = field(default_factory=dict)
    """Standard input and pipes can be read only once."""

    def with_edits(self, edits: Mapping[Path, bytes]) -> "Texts":
        return replace(self, edits=edits)

    def of(self, name: str) -> str | InputError:
        if name == STDIN or not os.path.isfile(name):  # noqa: PTH113 - a Path costs as much as the read
            if name not in self._streams:
                self._streams[name] = text_of(name)
            return self._streams[name]
        if self.edits and (content := self.edits.get(Path(name).resolve())):
            return _decoded(io.BytesIO(content))
        return text_of(name)


def _text(name: str) -> str:
    too_large = OSError(f"is larger than the limit of {MAX_BYTES // 2**30} GiB")
    if name != STDIN and os.path.getsize(name) > MAX_BYTES:  # noqa: PTH202 - a Path costs as much as the read
        raise too_large
    if name == STDIN and not sys.stdin:
        raise OSError("is closed")
    content = io.BytesIO()
    with sys.stdin.buffer if name == STDIN else io.FileIO(name) as stream:
        while chunk := stream.read(2**16):  # a pipe has no size to ask for
            if content.write(chunk) and content.tell() > MAX_BYTES:
                raise too_large
    return _decoded(content)


def _decoded(content: io.BytesIO) -> str:
    encoding = json.detect_encoding(content.getbuffer()[:4].tobytes())
    content.seek(0)
    return io.TextIOWrapper(content, encoding).read()


def _expand(path: str) -> list[str]:
    if path == STDIN:
        return [path]
    if not Path(path).is_dir():
        return [str(Path(path))]
    return sorted(
        str(file) for file in Path(path).rglob("*") if file.suffix.lower() in SUFFIXES and file.is_file()
    )


def chunks_of(text: str) -> Iterator[tuple[int, str]]:
    """Each document's text after its first line. As in kubectl, a broken one takes no other with it."""
    line = 1
    for chunk in _DOCUMENT_START.split(text):
        yield line, chunk
        line += chunk.count("\n")


def parse_documents(source: str, text: str) -> Iterator[Document | InputError]:
    for line, chunk in chunks_of(text):
        yield from parse_chunk(source, line, chunk)


def first_content(text: str) -> Any:
    """Of the first document that has any. None if there is none, or it cannot be read."""
    documents = (entry for entry in parse_documents("", text) if isinstance(entry, Document))
    return next((document.content for document in documents if document.content), None)


def parse_chunk(source: str, line: int, chunk: str) -> Iterator[Document | InputError]:
    preamble = _PREAMBLE.match(chunk)
    start = line + (preamble.group().count("\n") if preamble else 0)
    try:
        yield from _load(source, line, start, chunk)
    except json.JSONDecodeError as error:
        yield InputError(source=f"{source}:{line + error.lineno - 1}", message=f"invalid JSON: {error.msg}")
    except yaml.MarkedYAMLError as error:
        offset = error.problem_mark.line if error.problem_mark else 0
        hint = "; if this is a Helm template, name its chart's folder, or render it with `helm template`"
        message = f"invalid YAML: {error.problem}{hint * ('{{' in chunk)}"
        yield InputError(source=f"{source}:{line + offset}", message=message)
    except RecursionError:
        yield InputError(source=f"{source}:{start}", message="is nested too deeply")
    except (yaml.YAMLError, ValueError) as error:
        yield InputError(
            source=f"{source}:{start}", message=f"cannot be parsed: {str(error).splitlines()[0]}"
        )


def _load(source: str, line: int, start: int, chunk: str) -> Iterator[Document]:
    if source.lower().endswith(".json"):
        yield from json_documents(source, line, chunk)
        return
    if looks_like_json(chunk):  # kubectl's rule too, and many times faster for a piped dump
        found: list[Document] = []
        try:
            found.extend(json_documents(source, line, chunk))
        except json.JSONDecodeError:  # it may still be YAML, unless objects stand in a row
            if len(found) > 1:
                yield from found
                raise
        else:
            yield from found
            return
    content, offsets = load_yaml(chunk)
    yield Document(f"{source}:{start}", content, tuple(line + offset for offset in offsets))
