"""How long the webhook takes beside 20,000 pods that keep changing, against the API server's timeout."""

import random
import time
from collections import Counter

from devtools.admission import Webhook
from devtools.control_plane import ControlPlane
from tests.benchmarks.pods import Bench
from tests.builders import ZONE, daemon_set, deployment
from tests.e2e.api import checked
from tests.verdicts import spread

TIMEOUT_SECONDS, REQUESTS = 2, 300
RESULTS = ("warned", "passed", "skipped", "stale", "busy", "failed")


def workload(number, rng):
    """A tenth fit nowhere, and a third spread over zones."""
    requests = {"cpu": f"{rng.randint(1, 40) * 100}m", "memory": f"{rng.randint(1, 64) * 128}Mi"}
    requests |= {"cpu": "2000"} if number % 10 == 0 else {}
    more = spread(ZONE) if number % 3 == 0 else {}
    return deployment(replicas=rng.choice((1, 2, 3, 5, 10, 30)), requests=requests, **more)


def timed(api, manifest):
    """As the client sees it, with the API server's own work."""
    time.sleep(0.05)
    start = time.monotonic()
    checked(api.post(manifest, dryRun="All"))
    return time.monotonic() - start


def measure(verdicts):
    with ControlPlane() as plane:
        bench, rng = Bench(plane, ownerless=False), random.Random(1)
        bench.grow(20_000, 700)
        with bench.operator(*Webhook(plane).flags) as operator, bench.churning():

            def results():
                name = "poolfit_admission_requests_total"
                return Counter({r: int(operator.metric(name, result=r) or 0) for r in RESULTS})

            seconds = sorted(timed(bench.fleet.api, workload(n, rng)) for n in range(REQUESTS))
            print(
                f"workloads: median {seconds[REQUESTS // 2]:.3f} s, worst {seconds[-1]:.3f} s, {+(first := results())}"
            )
            daemons = (daemon_set(requests={"memory": f"{n}Gi"}) for n in range(1, 6))
            slowest = max(time.sleep(1) or timed(bench.fleet.api, each) for each in daemons)
            print(f"DaemonSets: worst {slowest:.2f} s, {results() - first}")
        title = "The webhook's answer for a workload at 20,000 pods, 95th percentile, against its timeout"
        verdicts.judge(title, seconds[REQUESTS * 95 // 100], TIMEOUT_SECONDS, "s", 0.1)
