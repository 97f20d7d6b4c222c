"""The time of `poolfit fix` against that of `check`, on a cluster with one change applied."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml

from devtools.operator_process import POOLFIT

ROUNDS = 5


def identity(manifest):
    return manifest["apiVersion"], manifest["kind"], manifest["metadata"]["name"]


def seconds(*arguments):
    start = time.perf_counter()
    result = subprocess.run([POOLFIT, *arguments, "-o", "json"], capture_output=True, check=False)
    assert result.returncode in (0, 1), result.stderr
    return time.perf_counter() - start


def measure(snapshot, change, folder):
    cluster, manifest = json.loads(snapshot.read_text()), yaml.safe_load(change.read_text())
    cluster["items"] = [item for item in cluster["items"] if identity(item) != identity(manifest)]
    (rest := folder / "rest.json").write_text(json.dumps(cluster))
    files = ("-f", rest, "-f", change)
    commands = [("fix", *files), ("check", *files), ("report", *files)]
    rounds = [[seconds(*command) for command in commands] for _ in range(ROUNDS)]
    fix, check, report = map(median, zip(*rounds, strict=True))
    print(f"{change.name}: fix takes {fix:.1f} s, {fix / check:.1f} times check; the target is 5.")
    print(
        f"  check, which also tries one fix for each finding, takes {check:.1f} s, and report {report:.1f} s."
    )


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("give a snapshot, and one or more files that each change one object in it")
    with tempfile.TemporaryDirectory() as name:
        for path in sys.argv[2:]:
            measure(Path(sys.argv[1]), Path(path), Path(name))
