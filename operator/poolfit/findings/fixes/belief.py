"""Fixes to what Karpenter believes of a node: its memory overhead, and NodeOverlays."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from math import ceil

from poolfit.cluster.kinds import DEPLOYMENT, NODE_OVERLAY
from poolfit.cluster.records.karpenter import CONTAINER, MEMORY_OVERHEAD, is_controller
from poolfit.cluster.records.karpenter import NODE_OVERLAY as GATE
from poolfit.findings.fixes.base import Candidate, FixScope, Reach, Versions, candidate
from poolfit.json_patch import END, Operation, Path, setting, value_at
from poolfit.pools.karpenter_gap import KarpenterGap
from poolfit.pools.spec.settings import USER_DATA
from poolfit.quantities import MEMORY, is_hugepages
from poolfit.scheduling import labels
from poolfit.schema import Manifest
from poolfit.variables import main_container
from poolfit.wording import listed

_POD_SPEC = ("spec", "template", "spec")


def _gaps(scope: FixScope) -> list[KarpenterGap]:
    chosen = scope.need.trace.chosen if scope.need else None
    return [*scope.model.gaps.wide, *filter(None, [chosen.launch.gap if chosen else None])]


def raise_memory_overhead(scope: FixScope) -> Iterator[Versions]:
    """Only where it is the machine that has less memory, and not the kubelet that takes more."""
    shares = []
    for fit in (gap.fit for gap in _gaps(scope)):
        real = (
            fit.node.capacity
            if fit.node.source == "Observed" or not fit.match.expected
            else fit.match.expected.capacity
        )
        if (
            fit.match.sizes.advertised
            and fit.match.believed
            and real[MEMORY] < fit.match.believed.capacity[MEMORY]
        ):
            shares.append(1 - Fraction(real[MEMORY], fit.match.sizes.advertised[MEMORY]))
    if shares and (target := controller_in(scope.manifests)):
        least = ceil(max(shares) * 1000)
        yield (_with_overhead(scope, target, f"0.{n:03}".rstrip("0")) for n in (least, least + 5, least + 15))


def _with_overhead(scope: FixScope, target: str, share: str) -> Candidate:
    operation = set_variable(scope.manifests[target], MEMORY_OVERHEAD, share, is_cut_down=scope.is_cut_down)
    caveat = "It holds for every pool. With Karpenter's chart, set settings.vmMemoryOverheadPercent."
    return candidate(
        f"In {target}, set {MEMORY_OVERHEAD} to {share}", target, [operation], Reach.NODES, caveat
    )


def controller_in(manifests: Mapping[str, Manifest]) -> str | None:
    """Karpenter's Deployment."""
    for target, manifest in manifests.items():
        metadata = manifest.get("metadata"), value_at(manifest, ("spec", "template", "metadata"))
        if target.startswith(f"{DEPLOYMENT.title}/") and is_controller(*metadata):
            return target
    return None


def set_variable(controller: Manifest, name: str, value: str, *, is_cut_down: bool) -> Operation:
    spec = value_at(controller, _POD_SPEC)
    container = main_container(spec, CONTAINER)
    at: Path = (*_POD_SPEC, "containers", spec["containers"].index(container), "env")
    stated = [n for n, entry in enumerate(container.get("env") or ()) if entry.get("name") == name]
    if stated and not is_cut_down and "value" in container["env"][stated[-1]]:
        return Operation("replace", (*at, stated[-1], "value"), value)
    return setting(controller, (*at, END), {"name": name, "value": value})  # of two, the later counts


def correct_overlay(scope: FixScope) -> Iterator[Versions]:
    """One that promises what the nodes lack."""
    gaps = _gaps(scope)
    for overlay in scope.model.pool.overlaid.applied:
        target = f"{NODE_OVERLAY.title}/{overlay.name}"
        names = [
            name
            for name in overlay.capacity
            if any(g.real.amount(name) < g.believed.amount(name) for g in gaps)
        ]
        if names and target in scope.manifests:
            operations = (Operation("remove", ("spec", "capacity", name)) for name in names)
            yield [candidate(f"In {target}, stop promising {listed(names)}", target, operations, Reach.POOL)]


def add_overlay(scope: FixScope) -> Iterator[Versions]:
    """For the huge pages of the user data, which Karpenter takes for ordinary memory."""
    pool, name = scope.model.pool, scope.view.inputs.follows or scope.view.pool.name
    pages = pool.node_settings.capacity.only(
        lambda resource: is_hugepages(resource) and pool.setting_sources[f"capacity.{resource}"] == USER_DATA
    ).to_strings()
    if scope.view.inputs.karpenter.is_off(GATE):
        return
    if pages and (target := f"{NODE_OVERLAY.title}/{name}-hugepages") not in scope.manifests:
        manifest = {
            "apiVersion": NODE_OVERLAY.api_version,
            "kind": NODE_OVERLAY.kind,
            "metadata": {"name": f"{name}-hugepages"},
            "spec": {
                "requirements": [{"key": labels.NODEPOOL, "operator": "In", "values": [name]}],
                "capacity": pages,
            },
        }
        description = (
            f"Create {target}, which tells Karpenter of {listed(f'{n}: {v}' for n, v in pages.items())}"
        )
        yield [candidate(description, target, [Operation("add", (), manifest)], Reach.POOL)]
