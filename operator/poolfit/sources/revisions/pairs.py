"""Which cluster of a change goes with which of the base."""

from collections.abc import Sequence
from dataclasses import replace

from poolfit.api.output.errors import InputError, Skipped
from poolfit.schema import Document
from poolfit.sources.repository import ClusterFiles

Side = ClusterFiles | None


def paired(bases: Sequence[Side], changes: Sequence[Side], *, prune: bool) -> list[tuple[Side, Side]] | None:
    """None if that cannot be told. A base of None is the live cluster, and a change of None is empty."""
    if len(changes) == 1 and (len(bases) == 1 or not (prune or (changes[0] and changes[0].name))):
        return [(base, changes[0]) for base in bases]
    before, after = [*filter(None, bases)], [*filter(None, changes)]
    pairs: list[tuple[Side, Side]] = []
    likely_first = sorted(((b, a) for b in before for a in after), key=lambda p: _likeness(*p), reverse=True)
    for base, change in likely_first:
        if any(_likeness(base, change)) and base in before and change in after:
            pairs.append((base, change))
            before.remove(base)
            after.remove(change)
    if not pairs or (after and not prune):
        return None
    if len(before) == len(after) == 1:  # renamed
        pairs.append((before.pop(), after.pop()))
    # The others are new clusters, and ones that are gone.
    pairs += ((replace(change, roots=()), change) for change in after)
    pairs += ((base, replace(base, roots=())) for base in before if prune)
    return sorted(pairs, key=lambda pair: next((side.name for side in pair[::-1] if side and side.name), ""))


def newly_unrendered(bases: Sequence[Side], changes: Sequence[Side]) -> list[InputError]:
    """Roots that the change breaks. To compare would take all that they held for removed."""
    known = {place for base in bases if base for place in base.places}
    failed = (
        root.entries[0]
        for change in filter(None, changes)
        for root in change.roots
        if root.has_failed and change.place_of(root) in known
    )
    errors = (InputError(source=e.source, message=e.message) if isinstance(e, Skipped) else e for e in failed)
    return [error for error in dict.fromkeys(errors) if not isinstance(error, Document)]


def _likeness(base: ClusterFiles, change: ClusterFiles) -> tuple[bool, int, int]:
    shared = len(base.places & change.places)
    return bool(base.name and base.name == change.name), shared, shared and -len(base.places ^ change.places)
