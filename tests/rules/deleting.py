"""Deletes each rule from a copy of the simulator, and names the first test that then fails."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from devtools import ROOT
from tests.rules.table import RULES

SIMULATOR = Path("operator/poolfit/simulator")
OF_SCHEDULER = ("unit/simulator/test_scheduler.py", "unit/simulator/test_node_filter.py")
OF_KARPENTER = (
    "unit/simulator/test_provisioner.py",
    "unit/whatif/test_plan.py",
    "unit/verdicts/test_launch.py",
)
OTHERS = ("unit/simulator", "unit/findings/test_consolidation.py", "unit/verdicts/test_unknown.py")
# A run ends at its first failure, so the likeliest tests go first.
FIRST = {
    **dict.fromkeys(("scheduler", "scoring", "run"), OF_SCHEDULER),
    **dict.fromkeys(("node_filter", "rules", "topology"), OF_SCHEDULER[::-1]),
    "scenario": (*OF_SCHEDULER, "unit/whatif/test_undrained.py"),
    "launch": OF_KARPENTER[::-1],
    "starting": ("unit/findings/test_nodes.py",),
    "demand": ("unit/simulator/test_demand.py",),
    **{
        name: ("unit/simulator/test_disruption.py", "unit/findings/test_consolidation.py")
        for name in RULES
        if "/" in name
    },
    **dict.fromkeys(
        ("rollouts", "disruption/timeline"),
        ("unit/whatif/test_drill_rollouts.py", "unit/whatif/test_drill_replace.py"),
    ),
}


def failure_without(module, rule):
    old, new = RULES[module][rule]
    tests = dict.fromkeys((*FIRST.get(module, ()), *OF_KARPENTER, *OTHERS, "karpenter"))
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "operator", Path(folder, "operator"))
        path = Path(folder, SIMULATOR, f"{module}.py")
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
        command = [sys.executable, "-m", "pytest", "--exitfirst", "--quiet", "--tb=no", "--keep-duplicates"]
        command += ["-p", "no:cacheprovider", *(f"tests/{name}" for name in tests)]
        environment = os.environ | {"PYTHONPATH": str(Path(folder, "operator"))}
        output = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True).stdout
    failed = re.search(r"^FAILED ([^ \[\n]+)", output, re.MULTILINE)
    print(f"{module}, {rule}: {failed[1] if failed else 'NO TEST FAILS'}", flush=True)
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="modules or rules")
    only = set(parser.parse_args().only)
    chosen = [
        (module, rule) for module in RULES for rule in RULES[module] if not only or only & {module, rule}
    ]
    with ThreadPoolExecutor(2) as pool:
        caught = sum(map(bool, pool.map(failure_without, *zip(*chosen, strict=True))))
    print(f"A test fails for {caught} of {len(chosen)} rules.")
    return caught < len(chosen)


if __name__ == "__main__":
    sys.exit(main())
