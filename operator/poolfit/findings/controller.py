"""What had to be assumed of Karpenter's settings, its overlays and its prices, and of the CNI's settings."""

from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding
from poolfit.cluster.records.karpenter import FLAG, NODE_OVERLAY
from poolfit.findings.assumptions import ASSUMPTION_MADE, assumed
from poolfit.findings.base import check
from poolfit.pools.model import PoolModel
from poolfit.wording import listed


@check(PoolModel, ASSUMPTION_MADE, order=102)
def on_settings(model: PoolModel) -> Iterator[Finding]:
    settings = model.inputs.karpenter
    if unread := [name for name, value in settings.variables.items() if value is None]:
        source = settings.sources[unread[0]]
        message = (
            f"{source} does not show a valid value for {listed(unread)}, so Karpenter is assumed to have the "
            f"default. Give it with {FLAG}."
        )
        yield assumed(source, message)
    network = model.pool.network
    # With no variable at all, as in an older snapshot, only a finding that rests on them says so.
    if network.unread and (cni := model.pool.provider.cni) and len(network.unread) < len(cni.variables):
        message = (
            f"{network.daemon} shows no valid value for {listed(network.unread)}, so that counts as off."
        )
        yield assumed(f"DaemonSet/{network.daemon}", message, "env")
    if fallback := model.pool.price_basis.fallback:
        message = (
            f"Karpenter's metrics are not used ({fallback}), so prices are the catalog's, and every offering "
            "is assumed to be available."
        )
        yield assumed(model.subject, message, "karpenter-metrics")


@check(PoolModel, ASSUMPTION_MADE, order=103)
def on_overlays(model: PoolModel) -> Iterator[Finding]:
    inputs = model.inputs
    reasons = {name: f"it cannot be read ({fault})" for name, fault in inputs.unread_overlays.items()}
    if inputs.karpenter.is_off(NODE_OVERLAY):
        reasons |= {overlay.name: inputs.karpenter.why_off(NODE_OVERLAY) for overlay in inputs.overlays}
    else:
        reasons |= {
            o.name: "its status says that Karpenter has refused it" for o in inputs.overlays if o.is_rejected
        }
        for name, rival in model.pool.overlaid.conflicting:
            reasons[name] = f"it conflicts with {rival}, which has the same weight; give one of them another"
    may_be_on = inputs.karpenter.is_assumed_off(NODE_OVERLAY) or not inputs.karpenter.is_off(NODE_OVERLAY)
    if inputs.are_overlays_refused and may_be_on:
        message = (
            "NodeOverlays may not be read, so poolfit assumes that there is none. Allow list and watch on "
            "nodeoverlays.karpenter.sh."
        )
        yield assumed(NODE_OVERLAY, message)
    for name, reason in sorted(reasons.items()):
        yield assumed(f"{NODE_OVERLAY}/{name}", f"{NODE_OVERLAY}/{name} is not applied, because {reason}.")
