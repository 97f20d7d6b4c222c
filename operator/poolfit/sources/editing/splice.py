"""One operation on the text of a YAML or JSON document. Only the characters that must change do."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from poolfit.json_patch import END, Operation
from poolfit.sources.json_text import looks_like_json
from poolfit.sources.yaml_text import load_yaml, without_variables

_PLAIN = re.compile(r"[A-Za-z0-9][\w./-]*")


class NotEditableError(Exception):
    """The text does not hold the object in a way that can be patched. It says why."""


def spliced(text: str, operation: Operation) -> str:
    """The caller must read the result back, since an anchor can carry a change to other places."""
    # The scanner refuses the tabs that JSON may have. Both stand-ins keep each character in its place.
    node = yaml.compose(without_variables(text).replace("\t", " "), yaml.SafeLoader)
    editor, key = _Editor(text), None
    *parents, last = operation.path
    for step in parents:
        key, node = _child(node, step)
    if not isinstance(node, MappingNode | SequenceNode):
        raise NotEditableError("it is not written out there")
    if operation.op == "remove":
        return editor.remove(key, node, last)
    if last == END or (isinstance(node, MappingNode) and all(k.value != last for k, _ in node.value)):
        return editor.append(node, None if last == END else str(last), operation.value)
    return editor.replace(_child(node, last)[1], operation.value)


def as_document(manifest: dict[str, Any], newline: str) -> str:
    return newline.join(["---", *_block(manifest), ""])


def _child(node: Node | None, step: str | int) -> tuple[Node | None, Node]:
    """Its key, if it has one, and its value."""
    if isinstance(node, SequenceNode) and isinstance(step, int) and step < len(node.value):
        return None, node.value[step]
    for key, value in reversed(node.value) if isinstance(node, MappingNode) else ():
        if key.value == step:
            return key, value
    raise NotEditableError(f"{step} is not written out there")


def _spans(node: MappingNode | SequenceNode) -> list[tuple[Node, Node]]:
    """The first and the last node of each entry."""
    return node.value if isinstance(node, MappingNode) else [(item, item) for item in node.value]


class _Editor:
    def __init__(self, text: str) -> None:
        self._text = text
        self._newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
        self._is_json = looks_like_json(text.removeprefix("\ufeff"))

    def replace(self, node: Node, value: Any) -> str:
        start, end = node.start_mark.index, self._end(node)
        return self._with(start, end, " " * (start == end) + self._inline(value, node))

    def append(self, node: MappingNode | SequenceNode, key: str | None, value: Any) -> str:
        entries = _spans(node)
        first, last = entries[-1] if entries else (None, None)
        entry = self._inline(value, None if key else last)
        entry = entry if key is None else f"{self._inline(key, first)}: {entry}"
        if first is None or last is None:
            return self._with(node.start_mark.index + 1, node.start_mark.index + 1, entry)
        start, end = first.start_mark.index, self._end(last)
        lead = self._text[self._line_start(start) : start]
        if node.flow_style:
            rest = self._text[end : self._line_end(end)]
            # A comment stays with its own value.
            if lead.isspace() and (after := re.fullmatch(r"(\s*,)?(\s+#.*)", rest)):
                comma = "," * bool(after[1])
                return self._with(end, end + len(rest), f",{after[2]}{self._newline}{lead}{entry}{comma}")
            return self._with(end, end, f",{self._newline + lead if lead.isspace() else ' '}{entry}")
        if key is not None:
            indent, lines = " " * len(lead), _block({key: value})
        else:
            dash = self._dash(start)
            is_block = isinstance(last, MappingNode) and not last.flow_style
            indent, lines = (
                " " * (dash - self._line_start(dash)),
                _block([value]) if is_block else iter([f"- {entry}"]),
            )
        at = self._line_end(end)
        return self._with(at, at, "".join(self._newline + indent + line for line in lines))

    def remove(self, own_key: Node | None, node: MappingNode | SequenceNode, step: str | int) -> str:
        entries = _spans(node)
        value = _child(node, step)[1]
        position = (
            step if isinstance(step, int) else max(n for n, (_, last) in enumerate(entries) if last is value)
        )
        start, end = entries[position][0].start_mark.index, self._end(value)
        if len(entries) == 1:
            empty = "{}" if isinstance(node, MappingNode) else "[]"
            if own_key and not node.flow_style:
                return self._with(own_key.end_mark.index, end, f": {empty}")
            return self._with(node.start_mark.index, self._end(node), empty)
        if isinstance(node, SequenceNode) and not node.flow_style:
            start = self._dash(start)
        if not node.flow_style and not self._text[self._line_start(start) : start].strip():
            return self._with(self._line_start(start), self._text.find("\n", end) + 1 or len(self._text), "")
        if position + 1 < len(entries):
            return self._with(start, entries[position + 1][0].start_mark.index, "")
        return self._with(self._end(entries[position - 1][1]), end, "")

    def _with(self, start: int, end: int, text: str) -> str:
        return self._text[:start] + text + self._text[end:]

    def _end(self, node: Node) -> int:
        """A block's own mark lies past the comments and blank lines that follow it."""
        if isinstance(node, MappingNode | SequenceNode) and not node.flow_style:
            return self._end(_spans(node)[-1][1])
        start, end = node.start_mark.index, node.end_mark.index
        return start + len(self._text[start:end].rstrip())

    def _dash(self, item: int) -> int:
        """Comments may stand between it and the item."""
        return re.sub(r"(?<!\S)#.*", lambda comment: " " * len(comment[0]), self._text[:item]).rindex("-")

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1 or int(self._text.startswith("\ufeff"))

    def _line_end(self, index: int) -> int:
        return index + len(self._text[index:].partition("\n")[0].removesuffix("\r"))

    def _inline(self, value: Any, like: Node | None) -> str:
        """Quoted as its neighbour is."""
        style = like.style if isinstance(like, ScalarNode) else None
        if self._is_json or (style == '"' and isinstance(value, str)):
            return json.dumps(value)
        if style == "'" and isinstance(value, str):
            return "'" + value.replace("'", "''") + "'"
        return _flow(value)


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and load_yaml(value)[0] == value
    return value if is_plain else json.dumps(value)


def _block(value: dict[str, Any] | list[Any]) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            first, *rest = _block(item) if isinstance(item, dict) and item else [_flow(item)]
            yield from (f"- {first}", *(f"  {line}" for line in rest))
        return
    for key, inner in value.items():
        if inner and (isinstance(inner, dict) or (isinstance(inner, list) and isinstance(inner[0], dict))):
            yield from (f"{_flow(key)}:", *(f"  {line}" for line in _block(inner)))
        else:
            yield f"{_flow(key)}: {_flow(inner)}"
