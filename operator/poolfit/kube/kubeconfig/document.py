"""JSON or YAML, as kubectl reads them."""

from contextlib import suppress
from typing import Any

import orjson
import yaml

from poolfit.yaml_loader import YamlLoader


def decode(content: bytes) -> Any:
    """The first document. The ValueError quotes none of the content, which holds secrets."""
    with suppress(ValueError):
        return orjson.loads(content)  # which may be indented with tabs, unlike YAML
    try:
        document = next(yaml.load_all(content, YamlLoader), None)
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"invalid YAML{line}") from None
    except Exception:  # PyYAML's constructors let anything through, from KeyError to RecursionError
        raise ValueError("invalid YAML") from None
    return {} if document is None else document
