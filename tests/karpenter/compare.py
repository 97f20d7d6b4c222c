"""Compares poolfit with Karpenter on fresh random clusters, and shrinks some that they disagree on."""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from itertools import chain

import yaml

from devtools import ROOT
from devtools.karpenter import FOLDER, KARPENTER_VERSION
from tests.karpenter.agreement import (
    KINDS,
    TOLERANCE,
    after_the_scheduler,
    case_of,
    distance,
    figures_of,
    prices_page,
)
from tests.karpenter.program import RUNS, ranges_of
from tests.karpenter.shrinking import shrinking

PRICES = FOLDER / "prices.txt"
QUICK_RUNS = 1


def compared(question, manifests, runs=RUNS):
    """A disagreement is asked again more often, since a dozen runs can miss one of Karpenter's outcomes."""
    manifests = after_the_scheduler(manifests)
    ours = figures_of(question, manifests, PRICES)
    theirs = ranges_of(question, manifests, PRICES, runs)
    if distance(ours, theirs) > TOLERANCE:
        more = ranges_of(question, manifests, PRICES, 3 * runs)
        theirs = {name: [min(*more[name], *theirs[name]), max(*more[name], *theirs[name])] for name in theirs}
    return distance(ours, theirs), ours, theirs


def on_seed(kind, seed):
    case = case_of(kind, seed)
    return compared(case["question"], case["items"])[0]


def shrink(kind, seed):
    case = case_of(kind, seed)
    path = FOLDER / f"{case['name']}.yaml"

    def disagrees(items):
        """By a few runs, or each step would take half a minute. The result is asked in full."""
        return compared(case["question"], items, QUICK_RUNS)[0] > TOLERANCE

    for small in chain([case["items"]], shrinking(case["items"], disagrees)):
        path.write_text(yaml.safe_dump_all(small), encoding="utf-8")
        print(f"  {path.name}: {len(small)} objects", flush=True)
    _, ours, theirs = compared(case["question"], small)
    return f"{path.relative_to(ROOT)} has {len(small)} objects: poolfit {ours}, Karpenter {theirs}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=50, help="of each kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**3, 10**9), help="the first")
    parser.add_argument("--shrink", type=int, default=1, help="how many of each kind's worst")
    options = parser.parse_args()
    PRICES.write_text(prices_page(), encoding="utf-8")
    seeds, worst = range(options.seed, options.seed + options.clusters), []
    print(f"Karpenter {KARPENTER_VERSION}, from seed {options.seed}", flush=True)
    with ProcessPoolExecutor() as pool:
        for kind in options.kinds:
            distances = dict(zip(seeds, pool.map(on_seed, [kind] * len(seeds), seeds), strict=True))
            apart = sorted((s for s in seeds if distances[s] > TOLERANCE), key=distances.get, reverse=True)
            agreeing = len(seeds) - len(apart)
            print(f"{kind}: {agreeing} of {len(seeds)} agree ({agreeing / len(seeds):.0%})", flush=True)
            print(*(f"  {kind}-{seed}: {distances[seed]:.0%} out\n" for seed in apart[:10]), sep="", end="")
            worst += ((kind, seed) for seed in apart[: options.shrink])
        for done in [pool.submit(shrink, *entry) for entry in worst]:
            print(done.result(), flush=True)


if __name__ == "__main__":
    main()
