from poolfit.cluster.kinds import DAEMON_SET
from poolfit.cluster.state import ClusterState
from poolfit.whatif.change import Change, apply_change
from tests.builders import (
    address,
    analysis_of,
    cluster_of,
    daemon_pod,
    daemon_set,
    deployment,
    ready_node,
    replica,
    three_families,
)
from tests.clusters import eventful_cluster


def applying(*manifests):
    return Change(applied={address(manifest): manifest for manifest in manifests})


def test_a_copy_gives_the_same_reports():
    cluster = cluster_of(*eventful_cluster())
    ours, theirs = analysis_of(cluster), analysis_of(cluster.copy())
    assert ours.reports == theirs.reports
    assert ours.findings == theirs.findings != ()


def test_a_change_gives_a_new_state_and_leaves_the_old_one_alone():
    small, large = {"memory": "1Gi"}, {"memory": "4Gi"}
    before = cluster_of(
        three_families(), ready_node(), daemon_set(requests=small), daemon_pod(requests=small)
    )
    report, pods = analysis_of(before).reports["general"], dict(before.pods)

    after = apply_change(before, applying(daemon_set(requests=large))).state
    gone = apply_change(before, Change(removed=[(DAEMON_SET, "default/agent")])).state

    usage = {
        name: analysis_of(state).reports["general"].usage
        for name, state in (("after", after), ("gone", gone))
    }
    assert usage["after"].daemon_requests.to_strings()["memory"] == "4Gi"
    assert usage["gone"].daemon_requests.to_strings()["memory"] == "0"
    assert analysis_of(before).reports["general"] == report
    assert before.pods == pods


def test_a_new_template_outdates_the_pods_of_the_old_and_the_state_keeps_the_counts():
    pods = [replica(index=0), replica(index=1, on=""), replica(index=2, on="")]
    before = cluster_of(three_families(), ready_node(), deployment(replicas=3), *pods)
    after = apply_change(before, applying(deployment(replicas=5, requests={"cpu": "1"}))).state

    assert list(before.view().pending.values()) == [2]
    assert [template.replicas for template in before.templates()] == [3]
    assert after.view().pending == {}
    assert [template.replicas for template in after.templates()] == [5]
    assert [pod.shape.is_outdated for pod in after.pods.values()] == [True]


def test_a_daemon_that_a_change_leaves_alone_keeps_the_benefit_of_the_doubt():
    before, sandboxed = ClusterState(partial=True), daemon_set(runtimeClassName="not-in-the-files")
    before.put(*address(sandboxed), sandboxed)
    same, larger = (
        apply_change(before, Change(applied={address(manifest): manifest}, is_complete=True)).state
        for manifest in (sandboxed, daemon_set(runtimeClassName="not-in-the-files", requests={"cpu": "1"}))
    )
    assert not same.daemons()[0].refusals
    assert larger.daemons()[0].refusals
