"""Holding what the operator has published to what `poolfit report` computes afresh."""

import json

from tests.e2e.api import eventually, run_poolfit

IN_EVERY_ROW = {"instanceType", "source", "capacity", "allocatable", "daemonSetOverhead", "available"}


def as_short_as(status, report):
    """How much a status holds depends on its length, so it says which entries it has. Not what is in them."""
    shown = {row["instanceType"]: row.keys() | IN_EVERY_ROW for row in status.get("capacity", ())}
    rows = [
        {field: value for field, value in row.items() if field in shown[row["instanceType"]]}
        for row in report["capacity"]
        if row["instanceType"] in shown
    ]
    short = report | {"capacity": rows}
    omitted = report["omitted"] | {"capacity": len(report["capacity"]) - len(rows)}
    if overhead := report.get("daemonSetOverhead"):
        names = {row["name"] for row in status.get("daemonSetOverhead", {}).get("daemonSets", ())}
        kept = [row for row in overhead["daemonSets"] if row["name"] in names]
        short["daemonSetOverhead"] = overhead | {"daemonSets": kept}
        omitted["daemonSets"] = len(overhead["daemonSets"]) - len(kept)
    if count := status.get("omitted", {}).get("settings"):
        short["settings"], omitted["settings"] = report.get("settings", [])[:-count], count
    return short | {"omitted": omitted}


def assert_converges(api, seconds=45, flags=()):
    result = run_poolfit("report", "-o", "json", "--kubeconfig", api.plane.admin_kubeconfig, *flags)
    expected = {entry.pop("name"): entry for entry in json.loads(result.stdout)["pools"]}

    def differences():
        statuses = {entry["metadata"]["name"]: entry["status"] for entry in api.list("NodePool")}
        for status in statuses.values():
            status.pop("brief", None)
            for condition in status.get("conditions", ()):
                del condition["lastTransitionTime"], condition["observedGeneration"]
        return {
            name: (status, wanted)
            for name in statuses.keys() | expected.keys()
            if (status := statuses.get(name))
            != (wanted := expected.get(name) and as_short_as(status or {}, expected[name]))
        }

    assert expected
    eventually(differences, {}, seconds)


def restart(plane):
    plane.api_server.kill()
    plane.start_api_server()


HASTY = ("--usage-interval", "0", "--request-timeout", "2", "--consolidation-interval", "1")
