"""Whole clusters, for the tests that need more than a few objects."""

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    ZONE,
    affinity,
    claiming,
    container,
    daemon_pod,
    daemon_set,
    instance_catalog,
    karpenter_pool,
    node_class,
    own_pool,
    pod,
    pool,
    ready_node,
    replica,
    req,
    revision,
    runtime_class,
    spread_over,
    zonal_volume,
)

AWS = "karpenter.k8s.aws/instance-"
LINUX = {"kubernetes.io/os": "linux"}
NOT_FARGATE = affinity([req("eks.amazonaws.com/compute-type", "NotIn", "fargate", "auto")])


def usual_daemon_sets():
    def daemon(name, cpu=None, memory=None, *, port=None, limits=None, **spec):
        requests = {key: value for key, value in (("cpu", cpu), ("memory", memory)) if value}
        ports = [{"containerPort": port}] if port else []
        containers = [container(requests=requests, limits=limits, ports=ports)]
        return daemon_set(
            name, containers=containers, hostNetwork=bool(port), tolerations=[{"operator": "Exists"}], **spec
        )

    return [
        daemon("aws-node", "50m", port=61678, affinity=NOT_FARGATE),
        daemon("kube-proxy", "100m", port=10249, affinity=NOT_FARGATE),
        daemon("ebs-csi-node", "30m", "120Mi", nodeSelector=LINUX, affinity=NOT_FARGATE),
        daemon(
            "ebs-csi-node-windows", "30m", "120Mi", port=9100, nodeSelector={"kubernetes.io/os": "windows"}
        ),
        daemon("efs-csi-node", nodeSelector=LINUX, port=9809),
        daemon("pod-identity-agent", port=80),
        daemon("node-exporter", "10m", "32Mi", port=9100, nodeSelector=LINUX),
        daemon("fluent-bit", "50m", limits={"memory": "250Mi"}),
        daemon("otel-agent", limits={"cpu": "200m", "memory": "256Mi"}),
        daemon("node-local-dns", "25m", "5Mi", port=53),
        daemon("secrets-store-csi", "70m", "140Mi", nodeSelector=LINUX),
        daemon("termination-handler", "10m", "64Mi", nodeSelector={CAPACITY_TYPE: "spot"}),
        daemon("device-plugin", affinity=affinity([req(f"{AWS}gpu-count", "Exists")])),
        daemon("dcgm-exporter", "100m", "128Mi", nodeSelector={"nvidia.com/gpu.present": "true"}),
    ]


def healthy_karpenter_cluster():
    """A broad pool, and two nodes that are a little larger than modelled, as real ones are."""
    devices = {"hugepages-2Mi": "0", "vpc.amazonaws.com/pod-eni": "9"}
    return [
        karpenter_pool(
            req(f"{AWS}category", "In", "c", "g", "m", "r", "t"),
            req(f"{AWS}generation", "Gt", "2"),
            req(FAMILY, "Exists", minValues=5),
            req(CAPACITY_TYPE, "In", "spot", "on-demand", "reserved"),
            limits={"cpu": "1000"},
        ),
        node_class(),
        *usual_daemon_sets(),
        ready_node("a", capacity=devices, allocatable=devices, labels={FAMILY: "m5"}),
        ready_node(
            "b",
            "t3.medium",
            capacity={"memory": "3931728Ki", "pods": "17"},
            allocatable={"memory": "3376720Ki", "pods": "17"},
            labels={FAMILY: "t3", ZONE: "us-east-1b", CAPACITY_TYPE: "spot"},
        ),
    ]


SECRET = "hunter2"


def eventful_cluster():
    """Something of every kind that a report reads, with secrets wherever people put them."""
    only_zonal = {"nodeSelector": {"team": "z"}}
    racks = {
        "nodeSelector": {"matchLabels": {"rack": "a"}},
        "catalog": {"source": "InstanceCatalog", "name": "metal"},
    }
    objects = [
        *(entry for entry in healthy_karpenter_cluster() if entry["kind"] != "EC2NodeClass"),
        node_class(
            userData=f"export TOKEN={SECRET}",
            tags={"token": SECRET},
            blockDeviceMappings=[
                {"deviceName": "/dev/xvda", "ebs": {"volumeSize": "20Gi", "kmsKeyID": SECRET}}
            ],
        ),
        pool(
            req(ZONE, "In", "us-east-1a", "us-east-1b", minValues=2),
            req(FAMILY, "In", "m5"),
            name="zonal",
            labels={"team": "z"},
        ),
        own_pool("racks", **racks, node={"kubelet": {"systemReserved": {"memory": "1Gi"}}}),
        instance_catalog(
            {"name": "rack", "capacity": {"cpu": 8, "memory": "64Gi"}, "offerings": [{"price": "1.5"}]}
        ),
        ready_node("c", group={"eks.amazonaws.com/nodegroup": "web"}, image="Bottlerocket OS"),
        runtime_class(overhead={"podFixed": {"cpu": "10m"}}),
        daemon_set("sandboxed", runtimeClassName="sandbox"),
        zonal_volume("us-east-1a"),
        replica("db", on="", **claiming(), **only_zonal),
        replica("spread", on="", **spread_over(ZONE), **only_zonal),
        replica("huge", on="", requests={"cpu": "9000"}),
        daemon_pod("aws-node", "a", requests={"cpu": "100m"}),
        daemon_pod("kube-proxy", "a", requests={"cpu": "150m"}, generation="0"),
        revision(usual_daemon_sets()[1], "0"),
        pod("sized", on="a", resources={"requests": {"memory": "1Gi"}}),
    ]
    for manifest in objects:
        manifest["metadata"].setdefault("annotations", {})["note"] = SECRET
        if manifest["kind"] == "NodePool" and "template" in manifest["spec"]:
            manifest["spec"]["template"]["metadata"]["annotations"] = {"note": SECRET}
        holder = manifest.get("data", manifest)
        spec = holder["spec"].get("template", holder).get("spec", {}) if "spec" in holder else {}
        for entry in spec.get("containers", ()):
            entry |= {"env": [{"name": "TOKEN", "value": SECRET}], "command": ["run", SECRET]}
    return objects
