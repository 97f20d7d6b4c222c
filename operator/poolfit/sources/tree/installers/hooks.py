"""A helmfile without its hooks. Even `helmfile build` runs them, and real ones run `kubectl apply`."""

import re

_KEY = re.compile(r"""( *(?:- +)?)["']?hooks["']?\s*:""")
_CONTROL = re.compile(r"\s*\{\{-?\s*(if|else|end|range|with)\b.*\}\}\s*$")
_EVENTS = re.compile(r"""\bevents["']?\s*:[^:]*?\b(prepare|cleanup)\b""")


def has_hooks(text: str) -> bool:
    """Of the events that `build` has."""
    return "hooks" in text and bool(_EVENTS.search(text))


def without_hooks(text: str) -> str:
    """It is a template, so it cannot be parsed. One that is written in another form stays."""
    lines, kept, position = text.splitlines(keepends=True), [], 0
    while position < len(lines):
        end = position + 1
        key = _KEY.match(lines[position])
        while key and end < len(lines) and _is_beneath(lines[end], len(key[1])):
            end += 1
        block = lines[position:end]
        if key and re.search(r"\bevents\b|:\s*\*", "".join(block)):
            block = [f"{key[1]}hooks: []\n", *filter(_CONTROL.match, block[1:])]
        kept += block
        position = end
    return "".join(kept)


def _is_beneath(line: str, column: int) -> bool:
    words = line.lstrip()
    indent = len(line) - len(words)
    is_entry = indent == column and words.startswith("- ")
    return indent > column or is_entry or not words or words.startswith("#") or bool(_CONTROL.match(line))
