"""What minValues adds to the analysis of the whole catalog and 2,000 pod shapes."""

import gc
import random
import sys
import time
from statistics import median

from poolfit.analysis.analyzer import Analyzer
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    TYPE,
    ZONE,
    cluster_of,
    pool,
    replica,
    req,
    spread_over,
)
from tests.clusters import AWS, usual_daemon_sets

SHAPES, ROUNDS, ALLOWED = 2000, 31, 1.2
SELECTORS = {
    ZONE: ["us-east-1a", "us-east-1b", "us-east-1c"],
    CAPACITY_TYPE: ["spot", "on-demand"],
    "kubernetes.io/arch": ["amd64", "arm64"],
    f"{AWS}category": ["c", "m", "r"],
}


def pending_shapes():
    """All Pending, so that each is evaluated with and without minValues. One in fifty pins its family."""
    rng = random.Random(6)
    for index in range(SHAPES):
        requests = {"cpu": f"{50 + 7 * index}m", "memory": f"{rng.randint(64, 65536)}Mi"}
        selector = {
            key: rng.choice(SELECTORS[key]) for key in rng.sample(sorted(SELECTORS), rng.randint(0, 2))
        }
        selector |= {FAMILY: "r6i"} if index % 50 == 0 else {}
        spread = spread_over(ZONE) if index % 3 == 0 else {}
        yield replica(f"w{index}", on="", requests=requests, nodeSelector=selector, **spread)


def seconds(scene):
    gc.collect()
    start = time.process_time()
    result = Analyzer().analyze(scene)
    return time.process_time() - start, result.reports["general"]


def main():
    objects = [*usual_daemon_sets(), *pending_shapes()]
    flexible = pool(req(FAMILY, "Exists", minValues=10), req(TYPE, "Exists", minValues=50))
    plain = pool(req(FAMILY, "Exists"), req(TYPE, "Exists"))
    scenes = [cluster_of(manifest, *objects).view() for manifest in (plain, flexible)]
    gc.freeze()
    rounds = [[seconds(scene) for scene in scenes] for _ in range(ROUNDS)]
    without, with_min_values = (
        median(elapsed for elapsed, _ in column) for column in zip(*rounds, strict=True)
    )
    ratio = median(second / first for (first, _), (second, _) in rounds)  # of neighbours, as speed drifts
    report = rounds[0][1][1]
    broken = sum(finding.code == "WorkloadBreaksMinValues" for finding in report.findings)
    print(
        f"{report.instance_types.matching} types, {len(scenes[0].pending)} shapes, {broken} of which break "
        f"minValues; median of {ROUNDS} cold runs\n"
        f"without minValues {without * 1000:.0f} ms, with {with_min_values * 1000:.0f} ms: "
        f"{ratio:.2f} x (at most {ALLOWED})"
    )
    return ratio > ALLOWED


if __name__ == "__main__":
    sys.exit(main())
