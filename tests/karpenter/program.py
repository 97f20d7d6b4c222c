"""Asking the Go program."""

import json
import subprocess
import tempfile

from devtools.karpenter import EC2_FILE, PROGRAM

RUNS = 12


def ask(question, manifests=(), *more, change=(), prices=None, runs=1):
    """An answer for each run."""
    flags = [f"--ec2={EC2_FILE}", f"--runs={runs}", *[f"--prices={prices}"] * bool(prices), *more]
    with tempfile.NamedTemporaryFile("w") as changed:
        json.dump(list(change), changed)
        changed.flush()
        command = [PROGRAM, *flags, f"--with={changed.name}", question, "-"]
        # With no environment, so that no variable of this machine's is taken for a setting.
        result = subprocess.run(command, input=json.dumps(manifests), capture_output=True, text=True, env={})
    if result.returncode:
        raise RuntimeError(result.stderr)
    return [json.loads(line) for line in result.stdout.splitlines()]


def ranges_of(question, manifests, prices, runs=RUNS):
    return ranges_in(question, ask(question, manifests, prices=prices, runs=runs))


def ranges_in(question, answers):
    """The least and the most of each figure. Those of a launch are of the new nodes alone."""
    nodes = [answer["nodeClaims" if question == "launch" else "nodes"] for answer in answers]
    figures = {
        "nodes": [*map(len, nodes)],
        "hourlyCost": [round(sum(node["price"] for node in each), 6) for each in nodes],
        "unplaced": [len(answer["unplaced"]) for answer in answers],
    }
    return {name: [min(values), max(values)] for name, values in figures.items()}
