"""The findings on a pool's instance types. Each message gives the cause, the numbers and a remedy."""

from collections.abc import Iterator, Sequence

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.records.karpenter import RESERVED_ENIS
from poolfit.findings.base import DAEMON_SETS_FIT, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.nodes import grow_disk
from poolfit.findings.fixes.orders import FOR_ROOM
from poolfit.findings.fixes.requirements import correct_values, exclude_unusable_types, widen
from poolfit.pools.model import PoolModel
from poolfit.pools.regions import guess_note, in_region, regions_selling, regions_where
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.room.empty_node import exhausted
from poolfit.pools.spec.dead_end import dead_end
from poolfit.providers.protocol import ANY_REGION
from poolfit.quantities import PODS
from poolfit.wording import counted, listed, readable

NO_USABLE_TYPES = Code(
    "NoUsableInstanceTypes",
    "Error. Warning if the region is only guessed.",
    "No instance type meets the pool's requirements and has room beside the DaemonSets.",
    "Correct the requirement that the message names, shrink the DaemonSets, or allow larger types.",
)
TYPES_UNUSABLE = Code(
    "InstanceTypesUnusable",
    "Info. Error if a Node of such a type runs.",
    "The DaemonSets leave no room on some of the pool's instance types.",
    "If Nodes of those types run, shrink the DaemonSets or replace the Nodes.",
)


@check(
    PoolModel,
    NO_USABLE_TYPES,
    condition=DAEMON_SETS_FIT,
    order=10,
    fixes=[widen, correct_values, *FOR_ROOM, grow_disk],
)
def nothing_matches(model: PoolModel) -> Iterator[Finding]:
    types, spec = model.pool.types, model.inputs.spec
    # Learnt types can miss the requirements only if there are both.
    if not model.fits and (
        not types.are_learnt or (spec.template and spec.catalog.source and (types.all or types.excluded))
    ):
        message = f"No instance type in {types.title} meets the requirements: {dead_end(model.pool)}."
        yield _none_usable(model, message)


def _none_usable(model: PoolModel, message: str) -> Finding:
    severity, widest = Severity.ERROR, in_region(model, ANY_REGION)
    if any(regions_where(model, lambda there: bool(there.index.usable))):
        names = list(widest.index.names(widest.index.usable))
        regions = listed(sorted(regions_selling(model, names)), most=12)
        note = guess_note(model, f"types that would do ({listed(names, most=3)}) are sold in {regions}")
        severity, message = Severity.WARNING, f"{message} {note}"
    elif widest.fits and not widest.index.usable and not model.fits:
        message += f" Where one is sold, the DaemonSets leave no room: {roomiest_shortage(widest.fits)}."
    return Finding(
        code=NO_USABLE_TYPES,
        severity=severity,
        subject=model.subject,
        message=message,
        is_tentative=severity is Severity.WARNING,
    )


@check(
    PoolModel,
    TYPES_UNUSABLE,
    NO_USABLE_TYPES,
    condition=DAEMON_SETS_FIT,
    order=20,
    fixes=[*FOR_ROOM, grow_disk, exclude_unusable_types],
)
def unusable_types(model: PoolModel) -> Iterator[Finding]:
    subject, fits = model.subject, model.fits
    unusable = [fit for fit in fits if not fit.node.usable]
    if not unusable:
        return
    remedy = "Lower the DaemonSets' requests, or allow larger types"
    if model.pool.node_settings.reserved_interfaces and not unusable[-1].node.allocatable.amount(PODS):
        remedy = f"Its interfaces are all reserved; lower {RESERVED_ENIS}, or allow larger types"
    if len(unusable) == len(fits):
        message = (
            f"The DaemonSets leave no room on any of the {counted(len(fits), 'matching type')}: "
            f"{roomiest_shortage(unusable)}. {remedy}."
        )
        yield _none_usable(model, message)
        return
    in_use = [fit for fit in unusable if fit.seen]
    message = (
        f"The DaemonSets leave no room on {len(unusable)} of {len(fits)} matching types "
        f"({listed(fit.name for fit in unusable)}): {roomiest_shortage(in_use or unusable)}. "
    )
    if in_use:
        names = listed(fit.name for fit in in_use)
        message += f"The pool runs nodes of {names}. Lower the DaemonSets' requests, or replace those nodes."
    else:
        message += "No node of these types runs; exclude them from the pool if they are not wanted."
    severity = Severity.ERROR if in_use else Severity.INFO
    yield Finding(code=TYPES_UNUSABLE, severity=severity, subject=subject, message=message)


def roomiest_shortage(unusable: Sequence[TypeFit]) -> str:
    """What even the largest of these types lacks. They come smallest first."""
    fit = unusable[-1]
    row = fit.node
    name = exhausted(row.available)[0]
    has = f"{readable(name, row.allocatable.amount(name))} of allocatable {name}"
    daemons = [daemon for daemon in fit.placement.daemons if daemon.footprint.amount(name)]
    if not daemons:
        return f"{fit.name} has {has} after the kubelet's reservations"
    need = row.daemon_set_overhead[name]
    text = f"{fit.name} has {has} and they need {readable(name, need)}"
    daemons.sort(key=lambda daemon: -daemon.footprint[name])
    if daemons[0].footprint[name] == need:
        return f"{text}, all for {daemons[0].key}"
    if name == PODS:
        return text
    return f"{text}: {listed((f'{readable(name, d.footprint[name])} for {d.key}' for d in daemons), most=3)}"
