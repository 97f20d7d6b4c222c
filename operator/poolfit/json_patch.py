"""JSON Patch (RFC 6902), as far as fixes need it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Path = tuple[str | int, ...]

END = "-"


@dataclass(frozen=True, slots=True)
class Operation:
    op: Literal["add", "replace", "remove", "test"]
    path: Path
    value: Any = None

    def to_json(self) -> dict[str, Any]:
        pointer = "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in self.path)
        return {"op": self.op, "path": pointer} | ({} if self.op == "remove" else {"value": self.value})


def value_at(document: Any, path: Path) -> Any:
    """None where there is none."""
    for step in path:
        if isinstance(document, list):
            document = document[step] if isinstance(step, int) and step < len(document) else None
        else:
            document = document.get(step) if isinstance(document, Mapping) else None
    return document


def setting(document: Any, path: Path, value: Any) -> Operation:
    """Sets a field, or appends if the path ends in END. It makes the parents that are missing."""
    while value_at(document, path[:-1]) is None:
        path, value = path[:-1], [value] if path[-1] == END else {path[-1]: value}
    return Operation("add" if value_at(document, path) is None else "replace", path, value)


def settings(document: Any, values: Iterable[tuple[Path, Any]]) -> tuple[Operation, ...]:
    """Several, which may share a missing parent."""
    operations = []
    for path, value in values:
        operations.append(setting(document, path, value))
        document = patched(document, operations[-1:])
    return tuple(operations)


def patched(document: Any, operations: Iterable[Operation]) -> Any:
    """Shares what is unchanged, and changes nothing in place."""
    for operation in operations:
        document = _patched(document, operation.path, operation)
    return document


def _patched(node: Any, path: Path, operation: Operation) -> Any:
    if not path:
        return operation.value
    copy: Any = list(node) if isinstance(node, list) else dict(node)
    step = path[0]
    if len(path) > 1:
        copy[step] = _patched(copy[step], path[1:], operation)
    elif operation.op == "remove":
        del copy[step]
    elif step == END and isinstance(copy, list):
        copy.append(operation.value)
    else:
        copy[step] = operation.value
    return copy
