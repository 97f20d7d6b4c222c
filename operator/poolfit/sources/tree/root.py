"""A root: something that is read or rendered as one, and what of it was left unjudged."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from poolfit.api.output.errors import InputError, Skipped
from poolfit.schema import Document
from poolfit.sources.manifests import manifests_in

Entry = Document | InputError | Skipped


@dataclass(frozen=True, slots=True)
class Gap:
    """What an entry that was not judged depends on, so that `diff` can tell whether that has changed."""

    entry: InputError | Skipped
    files: tuple[Path, ...] = ()
    """Files and folders. Without a `name`, it has changed if one of them has."""
    name: str = ""
    """Of a release or a remote resource, which has changed if its `digest` has."""
    digest: str = ""
    is_of_machine: bool = False
    """A program is missing, which is an error on both sides of a change too."""
    is_assumption: bool = False
    """It is not listed, and counts only if both sides have it."""


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


@dataclass(slots=True, eq=False)
class Root:
    folder: Path
    """The real one."""
    entries: list[Entry]
    is_rendered: bool = False
    has_failed: bool = False
    files: tuple[Path, ...] = ()
    """The files and folders that it was rendered from."""
    gaps: list[Gap] = field(default_factory=list)
    said: list[str] = field(default_factory=list)
    """What a tool said of its failure."""
    destination: str = ""
    """The cluster that the object which installs it names."""
    is_installed: bool = False
    place: Path = field(default_factory=Path)
    """Where it counts as standing: its folder, or beneath the object that installs it."""

    @property
    def documents(self) -> Iterator[Document]:
        return (entry for entry in self.entries if isinstance(entry, Document))

    @property
    def manifests(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each after its source."""
        return (entry for document in self.documents for entry in manifests_in(document))

    def add_gap(self, gap: Gap) -> None:
        self.entries.append(gap.entry)
        self.gaps.append(gap)


def tentative(entry: Entry, doubt: str | None = None) -> Entry:
    if not isinstance(entry, Document):
        return entry
    return replace(entry, is_tentative=True, doubt=doubt or entry.doubt)
