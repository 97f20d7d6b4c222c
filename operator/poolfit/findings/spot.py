"""The finding on a spot pool with few types."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import WorkloadsScope, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.spot import more_spot_types
from poolfit.pools.min_values import SPOT_TO_SPOT_TYPES
from poolfit.scheduling import labels
from poolfit.wording import counted, listed

SPOT_DIVERSITY_LOW = Code(
    "SpotDiversityLow",
    "Info. Warning if the pool is all spot and only one type holds its pods.",
    "One of the pool's workloads fits on fewer than 15 spot instance types.",
    "Allow more types. `poolfit fix POOL` proposes some.",
)


@check(WorkloadsScope, SPOT_DIVERSITY_LOW, order=160, fixes=[more_spot_types])
def spot_diversity_low(scope: WorkloadsScope) -> Iterator[Finding]:
    spot, index = scope.spot, scope.model.index
    if not spot or spot.instance_types >= SPOT_TO_SPOT_TYPES:
        return
    is_only_spot = index.values(labels.CAPACITY_TYPE, index.usable) == [labels.SPOT]
    rates = listed(f"{pairs} at {rate}" for rate, pairs in spot.pairs_by_interruption_rate.items())
    rates = rates and f" (monthly interruption rates: {rates})"
    message = (
        f"Only {counted(spot.instance_types, 'spot type')} can hold {spot.workload or 'its pods'}, in "
        f"{counted(spot.pairs, 'pair')} of type and zone{rates}. "
        f"When those run out, {'pods stay Pending' if is_only_spot else 'it launches on-demand nodes'}. "
        f"Spot-to-spot consolidation needs {SPOT_TO_SPOT_TYPES} types. "
        f"Allow more; `poolfit fix {scope.view.pool.name}` proposes which."
    )
    severity = Severity.WARNING if is_only_spot and spot.most_instance_types == 1 else Severity.INFO
    yield Finding(code=SPOT_DIVERSITY_LOW, severity=severity, subject=scope.model.subject, message=message)
