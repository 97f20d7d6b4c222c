"""The verdict on a workload's template, by the claims that its pods would have."""

import pytest

from tests.builders import ZONE, claiming, deployment, ready_node, replica, req, zonal_volume
from tests.verdicts import (
    M5,
    A,
    B,
    claim,
    general,
    item_of,
    storage_class,
    verdict_of,
    whole,
    workload_findings,
)


def database(replicas, **more):
    manifest = deployment("db", replicas=replicas) | {"kind": "StatefulSet"}
    manifest["spec"] |= {"volumeClaimTemplates": [claim()], **more}
    return manifest


@pytest.mark.parametrize(
    ("workload", "expected"),
    [
        (database(2), "Blocked Volume general"),
        (database(1), "NeedsNode"),
        (database(1, ordinals={"start": 1}), "Blocked Volume general"),
    ],
)
def test_a_stateful_sets_absent_pod_returns_to_its_claim(workload, expected):
    kept = claim("data-db-1", volumeName="pv-data-db-1"), zonal_volume(A, "data-db-1")
    cluster = whole(general(M5, req(ZONE, "In", B)), storage_class(), *kept, workload)
    assert verdict_of(item_of(cluster, "sts/db")) == expected


@pytest.mark.parametrize(("replicas", "expected"), [(1, []), (2, ["Warning WorkloadBlocked Volume"])])
def test_replicas_cannot_share_a_claim_that_is_for_one_pod(replicas, expected):
    volume = claim(volumeName="pv-data", access="ReadWriteOncePod"), zonal_volume(A)
    running = ready_node(labels={ZONE: A}), replica(**claiming())
    cluster = whole(general(), *volume, *running, deployment(replicas=replicas, **claiming()))
    assert workload_findings(cluster) == expected
