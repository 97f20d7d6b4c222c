"""One YAML document → its value, within limits."""

import re

import yaml

from poolfit.yaml_loader import YamlLoader

MAX_DEPTH = 200
# Aliases may add this many values to a document, and this many more for each that is written out.
ALIAS_ALLOWANCE, ALIAS_RATIO = 1_000_000, 100

# In `[${ZONE}]` the braces are YAML's own, so characters of no meaning stand in for them.
_VARIABLE = re.compile(r"\$\{(\w[\w.:=/-]*)\}")
_OPEN, _CLOSE = "\ue000", "\ue001"


class _VariableLoader(YamlLoader):
    def construct_scalar(self, node: yaml.ScalarNode | yaml.MappingNode) -> str:
        return str(super().construct_scalar(node)).replace(_OPEN, "{").replace(_CLOSE, "}")


def load_yaml(text: str) -> tuple[object, list[int]]:
    """Also the lines, from 0, on which the entries of a list or of its `items` start."""
    text, variables = _VARIABLE.subn(rf"${_OPEN}\1{_CLOSE}", text)
    # Each level of nesting takes one of these characters.
    if "*" in text or sum(map(text.count, "[{-:?")) > MAX_DEPTH:
        _check_limits(text)
    loader = (_VariableLoader if variables else YamlLoader)(text)
    try:
        node = loader.get_single_node()
        return (
            (loader.construct_document(node), [item.start_mark.line for item in item_nodes(node)])
            if node
            else (None, [])
        )
    finally:
        loader.dispose()


def without_variables(text: str) -> str:
    """With each character in its place."""
    return _VARIABLE.sub(rf"${_OPEN}\1{_CLOSE}", text)


def item_nodes(node: yaml.Node | None) -> list[yaml.Node]:
    """Of a list, or of a mapping's `items`."""
    if isinstance(node, yaml.MappingNode):
        node = next((value for key, value in node.value if key.value == "items"), node)
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def _check_limits(text: str) -> None:
    """Before anything is built: the C loader recurses without a guard, and an alias costs it nothing."""
    written = added = 0
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, YamlLoader):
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
