"""Pools, their node class, and DaemonSets."""

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SUBNETS,
    TYPE,
    VCPUS,
    ZONE,
    affinity,
    container,
    daemon_set,
    karpenter_pool,
    node_class,
    req,
)

ARCH = "kubernetes.io/arch"
FAMILIES = ["c5", "m5", "r5", "c6i", "m6i", "r6a", "m7a", "c6g", "m7g", "r6g"]
THREE_SUBNETS = [*SUBNETS, {"id": "subnet-3", "zone": "us-east-1c", "zoneID": "use1-az4"}]
ZONES = [subnet["zone"] for subnet in THREE_SUBNETS]
TAINT = {"key": "dedicated", "value": "batch", "effect": "NoSchedule"}
STARTUP_TAINT = {"key": "example.com/starting", "effect": "NoSchedule"}
POLICIES = ["WhenEmptyOrUnderutilized", "WhenEmptyOrUnderutilized", "Balanced", "WhenEmpty"]

_BUDGETS = [
    *[[{"nodes": "100%"}], [{"nodes": "10%"}], [{"nodes": "2"}]] * 3,
    [{"nodes": "0"}],
    [{"nodes": "0", "reasons": ["Underutilized"]}, {"nodes": "50%"}],
    [{"nodes": "0", "schedule": "0 0 * * *", "duration": "1m"}, {"nodes": "1"}],
]


def random_pools(rng):
    return [_pool(rng, name) for name in ["general", "second", "third"][: rng.choice([1, 1, 2, 2, 3])]]


def _pool(rng, name):
    def sometimes(share, *entries):
        return list(entries) * (rng.random() < share)

    broad = [
        req("karpenter.k8s.aws/instance-category", "In", "c", "m", "r"),
        req("karpenter.k8s.aws/instance-generation", "Gt", "4"),
    ]
    requirements = [
        *(
            sometimes(0.25, *broad)
            or [req(FAMILY, "In", *rng.sample(FAMILIES[:7], 2), *rng.sample(FAMILIES[7:], 1))]
        ),
        req(VCPUS, "Lt", rng.choice(["9", "17", "33", "65"])),
        req(
            CAPACITY_TYPE, "In", *rng.choice([["on-demand"], ["on-demand"], ["spot"], ["spot", "on-demand"]])
        ),
        *sometimes(0.6, req(ARCH, "In", "amd64")),
        req(ZONE, "In", *rng.sample(ZONES, rng.choice([2, 3, 3, 3]))),
        *sometimes(0.25, rng.choice([req(FAMILY, "Exists", minValues=2), req(TYPE, "Exists", minValues=5)])),
    ]
    is_first = name == "general"
    return karpenter_pool(
        *requirements,
        name=name,
        taints=sometimes(0 if is_first else 0.4, TAINT),
        labels={"team": rng.choice("ab")} if rng.random() < 0.4 else {},
        limits=rng.choice(
            [{}, {}, {}, {}, {"cpu": str(rng.randint(16, 80))}, {"memory": "200Gi"}, {"nodes": "6"}]
        ),
        weight=rng.choice([1, 10, 10, 50]),
        disruption={
            "consolidationPolicy": rng.choice(POLICIES),
            "consolidateAfter": rng.choice(["0s", "1m", "1m", "10m", "10m", "10m", "Never"]),
            "budgets": rng.choice(_BUDGETS),
        },
        startup_taints=sometimes(0.2, STARTUP_TAINT),
    )


def random_class(rng):
    kubelet = rng.choice([{}, {}, {}, {"kubelet": {"maxPods": rng.choice([12, 30])}}])
    alias = rng.choice(["al2023@latest", "al2023@latest", "bottlerocket@latest"])
    return node_class(alias, status={"subnets": THREE_SUBNETS}, **kubelet)


def random_daemons(rng):
    everywhere = {"tolerations": [{"operator": "Exists"}]}
    port = {"containerPort": 9100, "hostPort": 9100}
    return rng.sample(
        [
            daemon_set("agent", requests={"cpu": "200m", "memory": "300Mi"}, **everywhere),
            daemon_set(
                "exporter", containers=[container(requests={"cpu": "50m"}, ports=[port])], **everywhere
            ),
            daemon_set("logs", requests={"cpu": "100m", "memory": "600Mi"}),
            daemon_set("zonal", requests={"cpu": "400m"}, nodeSelector={ZONE: rng.choice(ZONES)}),
            daemon_set(
                "spot", requests={"memory": "200Mi"}, nodeSelector={CAPACITY_TYPE: "spot"}, **everywhere
            ),
            daemon_set("large", requests={"cpu": "1"}, affinity=affinity([req(VCPUS, "Gt", "8")])),
        ],
        rng.randint(0, 4),
    )
