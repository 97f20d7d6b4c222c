"""`poolfit diff`."""

from collections.abc import Collection, Sequence
from typing import Annotated, Literal

import typer

from poolfit.analysis.coverage import NOTHING_JUDGED, is_nothing_judged
from poolfit.api.output.diff import Diff, Objects
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.ignores import Ignore, rules_of
from poolfit.cli.inputs import (
    clusters_in,
    config_of_base,
    once,
    print_errors,
    print_notes,
    read_cluster,
    without_pool,
)
from poolfit.cli.options import AnalysisSource, DefaultNamespace, with_source
from poolfit.cli.render.diff import print_markdown, print_text
from poolfit.cli.render.terminal import BAD_INPUT, FOUND, diagnose, fail, print_json, progress_bar, stop
from poolfit.cli.timing import At, NodeDrain, NodeStartup, TimingOptions
from poolfit.cluster.kinds import KARPENTER_POOL, NODE_POOL, workload_kind
from poolfit.schema import suggestion
from poolfit.simulator.demand import PlanError
from poolfit.sources.changes import BaseReading, ChangeReading
from poolfit.sources.documents import STDIN
from poolfit.sources.files import read_entries
from poolfit.sources.reading import PoolReading
from poolfit.sources.repository import ClusterFiles
from poolfit.sources.revisions.pairs import newly_unrendered, paired
from poolfit.sources.revisions.unknown import newly_unknown
from poolfit.sources.revisions.unread import Revision, old_faults, unread_changes
from poolfit.whatif.change import Outcome
from poolfit.whatif.diff import compare, joined
from poolfit.wording import listed


@with_source
def diff(
    changed: Annotated[
        list[str] | None,
        typer.Option(
            "--with",
            metavar="PATH",
            help="Add or replace the objects in this file, folder or -. May be repeated.",
        ),
    ] = None,
    removed: Annotated[
        list[str] | None,
        typer.Option(
            "--without", "--remove", metavar="KIND/NAME", help="Remove this object. May be repeated."
        ),
    ] = None,
    prune: Annotated[
        bool,
        typer.Option(
            "--prune", help="Also remove what -f has and --with lacks, except Nodes, Pods and volumes."
        ),
    ] = False,
    ignore: Ignore = None,
    at: At = None,
    node_startup: NodeStartup = None,
    node_drain: NodeDrain = None,
    output: Annotated[
        Literal["text", "markdown", "json"],
        typer.Option("--output", "-o", help="The format; markdown suits a pull request comment."),
    ] = "text",
    namespace: DefaultNamespace = None,
    *,
    source: AnalysisSource,
) -> None:
    if not changed and not removed:
        fail("give the change as --with PATH or --without KIND/NAME")
    if prune and not ((source.files or source.cluster) and changed):
        fail("--prune compares two sets of files, so it needs both -f and --with")
    if STDIN in (source.files or ()) and STDIN in (changed or ()):
        fail("standard input can serve -f or --with, but not both")
    # Without -f the base is the live cluster, and --cluster chooses among those of --with.
    bases = (
        clusters_in(source, source.files, config=config_of_base(source, changed or ()))
        if source.files
        else [None]
    )
    changes = clusters_in(source, changed) if changed else [None]
    if broken := newly_unrendered(bases, changes):
        print_errors(broken)
        stop(BAD_INPUT)
    pairs = paired(bases, changes, prune=prune)
    if pairs is None:
        fail("--with holds several clusters, and the base others; choose one with --cluster")
    sides = [_read(source, *pair, namespace) for pair in pairs]
    readings = [reading for pair in sides for reading in pair]
    removals = _removals(removed or (), [base for base, _ in sides], namespace)
    applied = [change.apply(gone, prune=prune) for (_, change), gone in zip(sides, removals, strict=True)]

    print_notes(readings, with_skipped=False)
    states = [outcome.state for outcome, _ in applied]
    if not any(state.pools for state in (*states, *(base.cluster for base, _ in sides))):
        print_errors(without_pool(readings, "both sides of the change"))
        stop(BAD_INPUT)
    revisions = Revision(base for base, _ in pairs), Revision(change for _, change in pairs)
    of_base, of_change = (once(pair[side].errors for pair in sides) for side in (0, 1))
    old = old_faults(*revisions, (of_base, of_change))
    errors = tuple(error for error in once([of_base, of_change]) if error not in old)
    unread = unread_changes(*revisions, prune=prune)
    for pair, state in zip(sides, states, strict=True):
        unread += (error for error in newly_unknown(*pair, state) if error not in unread)
    unread += (InputError(source=e.source, message=e.fault) for e, has_changed in old.items() if has_changed)
    if changed and not any(change.origins for _, change in sides):
        diagnose("note", "--with holds no object that bears on a pool")
    timing = TimingOptions(at, node_startup, node_drain)
    parts = [_compared(*pair, *done, ignore, timing) for pair, done in zip(sides, applied, strict=True)]
    errors += tuple(
        InputError(source=name or "", message=NOTHING_JUDGED)
        for name, part in parts
        if is_nothing_judged(part.judged) and part.objects != Objects(added=(), replaced=(), removed=())
    )
    print_errors(errors)
    # Two revisions of one repository skip the same files, so the later one speaks for both.
    skipped = once(reading.skipped for pair in sides for reading in pair[prune:])
    skipped += tuple(
        Skipped(source=error.source, message=f"before the change too, {error.fault}", could_matter=True)
        for error in (of_change if prune else once([of_base, of_change]))
        if error in old
    )
    more = {"errors": errors, "skipped": skipped, "unread": tuple(unread)}
    result = joined(parts).model_copy(update=more)
    {"text": print_text, "markdown": print_markdown, "json": print_json}[output](result)
    has_new_error = any(finding.severity is Severity.ERROR for finding in result.new_findings)
    raise typer.Exit(BAD_INPUT if errors or unread else FOUND if has_new_error else 0)


def _read(
    source: AnalysisSource, before: ClusterFiles | None, after: ClusterFiles | None, namespace: str | None
) -> tuple[BaseReading, ChangeReading]:
    base = read_cluster(BaseReading, source, before, default_namespace=namespace)
    change = ChangeReading(base)
    change.name, change.settings = (after and after.name) or base.name, (after or base).settings
    read_entries(change, after.entries if after else (), default_namespace=namespace)
    return base, change


def _compared(
    base: BaseReading,
    change: ChangeReading,
    outcome: Outcome,
    objects: Objects,
    flags: list[str] | None,
    options: TimingOptions,
) -> tuple[str | None, Diff]:
    origins, timing = base.origins | change.origins, options.timing(base.cluster)
    try:
        with progress_bar("Simulating") as on_step:
            result = compare(
                base.cluster, outcome, objects, origins, base.started, on_step, timing=timing
            ).diff
    except PlanError as error:
        fail(error)
    rules = rules_of(flags, change.settings)
    new = tuple(
        finding for finding in result.new_findings if not any(rule.matches(finding) for rule in rules)
    )
    return change.name, result.model_copy(update={"new_findings": new})


def _removals(targets: Sequence[str], bases: Sequence[PoolReading], namespace: str | None) -> list[list[str]]:
    """For each cluster, those that it has."""
    names = [_resolve(target, once(base.origins for base in bases), namespace) for target in targets]
    return [[name for name in names if name in base.origins] for base in bases]


def _resolve(target: str, names: Collection[str], namespace: str | None) -> str:
    """KIND/NAME or KIND/NAMESPACE/NAME → the object's full name."""
    word, _, key = target.partition("/")
    known = workload_kind(word)
    kind = (known.kind if known else word).lower()
    kinds = {"pf": [NODE_POOL.title], "nodepool": [KARPENTER_POOL.title, NODE_POOL.title]}.get(kind, [kind])
    matches = (
        [n for n in names if n.lower().startswith(f"{k.lower()}/") and n.endswith(f"/{key}")] for k in kinds
    )
    found = next(filter(None, matches), [])
    found = [name for name in found if name.endswith(f"/{namespace}/{key}")] or found
    if not found:
        fail(f"--without {target} names no object of the base{suggestion(target, names)}")
    if len(found) > 1:
        fail(f"--without {target} could be {listed(found)}; give its namespace too")
    return found[0]
