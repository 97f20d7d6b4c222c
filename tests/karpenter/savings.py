"""Applies each saving that poolfit offers for fresh random clusters, and lets Karpenter settle the result."""

import argparse
import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from poolfit.wording import HOURS_A_MONTH
from tests.karpenter.agreement import after_the_scheduler, case_of, output_of, prices_page
from tests.karpenter.compare import PRICES
from tests.karpenter.program import ask, ranges_in
from tests.saving import applied

TOLERANCE = 0.1


def settled(manifests, runs, *flags):
    """The range of the monthly cost, and the most pods that are left."""
    ranges = ranges_in(
        "settle", ask("settle", after_the_scheduler(manifests), *flags, prices=PRICES, runs=runs)
    )
    return [cost * HOURS_A_MONTH for cost in ranges["hourlyCost"]], ranges["unplaced"][1]


def on_seed(seed, runs):
    """For each saving, whether Karpenter agrees, whether it leaves more pods, and a line to print."""
    manifests, found = case_of("settle", seed)["items"], []
    items = output_of("savings", manifests, PRICES)["items"]
    before, left = settled(manifests, runs) if items else ((), 0)
    for item in items:
        flags = ["--feature-gates=SpotToSpotConsolidation=true"] * ("karpenterSetting" in item)
        changed = applied(manifests, item)
        ours, (after, unplaced) = float(item["hourlySaving"]) * HOURS_A_MONTH, settled(changed, runs, *flags)
        least, most = before[0] - after[1], before[1] - after[0]
        agrees = abs(ours - min(max(ours, least), most)) <= max(TOLERANCE * ours, 1)
        line = f"  settle-{seed}: {item['description']} ${ours:.0f}; Karpenter ${least:.0f} to ${most:.0f}"
        found.append((agrees, unplaced > left, line))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=30)
    parser.add_argument("--seed", type=int, default=random.randrange(10**3, 10**9), help="the first")
    parser.add_argument("--runs", type=int, default=2, help="of Karpenter, on each side")
    options = parser.parse_args()
    PRICES.write_text(prices_page(), encoding="utf-8")
    seeds, results = range(options.seed, options.seed + options.clusters), []
    print(f"From seed {options.seed}", flush=True)
    with ProcessPoolExecutor() as pool:
        for found in pool.map(partial(on_seed, runs=options.runs), seeds):
            results += found
            for agrees, strands, line in found:
                print(
                    *[line + ", and a pod is Pending" * strands + "\n"] * (strands or not agrees),
                    end="",
                    flush=True,
                )
    agreeing, stranding = (sum(result[n] for result in results) for n in (0, 1))
    print(f"{agreeing} of {len(results)} savings agree, and {stranding} leave a pod Pending")


if __name__ == "__main__":
    main()
