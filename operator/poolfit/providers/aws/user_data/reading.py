"""What the readers of every format write into. No message may quote the text, which can hold secrets."""

import re
from dataclasses import dataclass, field
from typing import Any

from poolfit.providers.aws.user_data.model import MAPS, Format, KubeletValues, UserData
from poolfit.quantities import MEMORY, MILLI, ResourceList, format_amount

_VARIABLE = re.compile(r"[$`]|\{\{")
_PAGE_SIZES = frozenset(2**power for power in range(16, 35))  # 64Ki to 16Gi


class Invalid(Exception):
    """The family cannot use the user data. The message follows "the user data"."""


def has_variable(value: object) -> bool:
    """A shell's, or a placeholder that a template has yet to fill in."""
    return isinstance(value, str) and bool(_VARIABLE.search(value))


def whole_number(value: object) -> int | None:
    if type(value) is int:
        return value if value >= 0 else None
    return int(value) if isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value) else None


def mapping_at(document: dict[Any, Any], *path: str) -> dict[Any, Any]:
    for depth, step in enumerate(path, start=1):
        inner = document.get(step)
        if not isinstance(inner, dict | None):
            raise Invalid(f"has a {'.'.join(path[:depth])} that is not a mapping")
        document = inner or {}
    return document


@dataclass(slots=True)
class Reading:
    """A UserData in the making."""

    format: Format | None = None
    config: dict[str, Any] = field(default_factory=dict)
    flags: dict[str, Any] = field(default_factory=dict)
    max_pods_expression: str | None = None
    hugepages: dict[str, int] = field(default_factory=dict)
    raid0: bool = False
    cleared_cgroups: set[str] = field(default_factory=set)
    """Which of the kubelet's reserved cgroups, `kube` and `system`, are set to nothing."""
    not_followed: list[str] = field(default_factory=list)

    def skip(self, phrase: str) -> None:
        if phrase not in self.not_followed:
            self.not_followed.append(phrase)

    def set_hugepages(self, size: int | None, count: object) -> None:
        """`size` is in bytes."""
        pages = whole_number(count)
        if size is None or size not in _PAGE_SIZES or pages is None or pages * size > 2**50:
            self.skip("a setting of huge pages")
        else:
            self.hugepages[f"hugepages-{format_amount(MEMORY, size * MILLI)}"] = pages * size

    def result(self) -> UserData:
        return UserData(
            format=self.format,
            config=KubeletValues(**self.config),
            flags=KubeletValues(**self.flags),
            max_pods_expression=self.max_pods_expression,
            hugepages=ResourceList.of_units(self.hugepages).without_zeros(),
            raid0=self.raid0,
            not_followed=tuple(self.not_followed),
        )


def put(values: dict[str, Any], name: str, value: Any) -> None:
    """A later number replaces an earlier one, and a later map adds to it."""
    values[name] = values.get(name, {}) | value if name in MAPS else value
