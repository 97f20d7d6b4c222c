"""The workloads whose Pending pods are certain to get no node."""

from dataclasses import dataclass

from poolfit.analysis.checks.workloads import blocked
from poolfit.analysis.verdict.engine import Engine, Urgency
from poolfit.api.verdict import Cause


@dataclass(frozen=True, slots=True, order=True)
class BlockedWorkload:
    kind: str
    namespace: str
    name: str
    cause: Cause
    why: str
    nearest_pool: str

    @property
    def owner(self) -> str:
        return f"{self.kind}/{self.namespace}/{self.name}"


def blocked_workloads(engine: Engine) -> tuple[BlockedWorkload, ...]:
    """One for each workload, though its pods may have several causes."""
    found = []
    for need, outcome in blocked(engine.needs):
        if need.urgency is Urgency.PENDING and outcome.cause:
            kind, namespace, name = need.owner.split("/", 2)
            found.append(
                BlockedWorkload(kind, namespace, name, outcome.cause, outcome.why, outcome.pool or "")
            )
    return tuple({workload.owner: workload for workload in sorted(found)}.values())
