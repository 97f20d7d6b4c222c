"""A reading's findings → their options, as patches, diffs and commands, and the edits that are taken."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.fix import Closest, Fix, Option
from poolfit.cli.options import AnalysisSource
from poolfit.cli.patch_forms import PatchForms, with_edits
from poolfit.cluster.view import PoolView
from poolfit.findings.fixes.base import Candidate, template_owner
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.splice import NotEditableError
from poolfit.whatif.fix.case import Case
from poolfit.whatif.fix.search import Search
from poolfit.whatif.fix.trial import Trial
from poolfit.wording import listed

_MOST_ROUNDS = 100

Wanted = Callable[[Case], Sequence[LocatedFinding]]


class NotOfferedError(Exception):
    """An option that the user has named cannot be taken."""


class Fixer:
    """It starts from the user's files, and holds the state and the files as its edits leave them."""

    def __init__(self, case: Case, wanted: Wanted, source: AnalysisSource) -> None:
        self.case, self.files = case, Files()
        self.applied: list[Fix] = []
        self.unwritable: str | None = None
        """Why a safe option was passed over."""
        self._wanted, self._forms = wanted, PatchForms(source)
        self._searched: dict[LocatedFinding, Fix] = {}
        """To their end, and since the last edit."""

    def fix(self, finding: LocatedFinding) -> Fix:
        if finding not in self._searched:
            list(self._options(finding))
        return self._searched[finding]

    def take_safe_options(self) -> None:
        """For one finding after another, the first that needs no judgement and that files can hold."""
        tried = set()
        for _ in range(_MOST_ROUNDS):
            wanted = self._wanted(self.case)
            finding = next((f for f in wanted if (f.code, f.subject, f.key, f.pools) not in tried), None)
            if finding is None:
                return
            tried.add((finding.code, finding.subject, finding.key, finding.pools))
            for trial, option in self._options(finding):
                if not option.needs_judgement:
                    try:
                        self._take(trial, option)
                        break
                    except NotEditableError as error:
                        self.unwritable = f"option {option.id} cannot be written, as {error}"

    def take(self, option_id: str) -> None:
        """It must still be offered after those that were taken before it. Raises NotOfferedError."""
        every = (entry for finding in self._wanted(self.case) for entry in self._options(finding))
        if not (found := next((entry for entry in every if entry[1].id == option_id), None)):
            earlier = listed(fix.options[0].id for fix in self.applied)
            when = f"once {earlier} is taken" if earlier else "for this input"
            raise NotOfferedError(f"there is no option {option_id!r} {when}; `poolfit fix` lists the ids")
        try:
            self._take(*found)
        except NotEditableError as error:
            raise NotOfferedError(f"option {option_id} cannot be written, as {error}") from None

    def _take(self, trial: Trial, option: Option) -> None:
        self.files = with_edits(self.case, self.files, trial.candidate, _pool_of(trial))
        self.applied.append(Fix(**dict(trial.finding), options=(option,)))
        self.case, self._searched = trial.edited.case, {}

    def _options(self, finding: LocatedFinding) -> Iterator[tuple[Trial, Option]]:
        """Each is tried only when it is asked for."""
        case, search, options = self.case, Search(self.case, finding), []
        for trial in search.options():
            options.append(self._option(trial))
            yield trial, options[-1]
        closest = None
        if not options and (nearest := search.closest):
            is_idle = nearest.objection == finding.message
            why = "It makes no difference." if is_idle else nearest.objection or ""
            closest = Closest(description=f"{nearest.candidate.description}.", message=why)
        self._searched[finding] = Fix(
            **dict(finding) | {"remedy": options[0].description if options else None},
            options=tuple(options),
            closest=closest,
            may_lack_input=case.is_tentative(finding) or case.may_lack_pool(finding),
        )

    def _option(self, trial: Trial) -> Option:
        forms = self._forms.fields(trial.base, trial.candidate, trial.caveats, self.files, _pool_of(trial))
        return Option(
            **forms,
            is_writable=bool(forms["diff"]) or self._can_write(trial),
            id=_id_of(trial.candidate),
            effects=trial.effects,
            needs_judgement=trial.needs_judgement,
        )

    def _can_write(self, trial: Trial) -> bool:
        try:
            with_edits(trial.base, self.files, trial.candidate, _pool_of(trial))
        except NotEditableError:
            return False
        return True


def _id_of(candidate: Candidate) -> str:
    """From the change itself, so that an id from an earlier run cannot pick another one."""
    edits = [
        (edit.target, [operation.to_json() for operation in edit.operations]) for edit in candidate.edits
    ]
    return hashlib.sha256(ascii((candidate.description, edits)).encode()).hexdigest()[:7]


def _pool_of(trial: Trial) -> str:
    view = trial.base.view.pools.get(trial.base.pool_of(trial.finding) or "")
    return (template_owner(view) if isinstance(view, PoolView) else None) or ""
