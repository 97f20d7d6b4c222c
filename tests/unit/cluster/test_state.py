import itertools

from poolfit.analysis.analyzer import Analyzer
from tests.builders import (
    TYPE,
    address,
    analysis_of,
    cluster_of,
    daemon_set,
    node,
    pod,
    pool,
    req,
    three_families,
)

M5 = req(TYPE, "In", "m5.large")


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
    analyses = [analysis_of(cluster, analyzer)]
    for manifest in (node(), pod()):
        cluster.put(*address(manifest), manifest)
        analyses.append(analysis_of(cluster, analyzer))
    recomputed = [
        [fit.name for fit in after if not any(fit is old for old in before)]
        for before, after in itertools.pairwise(each.models["general"].fits for each in analyses)
    ]
    assert (recomputed, len({each.reports["general"].usage for each in analyses})) == ([["m5.large"], []], 3)


def test_a_view_is_not_reached_by_later_changes():
    cluster = cluster_of(pool(M5), node())
    view = cluster.pool_view("general")
    cluster.put(*address(pod()), pod())
    assert not view.totals.load
