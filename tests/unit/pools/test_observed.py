"""What Nodes and their pods teach: sizes, labels, drift and launch loops."""

import pytest

from tests.builders import (
    FAMILY,
    TYPE,
    ZONE,
    affinity,
    alarms,
    condition,
    container,
    daemon_pod,
    daemon_set,
    deployment,
    findings,
    followed,
    karpenter_pool,
    limit_range,
    node_class,
    pod,
    pool,
    ready_node,
    report,
    req,
    rows,
    settings_hash,
    static_pod,
    three_families,
)
from tests.clusters import healthy_karpenter_cluster

M5 = req(TYPE, "In", "m5.large")


def cpu_overhead(status):
    return {name: row["daemonSetOverhead"]["cpu"] for name, row in rows(status).items()}


def only(status, code):
    (finding,) = findings(status, code)
    return finding["severity"], finding["message"]


def test_a_healthy_cluster_raises_no_alarm():
    status = followed(*healthy_karpenter_cluster())
    assert (alarms(status), status["summary"]) == ([], "OK")
    assert {entry["status"] for entry in status["conditions"]} == {"True"}
    assert [row["source"] for row in status["capacity"][:3]] == ["Observed", "Observed", "Modelled"]
    assert len(status["daemonSetOverhead"]["daemonSets"]) == 12  # not those for Windows and for GPU nodes


def test_observed_is_the_lowest_figure_and_drift_its_distance_from_the_model():
    smaller = ready_node("b", capacity={"memory": "7600Mi"}, allocatable={"memory": "6926Mi"})
    row = rows(report(pool(M5), ready_node("a", allocatable={"cpu": "1925m"}), smaller))["m5.large"]
    assert (row["source"], row["capacity"]["memory"]) == ("Observed", "7600Mi")
    assert (row["available"]["cpu"], row["available"]["memory"]) == ("1925m", "6926Mi")
    assert row["drift"]["cpu"] == "-5m"
    assert row["drift"]["memory"] == "23Mi"
    assert row["drift"]["pods"] == "0"


def not_ready():
    manifest = ready_node()
    manifest["status"]["conditions"][0]["status"] = "False"
    return manifest


NODES = {
    "the current settings": (ready_node(annotations=settings_hash("2")), "Observed"),
    "earlier settings": (ready_node(annotations=settings_hash("1")), "Modelled"),
    "a hash of another version": (ready_node(annotations=settings_hash("1", "v3")), "Observed"),
    "another class": (ready_node(labels={"karpenter.k8s.aws/ec2nodeclass": "old"}), "Modelled"),
    "the same image": (ready_node(image="Amazon Linux 2023.6.20250115"), "Observed"),
    "another image": (ready_node(image="Amazon Linux 2"), "Modelled"),
    "not initialised": (ready_node(labels={"karpenter.sh/initialized": "false"}), "Modelled"),
    "not Ready": (not_ready(), "Modelled"),
}


@pytest.mark.parametrize(("manifest", "source"), NODES.values(), ids=NODES)
def test_only_settled_nodes_with_the_current_settings_are_observed(manifest, source):
    status = followed(karpenter_pool(M5), node_class(annotations=settings_hash("2")), manifest)
    row, verdict = rows(status)["m5.large"], condition(status, "PredictionAccurate")["status"]
    assert (row["source"], "drift" in row) == (source, source == "Observed")
    assert verdict == ("True" if source == "Observed" else "Unknown")


def test_nodes_of_the_old_image_do_not_mask_a_change_of_family():  # bottlerocket#4472
    manifest = node_class("bottlerocket@latest", kubelet={"maxPods": 110})
    status = followed(karpenter_pool(M5), manifest, ready_node(image="Amazon Linux 2023"))
    assert rows(status)["m5.large"]["allocatable"]["memory"] == "6012Mi"


def test_a_node_larger_than_karpenter_assumes_is_no_alarm():  # provider-aws#6611
    size = {"cpu": "128", "memory": "1015885Mi", "pods": "737"}
    room = size | {"cpu": "127610m", "memory": "1007423Mi"}
    status = report(
        pool(req(TYPE, "In", "i4i.32xlarge")),
        ready_node(instance_type="i4i.32xlarge", capacity=size, allocatable=room),
    )
    row = rows(status)["i4i.32xlarge"]
    assert (row["karpenterAllocatable"]["memory"], row["allocatable"]["memory"]) == ("961470Mi", "1007423Mi")
    assert (findings(status, "AllocatableDrift"), alarms(status)) == ([], [])


def test_nodes_that_reserve_less_than_modelled_are_worth_a_note():
    status = report(pool(M5), ready_node(capacity={"memory": "7577Mi"}, allocatable={"memory": "7400Mi"}))
    severity, message = only(status, "AllocatableDrift")
    assert (severity, "may be understated too. Correct spec.node" in message) == ("Info", True)


C5 = pool(req(TYPE, "In", "c5.large"))


def small_c5(capacity):
    return ready_node(
        instance_type="c5.large", capacity={"memory": capacity}, allocatable={"memory": "3106640Ki"}
    )


def pending(**options):
    return pod(on="", **options)


def test_a_capacity_error_is_drift_and_karpenter_learns_it():
    status = report(C5, small_c5("3796816Ki"))
    severity, message = only(status, "AllocatableDrift")
    assert (severity, alarms(status)) == ("Warning", ["AllocatableDrift"])
    assert "a capacity error of -80Mi and a reservation error of 0" in message
    assert condition(status, "PredictionAccurate")["status"] == "False"


def test_a_pod_that_waits_although_karpenter_should_have_learnt():  # karpenter#692
    severity, message = only(
        report(C5, small_c5("3796816Ki"), pending(requests={"memory": "3100Mi"})), "LaunchLoopRisk"
    )
    assert (severity, "more than 3033Mi and up to 3114Mi of memory" in message) == ("Error", True)
    assert ("default/web" in message, "--vm-memory-overhead-percent" in message) == (True, True)


def test_a_reservation_error_is_never_learnt():
    status = report(C5, small_c5("3800Mi"))
    assert "a capacity error of +12Mi and a reservation error of -92Mi" in only(status, "AllocatableDrift")[1]
    severity, message = only(status, "LaunchLoopRisk")
    assert (severity, "more than 3033Mi and up to 3126Mi of memory" in message) == ("Info", True)


def test_a_shortfall_within_the_tolerance_is_no_alarm():
    status = report(pool(M5), ready_node(capacity={"memory": "7577Mi"}, allocatable={"memory": "6850Mi"}))
    assert (findings(status, "AllocatableDrift"), alarms(status)) == ([], [])


PENDING_PODS = {
    "in the window": (pending(requests={"memory": "3100Mi"}), "Error"),
    "below it": (pending(requests={"memory": "3106640Ki"}), "Info"),
    "above it": (pending(requests={"memory": "3127Mi"}), "Info"),
    "too large in cpu": (pending(requests={"memory": "3100Mi", "cpu": "2"}), "Info"),
    "for another family": (pending(requests={"memory": "3100Mi"}, nodeSelector={FAMILY: "m5"}), "Info"),
    "for another pool": (pending(requests={"memory": "3100Mi"}, nodeSelector={"team": "a"}), "Info"),
    "gated": (pending(requests={"memory": "3100Mi"}, schedulingGates=[{"name": "a"}]), "Info"),
    "running in it": (pod(requests={"memory": "3100Mi"}), "Warning"),
    "running below it": (pod(requests={"memory": "1Gi"}), "Info"),
    "a template in it": (deployment(requests={"memory": "3100Mi"}), "Warning"),
    "an idle one": (deployment(replicas=0, requests={"memory": "3100Mi"}), "Info"),
    "bound": (pod(on="elsewhere", requests={"memory": "3100Mi"}), "Info"),
}


@pytest.mark.parametrize(("manifest", "severity"), PENDING_PODS.values(), ids=PENDING_PODS)
def test_only_a_pod_that_would_loop_makes_the_risk_an_error(manifest, severity):
    assert only(report(C5, small_c5("3800Mi"), manifest), "LaunchLoopRisk")[0] == severity


def test_a_limit_range_that_karpenter_does_not_see():  # provider-aws#3199
    sized = [daemon_set(f"d{index}", requests={"cpu": "90m"}) for index in range(7)]
    objects = [
        pool(req(TYPE, "In", "c5.4xlarge", "m5.4xlarge")),
        limit_range({"type": "Container", "defaultRequest": {"cpu": "500m"}}),
        *(*sized, daemon_set("bare-1"), daemon_set("bare-2")),
        pending(requests={"cpu": "15"}),
    ]
    status = report(*objects)
    row = rows(status)["c5.4xlarge"]
    assert (row["daemonSetOverhead"]["cpu"], row["karpenterDaemonSetOverhead"]["cpu"]) == ("1630m", "630m")
    severity, message = only(status, "LaunchLoopRisk")
    assert (severity, "more than 14260m and up to 15260m of cpu" in message) == ("Error", True)
    assert "500m for default/bare-1" in message
    assert message.endswith("It is wrong about 1 other type too (m5.4xlarge).")
    pods = (daemon_pod(name, requests={"cpu": "500m"}) for name in ("bare-1", "bare-2"))
    assert findings(report(*objects, *pods), "LaunchLoopRisk") == []


@pytest.mark.parametrize("overlay", [False, True])
def test_hugepages_are_a_risk_unless_an_overlay_tells_karpenter(overlay):
    status = report(pool(M5, node={"capacity": {"hugepages-2Mi": "1Gi"}, "karpenterOverlay": overlay}))
    assert len(findings(status, "LaunchLoopRisk")) == (not overlay)


def test_a_daemons_size_comes_from_the_nearest_live_pods():
    def live(node_name, amount, **options):
        return daemon_pod(node_name=node_name, requests={"cpu": amount}, **options)

    nodes = [ready_node("a"), ready_node("b"), *(ready_node(name, "c5.large") for name in "cd")]
    objects = [three_families(), daemon_set(requests={"cpu": "10m"}), *nodes]
    far = [live("x", "40m"), live("y", "40m"), live("z", "90m"), live("w", "800m", generation="0")]
    assert set(cpu_overhead(report(*objects, far[-1])).values()) == {"10m"}
    assert set(cpu_overhead(report(*objects, *far)).values()) == {"40m"}  # provider-aws#4665
    status = report(*objects, *far, live("a", "200m"), live("b", "500m"), live("c", "200m"))
    assert cpu_overhead(status) == {"m5.large": "500m", "c5.large": "200m", "r5.large": "200m"}
    (row,) = status["daemonSetOverhead"]["daemonSets"]
    assert row["source"] == "Pod"
    assert row["requests"]["cpu"] == "500m"
    assert row["instanceTypes"] == 3


def test_pods_of_a_deleted_daemon_set_of_the_same_name_do_not_count():
    manifest = daemon_set(requests={"cpu": "10m"})
    manifest["metadata"]["uid"] = "new"
    assert cpu_overhead(report(pool(M5), manifest, daemon_pod(requests={"cpu": "1"}))) == {"m5.large": "10m"}


def test_labels_common_to_a_types_nodes_count_for_that_type():  # karpenter-provider-gcp#206
    late = {"example.com/ready": "true"}
    objects = [
        three_families(),
        daemon_set("wants", requests={"cpu": "408m"}, nodeSelector=late),
        daemon_set("avoids", requests={"cpu": "1m"}, affinity=affinity([req(*late, "DoesNotExist")])),
        ready_node("a", labels=late),
    ]
    status = report(*objects)
    assert cpu_overhead(status) == {"m5.large": "408m", "c5.large": "1m", "r5.large": "1m"}
    assert "408m for default/wants" in only(status, "LaunchLoopRisk")[1]
    assert cpu_overhead(report(*objects, ready_node("b")))["m5.large"] == "1m"


def test_daemons_seen_running_count_and_still_exclude_each_other():
    objects = [pool(M5), daemon_set("always", requests={"cpu": "1m"})]
    for team, amount in (("a", "100m"), ("b", "300m")):
        objects += [
            daemon_set(team, requests={"cpu": amount}, nodeSelector={"team": team}),
            ready_node(team, labels={"team": team}),
            daemon_pod(team, team, requests={"cpu": amount}),
        ]
    assert cpu_overhead(report(*objects)) == {"m5.large": "301m"}


def test_a_static_pod_is_overhead_on_every_type():
    objects = [three_families(), ready_node("a"), ready_node("b", "c5.large")]
    proxies = (static_pod("kube-proxy", name, requests={"cpu": "100m"}) for name in "ab")
    status = report(*objects, *proxies, static_pod("debug", "b", requests={"cpu": "5m"}))
    assert cpu_overhead(status) == {"m5.large": "100m", "c5.large": "105m", "r5.large": "100m"}
    listed = [
        (row["name"], row["source"], row["static"]) for row in status["daemonSetOverhead"]["daemonSets"]
    ]
    assert listed == [("debug", "Pod", True), ("kube-proxy", "Pod", True)]


@pytest.mark.parametrize(("taken", "short"), [("6800Mi", True), ("6600Mi", False)])
def test_a_daemons_pod_with_no_room_gives_the_shortfall(taken, short):
    size = {"memory": "300Mi"}
    waiting = daemon_pod(bound=False, requests=size)
    status = report(
        pool(M5), daemon_set(requests=size), ready_node(), pod(requests={"memory": taken}), waiting
    )
    assert (alarms(status), condition(status, "DaemonSetsFit")["status"]) == (
        ["DaemonSetPodPending"] * short,
        str(not short),
    )
    assert all(
        "node-1 is short by 113Mi of memory" in f["message"] for f in findings(status, "DaemonSetPodPending")
    )


def on_port(name, zone, **port):
    ports = [{"containerPort": 9100, **port}]
    return daemon_set(name, hostNetwork=True, containers=[container(ports=ports)], nodeSelector={ZONE: zone})


@pytest.mark.parametrize(
    ("other", "clash"),
    [
        (on_port("b", "us-east-1a"), True),
        (on_port("b", "us-east-1b"), False),
        (on_port("b", "us-east-1a", protocol="UDP"), False),
        (on_port("b", "us-east-1a", hostIP="127.0.0.2"), False),
    ],
)
def test_daemons_on_one_host_port(other, clash):
    status = report(pool(M5), on_port("a", "us-east-1a", hostIP="127.0.0.1"), other)
    assert alarms(status) == ["DaemonSetPodPending"] * clash


def test_a_daemon_that_only_an_existing_node_gets_causes_no_launch_loop_and_no_clash():
    def exporter(name, operator, memory):
        containers = [
            container(requests={"memory": memory}, ports=[{"containerPort": 9100, "hostPort": 9100}])
        ]
        return daemon_set(
            name, containers=containers, affinity=affinity([req("kubernetes.io/hostname", operator, "a")])
        )

    status = report(
        pool(M5),
        *(
            exporter("usual", "NotIn", "200Mi"),
            exporter("big", "In", "1Gi"),
            ready_node("a"),
            ready_node("b"),
        ),
        daemon_pod("big", "a", requests={"memory": "1Gi"}),
        daemon_pod("usual", "b", requests={"memory": "200Mi"}),
    )
    assert (rows(status)["m5.large"]["daemonSetOverhead"], alarms(status)) == (
        {"cpu": "0", "memory": "1Gi", "pods": "1"},
        [],
    )


def test_a_device_plugin_that_restarts_raises_no_alarm():
    def gpu_node(name, count):
        size = {"cpu": "4", "memory": "16Gi", "pods": "58", "nvidia.com/gpu": count}
        return ready_node(name, "g5.xlarge", capacity=size, allocatable=size)

    objects = [
        pool(req(TYPE, "In", "g5.xlarge")),
        pending(containers=[container(limits={"nvidia.com/gpu": 1})]),
    ]
    assert alarms(report(*objects, gpu_node("a", 0))) == []
    assert (
        rows(report(*objects, gpu_node("a", 0), gpu_node("b", 1)))["g5.xlarge"]["available"]["nvidia.com/gpu"]
        == "1"
    )


def test_a_type_that_runs_in_a_zone_is_sold_there():
    in_1e = pool(M5, req(ZONE, "In", "us-east-1e"))
    assert alarms(report(in_1e)) == ["NoUsableInstanceTypes"]
    assert alarms(report(in_1e, ready_node(labels={ZONE: "us-east-1e"}))) == []
