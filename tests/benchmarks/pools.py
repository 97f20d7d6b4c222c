"""The operator with 60 broad pools, against 6."""

import itertools
import time
from statistics import median
from typing import NamedTuple

from devtools.control_plane import ControlPlane
from devtools.operator_process import Operator
from devtools.processes import wait_for
from tests.benchmarks import teams
from tests.benchmarks.measuring import Probes, cpu_seconds, megabytes
from tests.e2e.api import Api
from tests.e2e.karpenter_crds import KarpenterCrds

EDITED, ROUNDS, PATIENCE = "secrets-store-csi", 3, 600
# Each edit is given this long, and what the operator uses in as long a time at rest is taken off.
WINDOW_SECONDS = 15
CHART_LIMIT_MB = 512 * 2**20 / 1e6


class Figures(NamedTuple):
    peak: float
    edit: float
    image_edit: float


def edit(api, **fields):
    stored = api.get("DaemonSet", EDITED)
    stored["spec"]["template"]["spec"]["containers"][0] |= fields
    api.replace_spec(stored)


def seconds_to_grow(api, memory):
    """Until every pool's status shows it."""

    def shows(name):
        rows = api.get("NodePool", name)["status"]["daemonSetOverhead"]["daemonSets"]
        return any(row["name"] == EDITED and row["requests"]["memory"] == memory for row in rows)

    names, start = [pool["metadata"]["name"] for pool in api.list("NodePool")], time.monotonic()
    edit(api, resources={"requests": {"cpu": "70m", "memory": memory}})
    # The last is likely to be written last, and the others are then asked only once.
    for name in reversed(names):
        wait_for(name, lambda name=name: shows(name), PATIENCE)
    return time.monotonic() - start


def with_pools(count):
    with ControlPlane() as plane:
        KarpenterCrds(plane.http).install()
        api, serial, latencies = Api(plane), itertools.count(201), []
        api.create(*teams.cluster(count))
        api.create(*teams.running(api.get("DaemonSet", EDITED), count))
        with Operator(plane) as operator:

            def cost(action):
                before, end = cpu_seconds(operator.popen.pid), time.monotonic() + WINDOW_SECONDS
                action()
                time.sleep(max(end - time.monotonic(), 1))
                return cpu_seconds(operator.popen.pid) - before

            def usual_cost(action):
                return median(cost(action) for _ in range(ROUNDS))

            probes = Probes(operator.url)
            with probes.running():
                wait_for("/readyz", lambda: operator.probe("/readyz") == 200, PATIENCE)
                time.sleep(WINDOW_SECONDS)
            idle = usual_cost(lambda: None)
            # First, while the pods that run are still sized like the template.
            imaged = usual_cost(lambda: edit(api, image=f"image-{next(serial)}"))
            grown = usual_cost(lambda: latencies.append(seconds_to_grow(api, f"{next(serial)}Mi")))
            with probes.running():
                seconds_to_grow(api, "200Mi")
            peak = megabytes(operator.popen.pid)
    print(f"{count} pools: an edit is in every status after {median(latencies):.1f} s; {probes}")
    return Figures(peak, grown - idle, max(imaged - idle, 0))


def measure(verdicts):
    few, many = with_pools(6), with_pools(60)
    verdicts.judge("60 broad pools against 6: peak memory", many.peak, few.peak, "MB", 1.5)
    verdicts.judge("The same, against the chart's default limit", many.peak, CHART_LIMIT_MB, "MB", 1)
    verdicts.judge("60 against 6: CPU for one DaemonSet edit", many.edit, few.edit, "s", 4)
    verdicts.judge("An edit of only its image, against that edit: CPU", many.image_edit, many.edit, "s", 0.1)
