"""The table of docs/performance.md, from one run."""

import argparse
import sys

from tests.benchmarks import commands, pods, pools
from tests.benchmarks.verdicts import Verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["ownerless", "large", "pools", "commands", "replicas", "soak"]
    parser.add_argument("--skip", action="extend", nargs="+", choices=parts, default=[])
    wanted, verdicts = set(parts) - set(parser.parse_args().skip), Verdicts()
    sys.stdout.reconfigure(line_buffering=True)
    if "ownerless" in wanted:
        pods.ownerless(verdicts, large="large" in wanted)
    if "pools" in wanted:
        pools.measure(verdicts)
    if "commands" in wanted:
        commands.measure(verdicts)
    if "replicas" in wanted:
        pods.replicas(verdicts, soak="soak" in wanted)
    print(f"\n{verdicts.table()}")
    return bool(verdicts.missed)


if __name__ == "__main__":
    sys.exit(main())
