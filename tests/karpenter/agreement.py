"""The questions that both are asked, poolfit's answers, and when those agree with Karpenter's."""

import json
import random
import zlib
from fractions import Fraction
from itertools import count

from poolfit.instances.prices import PER_DOLLAR
from poolfit.pools.model import models_of
from poolfit.providers.aws import ec2
from poolfit.providers.aws.prices import price_list
from poolfit.verdicts.verdicts import Verdicts
from tests.builders import cluster_of
from tests.commands import poolfit
from tests.random_clusters.clusters import RandomCluster
from tests.random_clusters.drift import drift
from tests.random_clusters.nodes import running_replica
from tests.random_clusters.pools import ZONES

TOLERANCE = 0.02
# By name, the question and the share of workloads that run.
KINDS = {
    "empty": ("launch", 0),
    "running": ("launch", 0.5),
    "settle": ("settle", 1),
    "drifted": ("settle", 1),
}


def case_of(kind, seed):
    question, running = KINDS[kind]
    name = f"{kind}-{seed}"
    items = RandomCluster(name, running=running).objects
    if kind == "drifted":
        drift(random.Random(name), items)
    return {"name": name, "question": question, "items": after_the_scheduler(items)}


def after_the_scheduler(manifests):
    """Karpenter sees only the pods that the scheduler has left. tests/e2e holds our scheduler to the real."""
    view = cluster_of(*manifests).view(with_usage=True)
    run = Verdicts(view, models_of(view)).run
    named = {f"{m['kind']}/{m['metadata']['name']}": m for m in manifests}
    for pod, position in run.placements[: run.bound_at_once.total()]:
        workload, node = named[pod.owner.replace("/default/", "/")], run.world.nodes[position].state.name
        replicas = (running_replica(workload, index, named[f"Node/{node}"]) for index in count())
        new = next(each for each in replicas if f"Pod/{each[-1]['metadata']['name']}" not in named)
        named |= {f"{m['kind']}/{m['metadata']['name']}": m for m in new}
    return list(named.values())


def prices_page():
    """The bundled on-demand prices, and a made-up spot price in each zone, as Karpenter's metrics."""
    lines = []
    for name, prices in price_list(ec2.DEFAULT_REGION).types.items():
        on_demand = prices.at(None, "on-demand") / PER_DOLLAR
        for zone in ZONES:
            share = (3000 + zlib.crc32(f"{name} {zone}".encode()) % 2500) / 10_000
            for kind, price in (("on-demand", on_demand), ("spot", round(on_demand * share, 6))):
                labels = f'capacity_type="{kind}",instance_type="{name}",zone="{zone}"'
                lines.append(
                    f"karpenter_cloudprovider_instance_type_offering_price_estimate{{{labels}}} {price}\n"
                )
    return "".join(lines)


def output_of(command, manifests, prices, *flags):
    given = json.dumps({"apiVersion": "v1", "kind": "List", "items": manifests})
    result = poolfit(command, "-f", "-", "-o", "json", "--karpenter-metrics", prices, *flags, stdin=given)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def figures_of(question, manifests, prices):
    """poolfit's. Unplaced means by Karpenter."""
    plan = output_of("plan", manifests, prices, *["--settle"] * (question == "settle"))
    if settled := plan.get("settled"):
        return {"hourlyCost": float(Fraction(settled["hourlyCost"]))}
    return {
        "nodes": len(plan["nodes"]),
        "hourlyCost": float(Fraction(plan["hourlyCost"])),
        "unplaced": sum(entry["count"] for entry in plan["unplaced"]) + plan["leftToScheduler"],
    }


def distance(figures, ranges):
    """How far outside its range the furthest figure is, as a share."""
    shares = [0.0]
    for name in figures.keys() & ranges.keys():
        least, most = ranges[name]
        nearest = min(max(figures[name], least), most)
        shares.append(abs(figures[name] - nearest) / (nearest or figures[name] or 1))
    return max(shares)
