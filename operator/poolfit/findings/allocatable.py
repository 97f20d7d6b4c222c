"""Where real Nodes differ from the model, and where the image does not do what its settings suggest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import PREDICTION_ACCURATE, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.nodes import complete_reservations
from poolfit.instances.node_size import complete_kubelet, model_node
from poolfit.pools.model import PoolModel
from poolfit.pools.room.capacity import TypeFit, tolerance
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.quantities import CORE_RESOURCES, MEMORY, MILLI, PODS
from poolfit.wording import counted, listed, readable

ALLOCATABLE_DRIFT = Code(
    "AllocatableDrift",
    "Warning if the Nodes have less than predicted, Info if they have more.",
    "The pool's Nodes have another capacity or allocatable than its settings predict.",
    "Correct spec.node, so that types with no running Node are right too.",
)
PARTIAL_KUBE_RESERVED = Code(
    "PartialKubeReserved",
    "Warning.",
    "On this image kubeReserved replaces the whole default, so the keys left out are not reserved.",
    "Set every key. `poolfit kubelet-config` prints them.",
)
RESERVATION_IGNORES_MAX_PODS = Code(
    "ReservationIgnoresMaxPods",
    "Info.",
    "The image reserves memory for as many pods as the network interfaces could hold, whatever maxPods is.",
    "To change that, set the reservation yourself. `poolfit kubelet-config` prints it.",
)


@dataclass(frozen=True, slots=True)
class _Drift:
    """Observed minus modelled allocatable, for one resource of one type."""

    fit: TypeFit
    name: str
    amount: int

    @property
    def is_shortfall(self) -> bool:
        return -self.amount > tolerance(self.name, self.fit.match.modelled.capacity)

    @property
    def weight(self) -> Fraction:
        return Fraction(abs(self.amount), tolerance(self.name, self.fit.match.modelled.capacity) or 1)


@check(PoolModel, ALLOCATABLE_DRIFT, condition=PREDICTION_ACCURATE, order=80)
def allocatable_drift(model: PoolModel) -> Iterator[Finding]:
    pool, fits = model.pool, model.fits
    # A type that is only learnt from Nodes is held to the model just where the user has claimed one.
    is_claimed = pool.types.are_learnt and not model.inputs.generated
    drifts = [
        _Drift(fit, name, amount)
        for fit in fits
        for name, amount in (fit.node.drift or {}).items()
        if amount and name in CORE_RESOURCES
    ]
    drifts = [d for d in drifts if is_claimed or not d.fit.offered.instance_type.measured]
    short = [d for d in drifts if d.is_shortfall]
    shown = short or [d for d in drifts if _is_understated(d, pool)]
    shown.sort(key=lambda drift: (-drift.weight, drift.name))
    if not shown:
        return
    message = " ".join(_described(drift, pool) for drift in shown[: 3 if short else 1])
    if (others := len({drift.fit.name for drift in shown})) > 1:
        message += f" In all, {counted(others, 'type')} differ."
    message += (
        f" Types with no Node may be {'overstated' if short else 'understated'} too. Correct spec.node: for "
        "a capacity error its vmMemoryOverhead, capacity, reservedENIs or maxPods, and for a reservation "
        "error its profile or kubelet."
    )
    severity = Severity.WARNING if short else Severity.INFO
    yield Finding(code=ALLOCATABLE_DRIFT, severity=severity, subject=model.subject, message=message)


def _is_understated(drift: _Drift, pool: ResolvedPool) -> bool:
    """The model's share of memory is cautious on purpose, so a Node that has more is no news."""
    surplus = min(drift.amount, _reservation_error(drift, pool)) if drift.name == MEMORY else drift.amount
    return surplus > tolerance(drift.name, drift.fit.match.modelled.capacity)


def _reservation_error(drift: _Drift, pool: ResolvedPool) -> int:
    row = drift.fit.node
    given_capacity = model_node(drift.fit.offered.instance_type, pool.node_settings, row.capacity).allocatable
    return row.allocatable[drift.name] - given_capacity.amount(drift.name)


def _described(drift: _Drift, pool: ResolvedPool) -> str:
    fit, name = drift.fit, drift.name
    modelled, real = fit.match.modelled.allocatable[name], fit.node.allocatable[name]
    of_reservations = _reservation_error(drift, pool)
    return (
        f"{fit.name} Nodes have {readable(name, real)} of allocatable {name} where the model "
        "gives "
        f"{readable(name, modelled)}: a capacity error of {_signed(name, drift.amount - of_reservations)} "
        f"and a reservation error of {_signed(name, of_reservations)}."
    )


def _signed(name: str, amount: int) -> str:
    return ("+" if amount > 0 else "-" if amount else "") + readable(name, abs(amount))


@check(PoolModel, PARTIAL_KUBE_RESERVED, order=70, fixes=[complete_reservations])
def partial_kube_reserved(model: PoolModel) -> Iterator[Finding]:
    settings, fits = model.pool.node_settings, model.fits
    if not fits or not settings.kube_reserved or settings.merges_reserved:
        return
    example = _example(fits)
    complete = complete_kubelet(example.offered.instance_type, settings, example.match.modelled.capacity)
    if dropped := sorted(complete.kube_reserved.keys() - settings.kube_reserved.keys()):
        amounts = listed(f"{readable(name, complete.kube_reserved[name])} of {name}" for name in dropped)
        message = (
            f"On these {settings.profile.name} nodes, kubeReserved replaces the whole default, so nothing is "
            f"reserved for {' or '.join(dropped)}; {example.name} would have had {amounts}. "
            "Set every key: `poolfit kubelet-config` prints them."
        )
        yield Finding(
            code=PARTIAL_KUBE_RESERVED, severity=Severity.WARNING, subject=model.subject, message=message
        )


@check(PoolModel, RESERVATION_IGNORES_MAX_PODS, order=90)
def reservation_ignores_max_pods(model: PoolModel) -> Iterator[Finding]:
    settings, fits = model.pool.node_settings, model.fits
    is_capped = settings.max_pods is not None or settings.pods_per_core or settings.reserved_interfaces
    is_computed = not settings.kube_reserved or settings.merges_reserved
    if (
        not (is_capped and settings.reserves_for_interfaces and is_computed)
        or MEMORY in settings.kube_reserved
    ):
        return

    def surplus(fit: TypeFit) -> int:
        sizes = fit.match.sizes
        return sizes.pods_reserved_for - sizes.modelled.capacity.amount(PODS) // MILLI

    if affected := sorted(filter(surplus, fits), key=lambda fit: -abs(surplus(fit))):
        example = _example(affected)
        kubelet = complete_kubelet(example.offered.instance_type, settings, example.match.modelled.capacity)
        message = (
            f"Memory is reserved for the pods that the network interfaces could hold, not for maxPods, on "
            f"{counted(len(affected), 'type')}: {example.name} reserves "
            f"{readable(MEMORY, kubelet.kube_reserved.amount(MEMORY))} for "
            f"{kubelet.max_pods + surplus(example)} "
            f"pods and runs at most {kubelet.max_pods}. To change that, set spec.node.reserveMemoryFor to "
            "MaxPods and give the nodes what `poolfit kubelet-config` prints."
        )
        yield Finding(
            code=RESERVATION_IGNORES_MAX_PODS, severity=Severity.INFO, subject=model.subject, message=message
        )


def _example(fits: Sequence[TypeFit]) -> TypeFit:
    return next((fit for fit in fits if fit.seen), fits[0])
