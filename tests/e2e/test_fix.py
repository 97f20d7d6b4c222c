"""The options of `poolfit fix` on a real API server, and the remedy in a status."""

import json
import os
import subprocess

from tests.builders import FAMILY, SIZE, TYPE, daemon_of, deployment, findings, node_class, pool, replica, req
from tests.e2e.api import eventually, run_poolfit
from tests.e2e.convergence import assert_converges
from tests.verdicts import general

THREE = req(FAMILY, "In", "c5", "m5", "r5", minValues=3), req(SIZE, "In", "large")


def on_cluster(api, *arguments):
    return run_poolfit(*arguments, "--kubeconfig", api.plane.admin_kubeconfig)


def shell(api, command):
    env = {"PATH": f"{api.plane.bin}{os.pathsep}{os.environ['PATH']}", "HOME": str(api.plane.folder)}
    return subprocess.run(["sh", "-c", command], env=env, capture_output=True, text=True)


def fixes(api):
    return json.loads(on_cluster(api, "fix", "-o", "json").stdout)["fixes"]


def test_each_kubectl_line_passes_the_server_and_clears_the_finding(api):
    given = pool(*THREE), daemon_of("4Gi")
    created = api.create(*given)
    (fix,) = fixes(api)
    assert [api.get(m["kind"], m["metadata"]["name"]) for m in created] == created
    assert len(fix["options"]) == 4
    for option in fix["options"]:
        assert shell(api, option["commands"][0]).stderr == ""
        assert on_cluster(api, "check").returncode == 0, option["description"]
        for manifest in given:
            api.replace_spec(manifest)
    api.replace_spec(pool(*reversed(THREE)))
    assert shell(api, fix["options"][0]["commands"][0]).returncode == 1  # its path now means another entry


def test_a_spot_pools_new_requirements_pass_the_server(api):
    api.create(given := pool(req(TYPE, "In", "c5.xlarge"), req("karpenter.sh/capacity-type", "In", "spot")))
    (fix,) = fixes(api)
    for option in fix["options"]:
        assert (shell(api, option["commands"][0]).stderr, fixes(api)) == ("", [])
        api.replace_spec(given)
    assert len(fix["options"]) == 2


def test_a_pending_pod_is_mended_in_its_deployment(api, karpenter):
    taint = {"key": "team", "effect": "NoSchedule"}
    api.create(general(taints=[taint]), node_class(), deployment(), replica(on=""))
    (fix,) = fixes(api)
    assert shell(api, fix["options"][0]["commands"][0]).stderr == ""
    assert api.get("Deployment", "web")["spec"]["template"]["spec"]["tolerations"] == [
        taint | {"operator": "Exists"}
    ]
    assert on_cluster(api, "fix", "--write").returncode == 2


def test_the_status_carries_the_best_remedy_for_min_values(api, operator):
    def remedies():
        return [finding.get("remedy") for finding in findings(api.status(), "MinValuesUnsatisfied")]

    api.create(pool(*THREE), daemon_of("4Gi"))
    eventually(remedies, [fixes(api)[0]["options"][0]["description"]])
    api.replace_spec(daemon_of("7Gi"))
    eventually(remedies, [f"In NodePool/general, add r6a, r5a to {FAMILY}."])
    assert_converges(api)
