"""Files, folders and standard input → YAML or JSON documents, each with the place where it starts."""

import io
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from poolfit.api.output.errors import InputError
from poolfit.schema import Document
from poolfit.yaml_loader import YamlLoader

STDIN = "-"
MAX_BYTES = 8 * 2**30
MAX_DEPTH = 200
# Aliases may add this many values to a document, and this many more for each that is written out.
ALIAS_ALLOWANCE, ALIAS_RATIO = 1_000_000, 100

_SUFFIXES = (".yaml", ".yml", ".json")
_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_PREAMBLE = re.compile(r"(?:(?:---)?[ \t]*(?:#.*)?\n)*")
_LOOKS_LIKE_JSON = re.compile(r'\s*\{\s*"')


def read_documents(paths: Iterable[str]) -> Iterator[Document | InputError]:
    for name in dict.fromkeys(name for path in paths for name in _expand(path)):
        source = "standard input" if name == STDIN else name
        try:
            text = _text(name)
        except OSError as error:
            yield InputError(source=source, message=error.strerror or str(error))
        except UnicodeDecodeError as error:
            yield InputError(source=source, message=f"byte {error.start} is not valid text; save it as UTF-8")
        else:
            yield from _parse(source, text)


def _text(name: str) -> str:
    too_large = OSError(f"is larger than the limit of {MAX_BYTES // 2**30} GiB")
    if name != STDIN and Path(name).stat().st_size > MAX_BYTES:
        raise too_large
    content = io.BytesIO()
    with sys.stdin.buffer if name == STDIN else Path(name).open("rb") as stream:
        while chunk := stream.read(2**20):  # a pipe has no size to ask for
            if content.write(chunk) and content.tell() > MAX_BYTES:
                raise too_large
    encoding = json.detect_encoding(content.getbuffer()[:4].tobytes())
    content.seek(0)
    return io.TextIOWrapper(content, encoding).read()


def _expand(path: str) -> list[str]:
    if path == STDIN:
        return [path]
    if not Path(path).is_dir():
        return [str(Path(path))]
    return sorted(
        str(file) for file in Path(path).rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file()
    )


def _parse(source: str, text: str) -> Iterator[Document | InputError]:
    # Split first, as kubectl does, so that one broken document does not take the following ones with it.
    line = 1
    for chunk in _DOCUMENT_START.split(text):
        preamble = _PREAMBLE.match(chunk)
        start = line + (preamble.group().count("\n") if preamble else 0)
        try:
            yield Document(f"{source}:{start}", _load(chunk, is_json=source.lower().endswith(".json")))
        except json.JSONDecodeError as error:
            yield InputError(
                source=f"{source}:{line + error.lineno - 1}", message=f"invalid JSON: {error.msg}"
            )
        except yaml.MarkedYAMLError as error:
            offset = error.problem_mark.line if error.problem_mark else 0
            hint = "; if this is a Helm template, render it with `helm template`" if "{{" in chunk else ""
            yield InputError(
                source=f"{source}:{line + offset}", message=f"invalid YAML: {error.problem}{hint}"
            )
        except RecursionError:
            yield InputError(source=f"{source}:{start}", message="is nested too deeply")
        except (yaml.YAMLError, ValueError) as error:
            yield InputError(
                source=f"{source}:{start}", message=f"cannot be parsed: {str(error).splitlines()[0]}"
            )
        line += chunk.count("\n")


def _load(chunk: str, *, is_json: bool) -> object:
    if is_json:
        return json.loads(chunk) if chunk.strip() else None
    if _LOOKS_LIKE_JSON.match(chunk):  # kubectl's rule too, and many times faster for a piped dump
        try:
            return json.loads(chunk)
        except json.JSONDecodeError:
            pass  # it may still be YAML
    _check_limits(chunk)
    return yaml.load(chunk, YamlLoader)


def _check_limits(chunk: str) -> None:
    """Before anything is built: the C loader recurses without a guard, and an alias costs it nothing."""
    written = added = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(chunk, YamlLoader):
        fault = None
        if isinstance(event, yaml.ScalarEvent):
            written += 1
            sizes[event.anchor] = 1
        elif isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, written + added))
            written += 1
            fault = f"nested deeper than the limit of {MAX_DEPTH}" if len(open_nodes) > MAX_DEPTH else None
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_nodes.pop()
            sizes[anchor] = written + added - before
        elif isinstance(event, yaml.AliasEvent):
            added += sizes.get(event.anchor, 0)
            if any(anchor == event.anchor for anchor, _ in open_nodes):
                fault = f"the alias *{event.anchor} is inside its own anchor"
            elif added > ALIAS_ALLOWANCE + ALIAS_RATIO * written:
                fault = f"aliases expand to more than the limit of {ALIAS_ALLOWANCE:,} values"
        if fault:
            raise yaml.MarkedYAMLError(problem=fault, problem_mark=event.start_mark)  # type: ignore[arg-type]
