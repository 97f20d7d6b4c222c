"""Why a planned node is as large as it is, and the other types of its NodeClaim."""

import csv

import pytest

from tests.builders import CAPACITY_TYPE, FAMILY, TYPE, VCPUS, daemon_set, deployment, node_class, req
from tests.commands import poolfit, saved
from tests.planning import ON_DEMAND, SIZES, plan, replicas
from tests.verdicts import general

POOL = general(SIZES, ON_DEMAND)


@pytest.mark.parametrize(
    ("manifests", "reason"),
    [
        ([POOL, replicas(1)], "The pool has no cheaper type there."),
        ([POOL, replicas(3)], "No cheaper type has room for its 3 pods with 3 of cpu."),
        ([POOL, daemon_set(requests={"cpu": "1"}), replicas(1)], "Beside the DaemonSets, no cheaper type"),
        ([POOL, replicas(30, "10m")], "No cheaper type has room for its 30 pods."),
        ([POOL, replicas(1, nodeSelector={VCPUS: "8"})], f"Its pods select {VCPUS} In [8], which rules out"),
        (
            [general(req(TYPE, "In", "g4dn.xlarge", "r5.4xlarge"), ON_DEMAND), deployment()],
            "A g4dn.xlarge would hold its 1 pod, but a launch avoids metal and accelerators.",
        ),
    ],
)
def test_the_reason(manifests, reason):
    (node,) = plan(*manifests)["nodes"]
    assert reason in node["sizeReason"]


def test_the_five_cheapest_types_are_named_and_the_rest_counted():
    pool = general(req(FAMILY, "In", "c5", "m5"), req(VCPUS, "Lt", "17"), ON_DEMAND)
    (node,) = plan(pool, replicas(3))["nodes"]
    assert node["instanceTypes"] == ["c5.xlarge", "m5.xlarge", "c5.2xlarge", "m5.2xlarge", "c5.4xlarge"]
    assert node["otherInstanceTypes"] == 1


@pytest.mark.parametrize(("capacity_type", "source"), [("on-demand", "Listed"), ("spot", "Estimated")])
def test_an_estimated_price_says_that_it_is_one(capacity_type, source, tmp_path):
    given = general(SIZES, req(CAPACITY_TYPE, "In", capacity_type)), node_class(), replicas(1)
    path = saved(tmp_path, *given)
    assert plan(*given)["nodes"][0]["priceSource"] == source
    for words in (["plan"], ["size", "deploy/web"]):
        text = poolfit(*words, "-f", path).stdout
        assert (f"Prices ({source}) are of" in text, "are estimated" in text) == (
            True,
            source == "Estimated",
        )
    row = next(csv.DictReader(poolfit("report", "-f", path, "-o", "csv").stdout.splitlines()))
    assert (row["price_source"], row["spot_price_source"]) == ("Listed", "Estimated")
