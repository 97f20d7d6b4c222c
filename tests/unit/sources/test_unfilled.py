"""A variable that nothing fills makes its value unknown: never an Error, and never a yes."""

import pytest
import yaml

from tests.builders import (
    TYPE,
    ZONE,
    daemon_of,
    daemon_set,
    deployment,
    karpenter_pool,
    node_class,
    req,
    three_families,
)
from tests.commands import output_of, poolfit

M5 = req(TYPE, "In", "m5.large")
TAINT = {"key": "team", "value": "${TEAM}", "effect": "NoSchedule"}
BOTTLEROCKET = "bottlerocket@latest"

UNKNOWN = {
    "a zone": {"pool": karpenter_pool(M5, req(ZONE, "In", "${REGION}a"))},
    "a type beside a known one": {"pool": karpenter_pool(req(TYPE, "In", "m5.large", "$TYPE", minValues=2))},
    "a bound": {"pool": karpenter_pool(M5, req("karpenter.k8s.aws/instance-cpu", "Gt", "{{ cpu }}"))},
    "a limit": {"pool": karpenter_pool(M5, limits={"cpu": "${CPU:=8}"})},
    "a taint": {"pool": karpenter_pool(M5, taints=[TAINT])},
    "a label": {"pool": karpenter_pool(M5, labels={"a": "${A}"}), "web": deployment(nodeSelector={"a": "b"})},
    "an image": {"class": node_class("${FAMILY}@latest")},
    "a kubelet setting": {"class": node_class(kubelet={"maxPods": "${PODS}"})},
    "a disk": {
        "class": node_class(
            blockDeviceMappings=[{"deviceName": "/dev/xvda", "ebs": {"volumeSize": "${DISK}"}}]
        ),
        "web": deployment(requests={"ephemeral-storage": "100Gi"}),
    },
    "user data": {
        "class": node_class(BOTTLEROCKET, userData="[settings.kubernetes]\nmax-pods = ${PODS}\n${MORE}\n")
    },
    "a daemon's request": {"daemon": daemon_of("${MEMORY}")},
    "a daemon's selector": {"daemon": daemon_set(requests={"memory": "9Gi"}, nodeSelector={"a": "${A}"})},
    "a request": {"web": deployment(requests={"cpu": "${CPU}"})},
    "a selector": {"web": deployment(nodeSelector={"karpenter.sh/nodepool": "general", ZONE: "${ZONE}"})},
    "all tolerations": {"web": deployment(tolerations="${TOLERATIONS}")},
}


def objects(changes):
    usual = {"pool": karpenter_pool(M5), "class": node_class(), "daemon": daemon_set(), "web": deployment()}
    return list((usual | changes).values())


@pytest.mark.parametrize("changes", UNKNOWN.values(), ids=UNKNOWN)
@pytest.mark.parametrize("is_snapshot", [False, True])
def test_it_is_named_and_leaves_the_verdict_unknown(changes, is_snapshot):
    given = [output_of("snapshot", objects(changes))] if is_snapshot else objects(changes)
    result = output_of("check", given)
    assert [(f["severity"], f["code"]) for f in result["findings"] if f["severity"] != "Info"] == []
    assert (result["skipped"], [f.get("key") for f in result["findings"]].count("variables")) == ([], 1)
    (item,) = output_of("explain", given, "deploy/web")["items"]
    assert (item["verdict"], "the unfilled spec." in item["reason"]) == ("Unknown", True)


def test_one_that_changes_no_figure_is_not_mentioned():
    script = "#!/bin/bash\necho ${HOME} $1\n"
    named = node_class("al2023@${VERSION}", role="${ROLE}", userData=script)
    given = objects({"class": named, "web": deployment(replicas="${N}", serviceAccountName="${NAME}")})
    assert "variables" not in [f.get("key") for f in output_of("check", given)["findings"]]
    assert output_of("explain", given, "deploy/web")["items"][0]["verdict"] == "NeedsNode"


CERTAIN = {
    "WorkloadFitsNowhere": objects({"web": deployment(requests={"cpu": "99", "memory": "${MEMORY}"})}),
    "MinValuesUnsatisfied": [three_families(limits={"cpu": "${CPU}"}), daemon_of("4Gi")],
    "InvalidUserData": objects({"class": node_class(BOTTLEROCKET, userData="#!/bin/bash\necho ${HOME}\n")}),
}


@pytest.mark.parametrize("code", CERTAIN)
def test_an_error_that_no_value_could_mend_stays(code):
    assert [f["code"] for f in output_of("check", CERTAIN[code])["findings"] if f["severity"] == "Error"] == [
        code
    ]


@pytest.mark.parametrize(
    ("pool", "selector"),
    [
        (karpenter_pool(M5, limits={"cpu": "${CPU}"}), {"team": "a"}),
        (karpenter_pool(M5, labels={"a": "${A}"}), {"karpenter.sh/nodepool": "gpu"}),
    ],
)
def test_one_that_could_not_help_a_workload_does_not_hide_its_warning(pool, selector):
    findings = output_of("check", objects({"pool": pool, "web": deployment(nodeSelector=selector)}))[
        "findings"
    ]
    assert [f["code"] for f in findings if f["severity"] == "Warning"] == ["WorkloadFitsNowhere"]


def test_an_error_that_the_unknown_node_could_mend_is_a_warning():
    given = objects({"class": node_class(kubelet={"maxPods": "${PODS}"})})
    given += (daemon_set(f"d{n}") for n in range(30))
    found = {f["code"]: f["severity"] for f in output_of("check", given)["findings"]}
    assert (found["NoUsableInstanceTypes"], "Error" in found.values()) == ("Warning", False)


def test_one_may_stand_unquoted_in_a_flow_sequence():
    text = yaml.safe_dump_all(
        objects({"pool": karpenter_pool(M5, req(ZONE, "In", "Z"))}), default_flow_style=None
    )
    result = poolfit("check", "-f", "-", stdin=text.replace("[Z]", "[${REGION}a, ${REGION}b]"))
    assert (result.exit_code, "(${REGION}a)" in result.stdout) == (0, True)
