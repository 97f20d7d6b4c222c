"""The programs that are installed. They import late, so that Ctrl-C is quiet from the start."""

import os
import shlex
import sys

from poolfit.cli.exits import usual_exits


def main(name: str | None = None) -> None:
    with usual_exits():
        from poolfit.cli.application import COMMANDS, application
        from poolfit.sources.memory import collect_for_listing

        collect_for_listing()
        # A shell that completes a word passes the line in a variable.
        is_completing = any(key.startswith("_") and key.endswith("_COMPLETE") for key in os.environ)
        command = [word for word in sys.argv[1:] if not word.startswith("-")][:1]
        application(COMMANDS if is_completing else command)(prog_name=name)


def as_kubectl_plugin() -> None:
    main("kubectl poolfit")


def complete_for_kubectl() -> None:
    """kubectl passes the words typed so far, and reads a candidate from each line."""
    words = sys.argv[1:] or [""]
    line = shlex.join(["poolfit", *words])
    os.environ.update(_POOLFIT_COMPLETE="complete_bash", COMP_WORDS=line, COMP_CWORD=str(len(words)))
    main("poolfit")
