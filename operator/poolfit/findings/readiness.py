"""The finding on a pool that Karpenter skips."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.records.karpenter import STATIC_CAPACITY
from poolfit.findings.base import check
from poolfit.findings.codes import Code
from poolfit.pools.model import PoolModel

POOL_NOT_READY = Code(
    "PoolNotReady",
    "Warning.",
    "Karpenter skips the pool, and launches nothing in it.",
    "Read the status.conditions of the pool and its node class, or turn on the feature gate that it needs.",
)


@check(PoolModel, POOL_NOT_READY, order=5)
def pool_not_ready(model: PoolModel) -> Iterator[Finding]:
    if unready := model.inputs.unready:
        needs_gate = STATIC_CAPACITY in unready
        remedy = (
            "Turn the gate on in Karpenter"
            if needs_gate
            else "See `kubectl describe` of the pool and its node class"
        )
        message = f"{unready}, so Karpenter launches nothing in this pool. {remedy}."
        yield Finding(code=POOL_NOT_READY, severity=Severity.WARNING, subject=model.subject, message=message)
