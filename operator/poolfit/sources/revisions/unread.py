"""Two revisions of a repository → the changed files that were not judged, and the faults that both have."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from poolfit.api.output.errors import InputError, Skipped, file_and_line, file_of
from poolfit.sources.documents import chunks_of, text_of
from poolfit.sources.repository import ClusterFiles
from poolfit.sources.tree.loose import meaning_of
from poolfit.sources.tree.root import Gap
from poolfit.sources.tree.walk import EXCLUDED

_VALUES = re.compile(
    r"(?:^(?:values|patches)/|(?<![a-z])(?:values|patch|patches|overrides?)(?![a-z/]))[^/]*\.(?:ya?ml|json)",
    re.IGNORECASE,
)
_FILE_NAME = re.compile(r"[\w*/.-]*[\w-][\w*/.-]*\.(?:ya?ml|json)(?:\.gotmpl)?\b")
# Words of a line that sizes or places a pod or a node.
_SETTING = re.compile(
    r"\b(?:requests|limits|tolerations|taints|affinity|nodeSelector|minValues|maxPods|kubeReserved)\b"
    r"|instance[-_]?(?:type|famil|size|categor|generation)|capacity[-_]?type"
    r"""|(?:memory|cpu)\w*["']?\s*[:=]\s*["']?[0-9]""",
    re.IGNORECASE,
)
_MOST_TEXT = 2**20
_POOL = re.compile(r"kind\W+(NodePool|Provisioner)\b")

# A source, and the entry that says why it was not judged.
_Change = tuple[str, InputError | Skipped]


class Revision:
    """All the clusters of one side of a change."""

    def __init__(self, clusters: Iterable[ClusterFiles | None]) -> None:
        self._clusters = [cluster for cluster in clusters if cluster]
        self.top = self._clusters[0].top if self._clusters else None
        self.rendered = self._clusters[0].rendered if self._clusters else frozenset()

    @cached_property
    def gaps(self) -> list[tuple[str, Gap]]:
        """Each after the place of its root."""
        roots = {root: cluster.place_of(root) for cluster in self._clusters for root in cluster.roots}
        return [(place, gap) for root, place in roots.items() for gap in root.gaps]

    @cached_property
    def named_files(self) -> set[str]:
        """Patterns for those that the installers which were not followed mention."""
        sources = {file_of(gap.entry.source) for _, gap in self.gaps if not gap.is_assumption}
        texts = (
            re.sub(r"\{\{.*?\}\}|\$\{.*?\}|\$\w+", "*", _text(Path(source))[:_MOST_TEXT])
            for source in sources
        )
        return {
            name.lstrip("./*")
            for text in texts
            for word in text.split()
            for name in _FILE_NAME.findall(word[:200])
        }

    def releases(self) -> dict[tuple[str, str, str], Gap]:
        return {(place, gap.name, gap.digest): gap for place, gap in self.gaps if gap.name}

    def unjudged_files(self) -> Iterator[tuple[Path, InputError | Skipped]]:
        """Each with the entry that says why."""
        explained = {gap.entry for _, gap in self.gaps}
        for gap in (gap for _, gap in self.gaps if not gap.name):
            files = (file for path in gap.files for file in _files_in(path))
            yield from (
                (file, gap.entry) for file in files if self.rendered.isdisjoint((file, *file.parents))
            )
        for entry in dict.fromkeys(e for c in self._clusters for e in c.entries if isinstance(e, Skipped)):
            if entry not in explained and entry.message != EXCLUDED:
                yield Path(os.path.realpath(file_of(entry.source))), entry

    def counterpart(self, file: Path, other: "Revision") -> Path | None:
        """The same file in the other revision, if both are trees."""
        if not (self.top and other.top):
            return None
        return Path(os.path.normpath(other.top / os.path.relpath(file, self.top)))

    def name_of(self, source: str) -> str | None:
        """Of its file, from the top. None for one outside the named folders."""
        file = Path(os.path.realpath(file_of(source)))
        return str(file.relative_to(self.top)) if self.top and file.is_relative_to(self.top) else None


def unread_changes(before: Revision, after: Revision, *, prune: bool) -> list[InputError]:
    """Against a snapshot or a cluster, only a file that is named is known to be a change."""
    are_trees = bool(before.top and after.top)
    found: dict[str, InputError] = {}
    for side, other in [(after, before), *[(before, after)] * (prune and are_trees)]:
        is_removed = side is before
        changes = list(_changed_releases(side, other, is_removed=is_removed))
        changes += _changed_files(side, other, is_removed=is_removed) if are_trees else ()
        named = {after.name_of(source) for source in found}
        for source, entry in changes:
            if not (is_removed and side.name_of(source) in named):
                why = entry.message if file_of(entry.source) == file_of(source) else str(entry)
                found.setdefault(
                    source, InputError(source=source, message="was removed: " * is_removed + why)
                )
    return list(found.values())


def _changed_releases(side: Revision, other: Revision, *, is_removed: bool) -> Iterator[_Change]:
    are_trees, theirs = bool(side.top and other.top), other.releases()
    names = {key[:2] for key in theirs}
    for (place, name, digest), gap in side.releases().items():
        if (place, name, digest) in theirs or (place and not are_trees):
            continue
        if is_removed if (place, name) in names else gap.is_assumption:
            continue
        files = [_shown(f) for f in gap.files if are_trees and _differs(f, side.counterpart(f, other))]
        yield from ((source, gap.entry) for source in files or [gap.entry.source])


def _changed_files(side: Revision, other: Revision, *, is_removed: bool) -> Iterator[_Change]:
    for file, entry in side.unjudged_files():
        twin = side.counterpart(file, other)
        # To remove a broken file is to mend the tree.
        counts = not is_removed or (isinstance(entry, Skipped) and not (twin and os.path.exists(twin)))
        if counts and _has_changed(file, twin, entry, side):
            yield _shown(file), entry


def old_faults(
    before: Revision, after: Revision, errors: tuple[Sequence[InputError], Sequence[InputError]]
) -> dict[InputError, bool]:
    """Those that the change does not bring, each with whether it has changed the document that has it."""
    of_machine = {gap.entry for side in (before, after) for _, gap in side.gaps if gap.is_of_machine}
    of_roots = {gap.entry for _, gap in after.gaps}
    earlier = {(before.name_of(e.source), e.object, e.field): e for e in errors[0] if e not in of_machine}
    found = {error: False for error in errors[0] if error not in of_machine and before.name_of(error.source)}
    for error in (error for error in errors[1] if error not in of_machine):
        twin = earlier.get((after.name_of(error.source), error.object, error.field))
        if twin and (after.name_of(error.source) or file_and_line(error.source)[1]):
            found[twin] = False
            found[error] = error not in of_roots and _document_at(error.source) != _document_at(twin.source)
    return found


def names_a_pool(paths: Iterable[Path]) -> bool:
    return any(_POOL.search(_text(file)) for path in paths for file in _files_in(path))


def _shown(file: Path) -> str:
    return os.path.relpath(file) if file.is_relative_to(Path.cwd().parent) else str(file)


def _files_in(path: Path) -> Iterator[Path]:
    if not os.path.isdir(path):
        yield path
        return
    for folder, inner, names in os.walk(path):
        inner[:] = (name for name in inner if not name.startswith("."))
        yield from (Path(folder, name) for name in names if not name.lower().endswith((".md", ".lock")))


def _text(file: Path | None) -> str:
    text = text_of(str(file)) if file and os.path.isfile(file) else ""
    return text if isinstance(text, str) else ascii(file and file.stat().st_size)


def _differs(file: Path, twin: Path | None) -> bool:
    return _text(file) != _text(twin) and (meaning_of(file) or []) != (meaning_of(twin) or [])


def _has_changed(file: Path, twin: Path | None, entry: InputError | Skipped, side: Revision) -> bool:
    """In a way that could matter."""
    if not _differs(file, twin):
        return False
    if isinstance(entry, InputError) or entry.could_matter:
        return True
    if ".github" in file.parts:
        return False
    is_values = _VALUES.search("/".join(file.parts[-2:])) or any(map(file.match, side.named_files))
    return bool(is_values) or any(map(_SETTING.search, _changed_parts(_text(file), _text(twin))))


def _changed_parts(ours: str, theirs: str) -> set[str]:
    """The lines that only one has, each with the lines above it that it is indented under."""
    return _with_parents(ours) ^ _with_parents(theirs)


def _with_parents(text: str) -> set[str]:
    found, parents = set(), list[tuple[int, str]]()
    for line in filter(str.strip, text.splitlines()):
        indent = len(line) - len(line.lstrip(" \t-"))
        parents = [*(parent for parent in parents if parent[0] < indent), (indent, line.strip())]
        found.add(" ".join(words for _, words in parents[-8:]))
    return found


def _document_at(source: str) -> str:
    file, line = file_and_line(source)
    chunks = [chunk for start, chunk in chunks_of(_text(Path(file or source))) if start <= (line or 1)]
    return chunks[-1].removeprefix("---").strip()
