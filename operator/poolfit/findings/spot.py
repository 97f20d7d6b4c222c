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
    "Fewer than 15 spot instance types hold one of the pool's workloads.",
    "Allow more types. `poolfit fix POOL` proposes some.",
)


@check(WorkloadsScope, SPOT_DIVERSITY_LOW, order=160, fixes=[more_spot_types])
def spot_diversity_low(scope: WorkloadsScope) -> Iterator[Finding]:
    spot, index = scope.spot, scope.model.index
    if not spot or spot.instance_types >= SPOT_TO_SPOT_TYPES:
        return
    is_only_spot = index.values(labels.CAPACITY_TYPE, index.usable) == [labels.SPOT]
    rates = listed(f"{pairs} at {rate}" for rate, pairs in spot.pairs_by_interruption_rate.items())
    message = (
        f"Spot offers {counted(spot.instance_types, 'type')}, in {counted(spot.pairs, 'pair')} of type and "
        f"zone, that {'hold' if spot.instance_types > 1 else 'holds'} {spot.workload or 'its pods'}"
        f"{f' (interrupted in a month: {rates})' * bool(rates)}. When those run short, "
        f"{'pods stay Pending' if is_only_spot else 'it launches dearer nodes'}. Spot-to-spot consolidation "
        f"needs {SPOT_TO_SPOT_TYPES} types. Allow more; `poolfit fix {scope.view.pool.name}` proposes which."
    )
    severity = Severity.WARNING if is_only_spot and spot.most_instance_types == 1 else Severity.INFO
    yield Finding(code=SPOT_DIVERSITY_LOW, severity=severity, subject=scope.model.subject, message=message)
