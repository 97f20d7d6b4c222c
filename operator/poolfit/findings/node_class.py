"""The findings on what a pool asks for and its node class may not give."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.assumptions import ASSUMPTION_MADE
from poolfit.findings.base import check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.requirements import drop_zones_without_subnet
from poolfit.pools.model import PoolModel
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.verdicts.constraints import unlisted_zones
from poolfit.wording import listed

ZONE_WITHOUT_SUBNET = Code(
    "ZoneWithoutSubnet",
    "Warning.",
    "The pool names a zone in which its node class has no subnet.",
    "Add a subnet, or take the zone out of the requirements.",
)


@check(PoolModel, ZONE_WITHOUT_SUBNET, order=50, fixes=[drop_zones_without_subnet])
def zone_without_subnet(model: PoolModel) -> Iterator[Finding]:
    pool, reference, node_class = model.pool, model.inputs.class_ref, model.inputs.node_class
    if not (reference and node_class and node_class.zones):
        return
    further = pool.provider.zone_labels(pool.types.region, node_class)
    subnets = [{labels.ZONE: zone, **further.get(zone, {})} for zone, _ in node_class.zones]
    for key in sorted(LABELS.zone_keys):
        if not all(key in subnet for subnet in subnets):  # any of them could be the one that is named
            continue
        present = {subnet[key] for subnet in subnets}
        if lacking := pool.requirements.named_values(key) - present:
            remedy = "Add a subnet, or take the zone out of the requirements."
            if key == labels.ZONE and (unreal := unlisted_zones(pool, lacking)):
                remedy = (
                    f"Take {listed(unreal)} out of the requirements, as {pool.types.region} has no such zone."
                )
            yield Finding(
                code=ZONE_WITHOUT_SUBNET,
                severity=Severity.WARNING,
                subject=model.subject,
                key=key,
                message=(
                    f"The pool names {listed(sorted(lacking))}, but {reference.kind}/{reference.name} has "
                    f"subnets only in {listed(sorted(present))}. No node is launched elsewhere, and a pod "
                    f"that must spread over zones can stay Pending. {remedy}"
                ),
            )


@check(PoolModel, ASSUMPTION_MADE, order=105)
def unjudged_types(model: PoolModel) -> Iterator[Finding]:
    unjudged = model.pool.types.unjudged
    if names := [fit.name for fit in model.fits if fit.name in unjudged]:
        yield Finding(
            code=ASSUMPTION_MADE,
            severity=Severity.INFO,
            subject=model.subject,
            message=(
                f"In the node class, {listed(sorted({unjudged[name] for name in names}), most=3)}. "
                f"The catalog does not say whether {listed(names)} would do, so that is assumed. "
                "`poolfit catalog import` builds one that does."
            ),
        )
