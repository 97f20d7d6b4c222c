"""How the time of `poolfit plan` grows with its pods, and how it stands to `report` on the same input."""

import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from devtools.operator_process import POOLFIT
from tests.builders import ZONE, daemon_set, deployment, karpenter_pool, node_class, replica
from tests.placement import HOST, apart, spread, term

ROUNDS, WORKLOADS = 3, 100
CPUS, MEMORIES = (
    ("100m", "250m", "500m", "1", "1500m"),
    ("100Mi", "256Mi", "512Mi", "1Gi", "2Gi", "4Gi", "3Gi"),
)


def specs():
    for index in range(WORKLOADS):
        own = {"app": f"app{index}"}
        constraint = [{}, spread(term(ZONE, own)), spread(term(HOST, own)), apart(term(HOST, own))][index % 4]
        yield own["app"], {"requests": {"cpu": CPUS[index % 5], "memory": MEMORIES[index % 7]}, **constraint}


def as_replicas(pods):
    return [deployment(name, replicas=pods // WORKLOADS, **spec) for name, spec in specs()]


def as_pending_pods(pods):
    found = []
    for name, spec in specs():
        for index in range(pods // WORKLOADS):
            found.append(manifest := replica(name, index, on="", **spec))
            manifest["metadata"]["labels"]["app"] = name
            manifest["metadata"]["uid"] = f"{name}-{index}"
    return found


def timed(command, path):
    start = time.perf_counter()
    output = subprocess.run(
        [POOLFIT, command, "-f", path, "-o", "json"], check=True, capture_output=True
    ).stdout
    return time.perf_counter() - start, json.loads(output)


def measure(title, make, folder):
    daemons = [daemon_set(f"agent{n}", requests={"cpu": "100m", "memory": "128Mi"}) for n in range(5)]
    paths = {pods: folder / f"{pods}.json" for pods in (2_000, 20_000)}
    for pods, path in paths.items():
        path.write_text(json.dumps([karpenter_pool(), node_class(), *daemons, *make(pods)]))
    commands = [("plan", paths[2_000]), ("plan", paths[20_000]), ("report", paths[20_000])]
    rounds = [[timed(*command) for command in commands] for _ in range(ROUNDS)]
    small, large, report = (median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True))
    plan, types = rounds[0][1][1], rounds[0][2][1]["pools"][0]["instanceTypes"]["usable"]
    assert (plan["pods"], plan["unplaced"]) == (20_000, [])
    print(f"{title}: 20,000 pods on {len(plan['nodes'])} nodes, of {types} types, take {large:.1f} s.")
    print(f"  {large / small:.1f} times 2,000 pods ({small:.1f} s); the target is 12.")
    print(f"  {large / report:.1f} times report ({report:.1f} s); the target is 5.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure("Missing replicas", as_replicas, Path(name))
        measure("Pending pods", as_pending_pods, Path(name))
