"""YAML as kubectl reads it."""

import yaml


class YamlLoader(yaml.CSafeLoader):
    """Go reads a date, and a lone `=`, as text. Like libyaml, it takes a tab after a value."""


for _tag in ("timestamp", "value"):
    YamlLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)
