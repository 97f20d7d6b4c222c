import csv
import json
import re
from collections import defaultdict
from fractions import Fraction
from itertools import permutations
from statistics import mean, median, quantiles

import pytest

from poolfit import Quantity
from poolfit.instances.memory import MemoryFit
from poolfit.instances.profiles import MIB
from poolfit.instances.settings import NodeSettings
from poolfit.providers.aws import ec2
from poolfit.providers.registry import profile_for
from tests.builders import (
    TYPE,
    alarms,
    daemon_set,
    findings,
    karpenter_deployment,
    karpenter_pool,
    node_class,
    pending,
    pool,
    ready_node,
    req,
    rows,
)
from tests.commands import explained, output_of, pool_status, saved

SETTINGS = NodeSettings.of_image(profile_for("Bottlerocket", "1.34"))
OVERHEAD = "VM_MEMORY_OVERHEAD_PERCENT"


def pool_of(*types):
    return [karpenter_pool(req(TYPE, "In", *types)), node_class()]


def expected(*manifests):
    return {
        n: (r["expectedAllocatable"]["memory"], r["expectedFrom"])
        for n, r in rows(pool_status(manifests)).items()
    }


def test_observed_else_from_a_sibling_else_fitted():
    types = pool_of("m5.large", "m5.xlarge", "m5.metal", "c5.large")
    # 16384 less 3.199% less 110, less 993 reserved.
    assert expected(*types)["m5.xlarge"] == ("14756Mi", "Fit")
    # The Node has lost 420.3Mi beyond the 110, so one twice its size loses 840.6.
    found = expected(*types, ready_node())
    assert (found["m5.large"], found["m5.xlarge"]) == (("7155392Ki", "Observed"), ("14440Mi", "m5.large"))
    assert (found["m5.metal"][1], found["c5.large"][1]) == ("Fit", "Fit")
    assert rows(pool_status([*types, ready_node()]))["m5.xlarge"]["allocatable"]["memory"] == "14162Mi"


def test_what_the_user_states_is_expected():
    stated = pool(req(TYPE, "In", "m5.large"), node={"vmMemoryOverhead": "10%"})
    assert expected(stated)["m5.large"] == ("6698Mi", "Modelled")


@pytest.mark.parametrize(
    ("share", "believed", "real"),
    [("0.06", "7026Mi", "7026Mi"), ("0", "7518Mi", "7145Mi"), ("0.1", "6698Mi", "6903Mi")],
)
def test_a_real_node_does_not_follow_karpenters_setting(share, believed, real):
    status = pool_status(pool_of("m5.large"), "--karpenter-setting", f"{OVERHEAD}={share}")
    row = rows(status)["m5.large"]
    assert (row["karpenterAllocatable"]["memory"], row["allocatable"]["memory"]) == (believed, real)
    assert len(findings(status, "LaunchLoopRisk")) == (share == "0")


@pytest.mark.parametrize(("name", "memory"), [("c5.24xlarge", "172Gi"), ("r7g.large", "14650Mi")])
def test_the_setting_that_is_named_works_and_is_the_least_change(name, memory):
    objects = [*pool_of(name), daemon_set(requests={"memory": "100Mi"}), pending(memory=memory)]
    answer = explained(objects)
    (share,) = re.findall(rf"{OVERHEAD} to 0\.(\d+)", answer["message"])
    assert answer["launchable"] is False
    assert f"{OVERHEAD} to 0.{share}" in output_of("check", objects)["findings"][0]["message"]

    def flags(thousandths):
        return "--karpenter-setting", f"{OVERHEAD}=0.{thousandths:03}"

    works = int(share.ljust(3, "0"))
    assert explained(objects, *flags(works))["launchable"] is True
    assert output_of("check", objects, *flags(works))["passed"]
    assert explained(objects, *flags(works + 1))["launchable"] is False


def test_no_setting_is_named_for_a_pod_that_no_real_node_would_hold():
    assert OVERHEAD not in explained([*pool_of("c5.24xlarge"), pending(memory="180Gi")])["message"]


def test_a_small_node_that_has_less_than_karpenter_assumes_is_no_yes():
    objects = [*pool_of("t3.micro"), pending(memory="530Mi")]
    status = pool_status(objects)
    assert (rows(status)["t3.micro"]["allocatable"]["memory"], expected(*objects)["t3.micro"][0]) == (
        "548Mi",
        "521Mi",
    )
    assert (explained(objects)["launchable"], findings(status, "LaunchLoopRisk")[0]["severity"]) == (
        False,
        "Error",
    )
    assert alarms(pool_status(objects[:-1])) == []


def test_changing_karpenters_share_changes_no_node_that_runs(tmp_path):
    changed = saved(tmp_path, karpenter_deployment(**{OVERHEAD: "0.2"}))
    result = output_of(
        "diff", [*pool_of("m5.large"), ready_node(), karpenter_deployment()], "--with", changed
    )
    assert (result["pools"], result["fleet"]["allocatable"]["memory"]) == ([], "0")


@pytest.fixture
def measured(reference_data):
    """Each type, its fit, and its advertised and real bytes."""
    with (reference_data / "memory-eks-bottlerocket-2023.csv").open(encoding="utf-8") as file:
        known = [(ec2.types_by_name().get(row["type"]), row) for row in csv.DictReader(file)]
    return [
        (
            t,
            t.cloud_defaults(SETTINGS).memory_fit,
            int(row["advertised_mib"]) * MIB,
            int(row["node_capacity_mib"]) * MIB,
        )
        for t, row in known
        if t
    ]


def summary(title, errors):
    print(f"{title}: {len(errors)} types, mean {mean(errors):.2%}, 95th {quantiles(errors, n=20)[-1]:.2%}")
    return mean(errors)


def fitted(points):
    """The line with the least mean error, for a fixed amount in steps of 10Mi."""

    def with_fixed(mib):
        shares = [1 - (real + mib * MIB) / advertised for advertised, real in points]
        share = median(shares)
        return sum(abs(other - share) for other in shares), MemoryFit(Fraction(share), mib)

    return min(map(with_fixed, range(0, 600, 10)))[1]


def test_the_fit_misses_by_at_most_half_a_percent(measured):
    assert summary("bundled", [abs(fit.left_of(a) / real - 1) for _, fit, a, real in measured]) <= 0.005


def test_so_does_such_a_line_on_a_family_that_it_has_not_seen(measured):
    summary("7.5%", [abs(advertised * 0.925 / real - 1) for *_, advertised, real in measured])
    unseen, families = [], [instance_type.family for instance_type, *_ in measured]
    for family, fit in {(t.family, fit) for t, fit, *_ in measured}:
        alike = [(of, a, r) for of, (_, same, a, r) in zip(families, measured, strict=True) if same == fit]
        line = fitted([(a, r) for of, a, r in alike if of != family])
        unseen += (abs(line.left_of(a) / r - 1) for of, a, r in alike if of == family)
    assert summary("refitted without the family", unseen) <= 0.005


def test_one_sibling_misses_by_at_most_half_a_percent(measured):
    families = defaultdict(list)
    for instance_type, *figures in measured:
        families[instance_type.family, figures[0]].append(figures)
    errors = [
        abs(fit.through(*sibling).left_of(advertised) / real - 1)
        for members in families.values()
        for (fit, advertised, real), (_, *sibling) in permutations(members, 2)
    ]
    assert summary("pairs of siblings", errors) <= 0.005


def test_on_nodes_from_elsewhere_the_fit_is_nearer_than_karpenter(reference_data):
    nodes = json.loads((reference_data / "real-nodes.json").read_text(encoding="utf-8"))
    errors = []
    for entry in (entry for entry in nodes if entry["instanceType"] in ec2.types_by_name()):
        instance_type = ec2.types_by_name()[entry["instanceType"]]
        advertised, real = (
            instance_type.capacity["memory"] // 1000,
            Quantity(entry["capacity"]["memory"]).value,
        )
        fit = instance_type.cloud_defaults(SETTINGS).memory_fit
        errors.append((abs(fit.left_of(advertised) / real - 1), abs(advertised * 0.925 / real - 1)))
    ours, theirs = zip(*errors, strict=True)
    assert summary("other nodes", ours) < summary("other nodes at 7.5%", theirs)
