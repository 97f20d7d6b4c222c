"""Running kustomize, Helm and helmfile."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

TIMEOUT_SECONDS = 120
ALLOW_REMOTE = "--allow-remote"

_LONGEST_MESSAGE = 300
# A second guard, for what a tool fetches unasked. Nothing can listen on port 0.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "NO_PROXY": "", "no_proxy": ""}
_OFFLINE |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:0")
_NOISE = re.compile(r"\s*(#|warning|use --debug|$)", re.IGNORECASE)
_CREDENTIALS = re.compile(r"[^/]*@|[?&](?!ref=|version=)[^&]*")


class RenderError(Exception):
    """Why a root cannot be rendered, in one line that is safe to publish."""

    def __init__(self, message: str, said: str = "") -> None:
        super().__init__(message)
        self.said = said
        """The tool's own words. They can quote a Secret's values, so they belong in no report."""


class MissingProgramError(RenderError):
    """The fault is this machine's, and not the repository's."""


class RemoteError(RenderError):
    """It needs something that may not be fetched."""


@dataclass(frozen=True, slots=True)
class Permissions:
    """Only flags give these, so that no pull request can."""

    remote: bool = False
    plugins: bool = False


def program(name: str) -> str:
    """Raises MissingProgramError."""
    if found := shutil.which(name):
        return found
    raise MissingProgramError(f"{name} is not installed. Install it, or pass over this with --exclude")


def without_credentials(address: str) -> str:
    return _CREDENTIALS.sub("", address)


def output_of(
    command: Sequence[str | Path], permissions: Permissions, variables: Mapping[str, str] | None = None
) -> str:
    """Raises RenderError."""
    name = Path(command[0]).name
    # What is rendered must not depend on whose machine this is.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("HELM_KUBE")}
    environment |= {"KUBECONFIG": os.devnull, "HELM_NAMESPACE": "default", **(variables or {})}
    if not permissions.remote:
        environment |= _OFFLINE
    try:
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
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
