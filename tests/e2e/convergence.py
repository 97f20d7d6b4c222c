"""Holding what the operator has published to what `poolfit report` computes afresh."""

import json

from poolfit.controller.publish.status import MAX_ROWS
from tests.e2e.api import eventually, run_poolfit


def assert_converges(api, seconds=45, flags=()):
    expected = {}
    for entry in json.loads(
        run_poolfit("report", "-o", "json", "--kubeconfig", api.plane.admin_kubeconfig, *flags).stdout
    )["pools"]:
        for row in entry["capacity"]:
            del row["daemonSets"]
        omitted = entry["omitted"]
        entry["capacity"], omitted["capacity"] = (
            entry["capacity"][:MAX_ROWS],
            len(entry["capacity"][MAX_ROWS:]),
        )
        expected[entry.pop("name")] = entry

    def published():
        statuses = {entry["metadata"]["name"]: entry["status"] for entry in api.list("NodePool")}
        for status in statuses.values():
            for condition in status.get("conditions", ()):
                del condition["lastTransitionTime"], condition["observedGeneration"]
        return statuses

    assert expected
    eventually(published, expected, seconds)


def restart(plane):
    plane.api_server.kill()
    plane.start_api_server()


HASTY = ("--usage-interval", "0", "--request-timeout", "2", "--consolidation-interval", "1")
