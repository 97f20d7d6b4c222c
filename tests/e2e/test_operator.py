import json

from tests.builders import (
    FAMILY,
    TYPE,
    condition,
    daemon_set,
    node,
    pod,
    pod_level_daemon,
    pool,
    req,
    rows,
    three_families,
)
from tests.e2e.api import EVENTS, eventually, run_poolfit
from tests.e2e.convergence import as_short_as
from tests.fields import columns

VIOLATION = "poolfit_nodepool_min_values_violation"
POOL = three_families(catalog={"region": "us-east-1"})


def usage(api, field, name="general"):
    return api.status(name)["usage"][field]


def test_a_growing_daemon_set_violates_min_values_until_it_is_deleted(api, operator):
    def state():
        return api.verdict("MinValuesSatisfied"), operator.metric(VIOLATION, nodepool="general", key=FAMILY)

    def available():
        amounts = rows(api.status())["m5.large"]["available"]
        return {name: amounts[name] for name in ("cpu", "memory", "pods")}

    api.create(three_families(), pod_level_daemon("1Gi"))
    eventually(available, {"cpu": "1630m", "memory": "5879Mi", "pods": "28"})
    assert state() == ("True", 0)

    api.replace_spec(pod_level_daemon("4Gi"))
    eventually(state, ("False", 1))
    assert api.verdict("Ready") == "True"
    assert columns(api.plane.kubectl("get", "pf")) == {
        "NAME": "general",
        "READY": "True",
        "MINVALUES": "False",
        "TYPES": "3",
        "USABLE": "2",
        "NODES": "0",
        "DAEMON-CPU": "300m",
        "DAEMON-MEMORY": "4Gi",
        "SUMMARY": "instance-family: 2 of 3",
    }

    api.delete("DaemonSet", "agent")
    eventually(state, ("True", 0))
    assert available() == {"cpu": "1930m", "memory": "6903Mi", "pods": "29"}
    expected = [("Normal", "MinValuesUnsatisfiedCleared"), ("Warning", "MinValuesUnsatisfied")]
    eventually(lambda: [event for event in api.events() if "MinValues" in event[1]], expected)
    assert (
        "MinValuesUnsatisfiedCleared"
        in api.plane.kubectl("describe", "pf", "general").partition("Events:")[2]
    )


def test_usage_follows_pods_and_nodes(api, operator):
    gpu = {"nvidia.com/gpu": "1"}
    early = pod(requests={"cpu": "500m"})
    early["spec"]["containers"][0]["resources"]["limits"] = gpu
    api.create(POOL, three_families(name="other"), early)
    eventually(lambda: operator.metric("poolfit_objects_tracked", kind="Pod"), 1)

    api.create(node())
    eventually(lambda: usage(api, "workloadRequests"), {"cpu": "500m", "memory": "0", "pods": "1", **gpu})
    assert operator.metric("poolfit_nodepool_free", nodepool="general", resource="cpu", unit="cores") == 1.43

    api.patch("Node", "node-1/status", {"status": {"allocatable": {"cpu": "1500m"}}})
    eventually(lambda: usage(api, "free")["cpu"], "1")

    api.patch("Node", "node-1", {"metadata": {"labels": {"karpenter.sh/nodepool": "other"}}})
    eventually(lambda: usage(api, "workloadRequests"), {"cpu": "0", "memory": "0", "pods": "0"})
    eventually(lambda: usage(api, "free", "other")["cpu"], "1")

    api.patch("Pod", "web/status", {"status": {"phase": "Succeeded"}})
    eventually(lambda: usage(api, "free", "other")["cpu"], "1500m")

    api.delete("Node", "node-1")
    eventually(lambda: usage(api, "nodes", "other"), 0)


def test_an_invalid_pool_names_its_field_while_others_go_on(api, operator):
    api.create(POOL, three_families(name="other"))
    assert api.verdict("Ready") == "True"

    api.replace_spec(three_families(catalog={"region": "us-eest-1"}))
    status = api.status()
    assert condition(status, "Ready")["status"] == "False"
    assert condition(status, "Ready")["message"].startswith("spec.catalog.region: ")
    assert ("usage" in status, status["capacity"]) == (False, [])
    assert operator.metric("poolfit_nodepool_ready", nodepool="general") == 0
    assert operator.metric(VIOLATION, nodepool="general") is None

    api.create(pod_level_daemon("4Gi"))
    eventually(lambda: api.verdict("MinValuesSatisfied", "other"), "False")
    assert ("Warning", "InvalidSpec") in api.events()

    api.replace_spec(POOL)
    assert api.verdict("Ready") == "True"


def test_series_vanish_with_their_pool_and_a_new_one_of_that_name_starts_afresh(api, operator):
    api.create(POOL)
    api.status()
    api.delete("NodePool", "general")
    api.create(pool(req(TYPE, "In", "t3.medium")))
    assert list(rows(api.status())) == ["t3.medium"]
    api.delete("NodePool", "general")
    eventually(lambda: 'nodepool="general"' in operator.get("/metrics").text, False)


def test_only_types_that_run_or_are_named_get_series_unless_all_are_asked_for(api, operator, start_operator):
    def series(source, name):
        return source.metric("poolfit_instance_type_allocatable", nodepool=name, resource="pods")

    api.create(pool(req(TYPE, "In", "t3.medium"), name="named"), pool(req(FAMILY, "In", "m4", "m5")), node())
    eventually(lambda: (series(operator, "named"), series(operator, "general")), (17, 29))
    report = run_poolfit("report", "general", "--kubeconfig", api.plane.admin_kubeconfig, "-o", "json")
    every_type = sum(
        int(row["allocatable"]["pods"]) for row in json.loads(report.stdout)["pools"][0]["capacity"]
    )
    assert (
        series(
            start_operator("--no-leader-elect", env={"POOLFIT_ALL_INSTANCE_TYPE_METRICS": "true"}), "general"
        )
        == every_type
    )


def test_the_first_status_is_complete_and_a_restart_writes_nothing(api, start_operator):
    pods = [pod(f"web-{index}", requests={"cpu": "1m"}) for index in range(600)]  # three pages
    api.create(POOL, pod_level_daemon("4Gi"), node(), *pods)
    first = start_operator()
    assert (usage(api, "workloadRequests")["cpu"], api.verdict("MinValuesSatisfied")) == ("600m", "False")
    eventually(lambda: "remedy" in api.status()["findings"][0], True)
    eventually(lambda: first.metric("poolfit_status_writes_total"), 2)  # the remedy is the second
    before = api.get("NodePool", "general"), api.events()
    first.kill()

    second = start_operator("--resync-interval", "1")
    api.patch("Pod", "web-0", {"metadata": {"labels": {"no": "matter"}}})
    api.patch("NodePool", "general", {"metadata": {"annotations": {"no": "matter"}}})
    eventually(lambda: second.metric("poolfit_reconcile_duration_seconds_count") >= 2, True)
    assert second.metric("poolfit_status_writes_total") == 0
    assert (api.status(), api.events()) == (before[0]["status"], before[1])


def test_usage_alone_waits_for_its_interval_but_a_verdict_does_not(api, start_operator):
    api.create(POOL, node())
    operator = start_operator("--usage-interval", "3600")
    api.create(*(pod(f"web-{index}") for index in range(20)))
    eventually(lambda: operator.metric("poolfit_nodepool_requests", kind="workload", resource="pods"), 20)
    assert usage(api, "workloadRequests")["pods"] == "0"
    api.create(pod_level_daemon("4Gi"))
    eventually(lambda: api.verdict("MinValuesSatisfied"), "False")
    assert usage(api, "workloadRequests")["pods"] == "20"


def test_usage_that_had_to_wait_is_written_with_no_further_event(api, start_operator):
    api.create(POOL, node())
    start_operator("--usage-interval", "4")
    api.create(pod())
    eventually(lambda: usage(api, "workloadRequests")["pods"], "1")


def test_a_status_that_someone_overwrites_is_restored(api, operator):
    api.create(POOL)
    api.status()
    api.patch("NodePool", "general/status", {"status": {"summary": "edited", "minValues": None}})
    eventually(lambda: (api.status()["summary"], len(api.status().get("minValues", []))), ("OK", 1))


def test_nothing_is_written_to_other_objects_or_to_a_pools_metadata(api, operator):
    manifests = [three_families(), daemon_set(), node(), pod()]
    for manifest in manifests:
        manifest["metadata"]["finalizers"] = ["kopf.zalando.org/KopfFinalizerMarker"]
    created = api.create(*manifests)
    try:
        eventually(lambda: usage(api, "workloadRequests")["pods"], "1")
        after = [api.get(manifest["kind"], manifest["metadata"]["name"]) for manifest in manifests]
        assert after[1:] == created[1:]
        assert after[0]["metadata"]["finalizers"] == manifests[0]["metadata"]["finalizers"]
        assert "annotations" not in after[0]["metadata"]
        ours = [entry for entry in after[0]["metadata"]["managedFields"] if entry["manager"] == "poolfit"]
        assert [(entry["operation"], entry["subresource"]) for entry in ours] == [("Apply", "status")]
    finally:
        for manifest in manifests:
            api.patch(manifest["kind"], manifest["metadata"]["name"], {"metadata": {"finalizers": None}})


def test_an_object_that_cannot_be_read_is_counted_and_the_rest_go_on(api, operator):
    api.create(POOL, node(), pod("odd", requests={"cpu": "1e200"}), pod("fine"))
    eventually(lambda: operator.metric("poolfit_objects_unreadable", kind="Pod"), 1)
    eventually(lambda: usage(api, "workloadRequests")["pods"], "1")
    assert "Pod/default/odd is left out" in operator.log


def test_status_and_report_agree_whether_it_reads_the_cluster_or_a_dump(api, operator, tmp_path):
    api.create(
        three_families(), pool(name="broad"), pod_level_daemon("4Gi"), node(), pod(requests={"cpu": "1"})
    )
    eventually(lambda: usage(api, "workloadRequests")["cpu"], "1")
    (tmp_path / "dump.yaml").write_text(api.plane.kubectl("get", "pf,ds,nodes,pods", "-A", "-o", "yaml"))
    live = run_poolfit("report", "--kubeconfig", api.plane.admin_kubeconfig, "-o", "json")
    assert (live.returncode, live.stderr) == (0, "")
    assert live.stdout == run_poolfit("report", "-f", tmp_path, "-o", "json").stdout

    broad, general = json.loads(live.stdout)["pools"]
    status = api.status()
    del status["brief"]
    for entry in status["conditions"]:
        del entry["lastTransitionTime"], entry["observedGeneration"]
    assert as_short_as(status, general) == {**status, "name": "general"}
    assert [row["instanceType"] for row in status["capacity"]] == ["m5.large", "c5.large", "r5.large"]
    assert broad["instanceTypes"] == api.status("broad")["instanceTypes"]
    assert len(json.dumps(api.status("broad"))) < 64 * 1024


def test_describe_opens_with_the_findings_and_one_can_be_acknowledged(api, start_operator):
    operator = start_operator("--status-capacity-rows", "3")
    api.create(pool(limits={"cpu": "0", "memory": "1Gi"}))
    assert (len(api.status()["capacity"]), api.status()["summary"]) == (3, "LimitReached")
    lines = api.plane.kubectl("describe", "pf", "general").partition("\nStatus:\n")[2].splitlines()
    assert [line.split()[0] for line in lines[:3]] == ["Brief:", "Ready=True,", "Warning"]
    assert len(lines) < 350
    assert operator.metric("poolfit_nodepool_limit", resource="memory", unit="bytes") == 2**30

    api.plane.kubectl("annotate", "pf", "general", "acknowledged.poolfit.dev/LimitReached=switched off")
    eventually(lambda: api.status()["summary"], "OK (1 acknowledged)")
    assert api.status()["brief"][1].startswith("Acknowledged (switched off) LimitReached: ")
    assert operator.metric("poolfit_nodepool_findings", code="LimitReached", severity="Info") == 1


def test_a_blocked_workload_that_is_made_anew_gets_its_own_event(api, operator):
    def involved():
        found = api.http.get(EVENTS, params={"fieldSelector": "reason=WorkloadBlocked"}).json()["items"]
        return {event["involvedObject"]["uid"] for event in found}

    huge, uids = pod("huge", on="", requests={"cpu": "500"}), set()
    api.create(three_families())
    for _ in range(2):
        uids.add(api.create(huge)[0]["metadata"]["uid"])
        eventually(involved, uids)
        api.delete("Pod", "huge")
