"""A shell script's commands. Nothing is expanded or run."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

# shlex alone cannot say where a command ends, as it forgets what was quoted. It unquotes each word.
_TOKEN = re.compile(
    r"""(?:[^\S\n]|\\\n|\#[^\n]*)++
    | (?P<end>\n|&&|\|\||[;|()]|&(?!>)|\Z)
    | (?P<redirection><<-|[<>&]++)
    | (?P<word>(?:'[^']*+'|"(?:\\.|[^"\\])*+"|\$\([^()]*+\)|`[^`]*+`|\\.|[^\s'"`\\;&|<>()])++)""",
    re.VERBOSE | re.DOTALL,
)
_DEPTH = dict.fromkeys(("if", "case", "for", "while", "until", "{"), 1) | dict.fromkeys(
    ("fi", "esac", "done", "}"), -1
)


@dataclass(frozen=True, slots=True)
class Command:
    words: tuple[str, ...]
    """Unquoted, with redirections among them."""
    is_certain: bool
    """It is in no branch, loop or function."""


def commands_of(script: str) -> Iterator[Command]:
    """Raises ValueError on reaching a quote that is not closed."""
    words: list[str] = []
    here_documents: list[str] = []
    position = depth = 0
    is_chained = False
    while token := _TOKEN.match(script, position):
        position = token.end()
        if token["word"]:
            word = " ".join(shlex.split(token["word"].replace("\\\n", "")))
            if words and words[-1] in ("<<", "<<-"):
                here_documents.append(word)
            if not words or words[-1] in ("then", "else", "do") or words[0] == "function":
                depth += _DEPTH.get(word, 0)
            words.append(word)
        elif token["redirection"]:
            words.append(token["redirection"])
        elif (end := token["end"]) is not None:
            if words:
                yield Command(tuple(words), depth <= 0 and not is_chained)
                words, is_chained = [], end in ("&&", "||")
            if not end:
                return
            while end == "\n" and here_documents:
                position = _after_line(script, here_documents.pop(0), position)
    raise ValueError("a quote is not closed")


def _after_line(script: str, line: str, start: int) -> int:
    found = re.compile(rf"^\t*{re.escape(line)}$", re.MULTILINE).search(script, start)
    return found.end() if found else len(script)
