"""Replacing the user's files, so that each is whole at every moment."""

import errno
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from poolfit.sources.signals import signals_held


def replace_all(old: Mapping[Path, bytes], new: Mapping[Path, bytes]) -> None:
    """Raises OSError, and has then changed nothing. The paths are real ones."""
    for path, content in old.items():
        if path.read_bytes() != content or not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, "is read-only, or has changed meanwhile", str(path))
    replaced = []
    with signals_held():
        try:
            for path, content in new.items():  # all first, since this is what a full disk stops
                _stage(path, content)
            for path in new:
                _staged(path).replace(path)
                replaced.append(path)
        except OSError:
            for path in replaced:
                _stage(path, old[path])
                _staged(path).replace(path)
            raise
        finally:
            for path in new:
                _staged(path).unlink(missing_ok=True)


def _staged(path: Path) -> Path:
    """Always the same name, so that the next run clears what a SIGKILL has left."""
    return path.with_name(f".{path.name}.poolfit")


def _stage(path: Path, content: bytes) -> None:
    staged, status = _staged(path), path.stat()
    try:
        staged.unlink(missing_ok=True)
        staged.touch(mode=0o600, exist_ok=False)
        with staged.open("wb") as file:
            file.write(content)
            os.chown(staged, status.st_uid, status.st_gid)
            shutil.copystat(path, staged)
            file.flush()
            os.utime(staged)
            os.fsync(file.fileno())
    except OSError as error:
        why = "its owner cannot be kept" if error.errno == errno.EPERM else error.strerror
        raise OSError(error.errno, why, str(path)) from None
