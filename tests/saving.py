"""What a cluster's objects become when a saving's patches are applied to them."""

from tests.fixing import with_patch


def applied(manifests, item):
    """With what controllers do next: a workload or DaemonSet whose template changes loses its pods."""
    for each in [item] * bool(item.get("target")) + item["togetherWith"]:
        target = each["target"]["kind"], each["target"]["name"]
        (old,) = (m for m in manifests if (m["kind"], m["metadata"]["name"]) == target)
        new = None if each["patch"] == [{"op": "remove", "path": ""}] else with_patch(old, each["patch"])
        if new and old["kind"] == "PodDisruptionBudget":
            new["status"] = {}
        others = [_following(m, old, new, manifests) for m in manifests if m is not old]
        manifests = list(filter(None, [*others, new]))
    return manifests


def _following(manifest, old, new, manifests):
    """None for a pod that goes."""
    name = old["metadata"]["name"]
    if manifest["kind"] != "Pod":
        return manifest
    if old["kind"] == "Node":
        return manifest if new or manifest["spec"].get("nodeName") != name else None
    owners = [owner["name"] for owner in manifest["metadata"].get("ownerReferences", ())]
    if "template" not in old["spec"] or not any(name in (o, o.rpartition("-")[0]) for o in owners):
        return manifest
    return _daemon_pod(manifest, new, manifests) if old["kind"] == "DaemonSet" else None


def _daemon_pod(pod, daemon_set, manifests):
    spec = daemon_set["spec"]["template"]["spec"]
    (node,) = (
        m for m in manifests if (m["kind"], m["metadata"]["name"]) == ("Node", pod["spec"]["nodeName"])
    )
    required = spec.get("affinity", {}).get("nodeAffinity", {})
    terms = required.get("requiredDuringSchedulingIgnoredDuringExecution", {}).get("nodeSelectorTerms", ())
    left_out = (e for term in terms for e in term["matchExpressions"] if e["operator"] == "NotIn")
    if any(node["metadata"]["labels"].get(entry["key"]) in entry["values"] for entry in left_out):
        return None
    return pod | {"spec": pod["spec"] | {"containers": spec["containers"]}}
