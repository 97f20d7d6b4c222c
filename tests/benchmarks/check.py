"""`poolfit check` beside `report`, on a cluster in which many workloads are blocked."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from devtools.operator_process import POOLFIT
from tests.benchmarks.fleet import TYPES, node_of
from tests.benchmarks.measuring import seconds
from tests.benchmarks.verdicts import Verdicts
from tests.builders import FAMILY, ZONE, deployment, karpenter_pool, node_class, replica, req
from tests.clusters import usual_daemon_sets
from tests.placement import HOST, apart, near, spread, term
from tests.verdicts import labelled

NODES, WORKLOADS, REPLICAS, POOLS, ROUNDS = 500, 1_000, 10, 5, 3
ZONES = [f"us-east-1{letter}" for letter in "abc"]


def spec_of(index):
    """Every third is blocked, for one of five causes."""
    own, requests = {"app": f"app{index}"}, {"cpu": f"{100 + index}m", "memory": "256Mi"}
    usual = [{}, spread(term(ZONE, own)), apart(term(HOST, own))]
    blocked = [
        {"requests": requests | {"cpu": str(900 + index)}},
        {"nodeSelector": {"team": "absent"}},
        {"nodeSelector": {FAMILY: "m5"}, "requests": requests | {"memory": "200Gi"}},
        near(term(HOST, {"app": "absent"})),
        apart(term(ZONE, own)) | {"nodeSelector": {ZONE: "us-east-1z"}},
    ]
    return {"requests": requests} | (usual[index // 3 % 3] if index % 3 else blocked[index % 5])


def cluster():
    """Of each blocked workload half the pods are Pending, and the others are missing."""
    flexible = req(FAMILY, "Exists", minValues=5)
    found = [node_class(), *usual_daemon_sets()]
    found += (karpenter_pool(flexible, name=f"pool-{n}", labels={"team": f"team-{n}"}) for n in range(POOLS))
    for n in range(NODES):
        labels = {
            "karpenter.sh/nodepool": f"pool-{n % POOLS}",
            "team": f"team-{n % POOLS}",
            ZONE: ZONES[n % 3],
        }
        found.append(node_of(TYPES[n % len(TYPES)], f"node-{n}", labels))
    for index in range(WORKLOADS):
        name, spec = f"app{index}", spec_of(index)
        found.append(deployment(name, replicas=REPLICAS if index % 3 else 2 * REPLICAS, **spec))
        for n in range(REPLICAS):
            on = f"node-{(index * REPLICAS + n) % NODES}" if index % 3 else ""
            found.append(labelled(replica(name, n, on=on, **spec), app=name))
    return found


def checked(path):
    start = time.monotonic()
    result = subprocess.run([POOLFIT, "check", "-f", path, "-o", "json"], capture_output=True)
    took = time.monotonic() - start
    return took, len({f["subject"] for f in json.loads(result.stdout)["findings"] if "cause" in f})


def main():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "cluster.json")).write_text(json.dumps(cluster()))
        rounds = [
            (*checked(path), seconds(POOLFIT, "report", "-f", path, "-o", "json")) for _ in range(ROUNDS)
        ]
    check, blamed, report = map(median, zip(*rounds, strict=True))
    print(
        f"{WORKLOADS * REPLICAS:,} pods on {NODES} Nodes. {blamed} of {WORKLOADS:,} workloads have a finding."
    )
    Verdicts().judge("`check` with many blocked, against `report`", check, report, "s", 1.5)


if __name__ == "__main__":
    main()
