"""A reading's findings → their options, as patches, diffs and commands, and the edits that are taken."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.fix import Closest, Fix, ObjectPatch, Option, Target
from poolfit.cluster.view import PoolView
from poolfit.findings.fixes.base import Candidate, Edit, template_owner
from poolfit.json_patch import patched
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.kubectl import command_for
from poolfit.sources.editing.splice import NotEditableError
from poolfit.sources.tree.kustomization import NAMES as KUSTOMIZATIONS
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

    def __init__(self, case: Case, wanted: Wanted, folders: Sequence[str], flags: Sequence[str]) -> None:
        """`flags` tell kubectl which cluster was read."""
        self.case, self.files = case, Files()
        self.applied: list[Fix] = []
        self._wanted, self._folders, self._flags = wanted, folders, flags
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
                    with suppress(NotEditableError):
                        self._take(trial, option)
                        break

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
        self.files = _with_edits(self.case, trial.finding, self.files, trial.candidate)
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
        case, candidate, caveats, files = trial.base, trial.candidate, trial.caveats, self.files
        first, *others = (_patch_of(case, edit) for edit in candidate.edits)
        try:
            edited = _with_edits(case, trial.finding, files, candidate)
            changed = (name for name, file in edited.edited.items() if file != files.edited.get(name))
            caveats += tuple(self._bases(changed))
            diff = edited.diff(self._folders, since=files)
        except NotEditableError as error:
            diff = None
            caveats += (f"There is no diff, as {error}.",) * case.state.policies.partial
        commands = (
            command_for(patch.target, case.manifests.get(edit.target), edit.operations, self._flags)
            for patch, edit in zip((first, *others), candidate.edits, strict=True)
        )
        return Option(
            **dict(first),
            id=_id_of(candidate),
            description=f"{candidate.description}.",
            together_with=tuple(others),
            effects=trial.effects,
            caveats=caveats,
            needs_judgement=trial.needs_judgement,
            diff=diff,
            commands=tuple(commands),
        )

    def _bases(self, names: Iterable[str]) -> Iterator[str]:
        named = {Path(folder).resolve() for folder in self._folders}
        for name in names:
            folder = Path(name).resolve().parent
            if folder not in named and any((folder / each).exists() for each in KUSTOMIZATIONS):
                yield f"Every overlay that uses {name} gets the edit, unless it patches that part."


def _id_of(candidate: Candidate) -> str:
    """From the change itself, so that an id from an earlier run cannot pick another one."""
    edits = [
        (edit.target, [operation.to_json() for operation in edit.operations]) for edit in candidate.edits
    ]
    return hashlib.sha256(ascii((candidate.description, edits)).encode()).hexdigest()[:7]


def _patch_of(case: Case, edit: Edit) -> ObjectPatch:
    manifest = case.manifests.get(edit.target) or patched(None, edit.operations)
    namespace, _, name = edit.target.partition("/")[2].rpartition("/")
    target = Target(
        api_version=manifest["apiVersion"], kind=manifest["kind"], namespace=namespace or None, name=name
    )
    return ObjectPatch(target=target, patch=tuple(operation.to_json() for operation in edit.operations))


def _with_edits(case: Case, finding: LocatedFinding, files: Files, candidate: Candidate) -> Files:
    """A new object goes beside the pool. Raises NotEditableError."""
    view = case.view.pools.get(case.pool_of(finding) or "")
    pool = template_owner(view) if isinstance(view, PoolView) else None
    for edit in candidate.edits:
        if (manifest := case.manifests.get(edit.target)) is None and edit.operations[0].path:
            raise NotEditableError("it was not read whole")
        files = files.with_patch(
            case.origins.get(edit.target if manifest else pool or "", ""), manifest, edit.operations
        )
    return files
