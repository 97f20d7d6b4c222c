"""A shortcut for stored Pods: those that differ only in name, node and labels are parsed once."""

import marshal
import sys
from functools import lru_cache
from typing import Any

from poolfit.api.v1alpha1.snapshot import LABEL_KEYS
from poolfit.cluster.records.karpenter import NAME, NAME_LABEL
from poolfit.cluster.records.labels import object_labels
from poolfit.cluster.records.pod_requirements import WorkloadShape, shared
from poolfit.cluster.records.pods import MIRROR_ANNOTATION, REVISION_LABEL, TEMPLATE_HASHES, Pod, read_pod
from poolfit.pods.policies import Policies
from poolfit.pods.spec import EVALUATED, inline_disk, unknown_fields
from poolfit.pods.versions import Rules
from poolfit.scheduling.labels import DELETION_COST, DO_NOT_DISRUPT
from poolfit.schema import Manifest

_SPEC_FIELDS = tuple(sorted(EVALUATED - {"containers", "initContainers", "nodeName", "volumes"}))
_ANY_NODE = "any node"


def read_any_pod(namespace: str, manifest: Manifest, policies: Policies, rules: Rules) -> Pod | None:
    """The same as `read_pod`, which also words the error for whatever does not fit here."""
    try:
        meta, spec = manifest["metadata"], manifest["spec"]
        if relevant := _relevant_fields(meta, spec, manifest.get("status") or {}):
            if (like := _read_relevant(namespace, marshal.dumps(relevant, 2), rules)) is None:
                return None
            own = object_labels(namespace, meta.get("labels", {}), meta.get("annotations", {}))
            role = like.shape.role
            if isinstance(role, WorkloadShape) and not relevant["metadata"]["ownerReferences"]:
                role = shared(
                    WorkloadShape, "/".join(("Pod", namespace, meta["name"])), role.requirements, own
                )
            is_dated = like.shape.daemon_pod or like.is_pending
            return Pod(
                namespace=like.namespace,
                node=sys.intern(spec.get("nodeName", "")),
                shape=like.shape.with_role(role.with_labels(own)),
                is_pending=like.is_pending,
                nominated_node=like.nominated_node,
                protected_seconds=like.protected_seconds,
                claims=_claims(namespace, meta["name"], spec),
                created=sys.intern(meta.get("creationTimestamp", "")) if is_dated else "",
            )
    except (KeyError, TypeError, AttributeError, ValueError):
        pass
    return read_pod(namespace, manifest, policies, rules)


@lru_cache(maxsize=8192)
def _read_relevant(namespace: str, relevant: bytes, rules: Rules) -> Pod | None:
    return read_pod(namespace, marshal.loads(relevant), Policies(), rules)  # our own bytes, as a hashable key


def _relevant_fields(meta: Manifest, spec: Manifest, status: Manifest) -> dict[str, Any] | None:
    """None for a static pod, and where its variables, its volumes or the node that it waits for matter."""
    owner = next((entry for entry in meta.get("ownerReferences", ()) if entry.get("controller")), None)
    kind = owner and owner["kind"]
    if (
        not meta.get("uid")
        or kind == "Node"
        or MIRROR_ANNOTATION in meta.get("annotations", ())
        or meta.get("labels", {}).get(NAME_LABEL) == NAME
    ):
        return None
    kept = {name: spec[name] for name in _SPEC_FIELDS if name in spec}
    kept |= dict.fromkeys(unknown_fields(spec), True)
    is_bound = bool(spec.get("nodeName"))
    if any(inline_disk(v) or ("ephemeral" in v and not is_bound) for v in spec.get("volumes", ())):
        return None
    if kind == "DaemonSet":
        if not is_bound:
            return None
        kept["affinity"] = {"podAntiAffinity": spec.get("affinity", {}).get("podAntiAffinity")}
    kept["nodeName"] = _ANY_NODE * is_bound
    for field in ("containers", "initContainers"):
        kept[field] = [
            {
                "name": c["name"],
                "resources": c.get("resources"),
                "ports": c.get("ports"),
                "restartPolicy": c.get("restartPolicy"),
            }
            for c in spec.get(field, ())
        ]
    labels = meta.get("labels", {})
    return {
        "metadata": {
            "uid": "stored",
            "ownerReferences": [owner] if owner else [],
            "labels": {
                name: labels[name]
                for name in (*TEMPLATE_HASHES.values(), "pod-template-generation", REVISION_LABEL)
                if name in labels
            },
            "annotations": {
                name: meta.get("annotations", {}).get(name)
                for name in (LABEL_KEYS, DO_NOT_DISRUPT, DELETION_COST)
            },
            "deletionTimestamp": meta.get("deletionTimestamp") is not None,
        },
        "spec": kept,
        "status": _relevant_status(status),
    }


def _relevant_status(status: Manifest) -> dict[str, Any]:
    kept = {
        name: status[name]
        for name in ("phase", "nominatedNodeName", "resources", "allocatedResources")
        if name in status
    }
    kept["conditions"] = [
        {"type": c["type"], "status": c.get("status"), "reason": c.get("reason")}
        for c in status.get("conditions", ())
        if c["type"] == "PodResizePending" or (c["type"] == "Ready" and c.get("status") != "True")
    ]
    for field in ("containerStatuses", "initContainerStatuses"):
        kept[field] = [
            {
                "name": c["name"],
                "resources": c.get("resources"),
                "allocatedResources": c.get("allocatedResources"),
            }
            for c in status.get(field, ())
        ]
    return kept


def _claims(namespace: str, pod: str, spec: Manifest) -> tuple[str, ...]:
    claims = []
    for volume in spec.get("volumes", ()):
        if source := volume.get("persistentVolumeClaim"):
            claims.append(f"{namespace}/{source['claimName']}")
        elif volume.get("ephemeral") is not None:
            claims.append(f"{namespace}/{pod}-{volume['name']}")
    return tuple(claims)
