"""Records Karpenter's answers to the fixed questions, unless those of this version are there."""

import argparse
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

from devtools.karpenter import FOLDER, KARPENTER_VERSION
from poolfit.providers.aws.labels import INSTANCE_PREFIX
from tests.karpenter.agreement import case_of, prices_page
from tests.karpenter.fixed import (
    CLASSES,
    CLUSTERS,
    DRIFT_BASE,
    DRIFT_CHANGES,
    MINUTES,
    RECORDED,
    SCHEDULED_POOLS,
    recorded,
)
from tests.karpenter.program import RUNS, ask, ranges_in
from tests.karpenter.reasons import ends_of

_ROUNDS = {"empty": 4, "running": 4, "settle": 2, "drifted": 1}


def clusters(kind):
    """With their objects and prices, so that a new generator or new prices do not outdate them."""
    (prices := FOLDER / "prices.txt").write_text(page := prices_page(), encoding="utf-8")
    cases = [case_of(kind, seed) for seed in range(CLUSTERS[kind])]

    def answer(case):
        answers = ask(case["question"], case["items"], prices=prices, runs=RUNS * _ROUNDS[kind])
        return (
            case
            | ranges_in(case["question"], answers)
            | ({"ends": ends_of(answers)} if kind == "drifted" else {})
        )

    with ThreadPoolExecutor(2) as pool:
        return {"prices": page, "cases": list(pool.map(answer, cases))}


def types():
    (by_class,) = ask("types", CLASSES)
    labels = {
        name: {key: values[0] for key, values in entry["labels"].items() if _is_of_type(key)}
        for name, entry in by_class[CLASSES[0]["metadata"]["name"]].items()
    }
    allocatable = {
        of_nodes: {
            name: {r: n for r, n in entry["allocatable"].items() if n != "0"} for name, entry in found.items()
        }
        for of_nodes, found in by_class.items()
    }
    return {"labels": labels, "allocatable": allocatable}


def _is_of_type(key):
    """The others are an offering's."""
    is_own = key.startswith(INSTANCE_PREFIX) and not key.endswith("tenancy")
    return is_own or key.rpartition("/")[2] in ("instance-type", "arch", "os")


def drift():
    answers = {name: ask("drift", DRIFT_BASE, change=[change]) for name, change in DRIFT_CHANGES.items()}
    return {"reasons": {name: answer["node-1"] for name, (answer,) in answers.items()}}


def budgets():
    moments = (datetime.fromtimestamp(60 * minute, UTC).isoformat() for minute in MINUTES)
    return {"allowed": [ask("budgets", SCHEDULED_POOLS, f"--now={moment}")[0] for moment in moments]}


def main():
    parts = {kind: partial(clusters, kind) for kind in CLUSTERS} | {
        "types": types,
        "drift": drift,
        "budgets": budgets,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--again", nargs="+", choices=parts, default=[], help="whatever their version is")
    again = parser.parse_args().again
    RECORDED.mkdir(exist_ok=True)
    for name, answer in parts.items():
        path = RECORDED / f"{name}.json.gz"
        if name in again or not path.exists() or recorded(name)["karpenter"] != KARPENTER_VERSION:
            print(f"Recording {path.name}", flush=True)
            content = json.dumps({"karpenter": KARPENTER_VERSION, **answer()}, sort_keys=True)
            path.write_bytes(gzip.compress(content.encode(), mtime=0))


if __name__ == "__main__":
    main()
