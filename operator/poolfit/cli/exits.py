"""How a command ends when it is interrupted, or its output cannot be written."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

INTERRUPTED, CLOSED_PIPE, CANNOT_WRITE = 130, 141, 2


@contextmanager
def usual_exits() -> Iterator[None]:
    """Never with 1, which means findings."""
    try:
        try:
            yield
        except SystemExit as ending:  # typer and rich both turn a closed pipe into 1
            if isinstance(ending.__context__, BrokenPipeError):
                raise ending.__context__ from None
            if sys.stdout:
                sys.stdout.flush()
            raise
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:
        # Python would try once more to write what is left, and fail aloud.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            os._exit(CLOSED_PIPE)
        where = error.filename or "cannot write the output"
        with suppress(OSError):
            os.write(2, f"error: {where}: {error.strerror or error}\n".encode(errors="replace"))
        os._exit(CANNOT_WRITE)


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP then unwind the stack as Ctrl-C does, which removes temporary folders."""
    numbers = (signal.SIGTERM, signal.SIGHUP)
    earlier = [signal.signal(each, lambda number, _: sys.exit(128 + number)) for each in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)
