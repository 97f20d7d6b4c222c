"""What a report had to assume. Nothing that could change a figure is defaulted in silence."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from poolfit.api.config import FILE_NAME
from poolfit.api.v1alpha1.node_pool import NodeClassRef
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.daemons import Daemon
from poolfit.cluster.pool_inputs import PoolInputs
from poolfit.findings.base import ClusterScope, PoolScope, check
from poolfit.findings.codes import Code
from poolfit.pools.model import PoolModel
from poolfit.pools.spec.imported import import_command
from poolfit.pools.spec.resolve import ResolvedPool
from poolfit.providers.registry import provider_of_class
from poolfit.scheduling import labels
from poolfit.wording import listed

ASSUMPTION_MADE = Code(
    "AssumptionMade",
    "Info. Warning if a pool's node class or instance types are unknown.",
    "Something was not in the input or could not be evaluated, so poolfit had to assume it.",
    "Supply what the message asks for.",
)

F = TypeVar("F", bound=Finding)


def assumed(
    subject: str, message: str, key: str | None = None, severity: Severity = Severity.INFO
) -> Finding:
    return Finding(code=ASSUMPTION_MADE, severity=severity, subject=subject, key=key, message=message)


@check(PoolModel, ASSUMPTION_MADE, order=100)
def assumptions(model: PoolModel) -> Iterator[Finding]:
    yield from _on_catalog(model.subject, model.inputs, model.pool)
    yield from _on_provider(model)
    yield from on_nodes(model.subject, model.inputs, model.pool)
    yield from _on_daemons(model.daemons)


def _on_catalog(subject: str, inputs: PoolInputs, pool: ResolvedPool) -> Iterator[Finding]:
    types = pool.types
    if types.are_learnt:
        yield from _on_learnt_types(subject, inputs, pool)
        return
    if types.catalog_doubt:
        message = (
            f"The catalog may be another region's, because {types.catalog_doubt}. "
            "State the region with --region, or set spec.catalog.region."
        )
        yield assumed(subject, message, labels.REGION)
    if types.guessed_region:
        message = (
            f"No Node, subnet or requirement shows the region, so {types.region} is used. "
            "State it with --region, or set spec.catalog.region."
        )
        yield assumed(subject, message, labels.REGION)
    if types.unlisted_zones:
        message = (
            f"The catalog does not list {listed(types.unlisted_zones)}, so every type is assumed to be "
            "sold there. Name the types that are in the requirements, or the counts may be too high."
        )
        yield assumed(subject, message, labels.ZONE)
    if types.assumes_reservations:
        message = (
            "The input shows no capacity reservations, so every matching type is assumed to have one. "
            "Name the reserved types in the requirements, or the counts may be too high."
        )
        yield assumed(subject, message, labels.CAPACITY_TYPE)
    if learnt := [offered.instance_type.name for offered in types.all if offered.instance_type.measured]:
        message = (
            f"The catalog lacks {listed(learnt)}, whose figures and zones are taken from the Nodes. "
            "`poolfit catalog import` builds a newer catalog."
        )
        yield assumed(subject, message, labels.INSTANCE_TYPE)
    for key in sorted(pool.requirements.keys() - types.keys - types.reservation_keys):
        if key in types.well_known.unmodelled_keys or types.well_known.is_restricted(key):
            message = (
                f"The catalog holds nothing on {key}, so every type is assumed to meet the requirement on it."
            )
            yield assumed(subject, message, key)


def _on_learnt_types(subject: str, inputs: PoolInputs, pool: ResolvedPool) -> Iterator[Finding]:
    types = pool.types
    has_min_values = any(requirement.min_values for requirement in pool.requirements.values())
    is_unjudged = pool.has_unknown_types and not types.all
    effect = "only the types that run are known" + ", and minValues is not judged" * has_min_values
    effect = "no type is judged" if is_unjudged else effect
    command = import_command(pool.provider, types.region)
    if types.catalog_doubt:
        remedy = f"Import one for {types.region}" + f": {command}" * bool(command)
        message = f"The catalog is not used, because {types.catalog_doubt}, so {effect}. {remedy}."
        yield assumed(subject, message, labels.REGION, Severity.WARNING)
    elif command and not inputs.spec.catalog.source:
        message = f"There is no catalog for this cloud, so {effect}. Import one: {command}."
        severity = Severity.WARNING if has_min_values or is_unjudged else Severity.INFO
        yield assumed(subject, message, "catalog", severity)
    elif has_min_values:
        yield assumed(
            subject,
            "minValues is not judged, because only the types that run are known. Set "
            "spec.catalog.source to a catalog.",
        )


def _on_provider(model: PoolModel) -> Iterator[Finding]:
    pool, doubted = model.pool, model.pool.types.doubted
    if names := [fit.name for fit in model.fits if fit.name in doubted]:
        message = (
            f"{listed(names, most=3)} may be newer than poolfit's data, and are assumed to be launched, "
            f"though {doubted[names[0]]}. Rule them out in the requirements if they are not."
        )
        yield assumed(model.subject, message, "types")
    is_open = model.inputs.is_karpenters and not pool.types.are_learnt and pool.node_settings.max_pods is None
    if (
        is_open
        and pool.provider.assumed_max_pods
        and any(pool.provider.is_own_type(fit.offered.instance_type) for fit in model.fits)
    ):
        yield assumed(model.subject, pool.provider.assumed_max_pods, "maxPods")


@check(PoolScope, ASSUMPTION_MADE, order=102)
def group_at_zero(scope: PoolScope) -> Iterator[Finding]:
    view = scope.view
    if view.is_learnt_group and view.pool.generated and not view.nodes:
        effect = "those that it had stand in" if scope.model.fits else "nothing is known of its nodes"
        message = f"The node group has no Node, so it is assumed to be at zero, and {effect}."
        yield assumed(scope.model.subject, f"{message} Delete this NodePool if the group is gone.", "nodes")


def on_nodes(subject: str, inputs: PoolInputs, pool: ResolvedPool) -> Iterator[Finding]:
    if not pool.types.are_learnt and (doubt := pool.node_settings.profile.doubt):
        yield assumed(subject, f"{doubt} Give the real ones under spec.node.kubelet.")
    reference, node_class = inputs.class_ref, inputs.node_class
    if reference is None:
        return
    title = reference.title
    if node_class is None:
        yield _unresolved_class(inputs, pool, reference)
        return
    if node_class.unread:
        unread = "; ".join(f"{error.field} {error.message}" for error in node_class.unread)
        yield assumed(
            title,
            f"In {title}, these are not evaluated: {unread}. "
            "State their effect under spec.node or in the requirements.",
        )
    if node_class.boot.not_followed:
        message = (
            f"In spec.userData of {title}, this is not followed: "
            f"{'; '.join(node_class.boot.not_followed)}. State any effect under spec.node."
        )
        yield assumed(title, message, "spec.userData")
    if node_class.boot.overridden:
        message = (
            f"Karpenter overwrites or drops {listed(node_class.boot.overridden)} in spec.userData of "
            f"{title}, so that has no effect. Set it under spec.kubelet, or remove it."
        )
        yield assumed(title, message, "spec.kubelet")
    if not node_class.zones and pool.provider.node_class and pool.provider.node_class.has_subnets:
        message = (
            f"{title} has no status.subnets, so every zone is assumed to have a subnet. "
            "Read it from the cluster, or name the zones in the requirements."
        )
        yield assumed(title, message, labels.ZONE)


def _unresolved_class(inputs: PoolInputs, pool: ResolvedPool, reference: NodeClassRef) -> Finding:
    title, provider = reference.title, provider_of_class(reference)
    is_known_kind = provider is not None
    is_built_in = bool(provider and provider.node_class and reference.name in provider.node_class.built_in)
    if not is_known_kind:
        cause = "belongs to another provider"
    elif inputs.node_class_fault:
        cause = f"cannot be read ({inputs.node_class_fault})"
    else:
        cause = "was not found"
    effect = (
        "only the types that run are known"
        if pool.types.are_learnt
        else f"nodes are assumed to be {pool.node_settings.profile.name}, with only the settings of spec.node"
    )
    # No alarm once the user has described the nodes.
    spec = inputs.spec
    is_usual = is_built_in and not inputs.node_class_fault
    is_described = spec.template or spec.node.profile or spec.catalog.source or is_usual
    remedy = (
        ""
        if is_described
        else f" {'Supply it, or set' if is_known_kind else 'Set'} spec.node.profile or spec.catalog."
    )
    severity = Severity.INFO if is_described else Severity.WARNING
    return assumed(title, f"{title} {cause}, so {effect}.{remedy}", severity=severity)


def _on_daemons(counted: Iterable[Daemon]) -> Iterator[Finding]:
    for daemon in counted:
        if daemon.assumed_runtime_class and not daemon.from_pod:
            message = (
                f"The input holds no RuntimeClass, so {daemon.assumed_runtime_class} is assumed to add "
                f"nothing to {daemon.key}. Add those of `kubectl get runtimeclasses -o yaml`."
            )
            yield assumed(f"DaemonSet/{daemon.key}", message)


@check(PoolScope, ASSUMPTION_MADE, order=170)
def unreadable_daemons(scope: PoolScope) -> Iterator[Finding]:
    for key, reason in sorted(scope.view.unreadable_daemons.items()):
        yield assumed(
            f"DaemonSet/{key}", f"{key} is not counted, because it cannot be read. Correct it: {reason}"
        )


@check(PoolScope, ASSUMPTION_MADE, order=175)
def unseen_kinds(scope: PoolScope) -> Iterator[Finding]:
    cluster = scope.cluster
    if cluster.has_old_snapshot and cluster.nodes:
        yield assumed(
            "Cluster",
            "The snapshot is of an older release, and lacks pod labels, selectors, priorities, claims, "
            "storage classes, volume limits and budgets. A verdict that needs a pod's own constraints or "
            "claims is Unknown; other pods' anti-affinity on one Node, preemption, budgets and "
            "the consolidation of Nodes whose pods have constraints are not judged. "
            "Take a new snapshot.",
            "labelKeys",
        )
    elif cluster.unseen and not cluster.has_old_snapshot:
        yield assumed(
            "Cluster",
            f"These kinds could not be listed: {', '.join(cluster.unseen)}. A verdict that needs a claim, "
            "a class or a namespace's labels is Unknown; volume limits and budgets hold only where they "
            "were read. Let poolfit list and watch them.",
            "kinds",
        )


@check(ClusterScope, ASSUMPTION_MADE)
def unfilled_variables(scope: ClusterScope) -> Iterator[Finding]:
    for name, fields in sorted(scope.view.unfilled.items()):
        message = f"In {name}, nothing fills {fields}, so that is unknown. Set variables in {FILE_NAME}."
        yield assumed(name, message, "variables")


def softened(finding: F, unknown: str | None) -> F:
    """With something unknown of its subject, a fault is no longer certain."""
    if not unknown:
        return finding
    if finding.severity is not Severity.ERROR:
        return finding.model_copy(update={"is_tentative": True})
    message = f"{finding.message} That may depend on {unknown}."
    return finding.model_copy(update={"severity": Severity.WARNING, "message": message, "is_tentative": True})


def no_daemons_in_input() -> Finding:
    message = "The input holds no DaemonSet, so overhead is zero. Add those of `kubectl get ds -A -o yaml`."
    return assumed("Cluster", message)
