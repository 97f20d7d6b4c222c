"""What `poolfit fix` offers. Every option here is also applied to the manifests, and checked."""

import json

import pytest

from tests.builders import (
    CAPACITY_TYPE,
    FAMILY,
    SIZE,
    TYPE,
    VCPUS,
    ZONE,
    affinity,
    aws_node,
    container,
    daemon_of,
    daemon_pod,
    daemon_set,
    deployment,
    gates_on,
    karpenter_deployment,
    karpenter_pool,
    limit_range,
    node_class,
    overlay,
    pool,
    ready_node,
    replica,
    req,
)
from tests.clouds import AUTO, AZURE, GCP
from tests.commands import output_of, poolfit, saved
from tests.fixing import proved_fixes, with_option
from tests.verdicts import M5, A, B, C, general, labelled, spread, whole

GENERATION = "karpenter.k8s.aws/instance-generation"
LARGE, AMD64 = req(SIZE, "In", "large"), req("kubernetes.io/arch", "In", "amd64")
THREE = req(FAMILY, "In", "c5", "m5", "r5", minValues=3)
ON_DEMAND, SPOT = req(CAPACITY_TYPE, "In", "on-demand"), req(CAPACITY_TYPE, "In", "spot")
TAINT = {"key": "team", "value": "a", "effect": "NoSchedule"}
BOTTLEROCKET = "bottlerocket@latest"


def fix_of(code, *manifests):
    has_class = any(manifest["kind"].endswith("NodeClass") for manifest in manifests)
    return next(
        f
        for f in proved_fixes(
            [*manifests, *[node_class()] * (not has_class)], *["general"] * (code == "LaunchLoopRisk")
        )
        if f["code"] == code
    )


def offered(code, *manifests):
    return [option["description"] for option in fix_of(code, *manifests)["options"]]


def test_the_least_invasive_comes_first_and_lowering_min_values_last():
    options = fix_of("MinValuesUnsatisfied", general(THREE, LARGE, ON_DEMAND), daemon_of("4Gi"))["options"]
    assert [option["description"] for option in options] == [
        f"In NodePool/general, add xlarge to {SIZE}.",
        f"In NodePool/general, add m5a to {FAMILY}.",
        "Lower the requests of DaemonSet/default/agent: memory from 4096Mi to 3113Mi.",
        f"In NodePool/general, lower minValues for {FAMILY} from 3 to 2.",
    ]
    assert options[0]["target"] == {"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "name": "general"}
    assert options[0]["patch"] == [
        {"op": "add", "path": "/spec/template/spec/requirements/1/values/-", "value": "xlarge"}
    ]
    effects = options[0]["effects"]
    assert (effects["typesGained"], effects["hourlyPrices"]) == (
        ["c5.xlarge", "m5.xlarge", "r5.xlarge"],
        ["0.17", "0.252"],
    )
    assert "2 values" in options[-1]["caveats"][0]


@pytest.mark.parametrize(
    ("requirements", "phrase"),
    [
        (
            [req(FAMILY, "In", "m5", "m6i"), req(FAMILY, "NotIn", "m6i", "c5", minValues=2)],
            f"stop excluding m6i from {FAMILY}",
        ),
        (
            [req(FAMILY, "In", "m5", "m6i", minValues=2), req(GENERATION, "Gt", "5")],
            f"change {GENERATION} Gt 5 to 4",
        ),
        (
            [req(FAMILY, "In", "m5", "m6i", minValues=2), req(GENERATION, "Lt", "6")],
            f"change {GENERATION} Lt 6 to 7",
        ),
        ([M5, req(ZONE, "In", A), req(ZONE, "Exists", minValues=2)], f"add {B} to {ZONE}"),
        (
            [M5, req(VCPUS, "In", "2"), req(VCPUS, "Exists", minValues=2)],
            f"add c6a.xlarge to {TYPE} and add 4 to {VCPUS}",
        ),
        ([M5, req("team", "In", "a", "b", minValues=2)], "remove minValues from team"),
    ],
)
def test_each_kind_of_requirement_widens_by_the_least(requirements, phrase):
    options = offered("MinValuesUnsatisfied", general(*requirements, AMD64, ON_DEMAND))
    assert f"In NodePool/general, {phrase}." in options[:2]


def test_another_architecture_comes_after_the_rest_and_says_what_it_takes():
    given = general(req(TYPE, "In", "m5.large", "m6g.large", minValues=2), AMD64, ON_DEMAND)
    first, second, *_ = fix_of("MinValuesUnsatisfied", given)["options"]
    assert (TYPE in first["description"], "architecture" in " ".join(first["caveats"])) == (True, False)
    assert ("add arm64" in second["description"], "architecture" in second["caveats"][0]) == (True, True)


def test_a_daemon_shrinks_far_enough_for_the_pools_pods():
    given = general(THREE, LARGE), daemon_of("4Gi"), deployment(requests={"memory": "1Gi"})
    assert "Lower the requests of DaemonSet/default/agent: memory from 4096Mi to 2090Mi." in offered(
        "MinValuesUnsatisfied", *given
    )


SIDECAR = container("proxy", requests={"cpu": "100m"}, restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"requests": {"cpu": "3"}}, {"containers/0/resources/requests/cpu": "1930m"}),
        ({"containers": [container(limits={"cpu": 3})]}, {"containers/0/resources/requests/cpu": "1930m"}),
        (
            {"requests": {"cpu": "3"}, "initContainers": [SIDECAR]},
            {"containers/0/resources/requests/cpu": "1830m"},
        ),
        (
            {"initContainers": [container("init", requests={"cpu": "3"})]},
            {"initContainers/0/resources/requests/cpu": "1930m"},
        ),
        ({"resources": {"limits": {"cpu": "3"}}}, {"resources/requests": {"cpu": "1930m"}}),
        (
            {"requests": {"cpu": "3", "memory": "9Gi"}},
            {
                "containers/0/resources/requests/cpu": "1930m",
                "containers/0/resources/requests/memory": "6903Mi",
            },
        ),
    ],
)
def test_the_largest_request_that_works(spec, expected):
    options = fix_of("WorkloadFitsNowhere", general(), deployment(**spec))["options"]
    (patch,) = (option["patch"] for option in options if option["target"]["kind"] == "Deployment")
    assert {o["path"].removeprefix("/spec/template/spec/"): o["value"] for o in patch} == expected


@pytest.mark.parametrize(
    ("given", "spec", "first"),
    [
        (general(taints=[TAINT]), {}, "Let Deployment/default/web tolerate team=a:NoSchedule."),
        (
            general(labels={"tier": "batch"}),
            {"nodeSelector": {"tier": "bacth"}},
            "In Deployment/default/web, select tier: batch in place of bacth.",
        ),
        (
            general(),
            {"requests": {"ephemeral-storage": "50Gi"}},
            "In EC2NodeClass/default, give the nodes a disk of 60Gi.",
        ),
        (
            general(req(FAMILY, "In", "m5"), LARGE, taints=[TAINT]),
            {"requests": {"cpu": "3"}},
            "Let Deployment/default/web tolerate team=a:NoSchedule, "
            f"and in NodePool/general, add xlarge to {SIZE}.",
        ),
    ],
)
def test_a_workload_that_fits_nowhere(given, spec, first):
    assert offered("WorkloadFitsNowhere", given, deployment(**spec))[0] == first


@pytest.mark.parametrize(
    ("selector", "first"),
    [
        ({"tier": "batch"}, "Give NodePool/general the label tier: batch."),
        ({ZONE: B}, f"In NodePool/general, add {B} to {ZONE}."),
        ({"kubernetes.io/arch": "arm64"}, "In NodePool/general, add arm64 to kubernetes.io/arch."),
        ({CAPACITY_TYPE: "spot"}, f"In NodePool/general, add spot to {CAPACITY_TYPE}."),
    ],
)
def test_a_pool_is_bent_to_a_selector_only_in_a_whole_cluster_and_with_judgement(selector, first):
    given = [
        general(LARGE, AMD64, ON_DEMAND, req(ZONE, "In", A)),
        node_class(),
        deployment(nodeSelector=selector),
    ]
    fixes = output_of("fix", [*whole(*given[:2]), given[2]])["fixes"]
    assert (fixes[0]["options"][0]["description"], fixes[0]["options"][0]["needsJudgement"]) == (first, True)
    assert [(fix["options"], fix["mayLackInput"]) for fix in output_of("fix", given)["fixes"]] == [([], True)]


@pytest.mark.parametrize("cloud", [AUTO, AZURE, GCP], ids=lambda cloud: cloud.kind)
def test_each_providers_class_gets_a_larger_disk(cloud):
    given = cloud.pool(req(TYPE, "In", cloud.types[1])), cloud.node_class(), *cloud.catalogs()
    own = {"karpenter.sh/nodepool": given[0]["metadata"]["name"]}  # or a built-in pool might take it
    workload = deployment(requests={"ephemeral-storage": "300Gi"}, nodeSelector=own)
    fix = fix_of("WorkloadFitsNowhere", *given, workload)
    assert cloud.kind in [option["target"]["kind"] for option in fix["options"]]


def test_a_pool_that_is_further_off_gets_a_turn():
    nearest = (
        general(name="near", node_class="broken"),
        node_class(name="broken", status={"conditions": [{"type": "Ready", "status": "False"}]}),
    )
    given = *nearest, general(taints=[TAINT]), node_class(), deployment()
    assert offered("WorkloadBlocked", *given) == ["Let Deployment/default/web tolerate team=a:NoSchedule."]


def test_a_limit_rises_until_all_the_pods_that_wait_have_a_node():
    waiting = [replica(index=n, on="", requests={"cpu": "1500m"}) for n in range(6)]
    given = [
        general(M5, ON_DEMAND, limits={"cpu": "3"}),
        node_class(),
        ready_node(),
        replica(index=9, requests={"cpu": "1"}),
        *waiting,
    ]
    (option,) = fix_of("WorkloadBlocked", *given)["options"]
    assert option["description"] == "In NodePool/general, raise the limit on cpu from 3 to 14."
    assert (option["effects"]["cost"], option["effects"]["alsoClears"]) == (
        {"before": "0.096", "after": "0.672"},
        ["LimitReached"],
    )
    assert output_of("plan", with_option(given, option))["unplaced"] == []


def test_spread_gets_another_zone_before_it_is_softened():
    subnets = [{"zone": zone} for zone in (A, B, C)]
    running = [
        ready_node(),
        replica(on="node-1", requests={"cpu": "1900m"}),
        deployment(replicas=2, requests={"cpu": "1"}, **spread(minDomains=2)),
    ]
    running[1]["metadata"]["labels"]["app"] = "web"
    (fix,) = output_of(
        "fix", whole(general(M5, req(ZONE, "In", A)), node_class(status={"subnets": subnets}), *running)
    )["fixes"]
    assert [option["description"] for option in fix["options"]] == [
        f"In NodePool/general, add {B} to {ZONE}.",
        f"In Deployment/default/web, make the spread over {ZONE} ScheduleAnyway.",
    ]


EVICTION = '[settings.kubernetes.eviction-hard]\n"memory.available" = "10%"\n'
HUGE_PAGES = '[settings.kernel.sysctl]\n"vm.nr_hugepages" = "1024"\n'
DEFAULTS = limit_range({"type": "Container", "defaultRequest": {"cpu": "500m"}})


@pytest.mark.parametrize(
    ("code", "given", "first"),
    [
        (
            "NoUsableInstanceTypes",
            [node_class(kubelet={"maxPods": 1}), daemon_set()],
            "In EC2NodeClass/default, remove maxPods.",
        ),
        (
            "NoUsableInstanceTypes",
            [node_class(kubelet={"systemReserved": {"cpu": "1800m"}}), daemon_set(requests={"cpu": "130m"})],
            "In EC2NodeClass/default, lower systemReserved cpu from 1800m to 1799m.",
        ),
        (
            "MaxPodsExceedsAddresses",
            [node_class(kubelet={"maxPods": 110}), aws_node()],
            "In EC2NodeClass/default, set maxPods to 29.",
        ),
        (
            "PartialKubeReserved",
            [node_class("al2@latest", kubelet={"kubeReserved": {"cpu": "100m"}})],
            "In EC2NodeClass/default, add ephemeral-storage: 1Gi, memory: 574Mi to kubeReserved.",
        ),
        (
            "LaunchLoopRisk",
            [node_class(BOTTLEROCKET, userData=EVICTION)],
            "In EC2NodeClass/default, state evictionHard memory.available: 10% under kubelet, "
            "as the user data has it.",
        ),
        (
            "LaunchLoopRisk",
            [node_class(BOTTLEROCKET, userData=HUGE_PAGES), gates_on("NodeOverlay")],
            "Create NodeOverlay/general-hugepages, which tells Karpenter of hugepages-2Mi: 2Gi.",
        ),
        (
            "LaunchLoopRisk",
            [karpenter_deployment(VM_MEMORY_OVERHEAD_PERCENT="0")],
            "In Deployment/default/karpenter, set VM_MEMORY_OVERHEAD_PERCENT to 0.046.",
        ),
        (
            "LaunchLoopRisk",
            [DEFAULTS, daemon_set()],
            "Write the real requests into DaemonSet/default/agent: cpu from 0 to 500m.",
        ),
    ],
)
def test_the_nodes_settings_and_what_karpenter_believes(code, given, first):
    assert first in offered(code, general(), *given)


def test_an_overlay_stops_promising_what_the_nodes_lack():
    promise = overlay(M5, capacity={"hugepages-2Mi": "1Gi"})
    given = (
        general(),
        promise,
        ready_node(),
        replica(on="", containers=[container(limits={"hugepages-2Mi": "1Gi", "cpu": "1"})]),
    )
    (option,) = fix_of("LaunchLoopRisk", *given)["options"]
    assert option["description"] == "In NodeOverlay/extra, stop promising hugepages-2Mi."
    assert [warning["code"] for warning in option["effects"]["newWarnings"]] == ["WorkloadFitsNowhere"]
    # In a whole cluster no other pool could take the pod.
    (fix,) = output_of("fix", whole(*given))["fixes"]
    assert (fix["options"], "stop promising" in fix["closest"]["description"]) == ([], True)
    assert fix["closest"]["message"].startswith("It would bring the Error WorkloadFitsNowhere")


def test_an_option_says_which_nodes_it_drifts():
    given = [
        general(),
        node_class(kubelet={"maxPods": 110}),
        aws_node(),
        ready_node(allocatable={"pods": "110"}),
    ]
    fix = next(f for f in output_of("fix", given)["fixes"] if f["code"] == "MaxPodsExceedsAddresses")
    assert fix["options"][0]["effects"]["driftedNodes"] == ["node-1"]


def test_a_zone_without_a_subnet_is_taken_out():
    assert offered("ZoneWithoutSubnet", general(M5, req(ZONE, "In", A, C))) == [
        f"In NodePool/general, take {C} out of {ZONE}."
    ]


def test_a_daemon_that_waits_shrinks_to_what_is_free():
    size = {"requests": {"cpu": "500m"}}
    given = (
        general(),
        node_class(),
        ready_node(),
        daemon_set(**size),
        daemon_pod(bound=False, **size),
        replica(requests={"cpu": "1600m"}),
    )
    (fix,) = output_of("fix", given)["fixes"]
    assert fix["remedy"] == "Lower the requests of DaemonSet/default/agent: cpu from 500m to 330m."


def test_a_verdict_that_only_turns_unknown_is_no_fix():
    fix = fix_of(
        "WorkloadFitsNowhere",
        general(labels={"tier": "a"}, taints=[TAINT]),
        deployment(nodeSelector={"kubernetes.io/hostname": "x"}),
    )
    assert not any(
        "tolerate" in o["description"] and "hostname" not in o["description"] for o in fix["options"]
    )


def test_nothing_is_offered_where_nothing_helps(tmp_path):
    result = poolfit(
        "fix", "-f", saved(tmp_path, general(), node_class(BOTTLEROCKET, userData="#!/bin/sh\nls"))
    )
    assert (result.exit_code, "finds no change that clears it" in result.stdout) == (1, True)


def test_a_pool_of_ones_own_is_patched_itself_and_the_others_are_left_out():
    given = [pool(THREE, LARGE, name="own"), general(THREE, LARGE), node_class(), daemon_of("4Gi")]
    (fix,) = proved_fixes(given, "own")
    assert fix["options"][0]["target"] == {
        "apiVersion": "poolfit.dev/v1alpha1",
        "kind": "NodePool",
        "name": "own",
    }
    assert output_of("fix", given, "--ignore", "MinValuesUnsatisfied")["fixes"] == []


def test_check_explain_report_and_the_page_give_the_same_remedy(tmp_path):
    given = [general(THREE, LARGE), node_class(), daemon_of("4Gi"), replica(on="")]
    remedies = {f["code"]: f["options"][0]["description"] for f in output_of("fix", given)["fixes"]}
    assert remedies.keys() == {"MinValuesUnsatisfied", "WorkloadBreaksMinValues"}
    assert {
        f["code"]: f["remedy"] for f in output_of("check", given)["findings"] if "remedy" in f
    } == remedies
    assert (
        output_of("explain", given, "deploy/web")["items"][0]["remedy"] == remedies["WorkloadBreaksMinValues"]
    )
    assert remedies["MinValuesUnsatisfied"] in json.dumps(output_of("report", given)["pools"][0]["findings"])
    path = saved(tmp_path, *given)
    for command in (
        ["report", "-o", "html"],
        ["check"],
        ["check", "-o", "github"],
        ["explain", "deploy/web"],
    ):
        assert remedies["WorkloadBreaksMinValues"] in poolfit(*command, "-f", path).stdout


def test_a_spot_pool_of_one_type_gets_fifteen_and_a_min_values_that_it_can_carry():
    given = [
        general(req(TYPE, "In", "c5.2xlarge"), SPOT),
        node_class(),
        deployment(requests={"cpu": "6", "memory": "10Gi"}),
    ]
    option = fix_of("SpotDiversityLow", *given)["options"][0]
    assert option["description"].endswith(f"and set minValues 5 on {FAMILY}.")
    assert not any(name.startswith("t") or "g." in name for name in option["effects"]["typesGained"])
    (status,) = output_of("report", with_option(given, option))["pools"]
    assert (status["spot"]["instanceTypes"], status["summary"]) == (15, "OK")


def test_a_note_on_spot_is_answered_only_for_a_pool_that_is_named():
    given = [general(THREE, LARGE, SPOT), node_class()]
    assert output_of("fix", given)["fixes"] == []
    assert [(f["code"], bool(f["options"])) for f in output_of("fix", given, "general")["fixes"]] == [
        ("SpotDiversityLow", True)
    ]


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"nodeSelector": {"worklaod": "batch"}}, "select workload in place of worklaod"),
        ({"affinity": affinity([req("worklaod", "In", "batch")])}, "select workload in place of worklaod"),
        (
            {"affinity": affinity([req("workload", "In", "bacth")])},
            "select workload: batch in place of bacth",
        ),
    ],
)
def test_a_misspelt_selector_is_corrected_and_not_copied_to_the_pool(spec, expected):
    given = general(labels={"workload": "batch"}), deployment(**spec)
    assert offered("WorkloadFitsNowhere", *given)[0] == f"In Deployment/default/web, {expected}."


def test_a_misspelt_value_of_the_pool_is_corrected():
    given = general(req(FAMILY, "In", "c5", "m55", "r5", minValues=3), LARGE)
    assert f"In NodePool/general, change m55 to m5 in {FAMILY}." in offered("MinValuesUnsatisfied", given)


def test_a_pod_in_a_launch_loop_can_select_a_pool_that_holds_it():
    looping = general(weight=10), node_class(BOTTLEROCKET, userData=EVICTION)
    roomy = karpenter_pool(req(TYPE, "In", "r5.large"), name="roomy")
    options = offered("LaunchLoopRisk", *looping, roomy, deployment(requests={"memory": "6800Mi"}))
    assert "In Deployment/default/web, select the pool roomy." in options


def test_a_lower_request_also_frees_the_rollout_though_the_old_pod_is_larger():
    size = {"requests": {"memory": "4Gi"}}
    running = labelled(replica(**size), app="web")
    (cluster,) = whole(general(THREE, LARGE), ready_node(), running, deployment(replicas=1, **size))
    fixes = {fix["code"]: fix["options"] for fix in output_of("fix", [cluster])["fixes"]}
    (lower,) = (
        each for each in fixes["WorkloadBreaksMinValues"] if "Lower the requests" in each["description"]
    )
    assert lower["effects"]["alsoClears"] == ["RolloutBlocked"]


def test_write_says_why_it_leaves_a_snapshot_alone(tmp_path):
    path = saved(tmp_path, *whole(general(THREE, LARGE), daemon_of("4Gi")))
    before, result = path.read_text(), poolfit("fix", "-f", path, "--write")
    assert ("as it is in a snapshot" in result.stderr, path.read_text()) == (True, before)
