import pytest

from tests.builders import TYPE, alarms, daemon_set, deployment, follower, karpenter_deployment, req, rows
from tests.clouds import AUTO
from tests.commands import pool_status
from tests.verdicts import item_of, verdict_of, workload_findings

PREFIX = "eks.amazonaws.com/instance-"


def types(*requirements, **spec):
    return rows(pool_status([AUTO.pool(*requirements), AUTO.node_class(**spec)]))


def test_the_published_node_given_its_capacity():
    capacity = {"memory": "3881108Ki", "ephemeral-storage": "81854Mi"}
    given = [
        AUTO.pool(req(TYPE, "In", "c6a.large")),
        AUTO.node_class(),
        follower(node={"capacity": capacity}),
    ]
    assert pool_status(given)["capacity"][0]["allocatable"] == {
        "cpu": "1780m",
        "memory": "3136660Ki",
        "pods": "27",
        "ephemeral-storage": "76173383962",
    }


@pytest.mark.parametrize("name", ["t3.small", "c7g.medium", "m3.large", "x1.16xlarge"])
@pytest.mark.parametrize(
    "stated", [[], [follower(catalog={"source": "EC2"}, node={"profile": "Bottlerocket"})]]
)
def test_what_it_never_launches(name, stated):
    status = pool_status([AUTO.pool(req(TYPE, "In", name)), AUTO.node_class(), *stated])
    assert (alarms(status), "EKS Auto Mode" in status["findings"][0]["message"]) == (
        ["NoUsableInstanceTypes"],
        True,
    )


def test_pods_are_capped_and_larger_local_disks_are_the_storage():
    found = types(req(TYPE, "In", "m5.24xlarge", "m5d.large", "m5d.xlarge"))
    assert {
        name: (row["capacity"]["pods"], row["capacity"]["ephemeral-storage"]) for name, row in found.items()
    } == {
        "m5d.large": ("27", "80Gi"),
        "m5d.xlarge": ("56", "150G"),
        "m5.24xlarge": ("110", "80Gi"),
    }


def test_a_family_that_may_be_new_counts_only_where_it_is_asked_for_and_is_never_a_yes():
    broad, named = req(PREFIX + "category", "In", "m"), req(PREFIX + "family", "In", "m9g")
    assert ("m9g.large" in types(broad), "m9g.large" in types(named)) == (False, True)
    selecting = deployment(nodeSelector={PREFIX + "family": "m9g", "karpenter.sh/nodepool": "general"})
    for requirement in (broad, named):
        item = item_of([AUTO.pool(requirement), AUTO.node_class(), selecting], "deploy/web")
        assert (item["verdict"], "m9g" in item["reason"]) == ("Unknown", True)


def test_a_self_managed_karpenter_and_its_daemons_leave_it_alone():
    elsewhere = daemon_set(nodeSelector={"eks.amazonaws.com/compute-type": "ec2"})
    own = daemon_set("own", nodeSelector={"eks.amazonaws.com/compute-type": "auto"})
    pool = AUTO.pool(req(TYPE, "In", "m5.large"))
    status = pool_status([pool, elsewhere, own, karpenter_deployment(RESERVED_ENIS="1")])
    (row,) = status["capacity"]
    assert (row["daemonSets"], row["capacity"]["pods"], alarms(status)) == (["default/own"], "27", [])


@pytest.mark.parametrize(
    ("spec", "verdict", "severity"),
    [
        ({"requests": {"cpu": "8"}}, "Unknown", "Warning"),
        ({"requests": {"cpu": "8000"}}, "Blocked", "Error"),
        (
            {"requests": {"cpu": "8"}, "nodeSelector": {"karpenter.sh/nodepool": "general"}},
            "Blocked",
            "Error",
        ),
    ],
)
def test_files_may_lack_a_built_in_pool(spec, verdict, severity):
    given = [AUTO.pool(req(TYPE, "In", "m5.large")), deployment(**spec)]
    assert verdict_of(item_of(given, "deploy/web")) == f"{verdict} Size general"
    assert workload_findings(given) == [f"{severity} WorkloadFitsNowhere Size"]
