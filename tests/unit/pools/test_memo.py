"""After any sequence of events, the analysis that keeps its results equals one that starts from nothing."""

import gc
import inspect
import random
import weakref

import pytest

from poolfit.analysis import analyzer
from poolfit.analysis.analyzer import Analyzer
from poolfit.cluster.kinds import KINDS
from poolfit.cluster.state import ClusterState
from poolfit.pools import model
from poolfit.pools.memo import Memo
from poolfit.schema import faults_of
from tests.builders import (
    TYPE,
    address,
    analysis_of,
    cluster_of,
    daemon_of,
    daemon_set,
    overlay,
    pod,
    pool,
    req,
    three_families,
)
from tests.random_events import random_events

SEEDS, EVENTS = range(8), 60


def moments(seed):
    """After each event: the state that has followed them all, and one that is read afresh."""
    cluster, present = ClusterState(), {}
    for verb, subject in random_events(seed, EVENTS):
        if verb == "upgrade":
            cluster.set_kubernetes_version(subject)
        elif verb == "put":
            present[address(subject)] = subject
            faults_of(cluster.put, *address(subject), subject)
        else:
            present.pop(address(subject), None)
            cluster.remove(*address(subject))
        fresh = ClusterState(cluster.rules.version)
        for kind, key in sorted(present, key=lambda entry: (list(KINDS.values()).index(entry[0]), entry[1])):
            faults_of(fresh.put, kind, key, present[kind, key])
        yield cluster, fresh


def answer(engine, view, **options):
    analysis = engine.analyze(view, **options)
    return {"reports": analysis.reports, "findings": analysis.findings}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_incremental_answer_equals_one_computed_from_nothing(seed):
    engine = Analyzer()
    for cluster, fresh in moments(seed):
        view, expected = cluster.view(with_usage=True), fresh.view(with_usage=True)
        assert answer(engine, view) == answer(Analyzer(), expected)
        assert view.pending == expected.pending
        assert cluster.namespace_requests() == fresh.namespace_requests()


def test_those_events_expose_a_key_that_has_lost_any_one_part(monkeypatch):
    parts, lost = set(), None

    class Forgetful(Memo):
        def __call__(self, function, *arguments):
            parts.update((function.__name__, name) for name in inspect.signature(function).parameters)
            return super().__call__(function, *arguments)

        def _key(self, function, arguments):
            named = zip(inspect.signature(function).parameters, arguments, strict=True)
            return [argument for name, argument in named if (function.__name__, name) != lost]

    for module in (analyzer, model):
        monkeypatch.setattr(module, "Memo", Forgetful)
    exposed = set()
    for seed in range(100):  # past the usual seeds, until the rarest event has come up
        engines = {}
        for cluster, _ in moments(seed):
            view, lost = cluster.view(with_usage=True), None
            expected = answer(engines.setdefault(lost, Analyzer()), view, held={})
            assert seed in SEEDS or expected == answer(Analyzer(), view, held={})
            for lost in parts - exposed:
                if (
                    answer(engines.setdefault(lost, Analyzer()), view, held={}, tolerate=Exception)
                    != expected
                ):
                    exposed.add(lost)
        if exposed == parts:
            break
    assert ("resolve_pool", "zones") in parts
    assert parts - exposed == set()


def test_memo_refuses_a_function_that_could_read_more_than_its_arguments():
    def nested():
        pass

    for function in (nested, lambda: None, [].copy):
        with pytest.raises(TypeError, match="module-level"):
            Memo()(function)


@pytest.mark.parametrize("seed", SEEDS[:2])
def test_passes_that_postpone_pools_leave_no_trace_in_the_next_whole_one(seed):
    engine, rng = Analyzer(), random.Random(seed)
    for cluster, _ in moments(seed):
        view = cluster.view(with_usage=True)
        engine.analyze(view, postpone=lambda _: rng.random() < 0.5)
        if rng.random() < 0.3:
            assert answer(engine, view) == answer(Analyzer(), view)


def test_a_partial_pass_gives_no_verdict_that_neither_the_old_nor_the_new_pools_give():
    def blocking(analysis):
        return [name for name, report in analysis.reports.items() if any(f.cause for f in report.findings)]

    pools = (pool(req(TYPE, "In", "m5.xlarge"), name=name, limits={"cpu": "1"}) for name in "ab")
    cluster, engine = (
        cluster_of(*pools, daemon_of("3Gi"), pod(on="", requests={"memory": "13Gi"})),
        Analyzer(),
    )
    assert blocking(analysis_of(cluster, engine)) == []  # too large for both, which is no pool's finding
    cluster.put(*address(daemon_of("100Mi")), daemon_of("100Mi"))
    (nearest,) = blocking(analysis_of(cluster))
    partial = engine.analyze(cluster.view(), postpone=nearest.__eq__)
    assert (partial.postponed, blocking(partial)) == ({nearest}, [])
    assert blocking(analysis_of(cluster, engine)) == [nearest]


def test_nodes_that_no_pool_has_any_more_are_not_kept():
    cluster, engine, earlier = cluster_of(three_families(), daemon_set()), Analyzer(most_rows=0), []
    for count in "123":
        manifest = overlay(capacity={"example.com/device": count})
        cluster.put(*address(manifest), manifest)
        node = analysis_of(cluster, engine).models["general"].fits[0].node
        earlier.append([weakref.ref(node), weakref.ref(node.sizes)])
    gc.collect()
    assert [[bool(reference()) for reference in pair] for pair in earlier] == [
        [False] * 2,
        [False] * 2,
        [True] * 2,
    ]


def test_an_edit_of_a_daemons_image_models_no_pool_again_and_pools_share_their_nodes():
    cluster, engine = cluster_of(three_families(name="a"), three_families(name="b"), daemon_set()), Analyzer()
    before, edited = analysis_of(cluster, engine).models, daemon_set()
    edited["metadata"]["generation"] = 2
    cluster.put(*address(edited), edited)
    assert analysis_of(cluster, engine).models == before
    assert [fit.node for fit in before["a"].fits] == [fit.node for fit in before["b"].fits]
