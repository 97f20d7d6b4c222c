"""The whole `poolfit plan` command beside Karpenter's own computation, on one input."""

import json
import tempfile
from pathlib import Path
from statistics import median

from devtools.operator_process import POOLFIT
from tests.benchmarks.measuring import seconds
from tests.benchmarks.verdicts import Verdicts
from tests.builders import karpenter_pool, req
from tests.karpenter.agreement import figures_of, prices_page
from tests.karpenter.program import ask
from tests.random_clusters.clusters import RandomCluster

WORKLOADS, ROUNDS = 500, 3
BROAD = karpenter_pool(
    req("karpenter.k8s.aws/instance-category", "In", "c", "m", "r"),
    req("karpenter.k8s.aws/instance-generation", "Gt", "4"),
    labels={"team": "a"},
)


def main():
    generated = RandomCluster("benchmark", workloads=(WORKLOADS, WORKLOADS))
    manifests = [BROAD, *(m for m in generated.objects if m["kind"] != "NodePool")]
    with tempfile.TemporaryDirectory() as folder:
        cluster, prices = Path(folder, "cluster.json"), Path(folder, "prices.txt")
        cluster.write_text(json.dumps(manifests))
        prices.write_text(prices_page())
        ours, theirs = [], []
        for _ in range(ROUNDS):  # in turns, so that a slow minute falls on both
            ours.append(seconds(POOLFIT, "plan", "-f", cluster, "--karpenter-metrics", prices))
            theirs += ask("launch", manifests, prices=prices)
        print(f"{sum(w['spec']['replicas'] for w in generated.workloads)} pods")
        print(f"poolfit: {figures_of('launch', manifests, prices)}")
    print(f"Karpenter: {[(len(a['nodes']), a['hourlyCost'], len(a['unplaced'])) for a in theirs]}")
    figures = median(ours), median(answer["seconds"] for answer in theirs)
    Verdicts().judge(f"`plan` for {WORKLOADS} workloads, against Karpenter's first pass", *figures, "s", 0.2)


if __name__ == "__main__":
    main()
