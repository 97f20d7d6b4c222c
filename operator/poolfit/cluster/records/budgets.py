"""What is kept of a PodDisruptionBudget."""

from dataclasses import dataclass

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.selectors import LabelSelector
from poolfit.schema import Manifest, Model, parse

BUDGET_FIELDS = keep(
    spec=keep("selector", "minAvailable", "maxUnavailable"), status=keep("disruptionsAllowed")
)


class _Spec(Model):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None


class _Status(Model):
    disruptions_allowed: int | None = None


class _BudgetManifest(Model):
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    selector: Clause
    """Within its own namespace."""
    min_available: int | str | None
    max_unavailable: int | str | None
    is_exhausted: bool | None
    """By its status, which a manifest lacks."""


def read_budget(manifest: Manifest) -> Budget | None:
    """None for one that selects no pod."""
    budget = parse(_BudgetManifest, manifest)
    spec, allowed = budget.spec, budget.status.disruptions_allowed
    if spec.selector is None:
        return None
    return Budget(
        selector=spec.selector.clause(),
        min_available=spec.min_available,
        max_unavailable=spec.max_unavailable,
        is_exhausted=None if allowed is None else allowed <= 0,
    )
