import pytest

from poolfit.api.v1alpha1.node_pool import KubeletSpec
from poolfit.providers.aws.user_data.boot import boot_settings
from poolfit.providers.aws.user_data.formula import parse_formula
from poolfit.providers.aws.user_data.reader import read_user_data
from poolfit.quantities import ResourceList
from poolfit.schema import parse
from tests.user_data import bootstrap, nodeadm, script, toml

CPU = {"kubeReserved": {"cpu": "1"}}
ONE_CPU = {"kube_reserved": ResourceList.of_units({"cpu": 1})}
ONE_GIB = {"kube_reserved": ResourceList.of_units({"memory": 2**30})}
FORMULA = {"pods_formula": parse_formula("58")}

# The family, the user data and spec.kubelet; then what wins from the class, from user data, and what is lost.
# fmt: off
CASES = {
    "Karpenter always sets max-pods": ("Bottlerocket", toml("max-pods = 5"), {}, {}, {}, ("max-pods",)),
    "a repeated value is not lost": (
        "Bottlerocket", toml("max-pods = 5"), {"maxPods": 5}, {"max_pods": 5}, {}, ()),
    "Karpenter drops reserved-cpus": (
        "Bottlerocket", toml('reserved-cpus = "0"'), {}, {}, {}, ("reserved-cpus",)),
    "a table is replaced whole": (
        "Bottlerocket", toml('kube-reserved.memory = "1Gi"'), CPU, ONE_CPU, {}, ("kube-reserved.memory",)),
    "another table stays": (
        "Bottlerocket", toml('eviction-hard."memory.available" = "5%"'), CPU,
        ONE_CPU, {"eviction_hard": {"memory.available": "5%"}}, ()),
    "huge pages are capacity": (
        "Bottlerocket", 'settings.kernel.sysctl."vm/nr_hugepages" = "1"', {},
        {}, {"capacity": ResourceList.of_units({"hugepages-2Mi": 2**21})}, ()),
    "nodeadm merges by key": (
        "AL2023", nodeadm("config: {maxPods: 110, kubeReserved: {cpu: 2m, memory: 1Gi}}"), CPU,
        ONE_CPU, ONE_GIB, ("maxPods", "kubeReserved.cpu")),
    "podsPerCore stays": ("AL2023", nodeadm("config: {podsPerCore: 2}"), {}, {}, {"pods_per_core": 2}, ()),
    "a flag beats the class": (
        "AL2023", nodeadm("flags: [--max-pods=5]"), {"maxPods": 9}, {}, {"max_pods": 5}, ()),
    "a flag replaces the map": (
        "AL2023", nodeadm("config: {kubeReserved: {pid: '1'}}\nflags: [--kube-reserved=memory=1Gi]"), CPU,
        {}, ONE_GIB | {"merges_reserved": False}, ()),
    "whatever mergeDefaultEvictionSettings says": (
        "AL2023",
        nodeadm("config: {mergeDefaultEvictionSettings: true}\nflags: [--eviction-hard=pid.available<1]"), {},
        {}, {"eviction_hard": {"pid.available": "1"}, "merges_eviction": False}, ()),
    "a flag cannot lift podsPerCore": (
        "AL2023", nodeadm("flags: [--pods-per-core=9]"), {"podsPerCore": 2}, {"pods_per_core": 2}, {}, ()),
    "but can lower it": (
        "AL2023", nodeadm("flags: [--pods-per-core=1]"), {"podsPerCore": 2}, {}, {"pods_per_core": 1}, ()),
    "the expression moves only memory": ("AL2023", nodeadm("maxPodsExpression: '58'"), {}, {}, FORMULA, ()),
    "on Custom also the pods": (
        "Custom", nodeadm("maxPodsExpression: '58'"), CPU,
        {}, FORMULA | {"formula_sets_max_pods": True, "raid0": False}, ()),
    "unless they are given": (
        "Custom", nodeadm("maxPodsExpression: '58'\nconfig: {maxPods: 0}"), {},
        {}, FORMULA | {"max_pods": 110, "raid0": False}, ()),
    "Custom is sent nothing": (
        "Custom", toml("max-pods = 5", 'reserved-cpus = "0-1"'), CPU,
        {}, {"max_pods": 5, "reserved_cpus": 2, "raid0": False}, ()),
    "an unknown Custom has a stand-in": ("Custom", script("join"), CPU, ONE_CPU, {}, ()),
    "the first bootstrap.sh wins": (
        "AL2", bootstrap("--max-pods=5", "--use-max-pods false --local-disks raid0"), CPU,
        {}, {"max_pods": 5, "raid0": True}, ()),
    "another script leaves the class": ("AL2", script("ls"), CPU, ONE_CPU, {}, ()),
    "so does Windows": ("Windows", "dir", CPU, ONE_CPU, {}, ()),
    "and invalid text": ("Bottlerocket", script("ls"), CPU, ONE_CPU, {}, ()),
}
# fmt: on


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_who_wins(case):
    family, text, kubelet, *expected = case
    boot = boot_settings(family, read_user_data(text, family), parse(KubeletSpec, kubelet))
    assert [boot.from_class, boot.from_user_data, boot.overridden] == expected


@pytest.mark.parametrize(
    ("family", "text", "profile"),
    [
        ("Custom", bootstrap(""), "AL2"),
        ("Custom", nodeadm("flags: []"), "AL2023"),
        ("Custom", toml(), "Bottlerocket"),
        ("Custom", script("ls"), None),
        ("Bottlerocket", toml(), None),
    ],
)
def test_only_custom_takes_its_profile_from_the_format(family, text, profile):
    assert boot_settings(family, read_user_data(text, family), KubeletSpec()).profile == profile
