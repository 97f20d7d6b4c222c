"""The counts, held to a model that tries every concrete node."""

import gc
import itertools
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from poolfit import Quantity
from poolfit.analysis.analyzer import Analyzer
from poolfit.pools import new_node
from poolfit.pools.new_node import Selection
from poolfit.pools.type_index import AmountIndex, FreeSpace
from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    ZONE,
    address,
    affinity,
    analysis_of,
    cluster_of,
    container,
    daemon_set,
    instance_catalog,
    pod,
    pool,
    req,
)
from tests.label_model import expressions_over, matches

DOMAINS = {
    FAMILY: ["a", "b", "c"],
    ZONE: ["1", "2", "3"],
    CAPACITY_TYPE: ["spot", "on-demand"],
    "team": ["x", "y"],
}
COUNTED = (FAMILY, ZONE)

terms = st.lists(st.lists(expressions_over(DOMAINS | {"absent": [None]}), min_size=1, max_size=2), max_size=2)
pods = st.fixed_dictionaries({"cpu": st.integers(1, 4), "terms": terms, "port": st.booleans()})
offerings = st.lists(
    st.tuples(*(st.sampled_from(DOMAINS[key]) for key in (ZONE, CAPACITY_TYPE))), min_size=1, max_size=5
)
machines = st.lists(
    st.tuples(st.sampled_from(DOMAINS[FAMILY]), st.integers(1, 9), offerings), min_size=3, max_size=6
)


def spec_of(drawn):
    ports = [{"containerPort": 80, "hostPort": 80}] * drawn["port"]
    containers = [container(requests={"cpu": drawn["cpu"]}, ports=ports)]
    return {"containers": containers, "affinity": affinity(*drawn["terms"]) if drawn["terms"] else None}


def selects(term, labels):
    return all(matches(expression, labels) for expression in term)


@given(
    machines,
    st.sets(st.sampled_from(DOMAINS[ZONE]), min_size=2),
    st.lists(pods, max_size=2),
    pods,
)
def test_counts_for_the_pool_and_for_a_pod(types, zones, daemons, workload):
    entries = [
        {
            "name": f"t{index}",
            "labels": {FAMILY: family},
            "capacity": {"cpu": cpu, "memory": "1Gi"},
            "offerings": [{"zone": zone, "capacityType": kind} for zone, kind in sold],
        }
        for index, (family, cpu, sold) in enumerate(types)
    ]
    requirements = (
        req(FAMILY, "Exists", minValues=2),
        req(ZONE, "In", *zones, minValues=2),
        req("team", "In", "x", "y"),
    )
    cluster = cluster_of(
        pool(*requirements, catalog={"source": "InstanceCatalog", "name": "metal"}),
        instance_catalog(*entries),
        *(daemon_set(f"d{index}", **spec_of(daemon)) for index, daemon in enumerate(daemons)),
        pod(on="", **spec_of(workload)),
    )
    result = analysis_of(cluster)

    nodes = []  # the type, its labels, the cpu that daemons leave, and whether one has the port
    for (index, (family, cpu, sold)), team in itertools.product(enumerate(types), DOMAINS["team"]):
        for zone, kind in (way for way in sold if way[0] in zones):
            labels = {FAMILY: family, ZONE: zone, CAPACITY_TYPE: kind, "team": team, "absent": None}
            there = [d for d in daemons if any(selects(term, labels) for term in d["terms"] or [[]])]
            nodes.append(
                (f"t{index}", labels, cpu - sum(d["cpu"] for d in there), any(d["port"] for d in there))
            )

    def outcome(term, cpu, port):
        selected = [node for node in nodes if selects(term, node[1])]
        fitting = {name for name, _, room, taken in selected if room >= cpu and not (port and taken)}
        return fitting, {
            key: {labels[key] for name, labels, *_ in selected if name in fitting} for key in COUNTED
        }

    rows = result.reports["general"].min_values
    assert {row.key: set(row.values) for row in rows} == outcome([], 1, False)[1]
    for row in rows:
        for size in row.largest_pods or ():
            cpu = Quantity(size.to_strings()["cpu"]).value
            assert (
                len(outcome([], cpu, False)[1][row.key]) >= 2 > len(outcome([], cpu + 1, False)[1][row.key])
            )

    outcomes = [outcome(term, workload["cpu"], workload["port"]) for term in workload["terms"] or [[]]]
    keeping = [types for types, values in outcomes if min(map(len, values.values())) >= 2]
    model, (workload,) = result.models["general"], cluster.view().pending
    verdict = model.fitter.fit(workload.requirements)
    assert (verdict is None) == (not any(types for types, _ in outcomes)) == bool(result.findings)
    if verdict:
        assert bool(verdict.broken) == (not keeping)
        assert set(model.index.names(verdict.types)) in (keeping[:1] or [types for types, _ in outcomes])


def test_pods_with_ever_new_selectors_and_resources_do_not_grow_what_a_pool_keeps(monkeypatch):
    monkeypatch.setattr(new_node, "_MOST_SELECTIONS", 8)
    monkeypatch.setattr(new_node, "_MOST_NARROWINGS", 4)
    objects = (pool(req(FAMILY, "In", "m5"), req("team", "Exists")), daemon_set(nodeSelector={"team": "x"}))
    cluster, analyzer = cluster_of(*objects), Analyzer()

    def kept_after(names):
        for name in names:
            containers = [container(limits={f"example.com/r{name}": 1})]
            manifest = pod(
                on="", nodeSelector={"team": f"t{name}"} if name % 2 else {}, containers=containers
            )
            cluster.put(*address(manifest), manifest)
            analysis_of(cluster, analyzer)
        gc.collect()
        return Counter(
            type(kept) for kept in gc.get_objects() if isinstance(kept, Selection | FreeSpace | AmountIndex)
        )

    assert kept_after(range(20)) == kept_after(range(20, 60)) != {}
