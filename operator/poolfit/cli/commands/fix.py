"""`poolfit fix`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from poolfit.analysis.checks.launch_loop import LAUNCH_LOOP_RISK
from poolfit.analysis.checks.spot import SPOT_DIVERSITY_LOW
from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.fix import FixList
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.fixing import Fixer
from poolfit.cli.ignores import Ignore, rules_of
from poolfit.cli.inputs import read_input, select_pools
from poolfit.cli.options import AnalysisSource, DefaultNamespace, with_source
from poolfit.cli.render.fix import print_fixes
from poolfit.cli.render.terminal import BAD_INPUT, FOUND, diagnose, fail, print_json, progress_bar
from poolfit.cli.rereading import NotConfirmedError, Rereading
from poolfit.cluster.kinds import TEMPLATES
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.reading import ManifestReading
from poolfit.sources.editing.splice import NotEditableError
from poolfit.whatif.fix.case import Case

_INFOS_WITH_FIXES = (SPOT_DIVERSITY_LOW, LAUNCH_LOOP_RISK)


@with_source
def fix(
    pool: Annotated[
        str | None,
        typer.Argument(metavar="[POOL]", help="Only this pool's findings, with its Infos that have a fix."),
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Edit the files of -f, with the first option for each finding.")
    ] = False,
    ignore: Ignore = None,
    output: Annotated[
        Literal["text", "json", "diff"],
        typer.Option("--output", "-o", help="The format; diff is what --write would do, for git apply."),
    ] = "text",
    namespace: DefaultNamespace = None,
    *,
    source: AnalysisSource,
) -> None:
    is_mending = write or output == "diff"
    if is_mending and not (source.files or source.cluster):
        fail("only files are edited, so give -f; for a cluster, run the kubectl lines of `poolfit fix`")
    reading = read_input(partial(ManifestReading, aside=TEMPLATES), source, default_namespace=namespace)
    errors = select_pools([reading], pool, required=True)
    if write and errors:
        fail("nothing was written, as some input could not be read")
    rules = rules_of(ignore, reading.settings)

    def wanted(case: Case) -> list[LocatedFinding]:
        def is_wanted(finding: LocatedFinding) -> bool:
            is_alarm = finding.severity is not Severity.INFO
            is_asked = is_alarm or (pool and finding.code in _INFOS_WITH_FIXES and not finding.acknowledged)
            is_its = not pool or pool in (*finding.pools, case.pool_of(finding))
            return bool(is_asked and is_its) and not any(rule.matches(finding) for rule in rules)

        return list(filter(is_wanted, case.findings))

    flags = {"--kubeconfig": source.kubeconfig, "--context": source.context}
    fixer = Fixer(source.files or (), [f"{flag}={value}" for flag, value in flags.items() if value])
    case, result = reading.case(), FixList(fixes=(), errors=errors, skipped=tuple(reading.skipped))
    if is_mending:
        case, files, applied = fixer.mend(case, wanted)
        stay = {(f.code, f.subject, f.key) for f in case.findings if f.severity is not Severity.INFO}
        cleared = [entry for entry in applied if (entry.code, entry.subject, entry.key) not in stay]
        try:
            if write and applied:
                files.write(partial(Rereading(source, namespace).confirm, reading.name, cleared))
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}; nothing was written")
        except NotConfirmedError as error:
            fail(f"nothing was written: {error}")
        result = result.model_copy(
            update={"applied": tuple(applied), "written": tuple(sorted(files.edited)) * write}
        )
    left = wanted(case)
    if output == "diff":
        _print_diff(files, source.files or ())
        for finding in left:
            diagnose("note", f"no edit to these files clears {finding.code} of {finding.subject}")
    else:
        with progress_bar("Trying") as on_step:
            fixes = [
                on_step("fixes", n, len(left)) or fixer.fix(case, finding) for n, finding in enumerate(left)
            ]
        (print_json if output == "json" else print_fixes)(
            result := result.model_copy(update={"fixes": tuple(fixes)})
        )
    unfixed = left if is_mending else [entry for entry in result.fixes if not entry.options]
    raise typer.Exit(
        BAD_INPUT if errors else FOUND if any(f.severity is Severity.ERROR for f in unfixed) else 0
    )


def _print_diff(files: Files, folders: Sequence[str]) -> None:
    try:
        print(files.diff(folders), end="")
    except NotEditableError as error:
        fail(error)
    if (root := files.root(folders)) != Path.cwd():
        diagnose("note", f"run git apply in {root}")
