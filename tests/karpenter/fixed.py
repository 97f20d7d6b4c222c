"""The fixed questions whose answers are recorded, and the files that hold those."""

import gzip
import json
from pathlib import Path

from tests.builders import FAMILY, TYPE, ZONE, karpenter_pool, node_class, ready_node, req
from tests.random_clusters.pools import STARTUP_TAINT, TAINT, THREE_SUBNETS
from tests.refused import TERMS, changed

RECORDED = Path(__file__).with_name("recorded")
CLUSTERS = {"empty": 40, "running": 30, "settle": 30, "drifted": 12}

_DISK = {"deviceName": "/dev/xvda", "ebs": {"volumeSize": "100Gi"}}
_KUBELET = {
    "maxPods": 40,
    "podsPerCore": 8,
    "kubeReserved": {"cpu": "200m"},
    "systemReserved": {"memory": "100Mi"},
    "evictionHard": {"memory.available": "3%", "nodefs.available": "15%"},
}
CLASSES = [
    node_class(name="al2023"),
    node_class("bottlerocket@latest", name="bottlerocket"),
    node_class("al2@latest", name="al2-with-kubelet", kubelet=_KUBELET, blockDeviceMappings=[_DISK]),
    node_class(
        "bottlerocket@latest", name="bottlerocket-with-kubelet", kubelet=_KUBELET, instanceStorePolicy="RAID0"
    ),
]

_POOL = karpenter_pool(req(FAMILY, "In", "m5", "c5"))
_CLASS = node_class(
    status={"subnets": THREE_SUBNETS},
    subnetSelectorTerms=TERMS,
    securityGroupSelectorTerms=TERMS,
    blockDeviceMappings=[_DISK],
)
DRIFT_BASE = [_POOL, _CLASS, node_class(name="other"), ready_node(labels={FAMILY: "m5"})]
_OF_POOL = {
    "nothing": {},
    "weight": {"weight": 10},
    "limits": {"limits": {"cpu": 100}},
    "disruption": {"disruption": {"consolidateAfter": "1h", "consolidationPolicy": "WhenEmpty"}},
    "a label": {"template/metadata/labels": {"team": "a"}},
    "an annotation": {"template/metadata/annotations": {"team": "a"}},
    "a taint": {"template/spec/taints": [TAINT]},
    "a startup taint": {"template/spec/startupTaints": [STARTUP_TAINT]},
    "expireAfter": {"template/spec/expireAfter": "24h"},
    "expireAfter at its default": {"template/spec/expireAfter": "720h"},
    "terminationGracePeriod": {"template/spec/terminationGracePeriod": "1h"},
    "wider requirements": {"template/spec/requirements": [req(FAMILY, "In", "m5", "c5", "r5")]},
    "another type": {"template/spec/requirements": [req(TYPE, "In", "c5.large")]},
    "another zone": {"template/spec/requirements": [req(ZONE, "NotIn", "us-east-1a")]},
    "a label that the Node lacks": {"template/spec/requirements": [req("team", "In", "a")]},
    "a well-known label that its type lacks": {
        "template/spec/requirements": [req("karpenter.k8s.aws/instance-local-nvme", "Gt", "50")]
    },
    "NotIn on a label that it lacks": {"template/spec/requirements": [req("team", "NotIn", "a")]},
    "another class": {"template/spec/nodeClassRef/name": "other"},
    "minValues": {"template/spec/requirements": [req(FAMILY, "In", "m5", "c5", minValues=2)]},
}
_OF_CLASS = {
    "nothing": {},
    "the image": {"amiSelectorTerms": [{"alias": "al2023@v20260101"}]},
    "the image's family": {"amiSelectorTerms": [{"alias": "bottlerocket@latest"}]},
    "amiFamily as the alias has it": {"amiFamily": "AL2023"},
    "the role": {"role": "other"},
    "tags": {"tags": {"team": "a"}},
    "userData": {"userData": "#!/bin/bash\ntrue\n"},
    "kubelet": {"kubelet": {"maxPods": 20}},
    "a disk": {"blockDeviceMappings": [_DISK | {"ebs": {"volumeSize": "50Gi"}}]},
    "rootVolume": {"blockDeviceMappings": [_DISK | {"rootVolume": True}]},
    "rootVolume at its default": {"blockDeviceMappings": [_DISK | {"rootVolume": False}]},
    "an instance profile": {"instanceProfile": "own"},
    "ipPrefixCount": {"ipPrefixCount": 1},
    "context": {"context": "reserved"},
    "cpuOptions": {"cpuOptions": {"nestedVirtualization": "disabled"}},
    "connectionTracking": {"connectionTracking": {"udpTimeout": 40}},
    "networkInterfaces": {
        "networkInterfaces": [{"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"}]
    },
    "other subnets": {"subnetSelectorTerms": [{"id": "subnet-1"}]},
    "instanceStorePolicy": {"instanceStorePolicy": "RAID0"},
    "detailedMonitoring": {"detailedMonitoring": True},
    "detailedMonitoring at its default": {"detailedMonitoring": False},
    "metadataOptions": {"metadataOptions": {"httpPutResponseHopLimit": 2}},
    "metadataOptions at their defaults": {"metadataOptions": {"httpTokens": "required"}},
    "associatePublicIPAddress": {"associatePublicIPAddress": True},
    "other security groups": {"securityGroupSelectorTerms": [{"id": "sg-2"}]},
}
# Whether these drift is decided by what they select in the cloud, which the Go program makes up.
UP_TO_THE_CLOUD = {"class: the image", "class: other subnets", "class: other security groups"}
# The Go program has no static pools, reservations or placement groups.
UNASKED_FIELDS = {"replicas", "capacityReservationSelectorTerms", "placementGroupSelector"}
DRIFT_CHANGES = {f"pool: {name}": changed(_POOL, change) for name, change in _OF_POOL.items()}
DRIFT_CHANGES |= {f"class: {name}": changed(_CLASS, change) for name, change in _OF_CLASS.items()}


SCHEDULES = [
    *(
        "0 9 * * mon-fri",
        "30 22 * * 5",
        "*/20 * * * *",
        "0 0 * * 5/2",
        "0 0 */2 * 1",
        "0 0 1,15 * SUN",
        "? ? * * ?",
    ),
    *(
        "@daily",
        "@weekly",
        "@monthly",
        "@yearly",
        "0 12 * dec *",
        "0 0 30 2 *",
        "0 0 29 2 *",
        "5,,7 1-23/2 * * *",
    ),
    *(
        "0 0 * * 7",
        "0 0 * * 6-7",
        "0 0 L * *",
        "0 0 * * 1#2",
        "0 22-2 * * *",
        "60 0 * * *",
        "0 0 0 * *",
        "*/0 * * * *",
    ),
    *(
        "0 0 0 * * *",
        "TZ=Asia/Tokyo 0 0 * * *",
        "0 0 * * sunday",
        "0 mon * * *",
        "@dailyish",
        "0 0 * * fri-sun",
    ),
]
# Each at a minute of the last days of 2026 and the first of 2027, since 1970.
MINUTES = [29_976_480 + 433 * n for n in range(-4, 20)]
SCHEDULED_POOLS = [
    karpenter_pool(
        name=f"p{n}-{duration}",
        disruption={
            "consolidateAfter": "0s",
            "budgets": [{"nodes": "7", "schedule": schedule, "duration": duration}],
        },
    )
    for n, schedule in enumerate(SCHEDULES)
    for duration in ("10m", "30h")
]


def recorded(name):
    return json.loads(gzip.decompress((RECORDED / f"{name}.json.gz").read_bytes()))
