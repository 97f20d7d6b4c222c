"""`poolfit diff`."""

from collections.abc import Collection
from functools import partial
from typing import Annotated, Literal

import typer

from poolfit.analysis.wording import listed
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.commands.check import Ignore, is_ignored
from poolfit.cli.inputs import read_input
from poolfit.cli.options import (
    Context,
    DefaultNamespace,
    Files,
    KarpenterMetrics,
    KarpenterSetting,
    Kubeconfig,
    KubernetesVersion,
)
from poolfit.cli.render.diff import print_markdown, print_text
from poolfit.cli.render.terminal import BAD_INPUT, FOUND, diagnose, fail, print_json
from poolfit.cluster.kinds import KARPENTER_POOL, NODE_POOL, TEMPLATES, workload_kind
from poolfit.schema import suggestion
from poolfit.sources.changes import ChangeReading
from poolfit.sources.documents import STDIN
from poolfit.sources.files import read_files
from poolfit.sources.reading import PoolReading
from poolfit.whatif.diff import compare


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
    files: Files = None,
    ignore: Ignore = None,
    output: Annotated[
        Literal["text", "markdown", "json"],
        typer.Option("--output", "-o", help="The format; markdown suits a pull request comment."),
    ] = "text",
    namespace: DefaultNamespace = None,
    karpenter_setting: KarpenterSetting = None,
    karpenter_metrics: KarpenterMetrics = None,
    kubernetes_version: KubernetesVersion = None,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """Show what a change would do to the cluster, or to the objects of -f. Exit 1 on a new Error."""
    if not changed and not removed:
        fail("give the change as --with PATH or --without KIND/NAME")
    if prune and not (files and changed):
        fail("--prune compares two sets of files, so it needs both -f and --with")
    if STDIN in (files or ()) and STDIN in (changed or ()):
        fail("standard input can serve -f or --with, but not both")
    # With a cluster's templates too, so that a changed one has an earlier self.
    base = read_input(
        partial(PoolReading, also=TEMPLATES),
        files,
        kubeconfig,
        context,
        kubernetes_version,
        default_namespace=namespace,
        karpenter_settings=karpenter_setting,
        karpenter_metrics=karpenter_metrics,
    )
    removals = [_resolve(target, base.origins, namespace) for target in removed or ()]
    change = ChangeReading(base)
    read_files(change, changed or (), default_namespace=namespace)
    outcome, objects = change.apply(removals, prune=prune)

    errors = (*base.errors, *change.errors)
    for note in change.notes:
        diagnose("note", note)
    for error in errors:
        diagnose("error", error)
    if not base.cluster.pools and not outcome.state.pools:
        fail("there is no pool on either side of the change")
    if changed and not change.origins:
        diagnose("note", "--with holds no object that bears on a pool")
    result = compare(base.cluster, outcome, objects, base.origins | change.origins)
    new = tuple(finding for finding in result.new_findings if not is_ignored(finding, ignore))
    result = result.model_copy(update={"new_findings": new, "errors": errors})
    {"text": print_text, "markdown": print_markdown, "json": print_json}[output](result)
    raise typer.Exit(BAD_INPUT if errors else FOUND if any(f.severity is Severity.ERROR for f in new) else 0)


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
