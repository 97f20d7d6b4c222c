"""Karpenter's objects, each with the field for which its CRDs refuse it, or None if they accept it."""

from copy import deepcopy

from tests.builders import TYPE, karpenter_pool, node_class, overlay, req

TERMS = [{"tags": {"karpenter.sh/discovery": "a"}}]
POOL = karpenter_pool(req(TYPE, "In", "m5.large"))
CLASS = node_class(subnetSelectorTerms=TERMS, securityGroupSelectorTerms=TERMS)
OVERLAY = overlay(req(TYPE, "In", "m5.large"))
GONE = object()


def changed(manifest, changes):
    """Each key is a path from the spec."""
    copy = deepcopy(manifest)
    for path, value in changes.items():
        *steps, last = path.split("/")
        inner = copy["spec"]
        for step in steps:
            inner = inner.setdefault(step, {})
        if value is GONE:
            del inner[last]
        else:
            inner[last] = value
    return copy


def budget(**fields):
    return {"disruption": {"consolidateAfter": "1m", "budgets": [{"nodes": "10%", **fields}]}}


def requirement(*entry, **options):
    return {"template/spec/requirements": [req(*entry, **options)]}


def volume(**ebs):
    return {"blockDeviceMappings": [{"deviceName": "/dev/xvda", "ebs": ebs}]}


NODE, BUDGET = "template.spec", "disruption.budgets[0]"
FIRST = f"{NODE}.requirements[0]"
OF_POOLS = [
    ({}, None),
    ({"replicas": 2, "limits": {"nodes": 3}}, None),
    ({"template/spec/expireAfter": "Never", "weight": 100}, None),
    (budget(schedule="0 9 * * mon-fri", duration="8h", reasons=["Drifted"]), None),
    ({"replicas": 2, "weight": 1}, ""),
    ({"replicas": 2, "limits": {"cpu": 3}}, ""),
    ({"weight": 0}, "weight"),
    ({"weight": 101}, "weight"),
    ({"weight": "1"}, "weight"),
    ({"limit": {"cpu": 3}}, "limit"),
    ({"limits": {"cpu": 1.5}}, "limits.cpu"),
    ({"template/spec/nodeClassRef": GONE}, f"{NODE}.nodeClassRef"),
    ({"template/spec/nodeClassRef/group": "karpenter.k8s.aws/v1"}, f"{NODE}.nodeClassRef.group"),
    ({"template/spec/nodeClassRef/apiVersion": "v1"}, f"{NODE}.nodeClassRef.apiVersion"),
    ({"template/spec/kubelet": {"maxPods": 20}}, f"{NODE}.kubelet"),
    ({"template/spec/expireAfter": "30d"}, f"{NODE}.expireAfter"),
    ({"template/spec/terminationGracePeriod": "Never"}, f"{NODE}.terminationGracePeriod"),
    ({"template/spec/taints": [{"key": "a", "effect": "Never"}]}, f"{NODE}.taints[0].effect"),
    ({"template/metadata/labels": {"karpenter.sh/nodepool": "a"}}, "template.metadata.labels"),
    (requirement("kubernetes.io/hostname", "In", "a"), FIRST),
    (requirement("karpenter.k8s.aws/instance-famly", "In", "m5"), FIRST),
    (requirement(TYPE, "In"), FIRST),
    (requirement(TYPE, "In", "m5.large", minValues=2), FIRST),
    (requirement(TYPE, "Exists", minValues=51), FIRST),
    (requirement("karpenter.k8s.aws/instance-cpu", "Gt", "2", "4"), FIRST),
    (requirement("karpenter.k8s.aws/instance-cpu", "In", 4), FIRST),
    ({"disruption": {"consolidationPolicy": "WhenEmpty"}}, "disruption.consolidateAfter"),
    ({"disruption": {"consolidateAfter": "1m", "expireAfter": "1h"}}, "disruption.expireAfter"),
    (
        {"disruption": {"consolidateAfter": "1m", "consolidationPolicy": "WhenUnderutilized"}},
        "disruption.consolidationPolicy",
    ),
    (budget(nodes=1), f"{BUDGET}.nodes"),
    (budget(nodes="101%"), f"{BUDGET}.nodes"),
    (budget(schedule="@daily"), BUDGET),
    (budget(schedule="@daily", duration="30s"), f"{BUDGET}.duration"),
    (budget(schedule="0 9 *", duration="1h"), f"{BUDGET}.schedule"),
    (budget(reasons=["Expired"]), f"{BUDGET}.reasons"),
]
SOFT = {"memory.available": "5%"}
OF_CLASSES = [
    ({}, None),
    ({"role": GONE, "instanceProfile": "a", "amiFamily": "Custom"}, None),
    ({"kubelet": {"evictionSoft": SOFT, "evictionSoftGracePeriod": {"memory.available": "1m"}}}, None),
    (volume(volumeSize="50Gi", volumeType="gp3"), None),
    ({"role": GONE}, "role"),
    ({"instanceProfile": "a"}, "instanceProfile"),
    ({"securityGroupSelectorTerms": GONE}, "securityGroupSelectorTerms"),
    ({"subnetSelectorTerms": [{}]}, "subnetSelectorTerms[0]"),
    ({"amiSelectorTerms": GONE, "amiFamily": "AL2023"}, "amiSelectorTerms"),
    ({"amiSelectorTerms": [{"id": "ami-1"}]}, "amiFamily"),
    ({"amiSelectorTerms": [{"alias": "al2023"}]}, "amiSelectorTerms[0].alias"),
    ({"amiSelectorTerms": [{"alias": "al2023@latest"}, {"id": "ami-1"}]}, "amiSelectorTerms"),
    ({"amiFamily": "Bottlerocket"}, "amiFamily"),
    ({"amiFamily": "AL2030"}, "amiFamily"),
    ({"userdata": "#!/bin/sh"}, "userdata"),
    ({"tags": {"karpenter.sh/nodepool": "a"}}, "tags"),
    ({"metadataOptions": {"httpTokens": "yes"}}, "metadataOptions.httpTokens"),
    (volume(volumeSize="50GB"), "blockDeviceMappings[0].ebs.volumeSize"),
    (volume(volumeType="gp3"), "blockDeviceMappings[0].ebs"),
    ({"kubelet": {"maxPod": 20}}, "kubelet.maxPod"),
    ({"kubelet": {"maxPods": "min(110, max_pods)"}}, "kubelet.maxPods"),
    ({"kubelet": {"kubeReserved": {"memory": "vcpus * 512"}}}, "kubelet.kubeReserved.memory"),
    ({"kubelet": {"systemReserved": {"gpu": "1"}}}, "kubelet.systemReserved"),
    ({"kubelet": {"evictionSoft": SOFT}}, "kubelet"),
    ({"kubelet": {"imageGCHighThresholdPercent": 50, "imageGCLowThresholdPercent": 60}}, "kubelet"),
]
OF_OVERLAYS = [
    ({"priceAdjustment": "-10%", "weight": 5}, None),
    ({"price": "0.5", "capacity": {"example.com/a": 1}}, None),
    ({"priceAdjustment": "10%"}, "priceAdjustment"),
    ({"priceAdjustment": "-101%"}, "priceAdjustment"),
    ({"price": "1", "priceAdjustment": "+1"}, ""),
    ({"price": 1}, "price"),
    ({"capacity": {"memory": "1Gi"}}, "capacity"),
    ({"weight": 0}, "weight"),
    ({"requirements": [req(TYPE, "NotIn")]}, "requirements[0]"),
]
CASES = {
    f"{manifest['kind']} {number}": (
        changed(manifest, changes),
        None if at is None else f"spec.{at}".strip("."),
    )
    for manifest, rows in ((POOL, OF_POOLS), (CLASS, OF_CLASSES), (OVERLAY, OF_OVERLAYS))
    for number, (changes, at) in enumerate(rows)
}
