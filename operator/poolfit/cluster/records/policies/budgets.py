"""What is kept of a PodDisruptionBudget."""

import re
import sys
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BeforeValidator

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.selectors import LabelSelector
from poolfit.schema import Manifest, Model, parse

BUDGET_FIELDS = keep(
    spec=keep("selector", "minAvailable", "maxUnavailable", "unhealthyPodEvictionPolicy"),
    status=keep("disruptionsAllowed", "currentHealthy", "expectedPods"),
)


def _checked_amount(amount: object) -> object:
    if not re.fullmatch("[0-9]{1,3}%" if isinstance(amount, str) else "[0-9]+", str(amount)):
        raise ValueError("must be a whole number, or a percentage such as 50%")
    return amount


_Amount = Annotated[int | str | None, BeforeValidator(_checked_amount)]


class _Spec(Model):
    selector: LabelSelector | None = None
    min_available: _Amount = None
    max_unavailable: _Amount = None
    unhealthy_pod_eviction_policy: str = ""


class _Status(Model):
    disruptions_allowed: int | None = None
    current_healthy: int | None = None
    expected_pods: int | None = None


class _BudgetManifest(Model):
    spec: _Spec = _Spec()
    status: _Status = _Status()


@dataclass(frozen=True, slots=True, kw_only=True)
class Budget:
    selector: Clause
    """Within its own namespace."""
    min_available: int | str | None
    max_unavailable: int | str | None
    allowed: int | None
    """By its status, which a manifest lacks."""
    lets_unready_go: bool
    """Whatever it has left."""
    unhealthy: int = 0
    """By its status."""

    @property
    def without_status(self) -> "Budget":
        return replace(self, allowed=None)

    @property
    def never_allows(self) -> bool:
        return self.max_unavailable in (0, "0%") or self.min_available == "100%"

    def allows_of(self, pods: int) -> int:
        """By its spec, if it selects that many and all are healthy."""
        if self.max_unavailable is not None:
            return _of(pods, self.max_unavailable)
        return sys.maxsize if self.min_available is None else pods - _of(pods, self.min_available)


def _of(pods: int, amount: int | str) -> int:
    """Kubernetes rounds a percentage up."""
    if not isinstance(amount, str):
        return amount
    return -(-pods * int(amount[:-1]) // 100)


def read_budget(manifest: Manifest) -> Budget | None:
    """None for one that selects no pod."""
    budget = parse(_BudgetManifest, manifest)
    spec, status = budget.spec, budget.status
    healthy, expected = status.current_healthy, status.expected_pods
    # Generated manifests carry a status of zeros, which has counted no pod.
    allowed = None if healthy == expected == 0 else status.disruptions_allowed
    if spec.selector is None:
        return None
    return Budget(
        selector=spec.selector.clause(),
        min_available=spec.min_available,
        max_unavailable=spec.max_unavailable,
        allowed=allowed,
        unhealthy=max((expected or 0) - (healthy or 0), 0),
        lets_unready_go=spec.unhealthy_pod_eviction_policy == "AlwaysAllow",
    )
