"""Manifests for the scheduler's rules on other pods and on volumes. They are valid on a real API server."""

from tests.builders import ZONE, pod, req

HOST = "kubernetes.io/hostname"
RACK = "example.com/rack"
DRIVER = "disk.example.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
BOUND = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"


def _manifest(api_version, kind, metadata, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def machine(name, labels=None, *, taints=(), cordoned=False, ready="True", room=None):
    """A Node of no pool, with no label but these and its name."""
    room = {"cpu": "4", "memory": "16Gi", "pods": "30"} | (room or {})
    return _manifest(
        "v1",
        "Node",
        {"name": name, "labels": {HOST: name, **(labels or {})}},
        spec={"taints": list(taints), "unschedulable": cordoned},
        status={"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": ready}]},
    )


def namespace(name, **labels):
    return _manifest("v1", "Namespace", {"name": name, "labels": labels})


def priority_class(name, value, **more):
    return _manifest("scheduling.k8s.io/v1", "PriorityClass", {"name": name}, value=value, **more)


def quota(hard, used=None, **spec):
    metadata, status = {"name": "team", "namespace": "default"}, {"hard": hard, "used": used} if used else {}
    return _manifest("v1", "ResourceQuota", metadata, spec={"hard": hard, **spec}, status=status)


def labelled_pod(name, labels, *, on="", namespace="default", **spec):
    manifest = pod(name, on=on, **spec)
    manifest["metadata"] |= {"namespace": namespace, "labels": labels}
    return manifest


def term(key, labels, **more):
    """Of pod affinity or anti-affinity. None for the labels leaves the selector out."""
    return {
        "topologyKey": key,
        **({} if labels is None else {"labelSelector": {"matchLabels": labels}}),
        **more,
    }


def near(*terms):
    return {"affinity": {"podAffinity": {REQUIRED: list(terms)}}}


def apart(*terms):
    return {"affinity": {"podAntiAffinity": {REQUIRED: list(terms)}}}


def spread(*terms):
    usual = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    return {"topologySpreadConstraints": [usual | entry for entry in terms]}


def mounting(*claims):
    """Each is the name of a claim, or a claim to take as the template of an ephemeral volume."""
    sources = (
        {"persistentVolumeClaim": {"claimName": entry}}
        if isinstance(entry, str)
        else {"ephemeral": {"volumeClaimTemplate": {"spec": entry["spec"]}}}
        for entry in claims
    )
    return {"volumes": [{"name": f"v{index}", **source} for index, source in enumerate(sources)]}


def storage_class(name, *topologies, provisioner=DRIVER, mode="WaitForFirstConsumer", default=False):
    """Each topology gives the allowed values by label key."""
    annotations = {"storageclass.kubernetes.io/is-default-class": str(default).lower()}
    return _manifest(
        "storage.k8s.io/v1",
        "StorageClass",
        {"name": name, "annotations": annotations},
        provisioner=provisioner,
        volumeBindingMode=mode,
        allowedTopologies=[
            {"matchLabelExpressions": [{"key": key, "values": values} for key, values in topology.items()]}
            for topology in topologies
        ],
    )


def csi_node(name, limits):
    """A limit of None is a driver that has none."""
    drivers = [
        {"name": driver, "nodeID": name, **({} if count is None else {"allocatable": {"count": count}})}
        for driver, count in limits.items()
    ]
    return _manifest("storage.k8s.io/v1", "CSINode", {"name": name}, spec={"drivers": drivers})


def claim(name, class_name=None, *, size="1Gi", access="ReadWriteOnce", namespace="default", on="", **spec):
    """`on` is the node that the scheduler has selected for it."""
    spec |= {"accessModes": [access], "resources": {"requests": {"storage": size}}}
    spec |= {} if class_name is None else {"storageClassName": class_name}
    annotations = ({BOUND: "yes"} if "volumeName" in spec else {}) | ({SELECTED_NODE: on} if on else {})
    metadata = {"name": name, "namespace": namespace, "annotations": annotations}
    return _manifest("v1", "PersistentVolumeClaim", metadata, spec=spec)


def volume(
    name, class_name="", *terms, size="1Gi", access="ReadWriteOnce", driver=DRIVER, labels=None, **spec
):
    """Each term of its node affinity is a list of expressions, or a whole term."""
    spec |= {"capacity": {"storage": size}, "accessModes": [access], "storageClassName": class_name}
    spec["csi"] = {"driver": driver, "volumeHandle": name}
    if whole := [entry if isinstance(entry, dict) else {"matchExpressions": entry} for entry in terms]:
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": whole}}
    status = {"phase": "Bound" if "claimRef" in spec else "Available"}
    return _manifest(
        "v1", "PersistentVolume", {"name": name, "labels": labels or {}}, spec=spec, status=status
    )


def bound(name, *terms, namespace="default", access="ReadWriteOnce", **options):
    """A claim and its volume."""
    reference = {"namespace": namespace, "name": name}
    return [
        claim(name, "", namespace=namespace, access=access, volumeName=f"pv-{name}"),
        volume(f"pv-{name}", "", *terms, access=access, claimRef=reference, **options),
    ]


def in_zone(*zones):
    return [req(ZONE, "In", *zones)]


def leaving(manifest):
    """As it is read back after a delete that something holds up."""
    return manifest | {"metadata": manifest["metadata"] | {"deletionTimestamp": "2026-01-01T00:00:00Z"}}
