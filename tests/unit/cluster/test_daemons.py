"""What a daemon's pods of an earlier template still show while it rolls out."""

import pytest

from tests.builders import (
    TYPE,
    daemon_pod,
    daemon_set,
    findings,
    pool,
    ready_node,
    report,
    req,
    revision,
    rows,
)
from tests.commands import poolfit, saved

POOL = pool(req(TYPE, "In", "m5.large", "r5.large"))
SMALL, GROWN = {"memory": "100Mi"}, {"memory": "2Gi"}
OLD_POD = daemon_pod(generation="0", requests=GROWN)


def overhead(*manifests):
    status = report(POOL, ready_node(), *manifests)
    return {name: row["daemonSetOverhead"]["memory"] for name, row in rows(status).items()}


@pytest.mark.parametrize(
    ("earlier", "expected"),
    [
        ([revision(daemon_set(requests=SMALL), "0")], "2Gi"),
        ([revision(daemon_set(requests=SMALL, tolerations=[{"operator": "Exists"}]), "0")], "2Gi"),
        ([revision(daemon_set(requests=GROWN), "0")], "100Mi"),
        ([revision(daemon_set(requests={"memory": "1Gi"}), "0")], "1124Mi"),
        ([revision(daemon_set("other", requests=SMALL), "0")], "100Mi"),
        ([], "100Mi"),
    ],
    ids=[
        "a new image",
        "new tolerations",
        "lower requests",
        "and a sidecar",
        "another's revision",
        "no revision",
    ],
)
def test_an_old_pod_shows_what_is_added_to_its_template_if_that_is_known(earlier, expected):
    assert overhead(daemon_set(requests=SMALL), OLD_POD, *earlier) == {
        "m5.large": expected,
        "r5.large": expected,
    }


def test_a_pod_of_the_current_template_wins_except_on_types_that_have_none_yet():
    agent, new_pod = daemon_set(requests=SMALL), daemon_pod(node_name="b", requests={"memory": "1Gi"})
    rolling = (agent, revision(agent, "0"), OLD_POD, new_pod)
    assert overhead(*rolling, ready_node("b", "r5.large")) == {"m5.large": "2Gi", "r5.large": "1Gi"}
    assert overhead(*rolling, ready_node("b")) == {"m5.large": "1Gi", "r5.large": "1Gi"}


@pytest.mark.parametrize(("was_selected", "expected"), [("yes", "2972Mi"), ("no", "0")])
def test_an_old_pod_shows_where_it_lands_only_if_its_template_chose_the_same_nodes(was_selected, expected):
    agent = daemon_set(requests={"memory": "1Gi"}, nodeSelector={"set-by-hand": "yes"})
    earlier = revision(daemon_set(requests=SMALL, nodeSelector={"set-by-hand": was_selected}), "0")
    assert overhead(agent, earlier, OLD_POD) == {"m5.large": expected, "r5.large": "0"}


@pytest.mark.parametrize(("strategy", "expected"), [("RollingUpdate", 0), ("OnDelete", 1)])
def test_karpenters_old_figure_is_a_risk_only_if_no_rollout_will_correct_it(strategy, expected):
    agent = daemon_set(requests=GROWN)
    agent["spec"]["updateStrategy"] = {"type": strategy}
    status = report(POOL, ready_node(), agent, daemon_pod(generation="0", requests=SMALL))
    assert len(findings(status, "LaunchLoopRisk")) == expected
    assert rows(status)["r5.large"]["karpenterDaemonSetOverhead"]["memory"] == "100Mi"


def test_a_bad_revision_is_named_by_its_own_field(tmp_path):
    result = poolfit(
        "report", "-f", saved(tmp_path, POOL, revision(daemon_set(requests={"cpu": "much"}), "0"))
    )
    assert "ControllerRevision/default/agent-hash-0: data.spec.template.spec.containers[0]" in result.stderr
