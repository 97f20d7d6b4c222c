"""`nodes`, `plan --settle`, `savings` and `drill` beside `report`, and beside Karpenter's own computation."""

import argparse
import gzip
import json
import random
import tempfile
from pathlib import Path
from statistics import median

from devtools.operator_process import POOLFIT
from tests.benchmarks.fleet import node_of
from tests.benchmarks.measuring import seconds
from tests.benchmarks.verdicts import Verdicts
from tests.builders import (
    CAPACITY_TYPE,
    VCPUS,
    ZONE,
    daemon_of,
    daemon_pod,
    deployment,
    karpenter_pool,
    node_class,
    req,
)
from tests.karpenter.agreement import figures_of, prices_page
from tests.karpenter.program import ask
from tests.placement import HOST, apart, spread, term
from tests.random_clusters.nodes import pending_replica
from tests.random_clusters.pools import ARCH, THREE_SUBNETS, ZONES

ROUNDS, PODS_PER_NODE, REPLICAS, POOLS = 3, 20, 10, 3
TYPES = ("m5a.4xlarge", "c6a.4xlarge", "m6i.4xlarge", "r6a.4xlarge")


def scaled_down(nodes):
    """Twenty pods take about 60% of a Node's cpu. Some workloads spread, and a few hold their Nodes."""
    rng, daemon = random.Random(nodes), daemon_of("300Mi")
    requirements = [
        req("karpenter.k8s.aws/instance-category", "In", "c", "m", "r"),
        req("karpenter.k8s.aws/instance-generation", "Gt", "4"),
        req(VCPUS, "Lt", "33"),
        req(ARCH, "In", "amd64"),
        req(CAPACITY_TYPE, "In", "on-demand"),
    ]
    found = [node_class(status={"subnets": THREE_SUBNETS}), daemon]
    found += (karpenter_pool(*requirements, name=f"pool-{n}", labels={"team": f"t{n}"}) for n in range(POOLS))
    places = {}
    for n in range(nodes):
        team, zone, name = n % POOLS, n // POOLS % len(ZONES), f"node-{n}"
        labels = {"karpenter.sh/nodepool": f"pool-{team}", "team": f"t{team}", ZONE: ZONES[zone]}
        found.append(node_of(rng.choice(TYPES), name, labels | {"karpenter.sh/registered": "true"}))
        found.append(daemon_pod(node_name=name, phase="Running", **daemon["spec"]["template"]["spec"]))
        places.setdefault((team, zone), []).append(name)
    for index in range(nodes * PODS_PER_NODE // REPLICAS):
        workload = _workload(rng, f"app{index}", index % POOLS)
        found += [workload, *[_autoscaler(workload)] * (index % 4 == 0)]
        for n in range(REPLICAS):
            names = places[index % POOLS, (index // POOLS + n) % len(ZONES)]
            names.append(names.pop(0))
            found.append(pending_replica(workload, n, on=names[-1], phase="Running"))
    for manifest in (m for m in found if m["kind"] == "Pod"):
        manifest["metadata"]["uid"] = manifest["metadata"]["name"]  # as a server has them
    return found


def _autoscaler(workload):
    name = workload["metadata"]["name"]
    spec = {"maxReplicas": 2 * REPLICAS, "scaleTargetRef": {"kind": "Deployment", "name": name}}
    return {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name},
        "spec": spec,
    }


def _workload(rng, name, team):
    own, soft = {"app": name}, {"whenUnsatisfiable": "ScheduleAnyway"}
    constraints = [{}, {}, spread(term(ZONE, own)), spread(term(HOST, own) | soft), apart(term(HOST, own))]
    requests = {
        "cpu": f"{rng.choice([100, 200, 250, 500, 750, 1000])}m",
        "memory": f"{rng.choice([256, 512, 1024, 2048])}Mi",
    }
    manifest = deployment(
        name,
        replicas=REPLICAS,
        requests=requests,
        nodeSelector={"team": f"t{team}"},
        **rng.choice(constraints),
    )
    if rng.random() < 0.004:
        manifest["spec"]["template"]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    return manifest


def beside_report(folder, verdicts):
    (path := folder / "large.json").write_text(json.dumps(scaled_down(500)))
    commands = [["report"], ["nodes"], ["plan", "--settle"], ["savings"], ["drill"]]
    rounds = [[seconds(POOLFIT, *command, "-f", path) for command in commands] for _ in range(ROUNDS)]
    report, *others = map(median, zip(*rounds, strict=True))
    for command, took, most in zip(commands[1:], others, (4, 4, 10, 10), strict=True):
        verdicts.judge(f"`{' '.join(command)}` at 500 Nodes, against `report`", took, report, "s", most)


def beside_karpenter(folder, verdicts, recorded):
    manifests, page = scaled_down(125), prices_page()
    if recorded:
        lines = gzip.decompress((recorded / "karpenter-answers.jsonl.gz").read_bytes()).splitlines()
        manifests = next(case["items"] for case in map(json.loads, lines) if case["name"] == "large")
        page = gzip.decompress((recorded / "karpenter-prices.txt.gz").read_bytes()).decode()
    (path := folder / "cluster.json").write_text(json.dumps(manifests))
    (prices := folder / "prices.txt").write_text(page)
    command = POOLFIT, "plan", "--settle", "-f", path, "--karpenter-metrics", prices
    before, (theirs,), after = seconds(*command), ask("settle", manifests, prices=prices), seconds(*command)
    print(f"poolfit: {figures_of('settle', manifests, prices)}. Karpenter: {theirs['hourlyCost']}")
    title = f"`plan --settle` at {sum(m['kind'] == 'Node' for m in manifests)} Nodes, against Karpenter"
    verdicts.judge(title, (before + after) / 2, theirs["disruptionSeconds"], "s", 0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", choices=["report", "karpenter"])
    parser.add_argument("--recorded", type=Path, help="a folder of recorded answers, to settle its `large`")
    options, verdicts = parser.parse_args(), Verdicts()
    with tempfile.TemporaryDirectory() as folder:
        if options.skip != "report":
            beside_report(Path(folder), verdicts)
        if options.skip != "karpenter":
            beside_karpenter(Path(folder), verdicts, options.recorded)


if __name__ == "__main__":
    main()
