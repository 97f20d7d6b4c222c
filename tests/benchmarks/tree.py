"""What 20,000 unrelated files add to `poolfit check`, against reading them."""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import yaml

from devtools import ROOT
from devtools.operator_process import POOLFIT

FILES, ROUNDS = 20_000, 5
READ = "import os, sys\nfor d, _, names in os.walk(sys.argv[1]):\n    for n in names: open(f'{d}/{n}').read()"
PARSE = READ.replace("open(f'{d}/{n}').read()", "yaml.load(open(f'{d}/{n}'), yaml.CSafeLoader)")


def settings(rng):
    return {f"group{g}": {f"key{k}": f"value-{rng.random()}" for k in range(8)} for g in range(6)}


def no_manifest(rng, index):
    """Settings, Terraform and source code, of about 2 kB each."""
    text = yaml.dump(content := settings(rng), Dumper=yaml.CSafeDumper)
    return [(".yaml", text), (".json", json.dumps(content, indent=2)), (".tf", text), (".py", text)][
        index % 4
    ]


def other_kind(rng, index):
    data = {name: str(group) for name, group in settings(rng).items()}
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": f"c{index}"}, "data": data}
    return ".yaml", yaml.dump(manifest, Dumper=yaml.CSafeDumper)


def seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def measure(title, make, peer, peer_title):
    rng = random.Random(15)
    with tempfile.TemporaryDirectory() as name:
        small, large, empty = (Path(name, part) for part in ("small", "large", "empty"))
        for folder in (small, large):
            shutil.copytree(ROOT / "deploy/examples", folder / "cluster")
        for index in range(FILES):
            suffix, text = make(rng, index)
            (folder := large / "other" / str(index // 400) / str(index // 20)).mkdir(
                parents=True, exist_ok=True
            )
            (folder / f"{index}{suffix}").write_text(text)
        commands = [(POOLFIT, "check", "-f", folder) for folder in (large, small)]
        commands += [(sys.executable, "-c", f"import yaml\n{peer}", f) for f in (large / "other", empty)]
        rounds = [[seconds(*command) for command in commands] for _ in range(ROUNDS)]
    with_files, without, of_peer, idle = map(median, zip(*rounds, strict=True))
    added, reading = with_files - without, of_peer - idle
    print(f"{title}: check takes {with_files:.2f} s with them and {without:.2f} s without.")
    print(f"  They add {added:.2f} s, and {peer_title} takes {reading:.2f} s: {added / reading:.2f} times.")
    print(
        f"  With them, against without them plus {peer_title}: {with_files / (without + reading):.2f} times."
    )


if __name__ == "__main__":
    measure(f"{FILES:,} files that are no manifests", no_manifest, READ, "reading them")
    measure(f"{FILES:,} manifests of other kinds", other_kind, PARSE, "parsing them")
