"""Where an entry was written: its relative paths start there, and its faults are reported there."""

import os
from dataclasses import dataclass
from pathlib import Path

from poolfit.kube.credentials import AccessError


@dataclass(frozen=True, slots=True)
class Origin:
    file: str
    entry: str = ""
    """Such as `users[alice]`."""

    def fault(self, field: str, message: object) -> AccessError:
        place = ".".join(filter(None, (self.entry, field)))
        text = ": ".join(filter(None, (f"cannot load credentials from {self.file}", place, str(message))))
        # Parts of it come from the file, and must not steer the terminal.
        return AccessError("".join(filter(str.isprintable, " ".join(text.split()))))

    def path(self, path: str) -> str:
        # Not Path.resolve: kubectl follows no symbolic link, neither to the kubeconfig nor before a `..`.
        return os.path.abspath(Path(self.file).parent / path)  # noqa: PTH100

    def read(self, field: str, path: str) -> bytes:
        try:
            return Path(self.path(path)).read_bytes()
        except (OSError, ValueError) as error:
            raise self.fault(field, f"cannot read {self.path(path)}: {reason(error)}") from error

    def file_or_data(self, field: str, path: str, data: bytes) -> bytes:
        if path and data:
            raise self.fault(field, f"{field}-data is set too; keep one")
        return self.read(field, path) if path else data


def reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error) or "no answer in time"
