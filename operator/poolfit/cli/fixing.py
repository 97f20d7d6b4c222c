"""A reading's findings → their options, as files and commands, and the remedies that other commands show."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from poolfit.analysis.analyzer import Analysis
from poolfit.analysis.checks.registry import FIXERS
from poolfit.analysis.fixes.base import Candidate, Edit, Reach, template_owner
from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.fix import Closest, Fix, ObjectPatch, Option, Target
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.api.verdict import Cause
from poolfit.cluster.view import PoolView
from poolfit.json_patch import patched
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.kubectl import command_for
from poolfit.sources.editing.splice import NotEditableError
from poolfit.sources.tree.kustomization import NAMES as KUSTOMIZATIONS
from poolfit.whatif.fix.case import Case
from poolfit.whatif.fix.search import Search
from poolfit.whatif.fix.trial import Trial

_MOST_ROUNDS = 100
# Each trial copies the state, so a command that only shows remedies looks for fewer in a large cluster.
_MOST_REMEDIES, _PODS_FOR_REMEDIES = 10, 20_000

Wanted = Callable[[Case], Sequence[LocatedFinding]]


def identity(finding: Finding) -> object:
    return finding.code, finding.subject, finding.key, finding.message


def remedies_for(case: Case, findings: Iterable[LocatedFinding]) -> dict[object, str]:
    """By identity, the first option of `poolfit fix` for the most severe."""
    most = max(min(_PODS_FOR_REMEDIES // (len(case.state.pods) + 1), _MOST_REMEDIES), 1)
    alarms = [f for f in findings if f.severity is not Severity.INFO and f.code in FIXERS]
    found = {}
    for finding in sorted(alarms, key=lambda finding: finding.severity.rank)[:most]:
        # Where its workload was not read, `fix` may know a better one than those that come after the pool's.
        is_unread = (
            finding.cause and finding.subject not in case.manifests and not case.state.policies.partial
        )
        search = Search(
            case, finding, (lambda each: each.reach is Reach.POOL) if is_unread else (lambda _: True)
        )
        if trial := next(search.options(), None):
            found[identity(finding)] = f"{trial.candidate.description}."
    return found


def with_all_remedies(case: Case, analysis: Analysis, pool: str | None) -> Analysis:
    remedies = remedies_for(case, (f for f in case.findings if pool is None or pool == case.pool_of(f)))

    def attached(findings: Iterable[Finding]) -> tuple[Finding, ...]:
        return tuple(f.model_copy(update={"remedy": remedies.get(identity(f))}) for f in findings)

    reports = {
        n: r.model_copy(update={"findings": attached(r.findings)}) for n, r in analysis.reports.items()
    }
    return replace(analysis, reports=reports, findings=attached(analysis.findings))


def workload_remedies(case: Case, subjects: Collection[str]) -> dict[str, str]:
    """By subject. A launch loop is a finding on the pool."""
    needs = (need for need in case.engine.needs if need.owner in subjects and need.outcome)
    pools = {n.owner: n.outcome.pool for n in needs if n.outcome and n.outcome.cause is Cause.LAUNCH_LOOP}
    findings = {
        subject: finding
        for finding in reversed(case.findings)
        for subject in subjects
        if finding.cause and finding.subject in (subject, f"NodePool/{pools.get(subject)}")
    }
    remedies = remedies_for(case, dict.fromkeys(findings.values()))
    return {s: remedies[identity(f)] for s, f in findings.items() if identity(f) in remedies}


class Fixer:
    def __init__(self, folders: Sequence[str], flags: Sequence[str]) -> None:
        """`flags` tell kubectl which cluster was read."""
        self._folders, self._flags = folders, flags

    def fix(self, case: Case, finding: LocatedFinding) -> Fix:
        search = Search(case, finding)
        options = tuple(self._option(trial, Files()) for trial in search.options())
        closest = None
        if not options and (trial := search.closest):
            why = "It makes no difference." if trial.objection == finding.message else trial.objection or ""
            closest = Closest(description=f"{trial.candidate.description}.", message=why)
        return Fix(
            **dict(finding) | {"remedy": options[0].description if options else None},
            options=options,
            closest=closest,
        )

    def mend(self, case: Case, wanted: Wanted) -> tuple[Case, Files, list[Fix]]:
        """Takes the first option that files can hold, for one finding after another."""
        files, applied, tried = Files(), [], set()
        for _ in range(_MOST_ROUNDS):
            finding = next(
                (f for f in wanted(case) if (f.code, f.subject, f.key, f.pools) not in tried), None
            )
            if finding is None:
                break
            tried.add((finding.code, finding.subject, finding.key, finding.pools))
            search = Search(case, finding, partial(_may_be_written, case, finding, files))
            if trial := next(search.options(), None):
                applied.append(Fix(**dict(finding), options=(self._option(trial, files),)))
                files, case = _with_edits(case, finding, files, trial.candidate), trial.edited.case
        return case, files, applied

    def _option(self, trial: Trial, files: Files) -> Option:
        case, candidate, caveats = trial.base, trial.candidate, trial.candidate.caveats
        first, *others = (_patch_of(case, edit) for edit in candidate.edits)
        try:
            edited = _with_edits(case, trial.finding, files, candidate)
            diff = edited.diff(self._folders, since=files)
            caveats += tuple(
                self._bases(name for name, file in edited.edited.items() if file != files.edited.get(name))
            )
        except NotEditableError as error:
            diff = None
            caveats += (f"There is no diff, as {error}.",) * case.state.policies.partial
        commands = (
            command_for(patch.target, case.manifests.get(edit.target), edit.operations, self._flags)
            for patch, edit in zip((first, *others), candidate.edits, strict=True)
        )
        return Option(
            **dict(first),
            description=f"{candidate.description}.",
            together_with=tuple(others),
            effects=trial.effects,
            caveats=caveats,
            needs_judgement=candidate.needs_judgement,
            diff=diff,
            commands=tuple(commands),
        )

    def _bases(self, names: Iterable[str]) -> Iterator[str]:
        named = {Path(folder).resolve() for folder in self._folders}
        for name in names:
            folder = Path(name).resolve().parent
            if folder not in named and any((folder / each).exists() for each in KUSTOMIZATIONS):
                yield f"Every overlay that uses {name} gets the edit, unless it patches that part."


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


def _may_be_written(case: Case, finding: LocatedFinding, files: Files, candidate: Candidate) -> bool:
    try:
        _with_edits(case, finding, files, candidate)
    except NotEditableError:
        return False
    return not candidate.needs_judgement
