"""Faults in the input and what was passed over, as every command lists them."""

import re

from poolfit.api.v1alpha1.status import Output


class InputError(Output):
    """A file or an object that could not be read."""

    source: str
    object: str | None = None
    field: str | None = None
    message: str

    @property
    def fault(self) -> str:
        return ": ".join(filter(None, (self.object, self.field, self.message)))

    def __str__(self) -> str:
        return f"{self.source}: {self.fault}" if self.source else self.fault


class Skipped(Output):
    """Something in the input that was not read, and is no fault."""

    source: str
    message: str
    could_matter: bool = False
    """It could hold a pool, a DaemonSet or a workload."""
    needs: str | None = None
    """The flag with which it would be read."""

    def __str__(self) -> str:
        return f"{self.source}: {self.message}"


def file_and_line(source: str) -> tuple[str | None, int | None]:
    """Of a source such as `pools.yaml:12 items[3]`; neither for the cluster or standard input."""
    match = re.fullmatch(r"(.+):([0-9]+)(?: items\[[0-9]+\])?", source, re.DOTALL)
    return (match[1], int(match[2])) if match and match[1] != "standard input" else (None, None)


def file_of(source: str) -> str:
    """With or without a line."""
    return file_and_line(source)[0] or source
