"""`poolfit report --by`."""

import csv
from fractions import Fraction

import pytest

from tests.builders import daemon_pod, replica
from tests.commands import output_of, poolfit, saved
from tests.random_clusters.clusters import RandomCluster
from tests.settling import machine, pool_of
from tests.verdicts import labelled

PRICE = Fraction("0.096")


def pod(name, namespace, cpu, on="a", **labels):
    manifest = labelled(replica(name, 0, on=on, requests={"cpu": cpu}), **labels)
    manifest["metadata"]["namespace"] = namespace
    return manifest


CLUSTER = [
    pool_of(),
    machine("a"),
    {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"team": "sales"}}},
    pod("web", "shop", "600m"),
    pod("fraud", "shop", "300m", team="-risk"),
    pod("job", "batch", "200m"),
    daemon_pod(node_name="a", requests={"cpu": "100m"}),
]


def shares(manifests, *flags):
    items = output_of("report", manifests, "--by", *flags)["items"]
    return {item.get("name", item["part"]): Fraction(item["hourlyCost"]) for item in items}


def test_a_nodes_price_is_shared_by_requests_with_daemons_and_unused_room_apart():
    found = shares(CLUSTER, "namespace")
    a_core = PRICE * 33 / (33 * Fraction("1.9") + 4 * Fraction(7000, 1024))
    assert list(found) == ["shop", "batch", "DaemonSets", "Unused"]
    assert [found[name] / a_core for name in ("shop", "batch", "DaemonSets")] == pytest.approx(
        [0.9, 0.2, 0.1]
    )
    assert sum(found.values()) == PRICE


def test_a_pods_label_wins_over_its_namespaces():
    found = shares(CLUSTER, "team")
    assert list(found) == ["sales", "-risk", "Unlabelled", "DaemonSets", "Unused"]
    assert found["sales"] / found["-risk"] == pytest.approx(2)


def test_a_label_that_a_snapshot_left_out_is_not_taken_for_absent(tmp_path):
    (snapshot := tmp_path / "snapshot.json").write_text(
        poolfit("snapshot", "-f", saved(tmp_path, *CLUSTER)).stdout
    )
    text = poolfit("report", "-f", snapshot, "--by", "team").stdout
    assert ("(label not known)" in text, "(no such label)" in text) == (True, False)


def test_a_node_that_is_overcommitted_or_has_no_price_adds_nothing_to_the_bill():
    odd = [
        *CLUSTER,
        pod("huge", "batch", "50"),
        machine("new", "zz9.large"),
        pod("other", "lab", "1", on="new"),
    ]
    result = output_of("report", odd, "--by", "namespace")
    assert Fraction(result["hourlyCost"]) == PRICE
    assert result["notChecked"][0] == "The cost leaves out 1 node with no price (new)."


@pytest.mark.parametrize("seed", range(3))
def test_the_lines_add_up_to_the_bill_to_the_cent(seed, tmp_path):
    path = saved(tmp_path, *(objects := RandomCluster(f"shares-{seed}", running=1).objects))
    bill = sum(
        Fraction(pool["cost"]["hourly"]) for pool in output_of("report", objects)["pools"] if "cost" in pool
    )
    rows = list(csv.DictReader(poolfit("report", "-f", path, "--by", "app", "-o", "csv").stdout.splitlines()))
    assert sum(Fraction(row["hourly_dollars"]) for row in rows) == bill > 0
    assert sum(Fraction(row["monthly_dollars"]) for row in rows) == round(bill * 730, 2)


def test_a_value_stays_text_in_csv_and_a_bad_key_is_refused(tmp_path):
    path = saved(tmp_path, *CLUSTER)
    assert "Workloads,'-risk,1,0.3," in poolfit("report", "-f", path, "--by", "team", "-o", "csv").stdout
    assert poolfit("report", "-f", path, "--by", "a b").exit_code == 2
