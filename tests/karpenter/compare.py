"""Compares poolfit with Karpenter on fresh random clusters, and shrinks some that they disagree on."""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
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
from tests.karpenter.program import RUNS, ask, ranges_in
from tests.karpenter.reasons import compare_reasons, ends_of
from tests.karpenter.shrinking import shrinking

PRICES = FOLDER / "prices.txt"
QUICK_RUNS = 1


def compared(question, manifests, runs=RUNS):
    """A disagreement is asked again more often, since a dozen runs can miss one of Karpenter's outcomes."""
    manifests = after_the_scheduler(manifests)
    ours = figures_of(question, manifests, PRICES)
    answers = ask(question, manifests, prices=PRICES, runs=runs)
    if distance(ours, ranges_in(question, answers)) > TOLERANCE:
        answers += ask(question, manifests, prices=PRICES, runs=3 * runs)
    theirs = ranges_in(question, answers)
    return distance(ours, theirs), ours, theirs, answers


def on_seed(kind, seed, runs):
    """The distance, how many Nodes' reasons were compared, and those that differ."""
    case = case_of(kind, seed)
    try:
        apart, *_, answers = compared(case["question"], case["items"], runs)
    except RuntimeError as error:
        print(f"  {case['name']}: no answer from Karpenter: {error}", end="", flush=True)
        return None
    is_settled = case["question"] == "settle"
    return apart, *(compare_reasons(case["items"], PRICES, ends_of(answers)) if is_settled else (0, []))


def shrink(kind, seed):
    case = case_of(kind, seed)
    path = FOLDER / f"{case['name']}.yaml"

    def disagrees(items):
        """By a few runs, or each step would take half a minute. The result is asked in full."""
        return compared(case["question"], items, QUICK_RUNS)[0] > TOLERANCE

    for small in chain([case["items"]], shrinking(case["items"], disagrees)):
        path.write_text(yaml.safe_dump_all(small), encoding="utf-8")
        print(f"  {path.name}: {len(small)} objects", flush=True)
    _, ours, theirs, _ = compared(case["question"], small)
    return f"{path.relative_to(ROOT)} has {len(small)} objects: poolfit {ours}, Karpenter {theirs}"


def _print_results(kind, results):
    """Returns the seeds that disagree, the worst first."""
    apart = sorted((seed for seed in results if results[seed][0] > TOLERANCE), key=lambda s: -results[s][0])
    agreeing = len(results) - len(apart)
    print(f"{kind}: {agreeing} of {len(results)} agree ({agreeing / len(results):.0%})")
    print(*(f"  {kind}-{seed}: {results[seed][0]:.0%} out\n" for seed in apart[:10]), sep="", end="")
    differing = [f"  {kind}-{seed} {line}\n" for seed, (*_, lines) in results.items() for line in lines]
    if nodes := sum(compared for _, compared, _ in results.values()):
        print(f"{kind}: the reasons agree for {nodes - len(differing)} of {nodes} Nodes")
    print(*differing[:10], sep="", end="", flush=True)
    return apart


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=50, help="of each kind")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--seed", type=int, default=random.randrange(10**3, 10**9), help="the first")
    parser.add_argument("--runs", type=int, default=RUNS, help="of Karpenter, on each")
    parser.add_argument("--shrink", type=int, default=1, help="how many of each kind's worst")
    options = parser.parse_args()
    PRICES.write_text(prices_page(), encoding="utf-8")
    seeds, worst = range(options.seed, options.seed + options.clusters), []
    print(f"Karpenter {KARPENTER_VERSION}, from seed {options.seed}", flush=True)
    with ProcessPoolExecutor() as pool:
        for kind in options.kinds:
            answers = pool.map(partial(on_seed, kind, runs=options.runs), seeds)
            apart = _print_results(kind, {seed: a for seed, a in zip(seeds, answers, strict=True) if a})
            worst += ((kind, seed) for seed in apart[: options.shrink])
        for done in [pool.submit(shrink, *entry) for entry in worst]:
            print(done.result(), flush=True)


if __name__ == "__main__":
    main()
