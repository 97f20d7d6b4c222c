"""The complete kubelet values that make a node of a pool match its prediction."""

from poolfit.analysis.checks.assumptions import on_nodes
from poolfit.analysis.pool.resolve import resolve_view
from poolfit.cluster.view import PoolView
from poolfit.instances.node_size import Kubelet, capacity_of, complete_kubelet
from poolfit.schema import suggestion


def kubelet_for(view: PoolView, type_name: str) -> tuple[Kubelet, list[str]]:
    """Also what the reader should know of the values. Raises LookupError where there are none."""
    pool = resolve_view(view)
    offered_types = {offered.instance_type.name: offered for offered in pool.types.all}
    if reason := pool.types.ruled_out.get(type_name):
        raise LookupError(f"the node class of {view.pool.name} rules out {type_name}, because {reason}")
    if type_name not in offered_types:
        hint = suggestion(type_name, offered_types)
        raise LookupError(f"{pool.types.title} has no instance type {type_name!r}{hint}")
    instance_type, settings = offered_types[type_name].instance_type, pool.node_settings
    kubelet = complete_kubelet(instance_type, settings, capacity_of(instance_type, settings))
    if not (kubelet.kube_reserved or kubelet.system_reserved or kubelet.eviction_hard):
        raise LookupError(
            f"the reservations of {view.pool.name} are not known; set its spec.node.profile or kubelet"
        )
    notes = [finding.message for finding in on_nodes("", view.inputs, pool) if finding.key is None]
    if not any(pool.types.matching(pool.requirements, [offered_types[type_name]])):
        notes.append(f"{type_name} does not meet the requirements of {view.pool.name}")
    return kubelet, notes
