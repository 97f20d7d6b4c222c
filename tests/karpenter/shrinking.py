"""Makes a cluster smaller for as long as something stays true of it."""

from copy import deepcopy
from functools import partial

_OF_PODS = ("affinity", "topologySpreadConstraints", "nodeSelector", "tolerations")
_OPTIONAL = {
    "NodePool": [("limits",), ("weight",), ("disruption",), ("template", "spec", "startupTaints")],
    "EC2NodeClass": [("kubelet",)],
    **{kind: [("template", "spec", name) for name in _OF_PODS] for kind in ("Deployment", "StatefulSet")},
}


def shrinking(manifests, holds):
    """Yields each smaller one."""
    is_shrinking = True
    while is_shrinking:
        is_shrinking = False
        for step in _steps(manifests):
            smaller = step(manifests)
            if smaller != manifests and any(m["kind"] == "NodePool" for m in smaller) and holds(smaller):
                manifests, is_shrinking = smaller, True
                yield manifests


def _steps(manifests):
    whole = ("Deployment", "StatefulSet", "DaemonSet", "NodePool", "Node", "PodDisruptionBudget")
    yield from (partial(_without, _identity(m)) for kind in whole for m in manifests if m["kind"] == kind)
    for manifest in manifests:
        edits = [partial(_drop, path) for path in _OPTIONAL.get(manifest["kind"], ())]
        edits += [_halve_replicas] * ("replicas" in manifest.get("spec", ()))
        yield from (partial(_edited, _identity(manifest), edit) for edit in edits)


def _identity(manifest):
    return manifest["kind"], manifest["metadata"]["name"]


def _without(identity, manifests):
    """With the Nodes of a pool, and the pods of a Node or a workload."""
    kind, name = identity
    in_pool = [m for m in manifests if m["metadata"].get("labels", {}).get("karpenter.sh/nodepool") == name]
    nodes = (
        {m["metadata"]["name"] for m in in_pool} if kind == "NodePool" else {name} if kind == "Node" else ()
    )
    gone = {identity, *(("Node", node) for node in nodes)}

    def is_its_pod(pod):
        owners = [owner["name"].partition("-")[0] for owner in pod["metadata"].get("ownerReferences", ())]
        return pod["spec"].get("nodeName") in nodes or (kind != "PodDisruptionBudget" and name in owners)

    return [m for m in manifests if _identity(m) not in gone and not (m["kind"] == "Pod" and is_its_pod(m))]


def _edited(identity, edit, manifests):
    copies = [deepcopy(m) if _identity(m) == identity else m for m in manifests]
    for manifest in (m for m in copies if _identity(m) == identity):
        edit(manifest["spec"], copies)
    return copies


def _drop(path, spec, _manifests):
    for step in path[:-1]:
        spec = spec[step]
    spec.pop(path[-1], None)


def _halve_replicas(spec, manifests):
    """Of those that do not run."""
    running = sum(
        m["kind"] == "Pod" and m["metadata"]["labels"].get("app") == spec["selector"]["matchLabels"]["app"]
        for m in manifests
    )
    spec["replicas"] = max(running + (spec["replicas"] - running) // 2, min(spec["replicas"], 1))
