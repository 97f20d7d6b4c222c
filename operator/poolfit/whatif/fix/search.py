"""The options for one finding: single changes first, then pairs, and what loses protection last."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from poolfit.api.output.check import LocatedFinding
from poolfit.findings.fixes.base import Candidate, FixScope, Reach
from poolfit.findings.fixes.orders import WITHOUT_ITS_POOL
from poolfit.findings.registry import FIXERS
from poolfit.whatif.fix.case import Case
from poolfit.whatif.fix.trial import Trial

_MOST_OF_A_KIND, _MOST_OPTIONS, _MOST_FIRST_HALVES, _MOST_POOLS = 2, 4, 3, 3

_Versions = Sequence[Candidate]


class Search:
    def __init__(
        self, case: Case, finding: LocatedFinding, is_allowed: Callable[[Candidate], bool] = lambda _: True
    ) -> None:
        self._case, self._finding, self._is_allowed = case, finding, is_allowed
        self._failed: list[Trial] = []

    def options(self) -> Iterator[Trial]:
        """Each is tried only when it is asked for. A pool further off gets a turn if the nearer had none."""
        for scope in islice(self._case.scopes_of(self._finding), _MOST_POOLS):
            tried_before, is_found = len(self._failed), False
            for trial in islice(self._singles(scope), _MOST_OPTIONS):
                is_found = True
                yield trial
            halves = self._failed[tried_before:]
            pairs = () if is_found else islice(self._pairs(halves, self._singles), _MOST_OF_A_KIND)
            for trial in chain(pairs, self._last_resorts(scope)):
                is_found = True
                yield trial
            for trial in () if is_found else islice(self._pairs(halves, self._last_resorts), 1):
                is_found = True
                yield trial
            if is_found:
                return

    @property
    def closest(self) -> Trial | None:
        """Of those that failed, one that cleared the finding, or else moved it, or else the first."""
        return min(
            self._failed,
            key=lambda t: (bool(t.proof.remaining), t.objection == self._finding.message),
            default=None,
        )

    def _singles(self, scope: FixScope, first: Candidate | None = None) -> Iterator[Trial]:
        """Each after `first`, if that is given."""
        for changes in _by_fixer(scope):
            usual = (versions for versions in changes if versions[0].reach is not Reach.PROTECTION)
            yield from islice(self._proved(usual, first), _MOST_OF_A_KIND)

    def _last_resorts(self, scope: FixScope, first: Candidate | None = None) -> Iterator[Trial]:
        every = chain.from_iterable(_by_fixer(scope))
        yield from self._proved(
            (versions for versions in every if versions[0].reach is Reach.PROTECTION), first
        )

    def _pairs(
        self, halves: Sequence[Trial], second: Callable[[FixScope, Candidate], Iterator[Trial]]
    ) -> Iterator[Trial]:
        """A change that was not enough, and one for the finding that it left."""
        seen = set()
        moved_first = sorted(halves, key=lambda trial: trial.objection == self._finding.message)
        for half in moved_first[:_MOST_FIRST_HALVES]:
            scope = next(half.edited.case.scopes_of(left), None) if (left := half.proof.left_to_fix) else None
            if scope and (trial := next(second(scope, half.candidate), None)):
                operations = frozenset(repr(o) for edit in trial.candidate.edits for o in edit.operations)
                if operations not in seen:
                    seen.add(operations)
                    yield trial

    def _proved(self, changes: Iterable[_Versions], first: Candidate | None) -> Iterator[Trial]:
        whole = (
            [first.followed_by(each) for each in versions] if first else versions for versions in changes
        )
        return filter(None, map(self._best, whole))

    def _best(self, versions: _Versions) -> Trial | None:
        """The first that works and is clean, or else the first that works."""
        fallback = failed = None
        for each in filter(self._is_allowed, versions):
            if not (edited := self._case.edited(each.edits)):
                continue
            trial = Trial(self._case, self._finding, each, edited)
            if trial.objection:
                failed = failed or trial
            elif trial.is_clean:
                return trial
            else:
                fallback = fallback or trial
        self._failed += [failed] if failed and not fallback else []
        return fallback


def _by_fixer(scope: FixScope) -> Iterator[Iterator[_Versions]]:
    for fixer in FIXERS.get(scope.finding.code, ()):
        if fixer in WITHOUT_ITS_POOL or not scope.may_lack_pool:
            yield filter(None, map(list, fixer(scope)))
