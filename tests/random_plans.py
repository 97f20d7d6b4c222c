"""Seeded clusters with more pods than their Nodes hold. They are valid on a real API server."""

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    TYPE,
    ZONE,
    affinity,
    container,
    daemon_set,
    deployment,
    pool,
    ready_node,
    req,
)
from tests.placement import HOST, apart, labelled_pod, near, spread, term

ZONES = ["us-east-1a", "us-east-1b", "us-east-1c"]
TYPES = [f"{family}.{size}" for family in ("c5", "m5", "r5") for size in ("large", "xlarge", "2xlarge")]
TAINT = {"key": "dedicated", "value": "batch", "effect": "NoSchedule"}


def random_cluster(rng):
    """Every workload's pods have the label `app`, with its name."""
    pools = [_pool(rng, name) for name in ["general", "second", "third"][: rng.randint(1, 3)]]
    daemons = [
        daemon_set(
            "agent", requests={"cpu": "200m", "memory": "300Mi"}, tolerations=[{"operator": "Exists"}]
        ),
        daemon_set("zonal", requests={"cpu": "400m"}, nodeSelector={ZONE: rng.choice(ZONES)}),
    ][: rng.randint(0, 2)]
    names = [f"app{n}" for n in range(rng.randint(2, 6))]
    nodes = [ready_node(f"node-{n}", labels={ZONE: rng.choice(ZONES)}) for n in range(rng.randint(0, 3))]
    running = [
        labelled_pod(
            f"old-{n}",
            {"app": "old"},
            on=node["metadata"]["name"],
            requests={"cpu": rng.choice(["100m", "900m"])},
            **rng.choice([{}, apart(term(rng.choice([HOST, ZONE]), {"app": rng.choice(names)}))]),
        )
        for n, node in enumerate(nodes)
    ]
    return [*pools, *daemons, *nodes, *running, *(_workload(rng, name, names) for name in names)]


def _pool(rng, name):
    requirements = [
        req(TYPE, "In", *rng.sample(TYPES, rng.randint(2, len(TYPES)))),
        req(ZONE, "In", *rng.sample(ZONES, rng.choice([2, 3, 3, 3]))),
        req(CAPACITY_TYPE, "In", *rng.choice([["on-demand"], ["spot"], ["spot", "on-demand"]])),
        *[req(FAMILY, "Exists", minValues=2)] * (rng.random() < 0.3),
    ]
    limits = rng.choice([{}, {}, {"cpu": str(rng.randint(8, 40))}, {"memory": "100Gi"}, {"nodes": "4"}])
    taints = [TAINT] * (name != "general" and rng.random() < 0.4)
    return pool(*requirements, name=name, taints=taints, limits=limits, weight=rng.randint(1, 3))


def _workload(rng, name, names):
    own, other = {"app": name}, {"app": rng.choice(names)}
    key = rng.choice([HOST, ZONE])
    constraints = [
        {},
        spread(term(ZONE, own) | {"maxSkew": rng.choice([1, 2])}),
        spread(term(HOST, own) | {"maxSkew": rng.choice([1, 3])}),
        spread(term(ZONE, own), term(HOST, own) | {"whenUnsatisfiable": "ScheduleAnyway"}),
        spread(term(CAPACITY_TYPE, own)),
        apart(term(key, own)),
        apart(term(key, other)),
        near(term(key, other)),
        {"nodeSelector": {ZONE: rng.choice(ZONES)}},
        {"affinity": affinity([req(TYPE, "In", *rng.sample(TYPES, 3))], [req(CAPACITY_TYPE, "In", "spot")])},
    ]
    requests = {"cpu": rng.choice(["100m", "500m", "1", "3"]), "memory": rng.choice(["200Mi", "1Gi", "5Gi"])}
    ports = [{"containerPort": 80, "hostPort": 8080}] * (rng.random() < 0.15)
    return deployment(
        name,
        replicas=rng.randint(1, 12),
        containers=[container(requests=requests, ports=ports)],
        tolerations=[{"key": TAINT["key"], "operator": "Exists"}] * (rng.random() < 0.5),
        **rng.choice(constraints),
    )
