"""Child processes on loopback, and waiting for them."""

import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

LOOPBACK = "127.0.0.1"

T = TypeVar("T")

_handed_out: set[int] = set()


def free_port() -> int:
    while True:
        with socket.socket() as probe:
            probe.bind((LOOPBACK, 0))
            port: int = probe.getsockname()[1]
        if port not in _handed_out:
            _handed_out.add(port)
            return port


def wait_for(what: str, attempt: Callable[[], T | None], seconds: float = 60) -> T:
    """The first true result."""
    deadline = time.monotonic() + seconds
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


def run(*command: object, seconds: float = 120, with_stderr: bool = False) -> str:
    """Its output. A failure raises, with what it said."""
    words = [str(word) for word in command]
    result = subprocess.run(words, capture_output=True, text=True, timeout=seconds)
    if result.returncode:
        raise RuntimeError(f"{' '.join(words)}: {result.stderr or result.stdout}")
    return result.stderr * with_stderr + result.stdout


class Process:
    def __init__(self, command: Sequence[object], log: Path, env: Mapping[str, str] | None = None) -> None:
        self._log = log
        with log.open("ab") as output:
            # In its own session, so that Ctrl-C reaches only the owner, which stops things in order.
            self.popen = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )

    @property
    def log(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")

    def wait_until(self, what: str, attempt: Callable[[], object], seconds: float = 90) -> None:
        """Fails at once, with the end of the log, if the process exits first."""
        try:
            wait_for(what, lambda: self.popen.poll() is not None or attempt(), seconds)
        except TimeoutError as error:
            raise RuntimeError(f"{error}:\n{self.log[-3000:]}") from None
        if self.popen.poll() is not None:
            raise RuntimeError(
                f"exit code {self.popen.returncode} while waiting for {what}:\n{self.log[-3000:]}"
            )

    def kill(self) -> None:
        self.popen.kill()
        self.popen.wait()
