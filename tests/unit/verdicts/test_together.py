"""`check` and `explain` judge all the demand together, as `plan` does."""

import json

import pytest

from tests.builders import ZONE, node_class, replica, req
from tests.commands import output_of, poolfit
from tests.placement import quota
from tests.planning import ON_DEMAND, WEB, left, replicas
from tests.verdicts import M5, A, general, item_of, spread, whole

TWO_NODES = general(M5, ON_DEMAND, limits={"cpu": "4"})
CASES = {
    "replicas past a limit": ([TWO_NODES, replicas(30)], 28, 30, "Limits"),
    "two share a limit": ([TWO_NODES, replicas(2, "1500m", name="api"), replicas(2)], 2, 2, "Limits"),
    "minDomains": ([general(), replicas(6, **spread(minDomains=3))], 4, 6, "TopologySpread"),
    "a quota": ([general(), replicas(6), quota({"pods": "1"})], 5, 6, "Quota"),
}


@pytest.mark.parametrize(("manifests", "unplaced", "total", "cause"), CASES.values(), ids=CASES)
def test_each_command_has_the_count_that_cannot_run(manifests, unplaced, total, cause):
    given = whole(*manifests)
    assert left(output_of("plan", given)) == [(unplaced, "Blocked", cause)]
    item = item_of(given, "deploy/web")
    assert (item["verdict"], item["cause"], item["unplaced"]) == ("Blocked", cause, unplaced)
    (finding,) = (f for f in output_of("check", given)["findings"] if "cause" in f)
    assert (finding["severity"], finding["code"], finding["subject"]) == ("Error", "WorkloadBlocked", WEB)
    assert f"{unplaced} of its {total} pods get no node" in finding["message"]


def test_size_prices_no_type_for_a_pod_that_is_blocked():
    pool = general(M5, req(ZONE, "In", A, "us-east-1b", minValues=2))
    sizes = output_of("size", whole(pool, replicas(1, nodeSelector={ZONE: A})), "deploy/web")
    assert (sizes["verdict"], sizes["items"]) == ("Blocked", [])


@pytest.mark.parametrize(("name", "limit"), [("replicas past a limit", 60), ("two share a limit", 8)])
def test_fix_raises_a_limit_far_enough_for_all_the_pods(name, limit):
    fix, *_ = output_of("fix", [*CASES[name][0], node_class()])["fixes"]
    assert f"raise the limit on cpu from 4 to {limit}" in fix["options"][0]["description"]


@pytest.mark.parametrize("pods", [1, 5_001])
def test_check_leaves_the_search_for_remedies_to_fix_in_a_large_cluster(pods, tmp_path):
    others = (replica("other", index, on="elsewhere") for index in range(pods))
    path = tmp_path / "cluster.json"
    path.write_text(json.dumps([TWO_NODES, node_class(), replicas(3), *others]))
    result = poolfit("check", "-f", path, "-o", "json")
    (finding,) = (f for f in json.loads(result.stdout)["findings"] if "cause" in f)
    assert ("remedy" in finding, "only `poolfit fix`" in result.stderr) == (pods == 1, pods > 1)
