"""Running kustomize and Helm."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 120
_LONGEST_MESSAGE = 300
_NOISE = re.compile(r"\s*(#|warning|use --debug|$)", re.IGNORECASE)


class RenderError(Exception):
    """Why a root cannot be rendered, in one line that is safe to publish."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said
        """The tool's own words. They can quote a Secret's values, so they belong in no report."""


@dataclass(frozen=True, slots=True)
class Permissions:
    """Only flags give these, so that no pull request can."""

    remote: bool = False
    plugins: bool = False


def output_of(command: Sequence[str | Path], permissions: Permissions, given: str = "") -> str:
    """Raises RenderError."""
    name = Path(command[0]).name
    # A second guard: kustomize clones with git, whatever it takes for a repository.
    environment = os.environ | ({} if permissions.remote else {"GIT_ALLOW_PROTOCOL": "none"})
    try:
        result = subprocess.run(
            command,
            input=given,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=environment,
            timeout=TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise RenderError(f"{name} took longer than the limit of {TIMEOUT_SECONDS} seconds") from None
    except (OSError, ValueError) as error:
        raise RenderError(f"{name} could not be run: {error}") from None
    if result.returncode:
        said = " ".join(line.strip() for line in result.stderr.splitlines() if not _NOISE.match(line))
        said = re.sub("^error: ", "", said, flags=re.IGNORECASE)
        # Go puts the cause last.
        short = said if len(said) <= _LONGEST_MESSAGE else f"...{said[-_LONGEST_MESSAGE:]}"
        message = f"{name} failed with exit code {result.returncode}, and standard error has its reason"
        raise RenderError(message, f"{name} says: {short}")
    return result.stdout
