"""Holding what the operator has published to what `poolfit report` computes afresh."""

import json

from poolfit.controller.publish.status import MAX_ROWS
from tests.e2e.api import eventually, run_poolfit


def assert_converges(api, seconds=45, flags=()):
    expected = {}
    result = run_poolfit("report", "-o", "json", "--kubeconfig", api.plane.admin_kubeconfig, *flags)
    for entry in json.loads(result.stdout)["pools"]:
        for row in entry["capacity"]:
            del row["daemonSets"]
        expected[entry.pop("name")] = entry

    def capped(entry, status):
        """How many rows fit depends on their length, so the status says how many it has."""
        rows = max(len(status.get("capacity", ())), MAX_ROWS // 2)
        omitted = entry["omitted"] | {"capacity": len(entry["capacity"][rows:])}
        return entry | {"capacity": entry["capacity"][:rows], "omitted": omitted}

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
            != (wanted := expected.get(name) and capped(expected[name], status or {}))
        }

    assert expected
    eventually(differences, {}, seconds)


def restart(plane):
    plane.api_server.kill()
    plane.start_api_server()


HASTY = ("--usage-interval", "0", "--request-timeout", "2", "--consolidation-interval", "1")
