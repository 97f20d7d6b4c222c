"""The shortcut for stored pods gives what the full reading gives."""

import random

import pytest

from poolfit.cluster.records import stored_pods
from poolfit.cluster.records.pods import read_pod
from poolfit.pods.policies import Policies
from poolfit.pods.versions import rules_for
from poolfit.schema import InvalidObject
from tests.builders import ZONE, claiming, container, daemon_pod, pod, replica, spread_over
from tests.e2e.random_pods import random_resize, random_spec
from tests.random_clusters.placement import random_placement

EXTRAS = [
    claiming(),
    spread_over(ZONE),
    {"volumes": [{"name": "a", "ephemeral": {}}, {"name": "b", "emptyDir": {}}]},
    {"schedulingGates": [{"name": "a"}]},
    {"schedulerName": "other", "resourceClaims": [{"name": "a"}]},
    {"volumes": None, "initContainers": None},
    {"containers": [container(requests={"cpu": "1,5"})]},
    {"containers": "none"},
]


def random_stored_pod(rng):
    spec, status = random_resize(rng) if rng.random() < 0.5 else (random_spec(rng), {})
    is_bound = rng.random() < 0.7
    manifest = (
        replica(on="a" * is_bound, **random_placement(rng))
        if rng.random() < 0.7
        else daemon_pod(bound=is_bound)
    )
    manifest["spec"] |= spec | rng.choice([{}, rng.choice(EXTRAS)])
    manifest["status"] = status | rng.choice([{}, {}, {"phase": "Failed"}, {"nominatedNodeName": "a"}])
    manifest["metadata"] |= {"uid": "stored"} | rng.choice(
        [{}, {}, {"deletionTimestamp": "2026-01-01T00:00:00Z"}]
    )
    if rng.random() < 0.2:
        manifest["metadata"] |= {"name": f"bare-{rng.randrange(9)}", "ownerReferences": []}
    elif rng.random() < 0.1:
        manifest["metadata"]["labels"] = {"rollouts-pod-template-hash": "5d4f"}
    return manifest


def outcome(reader, manifest, version):
    try:
        return reader("default", manifest, Policies(), rules_for(version))
    except InvalidObject as invalid:
        return str(invalid)


@pytest.mark.parametrize("version", ["1.34", "1.37"])
def test_random_pods(version):
    rng = random.Random(10)
    for manifest in (random_stored_pod(rng) for _ in range(1500)):
        assert outcome(stored_pods.read_any_pod, manifest, version) == outcome(read_pod, manifest, version), (
            manifest
        )


def test_replicas_are_parsed_once(monkeypatch):
    parsed = []
    monkeypatch.setattr(stored_pods, "read_pod", lambda *arguments: parsed.append(1) or read_pod(*arguments))
    for index in range(50):
        for manifest in (
            replica("once", index, on=f"n{index}", **claiming(f"c{index}")),
            daemon_pod("once", f"n{index}"),
            pod(f"bare-{index}", on=f"n{index}", requests={"cpu": "123m"}),
        ):
            manifest["metadata"]["uid"] = f"uid-{index}"
            assert outcome(stored_pods.read_any_pod, manifest, "1.34").node == f"n{index}"
    assert len(parsed) == 3
