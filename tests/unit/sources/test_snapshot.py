import json

import pytest
import yaml

from devtools import ROOT
from tests.builders import TYPE, alarms, pod_level_daemon, pool, req, rows
from tests.clusters import SECRET, eventful_cluster
from tests.commands import poolfit, saved


def report_on(*arguments, stdin=None):
    result = poolfit("report", "-o", "json", *arguments, stdin=stdin)
    assert (result.exit_code, result.stderr) == (0, "")
    return json.loads(result.stdout)


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_a_snapshot_gives_the_same_report_and_holds_no_secret(tmp_path, form):
    source = saved(tmp_path, *eventful_cluster())
    snapshot = poolfit("snapshot", "-f", source, "-o", form).stdout
    assert report_on("-f", "-", stdin=snapshot) == report_on("-f", source)
    assert (source.read_text().count(SECRET) > 10, SECRET in snapshot) == (True, False)


def test_a_snapshot_keeps_its_kubernetes_version_unless_another_is_given(tmp_path):
    source = saved(tmp_path, pool(req(TYPE, "In", "m5.large")), pod_level_daemon("1Gi"))
    snapshot = poolfit("snapshot", "-f", source, "--kubernetes-version", "1.33").stdout

    def overhead(*arguments):
        return report_on("-f", "-", *arguments, stdin=snapshot)["pools"][0]["daemonSetOverhead"]["max"][
            "memory"
        ]

    assert (overhead(), overhead("--kubernetes-version", "1.34")) == ("0", "1Gi")


def test_a_snapshot_of_a_later_format_is_refused():
    result = poolfit(
        "report", "-f", "-", stdin=yaml.safe_dump({"apiVersion": "poolfit.dev/v9", "kind": "Snapshot"})
    )
    assert (result.exit_code, "upgrade poolfit" in result.stderr) == (2, True)


def test_the_stored_v1alpha1_snapshot_opens_whole():
    """The file is never regenerated: users have ones like it, and NodePools and catalogs like those in it."""
    result = report_on("-f", ROOT / "tests/stored/snapshot-v1alpha1.json")
    pools = {entry["name"]: entry for entry in result["pools"]}
    assert list(pools) == ["general", "racks", "web", "zonal"]
    assert rows(pools["general"])["m5.large"]["available"]["cpu"] == "1325m"
    assert rows(pools["racks"])["rack"]["allocatable"]["memory"] == "63Gi"
    assert alarms(pools["zonal"]) == ["WorkloadBreaksMinValues"] * 2
    assert [finding["subject"] for finding in result["findings"]] == ["Deployment/default/huge"]
