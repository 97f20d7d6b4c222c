"""Pod slots against the addresses that the CNI can give."""

from collections.abc import Iterator
from dataclasses import replace

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.base import check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.nodes import lower_max_pods
from poolfit.instances.network import PodNetwork
from poolfit.pools.model import PoolModel
from poolfit.pools.room.capacity import TypeFit
from poolfit.quantities import CPU, MILLI, PODS
from poolfit.wording import counted, listed

MAX_PODS_EXCEEDS_ADDRESSES = Code(
    "MaxPodsExceedsAddresses",
    "Warning. Info if the input lacks the CNI's settings.",
    "A node has more pod slots than the CNI has addresses, so further pods are bound to it and never start.",
    "Lower maxPods, or turn prefix delegation on.",
)
PREFIX_DELEGATION_UNUSED = Code(
    "PrefixDelegationUnused",
    "Info.",
    "Prefix delegation is on, but a node's pod limit is still worked out from its network interfaces.",
    "Set maxPods in the node class.",
)


@check(PoolModel, MAX_PODS_EXCEEDS_ADDRESSES, order=75, fixes=[lower_max_pods])
def exceeds_addresses(model: PoolModel) -> Iterator[Finding]:
    network, cni, fits = model.pool.network, model.pool.provider.cni, _served(model)
    if cni is None:
        return
    # Each setting that the input does not show, first at its default and then at its kindest.
    short = _short(fits, network)
    certain = _short([fit for fit, _ in short], replace(network, prefixes=network.prefixes is not False))
    # Where a whole cluster lacks the DaemonSet, another CNI gives the addresses. IPv6 has plenty.
    if (network.daemon is None and model.inputs.is_complete) or (network.daemon and network.ipv6 is None):
        certain = []
    if not (shown := certain or short):
        return
    fit, addresses = next((entry for entry in shown if entry[0].seen), shown[0])
    message = (
        f"{fit.name} has {_slots(fit)} pod slots, and the CNI can address {addresses} pods "
        "there. Further pods would be bound to the node and never start."
    )
    if len(shown) > 1:
        others = [other.name for other, _ in shown if other is not fit]
        message += f" So it is on {counted(len(others), 'other type')} ({listed(others, most=3)})."
    if not network.shows_addresses:
        message += f" That is by its defaults: the input does not show the settings of {cni.name}."
    remedies = ["Lower maxPods"]
    if network.custom_networking or network.trunking:
        remedies.append("raise Karpenter's RESERVED_ENIS for each interface that holds no pods")
    if not network.prefixes and not _short([fit], replace(network, prefixes=True)):
        remedies.append(f"set {cni.prefixes_variable}")
    yield Finding(
        code=MAX_PODS_EXCEEDS_ADDRESSES,
        severity=Severity.WARNING if certain else Severity.INFO,
        subject=model.subject,
        message=f"{message} {', or '.join(remedies)}.",
    )


@check(PoolModel, PREFIX_DELEGATION_UNUSED, order=95)
def prefix_delegation_unused(model: PoolModel) -> Iterator[Finding]:
    network, settings = model.pool.network, model.pool.node_settings
    if not network.prefixes or settings.max_pods is not None or settings.formula_sets_max_pods:
        return
    unused = []
    for fit in _served(model):
        instance_type = fit.offered.instance_type
        possible = min(instance_type.pod_addresses(network) or _advised(fit), _advised(fit))
        if instance_type.cloud_defaults(settings).max_pods == _slots(fit) < possible:
            unused.append((fit, possible))
    if unused:
        fit, possible = next((entry for entry in unused if entry[0].seen), unused[0])
        message = (
            f"Prefix delegation is on, but the pod count still follows the interfaces on "
            f"{counted(len(unused), 'type')}: {fit.name} runs at most {_slots(fit)} pods, where "
            f"{possible} are possible. Set maxPods in the kubelet's settings."
        )
        yield Finding(
            code=PREFIX_DELEGATION_UNUSED, severity=Severity.INFO, subject=model.subject, message=message
        )


def _served(model: PoolModel) -> list[TypeFit]:
    """The usable types, less those that the CNI's DaemonSet is kept off."""
    daemon = model.pool.network.daemon
    if model.pool.node_settings.profile.is_windows:
        return []
    return [fit for fit in model.fits if fit.node.usable and (daemon is None or daemon in fit.placement.keys)]


def _short(fits: list[TypeFit], network: PodNetwork) -> list[tuple[TypeFit, int]]:
    counts = ((fit, fit.offered.instance_type.pod_addresses(network)) for fit in fits)
    return [
        (fit, addresses) for fit, addresses in counts if addresses is not None and addresses < _slots(fit)
    ]


def _slots(fit: TypeFit) -> int:
    return fit.node.allocatable.amount(PODS) // MILLI


def _advised(fit: TypeFit) -> int:
    """The most pods that the cloud advises, however many addresses there are."""
    return 250 if fit.node.capacity.amount(CPU) > 30 * MILLI else 110
