"""The complete kubelet values that make a node of a pool match its prediction."""

from pydantic.alias_generators import to_camel

from poolfit.cluster.view import PoolView
from poolfit.findings.assumptions import on_nodes
from poolfit.instances.node_size import Kubelet, capacity_of, complete_kubelet
from poolfit.pools.spec.resolve import ResolvedPool, resolve_view
from poolfit.quantities import CPU
from poolfit.scheduling import labels
from poolfit.schema import suggestion


def kubelet_for(view: PoolView, type_name: str) -> tuple[Kubelet, dict[str, str], list[str]]:
    """Also where each value comes from, and what else to know. Raises LookupError where there are none."""
    pool = resolve_view(view)
    offered_types = {offered.instance_type.name: offered for offered in pool.types.all}
    if reason := pool.types.ruled_out.get(type_name):
        raise LookupError(f"the node class of {view.pool.name} rules out {type_name}, because {reason}")
    if type_name not in offered_types and pool.types.catalog_doubt:
        raise LookupError(f"{type_name!r} is unknown, because {pool.types.catalog_doubt}")
    if type_name not in offered_types:
        hint = suggestion(type_name, offered_types)
        raise LookupError(f"{pool.types.title} has no instance type {type_name!r}{hint}")
    instance_type, settings = offered_types[type_name].instance_type, pool.node_settings
    kubelet = complete_kubelet(instance_type, settings, capacity_of(instance_type, settings))
    if not (kubelet.kube_reserved or kubelet.system_reserved or kubelet.eviction_hard):
        raise LookupError(
            f"the reservations of {view.pool.name} are not known; set its spec.node.profile or kubelet"
        )
    notes = [finding.message for finding in on_nodes("", view.inputs, pool) if finding.key != labels.ZONE]
    if not any(pool.types.matching(pool.requirements, [offered_types[type_name]])):
        notes.append(f"{type_name} does not meet the requirements of {view.pool.name}")
    return kubelet, _sources(kubelet, pool), notes


def _sources(kubelet: Kubelet, pool: ResolvedPool) -> dict[str, str]:
    given, image = pool.setting_sources, f"the image {pool.node_settings.profile.name}"
    # In the order in which they decide the count.
    of_pods = ("capacity.pods", "max_pods", "formula_sets_max_pods", "pods_per_core", "reserved_interfaces")
    sources = {"maxPods": next((given[name] for name in of_pods if name in given), "the instance type")}
    for field in ("kube_reserved", "system_reserved", "eviction_hard"):
        for key in sorted(getattr(kubelet, field)):
            is_set = (field, key) == ("system_reserved", CPU) and pool.node_settings.reserved_cpus
            sources[f"{to_camel(field)}.{key}"] = given.get(
                "reserved_cpus" if is_set else f"{field}.{key}", image
            )
    return sources
