"""YAML as kubectl reads it."""

from collections.abc import Callable
from typing import Any

import yaml

_CORE = "tag:yaml.org,2002:"


class YamlLoader(yaml.CSafeLoader):
    """Go reads a date, and a lone `=`, as text. Like libyaml, it takes a tab after a value."""


def _checked(tag: str) -> Callable[[YamlLoader, Any], object]:
    """PyYAML trusts a written tag, and lets out whatever a wrong value raises."""
    construct = yaml.SafeLoader.yaml_constructors[_CORE + tag]

    def checked(loader: YamlLoader, node: Any) -> object:
        try:
            return construct(loader, node)
        except (LookupError, ValueError):
            problem = f"the value is no valid !!{tag}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None

    return checked


def _refuse_tag(_loader: YamlLoader, _tag: str, node: Any) -> None:
    """PyYAML would quote it, and it may be a password that starts with `!`."""
    raise yaml.MarkedYAMLError(problem="a value has an unknown tag; quote it", problem_mark=node.start_mark)


# JSON has none of these, so each is read as what it is written as.
_WRITTEN_AS = {
    "timestamp": "str",
    "value": "str",
    "binary": "str",
    "set": "map",
    "omap": "seq",
    "pairs": "seq",
}

for _tag, _plain in _WRITTEN_AS.items():
    YamlLoader.add_constructor(_CORE + _tag, yaml.SafeLoader.yaml_constructors[_CORE + _plain])
for _tag in ("bool", "int", "float"):
    YamlLoader.add_constructor(_CORE + _tag, _checked(_tag))
YamlLoader.add_multi_constructor("", _refuse_tag)
