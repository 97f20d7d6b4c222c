"""`poolfit fix`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import typer

from poolfit.api.output.check import LocatedFinding
from poolfit.api.output.fix import Fix, FixList
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.exits import unwinding_on_signals
from poolfit.cli.fixing import Fixer, NotOfferedError
from poolfit.cli.ignores import Ignore, rules_of
from poolfit.cli.inputs import read_input, select_pools
from poolfit.cli.options import AnalysisSource, DefaultNamespace, with_source
from poolfit.cli.render.fix import print_fixes
from poolfit.cli.render.terminal import BAD_INPUT, FOUND, diagnose, fail, print_json, progress_bar
from poolfit.cli.rereading import Rereading
from poolfit.findings.launch_loop import LAUNCH_LOOP_RISK
from poolfit.findings.spot import SPOT_DIVERSITY_LOW
from poolfit.sources.documents import Texts
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.reading import CheckReading
from poolfit.sources.editing.splice import NotEditableError
from poolfit.sources.editing.writing import replace_all
from poolfit.whatif.fix.case import Case

_INFOS_WITH_FIXES = (SPOT_DIVERSITY_LOW, LAUNCH_LOOP_RISK)


@with_source
def fix(
    pool: Annotated[
        str | None,
        typer.Argument(
            metavar="[POOL]", help="Only this pool's findings, including Info findings that have a fix."
        ),
    ] = None,
    write: Annotated[
        bool,
        typer.Option("--write", help="Edit the files of -f, with the options that need no judgement."),
    ] = False,
    picked: Annotated[
        list[str] | None,
        typer.Option(
            "--option",
            metavar="ID",
            help="With --write or -o diff, take this option and no other. May be repeated.",
        ),
    ] = None,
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
    if picked and not is_mending:
        fail("--option needs --write, or -o diff")
    texts = Texts()
    reading = read_input(CheckReading, source, default_namespace=namespace, texts=texts)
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

    fixer = Fixer(original := reading.case(), wanted, source)
    if is_mending:
        _take_options(fixer, picked or ())
    if fixer.applied:
        stay = {(f.code, f.subject, f.key) for f in fixer.case.findings if f.severity is not Severity.INFO}
        cleared = [entry for entry in fixer.applied if (entry.code, entry.subject, entry.key) not in stay]
        rereading = Rereading(source, namespace, texts, fixer.files, is_unasked=not picked)
        with unwinding_on_signals():
            if objection := next(rereading.objections((reading, original), cleared), None):
                fail(f"nothing was written: with the edits, {objection}")
    if write:
        _write(fixer.files)
    if is_mending and not fixer.applied and fixer.unwritable:
        diagnose("note", f"nothing was written: {fixer.unwritable}")
    left = wanted(fixer.case)
    fixes: list[Fix] = []
    if output == "diff":
        _print_diff(fixer.files, source.files or ())
        for finding in left:
            diagnose("note", f"{finding.code} of {finding.subject} stays; `poolfit fix` shows its options")
    else:
        with progress_bar("Trying") as on_step:
            fixes = [on_step("fixes", n, len(left)) or fixer.fix(finding) for n, finding in enumerate(left)]
        result = FixList(
            fixes=tuple(fixes),
            applied=tuple(fixer.applied),
            written=tuple(sorted(fixer.files.edited)) * write,
            errors=errors,
            skipped=tuple(reading.skipped),
        )
        (print_json if output == "json" else print_fixes)(result)
    unfixed = left if is_mending else [entry for entry in fixes if not entry.options]
    raise typer.Exit(
        BAD_INPUT if errors else FOUND if any(f.severity is Severity.ERROR for f in unfixed) else 0
    )


def _take_options(fixer: Fixer, picked: Sequence[str]) -> None:
    if not picked:
        fixer.take_safe_options()
    try:
        for option_id in dict.fromkeys(picked):
            fixer.take(option_id)
    except NotOfferedError as error:
        fail(f"nothing was written: {error}")


def _write(files: Files) -> None:
    try:
        replace_all(files.originals(), files.contents())
    except OSError as error:
        fail(f"nothing was written: {error.filename}: {error.strerror}")


def _print_diff(files: Files, folders: Sequence[str]) -> None:
    try:
        print(files.diff(folders), end="")
    except NotEditableError as error:
        fail(error)
    if (root := files.root(folders)) != Path.cwd():
        diagnose("note", f"run git apply in {root}")
