"""The fixed questions whose answers are recorded, and the files that hold those."""

import gzip
import json
from pathlib import Path

from tests.builders import FAMILY, TYPE, ZONE, karpenter_pool, node_class, ready_node, req
from tests.random_clusters.pools import STARTUP_TAINT, TAINT, THREE_SUBNETS
from tests.refused import TERMS, changed

RECORDED = Path(__file__).with_name("recorded")
CLUSTERS = {"empty": 40, "running": 30, "settle": 30}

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
    status={"subnets": THREE_SUBNETS}, subnetSelectorTerms=TERMS, securityGroupSelectorTerms=TERMS
)
DRIFT_BASE = [_POOL, _CLASS, ready_node(labels={FAMILY: "m5"})]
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
    "a disk": {"blockDeviceMappings": [_DISK]},
    "instanceStorePolicy": {"instanceStorePolicy": "RAID0"},
    "detailedMonitoring": {"detailedMonitoring": True},
    "detailedMonitoring at its default": {"detailedMonitoring": False},
    "metadataOptions": {"metadataOptions": {"httpPutResponseHopLimit": 2}},
    "metadataOptions at their defaults": {"metadataOptions": {"httpTokens": "required"}},
    "associatePublicIPAddress": {"associatePublicIPAddress": True},
    "other security groups": {"securityGroupSelectorTerms": [{"id": "sg-2"}]},
}
DRIFT_CHANGES = {f"pool: {name}": changed(_POOL, change) for name, change in _OF_POOL.items()}
DRIFT_CHANGES |= {f"class: {name}": changed(_CLASS, change) for name, change in _OF_CLASS.items()}


def recorded(name):
    return json.loads(gzip.decompress((RECORDED / f"{name}.json.gz").read_bytes()))
