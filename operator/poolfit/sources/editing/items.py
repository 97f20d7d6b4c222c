"""The text of one item of a List, so that an edit to it need not parse all the others."""

from dataclasses import dataclass
from functools import lru_cache

import yaml

from poolfit.sources.json_text import item_spans, looks_like_json
from poolfit.sources.yaml_text import item_nodes, without_variables
from poolfit.yaml_loader import YamlLoader


@dataclass(frozen=True, slots=True)
class Item:
    before: str
    text: str
    """A document of its own. Spaces keep its first line in its column."""
    after: str
    indent: int

    def whole(self, text: str) -> str:
        return self.before + text[self.indent :] + self.after


def item_of(document: str, position: int) -> Item | None:
    """None where the items cannot stand alone."""
    spans = _spans(document)
    if position >= len(spans):
        return None
    start, end = spans[position]
    is_one_line = "\n" not in document[start:end]
    indent = 0 if is_one_line else start - document.rfind("\n", 0, start) - 1
    return Item(document[:start], " " * indent + document[start:end], document[end:], indent)


@lru_cache(maxsize=2)  # each option asks for the same document
def _spans(document: str) -> list[tuple[int, int]]:
    text = document.removeprefix("\ufeff")
    shift = len(document) - len(text)
    spans = item_spans(text) if looks_like_json(text) else _yaml_spans(text)
    return [(start + shift, end + shift) for start, end in spans]


def _yaml_spans(text: str) -> list[tuple[int, int]]:
    text = without_variables(text)
    if "*" in text and any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, YamlLoader)):
        return []
    items = item_nodes(yaml.compose(text, YamlLoader))
    return [(item.start_mark.index, _end(text, item)) for item in items]


def _end(text: str, item: yaml.Node) -> int:
    """A block ends where the next token starts, which may be indented."""
    end = int(item.end_mark.index)
    is_block = isinstance(item, yaml.CollectionNode) and not item.flow_style
    return text.rfind("\n", 0, end) + 1 if is_block and end < len(text) else end
