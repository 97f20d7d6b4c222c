"""Manifests that are valid on a real API server, and a shortcut to the report on them."""

from poolfit.analysis.analyzer import Analyzer
from poolfit.cluster.kinds import KINDS, WATCHED
from poolfit.cluster.state import ClusterState

TYPE = "node.kubernetes.io/instance-type"
FAMILY = "karpenter.k8s.aws/instance-family"
SIZE = "karpenter.k8s.aws/instance-size"
VCPUS = "karpenter.k8s.aws/instance-cpu"
ZONE = "topology.kubernetes.io/zone"
REGION = "topology.kubernetes.io/region"
CAPACITY_TYPE = "karpenter.sh/capacity-type"

OPTIONAL_KINDS = [kind for kind in WATCHED if kind.optional]


def req(key, operator, *values, **more):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {}), **more}


def pool(*requirements, name="general", taints=(), labels=None, template=None, **spec):
    inner = {"requirements": list(requirements), "taints": list(taints), **(template or {})}
    return {
        "apiVersion": "poolfit.dev/v1alpha1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": {"metadata": {"labels": labels or {}}, "spec": inner}, **spec},
    }


def three_families(**spec):
    types = req(TYPE, "In", "m5.large", "c5.large", "r5.large")
    return pool(types, req(FAMILY, "Exists", minValues=3), **spec)


def container(name="main", *, requests=None, limits=None, **more):
    resources = {"requests": requests or {}, "limits": limits or {}}
    return {"name": name, "image": "example.com/app:1", "resources": resources, **more}


def affinity(*terms):
    """Each term is a list of expressions, or a whole term."""
    whole = [term if isinstance(term, dict) else {"matchExpressions": term} for term in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": whole}}}


def daemon_set(name="agent", *, requests=None, **spec):
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container(requests=requests)], **spec},
    }
    return {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def pod_level_daemon(memory):
    return daemon_set(resources={"limits": {"cpu": "300m", "memory": memory}})


def daemon_of(memory):
    """Like a pod_level_daemon, but Karpenter too can tell its size."""
    return daemon_set(requests={"cpu": "300m", "memory": memory})


def node(name="node-1", *, pool="general", labels=None, allocatable=None, taints=()):
    allocatable = allocatable or {"cpu": "1930m", "memory": "7000Mi", "pods": "29"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {"karpenter.sh/nodepool": pool, TYPE: "m5.large", **(labels or {})},
        },
        "spec": {"taints": list(taints)},
        "status": {"capacity": {**allocatable, "cpu": "2", "memory": "7600Mi"}, "allocatable": allocatable},
    }


def pod(name="web", *, on="node-1", requests=None, owner=None, phase=None, **spec):
    manifest = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": "default"},
        "spec": {"containers": [container(requests=requests)], "nodeName": on, **spec},
    }
    if owner:
        reference = {"apiVersion": "apps/v1", "kind": owner, "name": "owner", "uid": "1", "controller": True}
        manifest["metadata"]["ownerReferences"] = [reference]
    if phase:
        manifest["status"] = {"phase": phase}
    return manifest


def workloads_of_every_kind(**spec):
    def of_kind(kind, **fields):
        metadata = {"name": "agent", "namespace": "default"}
        return {"apiVersion": KINDS[kind].api_version, "kind": kind, "metadata": metadata, **fields}

    usual = daemon_set(**spec)["spec"]
    job = {"template": daemon_set(restartPolicy="Never", **spec)["spec"]["template"]}
    return [
        pod("agent", **spec),
        *(of_kind(kind, spec=usual) for kind in ("DaemonSet", "Deployment", "ReplicaSet", "StatefulSet")),
        of_kind("ReplicationController", spec={"template": usual["template"]}),
        of_kind("PodTemplate", template=usual["template"]),
        of_kind("Job", spec=job),
        of_kind("CronJob", spec={"schedule": "0 0 * * *", "jobTemplate": {"spec": job}}),
    ]


def limit_range(*items, name="limits", namespace="default"):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "v1", "kind": "LimitRange", "metadata": metadata, "spec": {"limits": list(items)}}


def runtime_class(name="sandbox", **fields):
    return {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": name},
        "handler": "runsc",
        **fields,
    }


def kind_of(manifest):
    is_karpenters = (manifest.get("apiVersion"), manifest["kind"]) == ("karpenter.sh/v1", "NodePool")
    return "KarpenterNodePool" if is_karpenters else manifest["kind"]


def address(manifest):
    resource, metadata = KINDS[kind_of(manifest)], manifest["metadata"]
    return resource, resource.key(metadata.get("namespace"), metadata["name"])


def cluster_of(*manifests):
    cluster = ClusterState()
    for manifest in manifests:
        cluster.put(*address(manifest), manifest)
    return cluster


def analysis_of(cluster, analyzer=None):
    return (analyzer or Analyzer()).analyze(cluster.view(with_usage=True))


def analyse(pool_manifest, *others):
    return analysis_of(cluster_of(pool_manifest, *others)).reports[pool_manifest["metadata"]["name"]]


def report(pool_manifest, *others):
    return analyse(pool_manifest, *others).to_json()


def rows(status):
    return {row["instanceType"]: row for row in status["capacity"]}


def condition(status, name):
    return next(entry for entry in status["conditions"] if entry["type"] == name)


def findings(status, code):
    return [finding for finding in status["findings"] if finding["code"] == code]


def alarms(status):
    return [finding["code"] for finding in status["findings"] if finding["severity"] != "Info"]


def karpenter_pool(*requirements, name="general", node_class="default", startup_taints=(), **options):
    reference = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": node_class}
    template = {"nodeClassRef": reference} | ({"startupTaints": startup_taints} if startup_taints else {})
    manifest = pool(*requirements, name=name, template=template, **options)
    return manifest | {"apiVersion": "karpenter.sh/v1"}


SUBNETS = [
    {"id": "subnet-1", "zone": "us-east-1a", "zoneID": "use1-az1"},
    {"id": "subnet-2", "zone": "us-east-1b", "zoneID": "use1-az2"},
]


def settings_hash(value, version="v4"):
    prefix = "karpenter.k8s.aws/ec2nodeclass-hash"
    return {prefix: value, f"{prefix}-version": version}


def node_class(alias="al2023@latest", *, name="default", annotations=None, status=None, **spec):
    return {
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": name, "annotations": annotations or {}},
        "spec": {"amiSelectorTerms": [{"alias": alias}], "role": "node", **spec},
        "status": {"subnets": SUBNETS} if status is None else status,
    }


def own_pool(name="general", **spec):
    return {
        "apiVersion": "poolfit.dev/v1alpha1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": spec,
    }


def follower(name="general", **spec):
    return own_pool(name, karpenterNodePoolRef={"name": name}, **spec)


def instance_catalog(*types, name="metal"):
    return own_pool(name, instanceTypes=list(types)) | {"kind": "InstanceCatalog"}


def ready_node(
    name="node-1",
    instance_type="m5.large",
    *,
    capacity=None,
    allocatable=None,
    group=None,
    labels=None,
    annotations=None,
    image="",
    taints=(),
):
    """A real m5.large unless told otherwise. It is Karpenter's, unless given the labels of a node group."""
    membership = group or {"karpenter.sh/nodepool": "general", "karpenter.sh/initialized": "true"}
    place = {REGION: "us-east-1", ZONE: "us-east-1a", CAPACITY_TYPE: "on-demand", "kubernetes.io/os": "linux"}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name,
            "labels": {
                **membership,
                **place,
                TYPE: instance_type,
                "kubernetes.io/hostname": name,
                **(labels or {}),
            },
            "annotations": annotations or {},
        },
        "spec": {"taints": list(taints)},
        "status": {
            "capacity": {"cpu": "2", "memory": "7845568Ki", "pods": "29", "ephemeral-storage": "20893676Ki"}
            | (capacity or {}),
            "allocatable": {
                "cpu": "1930m",
                "memory": "7155392Ki",
                "pods": "29",
                "ephemeral-storage": "18181869946",
            }
            | (allocatable or {}),
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"osImage": image},
        },
    }


def daemon_pod(daemon="agent", node_name="node-1", *, bound=True, generation="1", created="1", **options):
    """As the DaemonSet controller makes it: its affinity names one node."""
    only_there = affinity({"matchFields": [req("metadata.name", "In", node_name)]})
    on = node_name if bound else ""
    manifest = pod(f"{daemon}-{node_name}", on=on, owner="DaemonSet", affinity=only_there, **options)
    manifest["metadata"]["ownerReferences"][0]["name"] = daemon
    manifest["metadata"] |= {
        "uid": "stored",
        "labels": {"pod-template-generation": generation, "controller-revision-hash": f"hash-{generation}"},
        "creationTimestamp": f"2026-01-0{created}T00:00:00Z",
    }
    return manifest


def revision(of_daemon_set, generation):
    """Of this template, as the daemon pods of this generation were made from."""
    name = of_daemon_set["metadata"]["name"]
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": name, "uid": "1", "controller": True}
    return {
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {
            "name": f"{name}-hash-{generation}",
            "namespace": "default",
            "labels": {"controller-revision-hash": f"hash-{generation}"},
            "ownerReferences": [owner],
        },
        "data": {"spec": {"template": of_daemon_set["spec"]["template"]}},
        "revision": int(generation),
    }


def static_pod(name, node_name="node-1", **options):
    return pod(f"{name}-{node_name}", on=node_name, owner="Node", **options)


def followed(*manifests, **overrides):
    """The report on the pool that follows Karpenter's `general`."""
    return report(follower(**overrides), *manifests)


def deployment(name="web", *, replicas=1, **spec):
    manifest = daemon_set(name, **spec) | {"kind": "Deployment"}
    manifest["spec"]["replicas"] = replicas
    return manifest


def replica(name="web", index=0, **options):
    """A pod of the Deployment of that name."""
    manifest = pod(f"{name}-5d4f-{index}", owner="ReplicaSet", **options)
    manifest["metadata"]["ownerReferences"][0]["name"] = f"{name}-5d4f"
    manifest["metadata"]["labels"] = {"pod-template-hash": "5d4f"}
    return manifest


def spread_over(key, when="DoNotSchedule"):
    constraint = {"maxSkew": 1, "topologyKey": key, "whenUnsatisfiable": when, "labelSelector": {}}
    return {"topologySpreadConstraints": [constraint]}


def claiming(claim="data"):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}


def zonal_volume(zone, claim="data", key="topology.ebs.csi.aws.com/zone"):
    driver = key.removeprefix("topology.").partition("/")[0] if ".csi." in key else "ebs.csi.aws.com"
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "csi": {"driver": driver, "volumeHandle": "vol-1"},
        "claimRef": {"namespace": "default", "name": claim},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [req(key, "In", zone)]}]}},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"pv-{claim}"}, "spec": spec}


def cluster_findings(*manifests):
    return [finding.to_json() for finding in analysis_of(cluster_of(*manifests)).findings]


def env(**variables):
    return [{"name": name, "value": value} for name, value in variables.items()]


def aws_node(**variables):
    return daemon_set("aws-node", containers=[container("aws-node", env=env(**variables))])


def karpenter_pod(name="karpenter-1", *, created="1", **variables):
    manifest = pod(name, on="elsewhere", containers=[container("controller", env=env(**variables))])
    manifest["metadata"] |= {
        "labels": {"app.kubernetes.io/name": "karpenter"},
        "creationTimestamp": f"2026-01-0{created}T00:00:00Z",
    }
    return manifest


def karpenter_deployment(**variables):
    manifest = deployment("karpenter", containers=[container("controller", env=env(**variables))])
    manifest["metadata"]["labels"] = {"app.kubernetes.io/name": "karpenter"}
    return manifest


def gates_on(*names):
    return karpenter_pod(FEATURE_GATES=",".join(f"{name}=true" for name in names))


def overlay(*requirements, name="extra", **spec):
    """As Karpenter has accepted it."""
    return {
        "apiVersion": "karpenter.sh/v1alpha1",
        "kind": "NodeOverlay",
        "metadata": {"name": name},
        "spec": {"requirements": list(requirements), **spec},
        "status": {"conditions": [{"type": "ValidationSucceeded", "status": "True"}]},
    }


def pending(**amounts):
    """A Pending pod that requests these. `__` in a name stands for `example.com/`."""
    limits = {name.replace("__", "example.com/"): amount for name, amount in amounts.items()}
    return pod(on="", containers=[container(limits=limits)])
