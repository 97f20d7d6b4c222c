"""What `poolfit fix` takes for each finding at 10,000 pods, whichever way the cluster was saved."""

import json
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import yaml

from devtools.operator_process import POOLFIT
from poolfit.sources.editing.files import MAX_CHARACTERS
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SIZE,
    daemon_set,
    deployment,
    karpenter_pool,
    node_class,
    ready_node,
    replica,
    req,
)

ROUNDS, NODES, PODS, WORKLOADS, POOLS = 3, 500, 10_000, 100, 5
SMALL = {"requests": {"cpu": "50m", "memory": "64Mi"}}


def cluster():
    """A DaemonSet breaks the minValues of each pool, so each has one finding with four options."""
    requirements = [
        req(FAMILY, "In", "c5", "m5", "r5", minValues=3),
        req(SIZE, "In", "large"),
        req(CAPACITY_TYPE, "In", "on-demand"),
    ]
    written = [
        node_class(),
        daemon_set(requests={"memory": "4Gi"}),
        *(karpenter_pool(*requirements, name=f"pool-{n}") for n in range(POOLS)),
        *(deployment(f"app{n}", replicas=PODS // WORKLOADS, **SMALL) for n in range(WORKLOADS)),
    ]
    groups = [
        {"karpenter.sh/nodepool": f"pool-{n}", "karpenter.sh/initialized": "true"} for n in range(POOLS)
    ]
    running = [ready_node(f"node-{n}", group=groups[n % POOLS]) for n in range(NODES)]
    for n in range(PODS):
        running.append(replica(f"app{n % WORKLOADS}", n, on=f"node-{n % NODES}", **SMALL))
        running[-1]["metadata"]["uid"] = str(n)
    return json.loads(json.dumps(written)), json.loads(json.dumps(running))


def layouts(folder):
    """A List is nearly as long as a document that is still edited. The other pods lie beside it."""
    written, running = cluster()
    for title, name, dump, held in (
        ("manifests", "manifests.yaml", lambda whole: yaml.safe_dump_all(whole["items"]), 0),
        ("a List in JSON", "list.json", partial(json.dumps, indent=2), 1_900),
        ("a List in JSON on one line", "line.json", json.dumps, 3_800),
        ("a List in YAML", "list.yaml", yaml.safe_dump, 3_700),
    ):
        text = dump({"apiVersion": "v1", "kind": "List", "items": [*written, *running[:held]]})
        assert len(text) < MAX_CHARACTERS, (name, len(text))
        (folder / name).write_text(text)
        (rest := folder / f"beside-{name}.json").write_text(json.dumps(running[held:]))
        yield title, [folder / name, rest]


def timed(files, *arguments):
    start = time.perf_counter()
    command = [POOLFIT, "fix", *(f"--filename={file}" for file in files), *arguments, "-o", "json"]
    result = subprocess.run(command, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr
    return time.perf_counter() - start, result.stdout


def measure(title, files):
    """Against a run that ignores the findings, and so only reads and analyses."""
    output = timed(files)[1]
    fixes = json.loads(output)["fixes"]
    ignoring = [f"--ignore={fix['code']}" for fix in fixes]
    rounds = [(timed(files)[0], timed(files, *ignoring)[0]) for _ in range(ROUNDS)]
    whole, reading = map(median, zip(*rounds, strict=True))
    options = sum(len(fix["options"]) for fix in fixes)
    print(
        f"{title}: {len(fixes)} findings and {options} options in {whole:.1f} s, and {len(output):,} bytes."
    )
    each = (whole - reading) / len(fixes)
    print(f"  {each:.2f} s a finding (target 2), {each / reading:.2f} times the {reading:.1f} s of reading.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for layout in layouts(Path(name)):
            measure(*layout)
