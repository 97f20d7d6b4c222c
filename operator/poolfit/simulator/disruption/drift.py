"""Whether Karpenter counts a Node as drifted from its pool."""

from collections.abc import Iterator

from poolfit.cluster.records.nodes import Node
from poolfit.pools.usable import UsablePool
from poolfit.providers.node_class import SettingsHash
from poolfit.providers.registry import LABELS
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement
from poolfit.wording import listed


def why_drifted(pool: UsablePool, node: Node, of_claim: str | None) -> str | None:
    """Worded to follow "by". A new image or security group in the cloud shows only on the NodeClaim."""
    inputs, change = pool.model.inputs, pool.view.drift
    if change and change.causes:
        return f"the change of {listed(change.causes)}"
    if _differ(node.template_hash, inputs.template_hash):
        return "an earlier change of spec.template"
    if keys := sorted(set(_unmet_keys(pool, node))):
        return f"the requirement on {listed(keys)}"
    if of_claim is not None:
        return f"{of_claim or 'a change in the cloud'}, as its NodeClaim says"
    if not (inputs.node_class and inputs.class_ref):
        return None
    if _differ(node.settings_hash, inputs.node_class.settings_hash):
        return f"an earlier change of {inputs.class_ref.title}"
    zone, zones = node.labels.get(labels.ZONE), dict(inputs.node_class.zones)
    if zone and zones and zone not in zones:
        return f"the subnets of {inputs.class_ref.title}, none of which is in {zone}"
    return None


def _differ(of_node: SettingsHash | None, wanted: SettingsHash | None) -> bool:
    """Hashes of two versions cannot be compared."""
    return bool(of_node and wanted and of_node[0] == wanted[0] and of_node[1] != wanted[1])


def _unmet_keys(pool: UsablePool, node: Node) -> Iterator[str]:
    """A missing label fails too. But a Node that is only described is taken to have those of its type."""
    model, given = pool.model, node.labels
    offered = model.type_of(node)
    # Karpenter reads the NodeClaim's labels, of which a Node that names no family is no copy.
    is_whole = node.is_stored and bool((LABELS.naming_keys - {labels.INSTANCE_TYPE}) & given.keys())
    if offered and not is_whole:
        given = {**offered.instance_type.labels, **given}
    for entry in model.inputs.launch.template.spec.requirements:
        key = LABELS.normalized(entry.key)
        is_well_known = key in LABELS.keys or key in model.pool.types.keys
        is_told_by_type = offered and not model.pool.types.are_learnt and key in model.pool.types.type_keys
        is_shown = is_whole or key in given or is_told_by_type or not is_well_known
        if is_shown and not Requirement.of(key, entry.operator, entry.values).allows(given.get(key)):
            yield key
