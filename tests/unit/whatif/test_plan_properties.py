"""Random plans, held to rules that are written here afresh and read only the manifests and the JSON."""

import random
from collections import Counter
from fractions import Fraction

import pytest

from poolfit import Quantity
from poolfit.providers.aws import ec2
from tests.builders import CAPACITY_TYPE, TYPE, ZONE, rows
from tests.commands import output_of
from tests.placement import HOST, REQUIRED
from tests.random_clusters.clusters import RandomCluster
from tests.random_clusters.nodes import meets, suits

ZERO = Quantity("0")
WORKLOADS = ("Deployment", "StatefulSet")


class Place:
    """A Node or a planned one, with the labels and specs of its pods."""

    def __init__(self, name, labels, allocatable, taints):
        self.labels, self.allocatable, self.taints = labels | {HOST: name}, allocatable, taints
        self.new, self.old = [], []

    @property
    def pods(self):
        return self.new + self.old


def of_kind(manifests, *kinds):
    return {manifest["metadata"]["name"]: manifest for manifest in manifests if manifest["kind"] in kinds}


def places_of(manifests, nodes, existing, capacity):
    pools, workloads = of_kind(manifests, "NodePool"), of_kind(manifests, *WORKLOADS)
    places = {}
    for name, node in of_kind(manifests, "Node").items():
        labels = node["metadata"]["labels"]
        lasting = pools[labels["karpenter.sh/nodepool"]]["spec"]["template"]["spec"]["taints"]
        places[name] = Place(name, labels, node["status"]["allocatable"], lasting)
    for pod in of_kind(manifests, "Pod").values():
        places[pod["spec"]["nodeName"]].old.append(
            (pod["metadata"].get("labels", {}).get("app"), pod["spec"])
        )
    for node in nodes:
        template = pools[node["pool"]]["spec"]["template"]["spec"]
        labels = {ZONE: node["zone"], TYPE: node["instanceType"], CAPACITY_TYPE: node["capacityType"]}
        labels |= ec2.types_by_name()[node["instanceType"]].labels
        labels |= pools[node["pool"]]["spec"]["template"]["metadata"]["labels"]
        assert meets(labels, template["requirements"])
        allocatable = capacity[node["pool"]][node["instanceType"]]["allocatable"]
        place = places[node["name"]] = Place(node["name"], labels, allocatable, template["taints"])
        specs = (daemon["spec"]["template"]["spec"] for daemon in of_kind(manifests, "DaemonSet").values())
        place.old += (("daemon", spec) for spec in specs if suits(spec, labels, place.taints))
    for name, pods in [*existing.items(), *((node["name"], node["pods"]) for node in nodes)]:
        for app in (subject.rpartition("/")[2] for subject in Counter(pods).elements()):
            places[name].new.append((app, workloads[app]["spec"]["template"]["spec"]))
    return list(places.values())


def check_room(place):
    containers = [spec["containers"][0] for _, spec in place.pods]
    for name in ("cpu", "memory"):
        asked = sum((Quantity(c["resources"]["requests"].get(name, "0")) for c in containers), ZERO)
        assert asked <= Quantity(place.allocatable[name])
    assert len(containers) <= int(place.allocatable["pods"])
    ports = [port["hostPort"] for c in containers for port in c.get("ports", ())]
    assert len(ports) == len(set(ports))
    assert all(suits(spec, place.labels, place.taints) for _, spec in place.new)


def check_company(places, seen):
    def counts(term):
        app, found = term["labelSelector"]["matchLabels"]["app"], Counter()
        for place in places:
            found[place.labels[term["topologyKey"]]] += sum(name == app for name, _ in place.pods)
        return app, found

    for place, (own, spec) in ((each, pod) for each in places for pod in each.pods):
        for kind in ("podAntiAffinity", "podAffinity"):
            for term in spec.get("affinity", {}).get(kind, {}).get(REQUIRED, ()):
                app, found = counts(term)
                others = found[place.labels[term["topologyKey"]]] - (app == own)
                is_first = app == own and found.total() == 1
                assert not others if kind == "podAntiAffinity" else others or is_first
                seen[kind] += 1
        for term in spec.get("topologySpreadConstraints", ()):
            has_run = any(name == own for each in places for name, _ in each.old)  # with any skew
            if term["whenUnsatisfiable"] == "DoNotSchedule" and not has_run:
                found = counts(term)[1].values()
                assert max(found) - min(found) <= term["maxSkew"]
                seen["spread"] += 1


def check_limits(manifests, nodes, capacity, seen):
    for name, pool in of_kind(manifests, "NodePool").items():
        old = [
            node["status"]["capacity"]
            for node in of_kind(manifests, "Node").values()
            if node["metadata"]["labels"]["karpenter.sh/nodepool"] == name
        ]
        new = [capacity[name][node["instanceType"]]["capacity"] for node in nodes if node["pool"] == name]
        for resource, limit in pool["spec"]["limits"].items() if new else ():
            if resource == "nodes":  # which Karpenter checks only between its passes
                assert len(old) < int(limit)
            else:
                assert sum((Quantity(c[resource]) for c in old + new), ZERO) <= Quantity(limit)
            seen["limit"] += 1


def capacity_of(manifests):
    return {pool["name"]: rows(pool) for pool in output_of("report", manifests)["pools"]}


def test_no_plan_overfills_a_node_passes_a_limit_or_breaks_a_constraint():
    seen = Counter()
    for seed in range(80):
        print("seed", seed)
        manifests = RandomCluster(seed, running=seed % 2 / 3).objects
        plan, capacity = output_of("plan", manifests), capacity_of(manifests)
        places = places_of(manifests, plan["nodes"], plan["existingNodes"], capacity)
        for place in places:
            check_room(place)
        check_company(places, seen)
        check_limits(manifests, plan["nodes"], capacity, seen)
        accounted = Counter(app for place in places for app, _ in place.pods)
        for entry in plan["unplaced"]:
            accounted[entry["subject"].rpartition("/")[2]] += entry["count"]
            seen[entry["cause"]] += 1
        for name, workload in of_kind(manifests, *WORKLOADS).items():
            assert accounted[name] == workload["spec"]["replicas"]
        assert Fraction(plan["hourlyCost"]) == sum(Fraction(node["hourlyPrice"]) for node in plan["nodes"])
    met = ("podAntiAffinity", "podAffinity", "spread", "limit", "Limits", "Affinity", "TopologySpread")
    assert min(seen[name] for name in met) >= 2, seen


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_the_input_does_not_matter(seed):
    manifests = RandomCluster(seed, running=0.3).objects
    shuffled = random.Random(seed).sample(manifests, len(manifests))
    assert output_of("plan", manifests) == output_of("plan", shuffled)


@pytest.mark.parametrize("seed", range(15))
def test_the_cheapest_packing_is_sound_and_is_what_its_requirements_give(seed):
    manifests = RandomCluster(seed).objects
    plan, capacity = output_of("plan", manifests, "--repack"), capacity_of(manifests)
    cheapest = plan["repack"]["cheapest"]
    places = places_of(manifests, cheapest["nodes"], {}, capacity)
    for place in places:
        check_room(place)
    check_company(places, Counter())
    check_limits(manifests, cheapest["nodes"], capacity, Counter())
    costs = plan["repack"]["lowerBound"], cheapest["hourlyCost"], plan["hourlyCost"]
    assert sorted(costs, key=Fraction) == list(costs)
    for requirement in cheapest["requirements"]:
        pool = of_kind(manifests, "NodePool")[requirement.pop("pool")]
        pool["spec"]["template"]["spec"]["requirements"].append(requirement)
    assert output_of("plan", manifests)["hourlyCost"] == cheapest["hourlyCost"]
