"""How long the webhook takes beside 20,000 pods that keep changing, against the API server's timeout."""

import random
import time
from collections import Counter

from devtools.admission import Webhook
from devtools.control_plane import ControlPlane
from tests.benchmarks.measuring import repeating
from tests.benchmarks.pods import EVENTS_PER_SECOND, Bench
from tests.builders import ZONE, daemon_set, deployment
from tests.e2e.api import checked
from tests.verdicts import spread

TIMEOUT_SECONDS, REQUESTS = 2, 300
# A second, which is as many as the chart's cpu request covers. The other rate is that of a storm.
USUAL_EVENTS = 50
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


def answers(bench, operator, manifests, events_per_second):
    """Returns the 95th percentile of their seconds."""

    def results():
        return Counter(
            {r: int(operator.metric("poolfit_admission_requests_total", result=r)) for r in RESULTS}
        )

    with repeating(lambda: bench.fleet.apply_churn(5), 15 / events_per_second):
        before = results()
        seconds = sorted(timed(bench.fleet.api, manifest) for manifest in manifests)
    middle, most = seconds[len(seconds) // 2], seconds[len(seconds) * 95 // 100]
    print(f"{manifests[0]['kind']}s at {events_per_second} pod events a second: {dict(results() - before)}")
    print(f"  median {middle:.3f} s, 95th percentile {most:.3f} s, worst {seconds[-1]:.3f} s")
    return most


def measure(verdicts):
    with ControlPlane() as plane:
        bench, rng = Bench(plane, ownerless=False), random.Random(1)
        bench.grow(20_000, 700)
        workloads = [workload(number, rng) for number in range(REQUESTS)]
        with bench.operator(*Webhook(plane).flags) as operator:
            usual = answers(bench, operator, workloads, USUAL_EVENTS)
            answers(
                bench,
                operator,
                [daemon_set(requests={"memory": f"{n}Gi"}) for n in range(1, 6)],
                USUAL_EVENTS,
            )
            answers(bench, operator, workloads, EVENTS_PER_SECOND)
        title = "The webhook's answer for a workload at 20,000 pods, 95th percentile, against its timeout"
        verdicts.judge(title, usual, TIMEOUT_SECONDS, "s", 0.1)
