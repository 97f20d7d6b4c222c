"""Work on the file system that a signal must not cut in half."""

import shutil
import signal
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def signals_held() -> Iterator[None]:
    """They arrive when the block ends."""
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """Unlike tempfile's, it is also removed if Ctrl-C comes while it is made or removed."""
    with ExitStack() as stack:
        with signals_held():
            folder = Path(tempfile.mkdtemp(prefix="poolfit-")).resolve()
            stack.callback(_remove, folder)
        yield folder


def _remove(folder: Path) -> None:
    with signals_held():
        shutil.rmtree(folder, ignore_errors=True)
