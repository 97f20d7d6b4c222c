"""The operator's figures in BENCHMARKS.md, from one run."""

import argparse
import sys

from tests.benchmarks import pods, pools, warnings
from tests.benchmarks.verdicts import Verdicts

PARTS = {"replicas": pods.replicas, "large": pods.large, "pools": pools.measure, "warnings": warnings.measure}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", action="extend", nargs="+", choices=PARTS, default=[])
    skipped, verdicts = parser.parse_args().skip, Verdicts()
    sys.stdout.reconfigure(line_buffering=True)
    for name, measure in PARTS.items():
        if name not in skipped:
            measure(verdicts)
    print(f"\n{verdicts.table()}")
    return bool(verdicts.missed)


if __name__ == "__main__":
    sys.exit(main())
