import itertools

from hypothesis import given
from hypothesis import strategies as st

from poolfit.analysis.analyzer import Analyzer
from tests.builders import (
    REGION,
    TYPE,
    ZONE,
    address,
    analysis_of,
    claiming,
    cluster_of,
    daemon_pod,
    daemon_set,
    follower,
    karpenter_pool,
    limit_range,
    node,
    node_class,
    pod,
    pool,
    ready_node,
    req,
    runtime_class,
    static_pod,
    three_families,
    zonal_volume,
)

M5 = req(TYPE, "In", "m5.large")
names = st.sampled_from("ab")
cpu = st.sampled_from([{"cpu": "100m"}, {"cpu": "1"}, {"memory": "1Gi"}])
selectors = st.sampled_from([None, {}, {"matchLabels": {"team": "a"}}, {"matchLabels": {"not valid": ""}}])


def stored(manifest):
    manifest["metadata"]["uid"] = "stored"
    return manifest


manifests = st.one_of(
    st.builds(pool, st.just(M5), name=names, nodeSelector=selectors),
    st.builds(node, names, pool=names, labels=st.sampled_from([{}, {"team": "a"}, {REGION: "eu-west-1"}])),
    st.builds(daemon_set, names, requests=cpu, runtimeClassName=st.sampled_from(["", "a"])),
    st.builds(karpenter_pool, st.sampled_from([M5, req(TYPE, "In", "c5.large")]), name=names),
    st.builds(follower, names),
    st.builds(pool, st.just(req(ZONE, "Exists", minValues=2)), st.just(M5), name=names),
    st.builds(zonal_volume, st.sampled_from(["us-east-1a", "nowhere"])),
    st.builds(pod, names, on=st.sampled_from(["a", ""]), volumes=st.just(claiming()["volumes"])).map(stored),
    st.builds(node_class, st.sampled_from(["al2023@latest", "bottlerocket@latest"])),
    st.builds(
        ready_node, names, labels=st.fixed_dictionaries({"karpenter.sh/nodepool": names}), allocatable=cpu
    ),
    st.builds(daemon_pod, names, names, bound=st.booleans(), requests=cpu, created=st.sampled_from("12")),
    st.builds(static_pod, names, names, requests=cpu).map(stored),
    st.builds(runtime_class, names, overhead=st.builds(dict, podFixed=cpu)),
    st.builds(limit_range, st.builds(dict, type=st.just("Container"), max=cpu), name=names),
    st.builds(
        pod,
        st.sampled_from("abc"),
        on=st.sampled_from(["a", "b", ""]),
        requests=cpu,
        owner=st.sampled_from([None, "DaemonSet"]),
        phase=st.sampled_from([None, None, "Failed"]),
    ).map(stored),
)


@given(st.lists(st.tuples(manifests, st.sampled_from([True, True, False])), min_size=10, max_size=30))
def test_recomputing_only_stale_pools_gives_the_reports_of_a_fresh_start(changes):
    cluster, analyzer, present = cluster_of(), Analyzer(), {}
    for manifest, exists in changes:
        if exists:
            present[address(manifest)] = manifest
            cluster.put(*address(manifest), manifest)
        else:
            present.pop(address(manifest), None)
            cluster.remove(*address(manifest))
        latest = analysis_of(cluster, analyzer)
    fresh = cluster_of(*(present[key] for key in sorted(present)))
    expected = analysis_of(fresh)
    assert (latest.reports, latest.findings) == (expected.reports, expected.findings)
    assert cluster.namespace_requests() == fresh.namespace_requests()


def test_a_pod_makes_only_its_own_pool_stale_and_no_change_makes_none():
    everything = [pool(M5), pool(M5, name="other"), node(), daemon_set(), pod()]
    cluster = cluster_of(*everything)
    cluster.stale.clear()
    for manifest in [*everything, pod(phase="Running")]:
        cluster.put(*address(manifest), manifest)
    assert cluster.stale == set()
    cluster.put(*address(pod("second")), pod("second"))
    assert cluster.stale == {"general"}


def test_a_pod_recomputes_no_instance_type_and_a_node_only_its_own():
    cluster, analyzer = cluster_of(three_families(catalog={"region": "us-east-1"}), daemon_set()), Analyzer()
    reports = [analysis_of(cluster, analyzer).reports["general"]]
    for manifest in (node(), pod()):
        cluster.put(*address(manifest), manifest)
        reports.append(analysis_of(cluster, analyzer).reports["general"])
    recomputed = [
        [row.instance_type for row in after.capacity if not any(row is old for old in before.capacity)]
        for before, after in itertools.pairwise(reports)
    ]
    assert (recomputed, len({report.usage for report in reports})) == ([["m5.large"], []], 3)


def test_a_view_is_not_reached_by_later_changes():
    cluster = cluster_of(pool(M5), node())
    view = cluster.pool_view("general")
    cluster.put(*address(pod()), pod())
    assert not view.totals.load
