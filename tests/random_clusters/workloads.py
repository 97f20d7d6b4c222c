"""Deployments and StatefulSets, with the constraints that people give them."""

from tests.builders import CAPACITY_TYPE, FAMILY, ZONE, affinity, container, deployment, req
from tests.placement import HOST, apart, claim, near, spread, storage_class, term
from tests.random_clusters.pools import ARCH, FAMILIES, TAINT, ZONES

EBS = "ebs.csi.aws.com"
STORAGE_CLASSES = [
    storage_class("gp3", provisioner=EBS),
    storage_class("gp3-a", {ZONE: ZONES[:1]}, provisioner=EBS),
]

_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def random_workloads(rng, count):
    names = [f"app{n}" for n in range(count)]
    return [_workload(rng, name, rng.choice(names)) for name in names]


def _preferring(kind, entry):
    return {"affinity": {kind: {_PREFERRED: [{"weight": 50, **entry}]}}}


def _constraints(rng, own, other):
    key, soft = rng.choice([HOST, ZONE]), {"whenUnsatisfiable": "ScheduleAnyway"}
    in_zone = {"matchExpressions": [req(ZONE, "In", rng.choice(ZONES))]}
    return rng.choice(
        [
            *[{}] * 5,
            spread(term(ZONE, own) | {"maxSkew": rng.choice([1, 2])}),
            spread(term(HOST, own) | {"maxSkew": rng.choice([1, 3])}),
            spread(term(key, own) | soft),
            spread(term(ZONE, own), term(HOST, own) | soft),
            spread(term(CAPACITY_TYPE, own)),
            apart(term(HOST, own)),
            apart(term(key, rng.choice([own, other]))),
            near(term(key, other)),
            _preferring("podAntiAffinity", {"podAffinityTerm": term(key, own)}),
            _preferring("podAffinity", {"podAffinityTerm": term(key, other)}),
            _preferring("nodeAffinity", {"preference": in_zone}),
            {"nodeSelector": rng.choice([{ZONE: rng.choice(ZONES)}, {CAPACITY_TYPE: "on-demand"}])},
            {"nodeSelector": rng.choice([{ARCH: "amd64"}, {ARCH: "arm64"}, {"team": "a"}])},
            {
                "affinity": affinity(
                    [req(FAMILY, "In", *rng.sample(FAMILIES, 4))], [req(CAPACITY_TYPE, "In", "spot")]
                )
            },
        ]
    )


def _workload(rng, name, other):
    requests = {
        "cpu": rng.choice(["100m", "250m", "500m", "1", "2", "3"]),
        "memory": rng.choice(["200Mi", "512Mi", "1Gi", "2Gi", "5Gi"]),
    }
    ports = [{"containerPort": 80, "hostPort": 8080}] * (rng.random() < 0.1)
    manifest = deployment(
        name,
        replicas=rng.randint(1, 12),
        containers=[container(requests=requests, ports=ports)],
        tolerations=[{"key": TAINT["key"], "operator": "Exists"}] * (rng.random() < 0.4),
        **_constraints(rng, {"app": name}, {"app": other}),
    )
    if rng.random() < 0.15:
        template = {
            "metadata": {"name": "data"},
            "spec": claim("data", rng.choice(["gp3", "gp3", "gp3-a"]))["spec"],
        }
        manifest["spec"] |= {
            "volumeClaimTemplates": [template],
            "serviceName": name,
            "podManagementPolicy": "Parallel",
        }
        manifest["kind"] = "StatefulSet"
    return manifest
