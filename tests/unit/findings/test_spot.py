import pytest

from tests.builders import CAPACITY_TYPE, FAMILY, TYPE, ZONE, daemon_of, deployment, findings, node_class, req
from tests.commands import pool_status
from tests.verdicts import M5, A, general

SPOT, EITHER = req(CAPACITY_TYPE, "In", "spot"), req(CAPACITY_TYPE, "In", "spot", "on-demand")
TWO, MANY = req(TYPE, "In", "c5.large", "m5.large"), req(FAMILY, "In", "c5", "m5")


@pytest.mark.parametrize(
    ("requirements", "others", "counts", "severity"),
    [
        ([M5, SPOT], [], (1, 2), "Warning"),
        ([M5, SPOT, req(ZONE, "In", A)], [], (1, 1), "Warning"),
        ([M5, EITHER], [], (1, 2), "Info"),
        ([TWO, SPOT], [], (2, 4), "Info"),
        ([TWO, SPOT], [daemon_of("4Gi")], (1, 2), "Warning"),
        ([TWO, SPOT], [deployment(requests={"memory": "4Gi"})], (1, 2), "Warning"),
        ([TWO, SPOT], [deployment(requests={"memory": "4Gi"}), deployment("small")], (1, 2), "Info"),
        ([MANY, SPOT], [], (18, 36), None),
        ([MANY, SPOT], [deployment(requests={"cpu": "50"})], (6, 12), "Info"),
    ],
)
def test_the_pairs_that_hold_a_pools_pods(requirements, others, counts, severity):
    status = pool_status([general(*requirements), node_class(), *others])
    spot, found = status["spot"], findings(status, "SpotDiversityLow")
    assert (spot["instanceTypes"], spot["pairs"]) == counts
    assert sum(spot["pairsByInterruptionRate"].values()) == spot["pairs"]
    assert [(f["severity"], "needs 15 types" in f["message"]) for f in found] == [(severity, True)] * bool(
        severity
    )


@pytest.mark.parametrize("requirements", [[M5], [M5, req(CAPACITY_TYPE, "In", "on-demand")]])
def test_a_pool_that_does_not_name_spot_is_no_spot_pool(requirements):
    status = pool_status([general(*requirements), node_class()])
    assert ("spot" in status, findings(status, "SpotDiversityLow")) == (False, [])
