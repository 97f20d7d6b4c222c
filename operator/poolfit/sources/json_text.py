"""JSON text → its values, which may stand in a row as `jq` prints them."""

import json
import re
from collections.abc import Iterator

from poolfit.schema import Document

# Finding each item's line takes a second pass. A longer text is a dump, which nobody edits.
_LONGEST_WITH_LINES = 16 * 2**20

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_BETWEEN = re.compile(r"[\s,:]*")


def json_documents(source: str, line: int, text: str) -> Iterator[Document]:
    """`line` is that of the text's start. Raises JSONDecodeError."""
    counted = 0

    def line_at(position: int) -> int:
        nonlocal line, counted
        line, counted = line + text.count("\n", counted, position), position
        return line

    end = 0
    while (start := _after(_SPACE, text, end)) < len(text):
        content, end = _DECODER.raw_decode(text, start)
        place, is_short = f"{source}:{line_at(start)}", end - start <= _LONGEST_WITH_LINES
        spans = item_spans(text, start) if is_short else ()
        yield Document(place, content, tuple(line_at(first) for first, _ in spans))


def looks_like_json(text: str) -> bool:
    return bool(_START.match(text))


def item_spans(text: str, start: int = 0) -> list[tuple[int, int]]:
    """Where each item of an array, or of an object's `items`, starts and ends. Raises JSONDecodeError."""
    if text[start := _after(_SPACE, text, start)] == "{":
        members = _members(text, start)
        pairs = zip(members, members, strict=True)
        start = next((value[1] for key, value in pairs if key[0] == "items"), start)
    return [(first, end) for _, first, end in _members(text, start)] if text[start] == "[" else []


def _members(text: str, start: int) -> Iterator[tuple[object, int, int]]:
    """The values of a valid array, or an object's keys and values in turn."""
    end = start + 1
    while text[position := _after(_BETWEEN, text, end)] not in "]}":
        value, end = _DECODER.raw_decode(text, position)
        yield value, position, end


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position
