"""The command line on small and on large input."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from devtools.operator_process import POOLFIT
from tests.benchmarks import teams
from tests.benchmarks.measuring import seconds, seconds_and_peak
from tests.builders import replica

WORKLOADS, ROUNDS = 20, 5
EMPTY_PROGRAM = "import typer\napp = typer.Typer()\napp.command()(lambda: None)\napp()"


def pending(count):
    """Every fourth workload is too large for any node."""
    sizes = [
        {"cpu": "900" if n % 4 == 0 else f"{n * 250}m", "memory": f"{n + 1}Gi"} for n in range(WORKLOADS)
    ]
    return [replica(f"app-{n % WORKLOADS}", n, on="", requests=sizes[n % WORKLOADS]) for n in range(count)]


def stored(manifest, index):
    """As in a dump of a cluster."""
    own = {"uid": f"uid-{index}", "creationTimestamp": "2026-01-01T00:00:00Z"}
    return manifest | {"metadata": manifest["metadata"] | own, "status": {"phase": "Pending"}}


def medians(*commands, rounds=ROUNDS):
    """They take turns, so that a slow minute falls on all."""
    times = [[seconds(*command) for command in commands] for _ in range(rounds)]
    return map(median, zip(*times, strict=True))


def measure(verdicts):
    with tempfile.TemporaryDirectory() as folder:

        def saved(name, manifests):
            path = Path(folder, f"{name}.json")
            path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests}))
            return path

        many, few = (
            seconds_and_peak(POOLFIT, "report", "-o", "json", "-f", saved(n, teams.cluster(n)))
            for n in (100, 10)
        )
        verdicts.judge("`report -o json`, 100 pools against 10: memory", many[1], few[1], "MB", 2)
        print(f"report -o json takes {many[0]:.1f} s for 100 pools and {few[0]:.1f} s for 10")
        files = (
            saved(f"pending-{n}", [*teams.cluster(10), *map(stored, pending(n), range(n))])
            for n in (2000, 20)
        )
        times = medians(*((POOLFIT, "explain", "--pending", "-f", file) for file in files))
        verdicts.judge("`explain --pending`, 2,000 pods of 20 workloads against 20 pods", *times, "s", 2)
    times = medians((POOLFIT, "--help"), (sys.executable, "-c", EMPTY_PROGRAM, "--help"), rounds=21)
    verdicts.judge("`poolfit --help`, against an empty typer program's", *times, "s", 1.5)
