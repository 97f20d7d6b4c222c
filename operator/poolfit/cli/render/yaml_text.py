"""Documents as YAML."""

import yaml


class _Dumper(yaml.CSafeDumper):
    """Writes a shared value out each time, since people would have to follow an alias."""

    def ignore_aliases(self, data: object) -> bool:
        return True


def as_yaml(document: object, *, compact: bool) -> str:
    """`compact` puts each innermost list or mapping on one line."""
    style = None if compact else False
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, default_flow_style=style, width=120)


def print_yaml(document: object) -> None:
    print(as_yaml(document, compact=True), end="")
