"""`poolfit kubelet-config`."""

import json
import tomllib

import pytest
import yaml

from tests.builders import (
    TYPE,
    karpenter_pool,
    node_class,
    pool,
    ready_node,
    report,
    req,
    rows,
)
from tests.commands import poolfit

M5 = req(TYPE, "In", "m5.large")
PARTIAL = [
    karpenter_pool(M5),
    node_class("al2@latest", kubelet={"kubeReserved": {"memory": "1Gi"}, "systemReserved": {"pid": "1000"}}),
]


COMPLETE = {
    "maxPods": 29,
    "kubeReserved": {"cpu": "70m", "ephemeral-storage": "1Gi", "memory": "1Gi"},
    "systemReserved": {"pid": "1000"},
    "evictionHard": {"memory.available": "100Mi", "nodefs.available": "10%", "nodefs.inodesFree": "5%"},
}


def kubelet_config(objects, *arguments, instance_type="m5.large"):
    command = ("kubelet-config", "general", "--instance-type", instance_type, "-f", "-")
    return poolfit(*command, *arguments, stdin=yaml.safe_dump_all(objects))


def test_kubelet_config_prints_every_key_in_each_form():  # karpenter#1518
    def printed(form):
        return kubelet_config(PARTIAL, "-o", form).stdout

    configuration = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        **COMPLETE,
    }
    assert yaml.safe_load(kubelet_config(PARTIAL).stdout) == json.loads(printed("json")) == configuration
    assert yaml.safe_load(printed("nodeadm"))["spec"] == {"kubelet": {"config": COMPLETE}}
    names = ("max-pods", "kube-reserved", "system-reserved", "eviction-hard")
    tables = dict(zip(names, COMPLETE.values(), strict=True))
    del tables["system-reserved"]  # it has only pid
    assert tomllib.loads(printed("bottlerocket")) == {"settings": {"kubernetes": tables}}
    assert printed("flags").split() == [
        "--max-pods=29",
        "--kube-reserved=cpu=70m,ephemeral-storage=1Gi,memory=1Gi",
        "--system-reserved=pid=1000",
        "--eviction-hard=memory.available<100Mi,nodefs.available<10%,nodefs.inodesFree<5%",
    ]


@pytest.mark.parametrize("profile", ["AL2", "AL2023", "Bottlerocket"])
def test_any_image_given_the_printed_values_matches_the_prediction(profile):
    wanted = pool(M5, node={"reserveMemoryFor": "MaxPods", "kubelet": {"maxPods": 110, "podsPerCore": 40}})
    values = {
        key: value
        for key, value in yaml.safe_load(kubelet_config([wanted]).stdout).items()
        if key in COMPLETE
    }
    made = pool(M5, node={"profile": profile, "kubelet": values})
    assert rows(report(made))["m5.large"]["allocatable"] == rows(report(wanted))["m5.large"]["allocatable"]


def test_kubelet_config_on_a_type_that_is_unknown_or_outside_the_pool():
    unknown, outside = (kubelet_config(PARTIAL, instance_type=name) for name in ("m5.larg", "c5.large"))
    assert unknown.exit_code == 2
    assert unknown.stdout == ""
    assert "did you mean m5.large?" in unknown.stderr
    assert (outside.exit_code, "does not meet the requirements" in outside.stderr) == (0, True)


def test_kubelet_config_refuses_to_print_no_reservations_for_an_unknown_image():
    result = kubelet_config(
        [ready_node(group={"eks.amazonaws.com/nodegroup": "general"}, image="Ubuntu 24.04")]
    )
    assert result.exit_code == 2
    assert result.stdout == ""
    assert "spec.node.profile" in result.stderr
