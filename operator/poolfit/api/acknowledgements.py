"""The annotations by which a pool says that a finding is known."""

import re
from dataclasses import dataclass
from typing import Any

from poolfit.schema import Manifest

PREFIX = "acknowledged.poolfit.dev/"
_SUBJECT = "subject="
_LONGEST_REASON = 300  # a status repeats it with each finding


@dataclass(frozen=True, slots=True)
class Acknowledgement:
    code: str
    subjects: tuple[str, ...]
    """Patterns; none for every subject."""
    reason: str


def acknowledging(annotations: Any) -> dict[str, Any] | None:
    """Those of an object's annotations that acknowledge a finding."""
    given = annotations.items() if isinstance(annotations, dict) else ()
    return {key: value for key, value in given if str(key).startswith(PREFIX)} or None


def read_acknowledgements(manifest: Manifest) -> tuple[Acknowledgement, ...]:
    found = []
    for key, value in sorted((acknowledging(manifest["metadata"].get("annotations")) or {}).items()):
        text = value.strip() if isinstance(value, str) else ""
        while spaced := re.match(rf"({_SUBJECT}\S*,)\s+", text):
            text = spaced[1] + text[spaced.end() :]
        words = text.split()
        scope = (
            words.pop(0).removeprefix(_SUBJECT).split(",") if words and words[0].startswith(_SUBJECT) else []
        )
        found.append(
            Acknowledgement(key.removeprefix(PREFIX), tuple(scope), " ".join(words)[:_LONGEST_REASON])
        )
    return tuple(found)
