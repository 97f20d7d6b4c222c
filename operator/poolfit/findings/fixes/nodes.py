"""Fixes to what a pool's nodes boot with: their pod count, reservations and disk."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from poolfit.cluster.kinds import NODE_POOL
from poolfit.findings.fixes.base import Candidate, FixScope, Reach, Versions, candidate
from poolfit.findings.fixes.room import cuts
from poolfit.instances.node_size import complete_kubelet, model_node
from poolfit.instances.profiles import GIB
from poolfit.instances.settings import NodeSettings
from poolfit.json_patch import Operation, Path, setting, settings, value_at
from poolfit.pools.room.capacity import TypeFit
from poolfit.pools.spec.settings import USER_DATA
from poolfit.quantities import MILLI, PODS, STORAGE, ResourceList, format_amount
from poolfit.schema import Manifest
from poolfit.wording import listed, readable

_RESERVATIONS = {"kube_reserved": "kubeReserved", "system_reserved": "systemReserved"}
_DISK_SIZES = range(10, 16_000, 10)  # in GiB
_SPARE_PODS = 10


@dataclass(frozen=True, slots=True)
class _Kubelet:
    """Where a pool's kubelet settings are written."""

    target: str
    manifest: Manifest
    at: Path

    def get(self, *path: str) -> Any:
        return value_at(self.manifest, (*self.at, *path))

    def candidate(self, phrase: str, *operations: Operation, caveat: str | None = None) -> Candidate:
        is_described = self.target.startswith(f"{NODE_POOL.title}/")
        note = "spec.node only describes the nodes, so give them the same setting." * is_described
        return candidate(f"In {self.target}, {phrase}", self.target, operations, Reach.NODES, caveat, note)


def _kubelet(scope: FixScope) -> _Kubelet | None:
    """In its node class, or else in a pool of the user's own."""
    inputs, kind = scope.view.inputs, scope.model.pool.provider.node_class
    if inputs.node_class and inputs.class_ref and kind:
        target = inputs.class_ref.title
        at = None if kind.kubelet_at is None else ("spec", *kind.kubelet_at)
    else:
        target, at = (
            f"{NODE_POOL.title}/{inputs.name}",
            None if inputs.generated else ("spec", "node", "kubelet"),
        )
    return _Kubelet(target, scope.manifests[target], at) if at and target in scope.manifests else None


def raise_max_pods(scope: FixScope) -> Iterator[Versions]:
    """Back to the image's own count, or to a few more than the daemons take."""
    if not (kubelet := _kubelet(scope)) or not any(
        fit.node.available.amount(PODS) <= 0 for fit in scope.model.fits
    ):
        return
    if stated := [name for name in ("maxPods", "podsPerCore") if kubelet.get(name)]:
        removals = (Operation("remove", (*kubelet.at, name)) for name in stated)
        pods = scope.model.overhead.max.amount(PODS) // MILLI + _SPARE_PODS
        yield [kubelet.candidate(f"remove {' and '.join(stated)}", *removals), _max_pods(kubelet, pods)]


def lower_max_pods(scope: FixScope) -> Iterator[Versions]:
    """To the addresses that each type has."""
    if not (kubelet := _kubelet(scope)):
        return
    if kubelet.get("maxPods"):
        yield [kubelet.candidate("remove maxPods", Operation("remove", (*kubelet.at, "maxPods")))]
    usable = (fit.offered.instance_type for fit in scope.model.fits if fit.node.usable)
    if counts := list(filter(None, (t.pod_addresses(scope.model.pool.network) for t in usable))):
        yield [_max_pods(kubelet, min(counts))]


def _max_pods(kubelet: _Kubelet, pods: int) -> Candidate:
    return kubelet.candidate(
        f"set maxPods to {pods}", setting(kubelet.manifest, (*kubelet.at, "maxPods"), pods)
    )


def lower_reservations(scope: FixScope) -> Iterator[Versions]:
    for field, name in _RESERVATIONS.items():
        if (kubelet := _kubelet(scope)) and (stated := kubelet.get(name)):
            reserved = getattr(scope.model.pool.node_settings, field).only(stated.__contains__)
            yield (
                _reserving(kubelet, name, reserved, cut) for cut in cuts(scope, partial(_is_within, reserved))
            )


def _is_within(reserved: ResourceList, _: TypeFit, lacking: ResourceList) -> bool:
    return all(amount < reserved.amount(name) for name, amount in lacking.items())


def _reserving(kubelet: _Kubelet, field: str, reserved: ResourceList, cut: ResourceList) -> Candidate:
    left = (reserved - cut).only(cut.__contains__)
    phrases = (f"{n} from {readable(n, reserved[n])} to {readable(n, amount)}" for n, amount in left.items())
    operations = (
        Operation("replace", (*kubelet.at, field, n), text) for n, text in left.to_strings().items()
    )
    caveat = "Less is then kept for the kubelet and the system."
    return kubelet.candidate(f"lower {field} {' and '.join(phrases)}", *operations, caveat=caveat)


def complete_reservations(scope: FixScope) -> Iterator[Versions]:
    """With what the image would have reserved on the smallest type."""
    model = scope.model
    if not ((kubelet := _kubelet(scope)) and kubelet.get("kubeReserved") and model.fits):
        return
    fit, given = next((fit for fit in model.fits if fit.node.usable), model.fits[0]), model.pool.node_settings
    whole = complete_kubelet(fit.offered.instance_type, given, fit.match.modelled.capacity).kube_reserved
    missing = whole.only(lambda name: name not in given.kube_reserved).to_strings()
    operations = (
        Operation("add", (*kubelet.at, "kubeReserved", name), text) for name, text in missing.items()
    )
    phrase = f"add {listed(f'{name}: {text}' for name, text in missing.items())} to kubeReserved"
    yield [kubelet.candidate(phrase, *operations, caveat=f"That is the default for {fit.name}.")]


def state_reservations(scope: FixScope) -> Iterator[Versions]:
    """Those of the user data, which Karpenter does not read."""
    pool, values = scope.model.pool, dict[tuple[str, str], str]()
    for path in (path for path, source in pool.setting_sources.items() if source == USER_DATA):
        field, _, name = path.partition(".")
        if field in _RESERVATIONS:
            values[_RESERVATIONS[field], name] = format_amount(name, getattr(pool.node_settings, field)[name])
        elif field == "eviction_hard":
            values["evictionHard", name] = pool.node_settings.eviction_hard[name]
    if values and (kubelet := _kubelet(scope)):
        operations = settings(
            kubelet.manifest, (((*kubelet.at, *path), text) for path, text in values.items())
        )
        phrase = f"state {listed(f'{field} {name}: {text}' for (field, name), text in values.items())}"
        yield [kubelet.candidate(f"{phrase} under kubelet, as the user data has it", *operations)]


def grow_disk(scope: FixScope) -> Iterator[Versions]:
    model, inputs = scope.model, scope.view.inputs
    asked = max((w.requirements.footprint.amount(STORAGE) for w in scope.workloads), default=0)
    believed = model.fitter.believed_to_hold(ResourceList({STORAGE: asked}))
    if believed == model.index.all and all(fit.node.available.amount(STORAGE) >= asked for fit in model.fits):
        return
    given, theirs = model.pool.node_settings, model.pool.karpenter_settings
    instance_type = model.fits[-1].offered.instance_type

    def with_disk(settings: NodeSettings, size: int) -> NodeSettings:
        capacity = settings.capacity.only(lambda name: name != STORAGE)
        return replace(settings, capacity=capacity, raid0=False, disk=size * GIB)

    def is_enough(size: int) -> bool:
        """For the node that boots, and for the one that Karpenter believes in."""
        nodes = [model_node(instance_type, with_disk(given, size))]
        if theirs and (node := model.pool.provider.karpenter_node(instance_type, with_disk(theirs, size))):
            nodes.append(node)
        return all((node.allocatable - model.overhead.max).amount(STORAGE) >= asked for node in nodes)

    kind, least = model.pool.provider.node_class, bisect_left(_DISK_SIZES, True, key=is_enough)
    if inputs.node_class and inputs.class_ref and kind and STORAGE not in given.capacity:
        target = inputs.class_ref.title
        place = partial(kind.disk_setting, value_at(scope.manifests, (target, "spec")), given.profile.device)
    else:
        target, place = f"{NODE_POOL.title}/{inputs.name}", partial(_described_disk)
    if target in scope.manifests:
        holder = _Kubelet(target, scope.manifests[target], ())
        yield (
            holder.candidate(
                f"give the nodes a disk of {size}Gi",
                setting(holder.manifest, ("spec", *place(size)[0]), place(size)[1]),
                caveat="The cost of disks is not counted.",
            )
            for size in _DISK_SIZES[least : least + 2]
        )


def _described_disk(size: int) -> tuple[Path, object]:
    return ("node", "capacity", STORAGE), f"{size}Gi"
