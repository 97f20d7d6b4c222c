"""The operator with 60 broad pools."""

import time
from statistics import median

from devtools.control_plane import ControlPlane
from devtools.operator_process import Operator
from devtools.processes import wait_for
from tests.benchmarks import teams
from tests.benchmarks.measuring import Probes, megabytes
from tests.e2e.api import Api
from tests.e2e.karpenter_crds import KarpenterCrds

EDITED, ROUNDS, PATIENCE = "secrets-store-csi", 3, 600
CHART_LIMIT_MB = 512 * 2**20 / 1e6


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


def measure(verdicts, count=60):
    with ControlPlane() as plane:
        KarpenterCrds(plane.http).install()
        api = Api(plane)
        api.create(*teams.cluster(count))
        api.create(*teams.running(api.get("DaemonSet", EDITED), count))
        start = time.monotonic()
        with Operator(plane) as operator, (probes := Probes(operator.url)).running():
            wait_for("/readyz", lambda: operator.probe("/readyz") == 200, PATIENCE)
            print(f"\n{count} pools: start {time.monotonic() - start:.1f} s")
            latency = median(seconds_to_grow(api, f"{201 + n}Mi") for n in range(ROUNDS))
            peak = megabytes(operator.popen.pid)
    print(f"a DaemonSet's edit is in every status after {latency:.1f} s; {probes}")
    verdicts.judge(
        "Peak memory with 60 broad pools, against the chart's limit", peak, CHART_LIMIT_MB, "MB", 1
    )
