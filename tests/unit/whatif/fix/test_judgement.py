"""What `poolfit fix --write` takes unasked, what it only shows, and what it never offers."""

import json

import pytest
import yaml

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SIZE,
    TYPE,
    ZONE,
    aws_node,
    container,
    daemon_of,
    daemon_set,
    deployment,
    node_class,
    overlay,
    ready_node,
    replica,
    req,
)
from tests.commands import output_of, poolfit, saved
from tests.verdicts import M5, A, B, general, whole

ON_DEMAND, LARGE = req(CAPACITY_TYPE, "In", "on-demand"), req(SIZE, "In", "large")
ONLY_M5 = req(FAMILY, "In", "m5")
THREE = req(FAMILY, "In", "c5", "m5", "r5", minValues=3)
GUARANTEED = {"cpu": "1", "memory": "9Gi"}
ON_M5, OWN = {TYPE: "m5.large"}, {"karpenter.sh/nodepool": "general"}


def written(path, *flags):
    result = poolfit("fix", "--write", "-f", path, "-o", "json", *flags)
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)


def options_of(result):
    return [option for fix in result["fixes"] for option in fix["options"]]


# Each with words of an option, and of what that gives up.
SHOWN = {
    "a limit": (
        [
            general(M5, ON_DEMAND, limits={"cpu": "2"}),
            ready_node(),
            replica(requests={"cpu": "1500m"}),
            deployment(replicas=30, requests={"cpu": "1500m"}),
        ],
        "raise the limit on cpu from 2 to 60",
        "gives up the cap",
    ),
    "a toleration": (
        [general(taints=[{"key": "dedicated", "value": "payments", "effect": "NoSchedule"}]), deployment()],
        "tolerate dedicated=payments",
        "gives up the isolation of general",
    ),
    "minValues": (
        [general(M5, req(ZONE, "In", A, B, minValues=2)), deployment(nodeSelector={ZONE: A})],
        "from 2 to 1",
        "loses protection",
    ),
    "a request": (
        [
            general(),
            deployment(
                containers=[container(requests=GUARANTEED, limits={**GUARANTEED})], nodeSelector=ON_M5
            ),
        ],
        "memory from 9216Mi to 6903Mi",
        "goes from Guaranteed to Burstable",
    ),
    "a node class": (
        [general(), node_class(kubelet={"maxPods": 110}), aws_node()],
        "maxPods",
        "Every Node of the pool general drifts",
    ),
    "four times the price": (
        [general(ONLY_M5, LARGE, ON_DEMAND), deployment(requests={"cpu": "5"})],
        "add 2xlarge",
        "cost more than twice its most expensive type",
    ),
    "a GPU": (
        [
            general(req(TYPE, "In", "m5.4xlarge"), ON_DEMAND),
            deployment(
                containers=[container(limits={"nvidia.com/gpu": 1})],
                nodeSelector=OWN,
            ),
        ],
        "add g",
        "accelerators",
    ),
    "another architecture": (
        [
            general(
                req(FAMILY, "In", "m5", "m6g", minValues=2),
                LARGE,
                req("kubernetes.io/arch", "In", "amd64"),
                req("karpenter.k8s.aws/instance-memory", "In", "8192"),
                req(TYPE, "In", "m5.large", "m6g.large"),
            )
        ],
        "add arm64",
        "another architecture",
    ),
    "an overlay's price": (
        [
            general(M5, ON_DEMAND),
            overlay(M5, price="5"),
            deployment(requests={"cpu": "20"}, nodeSelector=OWN),
        ],
        "8xlarge",
        "cost more than twice its most expensive type",
    ),
    "local disks": (
        [
            general(req(FAMILY, "In", "m6id"), req(FAMILY, "Exists", minValues=2), LARGE),
            node_class(instanceStorePolicy="RAID0"),
        ],
        f"to {FAMILY}",
        "no local disks",
    ),
    "a type that is too new": (
        [general(req(TYPE, "In", "m5.large", "m99i.4xlarge")), deployment(requests={"cpu": "3"})],
        "xlarge",
        "m99i.4xlarge, which the catalog lacks",
    ),
    "a zone": ([general(M5, req(ZONE, "In", A), req(ZONE, "Exists", minValues=2))], f"add {B}", "guaranteed"),
    "a promised feature": (
        [
            general(
                req(TYPE, "In", "m5.large", "m6i.large", minValues=2),
                req(FAMILY, "In", "m5", "m6i"),
                LARGE,
                req("karpenter.k8s.aws/instance-encryption-in-transit-supported", "In", "true"),
            )
        ],
        "add false",
        "gives up what the requirement on karpenter.k8s.aws/instance-encryption",
    ),
}


@pytest.mark.parametrize(("given", "words", "loss"), SHOWN.values(), ids=SHOWN)
def test_it_is_shown_with_what_it_gives_up_and_written_only_by_its_id(tmp_path, given, words, loss):
    has_class = any(manifest["kind"] == "EC2NodeClass" for manifest in given)
    path = saved(tmp_path, *given, *[node_class()] * (not has_class))
    before, result = path.read_text(), written(path)
    assert (result["applied"], path.read_text()) == ([], before)
    option = next(option for option in options_of(result) if words in option["description"])
    assert (option["needsJudgement"], loss in " ".join(option["caveats"])) == (True, True), option["caveats"]
    assert f"--write --option {option['id']}" in poolfit("fix", "-f", path).stdout
    (applied,) = written(path, "--option", option["id"])["applied"]
    assert (applied["options"][0]["description"], path.read_text() != before) == (option["description"], True)


def test_a_drift_is_said_when_the_input_has_no_nodes(tmp_path):
    text = poolfit("fix", "-f", saved(tmp_path, *SHOWN["a node class"][0])).stdout
    assert ("no Node drifts" in text, "Every Node of the pool general drifts" in text) == (False, True)


def test_twice_the_price_is_taken_and_a_second_doubling_is_not(tmp_path):
    workloads = deployment("a", requests={"cpu": "3"}), deployment("b", requests={"cpu": "5"})
    path = saved(tmp_path, general(ONLY_M5, LARGE, ON_DEMAND), node_class(), *workloads)
    result = written(path)
    pool = next(yaml.safe_load_all(path.read_text()))
    assert pool["spec"]["template"]["spec"]["requirements"][1]["values"] == ["large", "xlarge"]
    assert [(fix["subject"], fix["options"][0]["needsJudgement"]) for fix in result["fixes"]] == [
        ("Deployment/default/b", True)
    ]


def test_a_spot_pool_gets_more_types_unasked_and_no_min_values(tmp_path):
    spot = req(CAPACITY_TYPE, "In", "spot")
    path = saved(tmp_path, general(req(TYPE, "In", "c5.2xlarge"), spot), node_class())
    (applied,) = written(path)["applied"]
    assert (len(applied["options"][0]["effects"]["typesGained"]), "minValues" in path.read_text()) == (
        14,
        False,
    )


@pytest.mark.parametrize(
    "key",
    [
        *("eks.amazonaws.com/nodegroup", "eks.amazonaws.com/capacityType", "alpha.eksctl.io/nodegroup-name"),
        *("cloud.google.com/gke-spot", "kubernetes.azure.com/mode", "agentpool"),
        *("node-role.kubernetes.io/control-plane", "karpenter.sh/controller"),
    ],
)
def test_a_label_that_others_own_is_never_advised(key):
    workload, agent = deployment(nodeSelector={key: "x"}), daemon_set(nodeSelector={key: "x"})
    for given in ([general(), node_class(), workload], [*whole(general(), agent), workload]):
        assert "the label" not in json.dumps(output_of("fix", given)["fixes"])


@pytest.mark.parametrize(
    "given",
    [
        [general(), node_class(), deployment(nodeSelector={"compliance": "hipaa"})],
        [general(), node_class(), deployment(nodeSelector={"karpenter.sh/nodepool": "general2"})],
        [general(THREE, LARGE), node_class(kubelet={"maxPods": "${PODS}"}), daemon_of("4Gi")],
    ],
    ids=["a label", "a pool's name", "a variable"],
)
def test_nothing_is_offered_for_what_the_input_may_lack(given):
    assert [(fix["options"], fix["mayLackInput"]) for fix in output_of("fix", given)["fixes"]] == [([], True)]
    assert not any("remedy" in finding for finding in output_of("check", given)["findings"])


def test_only_the_options_that_are_named_are_taken_and_all_or_none(tmp_path):
    path = saved(tmp_path, general(THREE, LARGE, ON_DEMAND), node_class(), daemon_of("4Gi"))
    before = path.read_text()
    first, *_, last = (
        o["id"] for o in options_of(json.loads(poolfit("fix", "-f", path, "-o", "json").stdout))
    )
    for flags, words in (
        (["--write", "--option", "0000000"], "there is no option '0000000'"),
        (["--write", "--option", first, "--option", last], f"once {first} is taken"),
        (["--option", first], "needs --write"),
    ):
        result = poolfit("fix", "-f", path, *flags)
        assert (result.exit_code, words in result.stderr, path.read_text()) == (2, True, before)
    assert "minValues: 2" in poolfit("fix", "-f", path, "-o", "diff", "--option", last).stdout
    written(path, "--option", last)
    assert path.read_text() == before.replace("minValues: 3", "minValues: 2")
