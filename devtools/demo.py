"""Run poolfit on a local control plane, and grow a DaemonSet until a pool violates minValues."""

import argparse
import shlex
import signal
import sys
from contextlib import chdir
from typing import Any

from devtools import ROOT
from devtools.admission import Webhook
from devtools.control_plane import ControlPlane
from devtools.operator_process import POOLFIT, Operator
from devtools.processes import wait_for

EXAMPLES = ROOT / "deploy" / "examples"
POOLS = "/apis/poolfit.dev/v1alpha1/nodepools"
POOL = "general"
NAMESPACE, DAEMON_SET = "monitoring", "log-agent"
CHANGE, MEMORY = "deploy/changes/log-agent-4Gi.yaml", "4Gi"


def show(plane: ControlPlane, *arguments: str) -> None:
    print(f"\n$ kubectl {shlex.join(arguments)}\n{plane.kubectl(*arguments, with_warnings=True).rstrip()}")


def items(plane: ControlPlane, path: str) -> list[dict[str, Any]]:
    return list(plane.http.get(path).raise_for_status().json()["items"])


def settled(plane: ControlPlane) -> bool:
    """Every pod exists and has a node, and every one shows in some pool's usage."""
    wanted = sum(deployment["spec"]["replicas"] for deployment in items(plane, "/apis/apps/v1/deployments"))
    daemon_sets = [daemon_set["status"] for daemon_set in items(plane, "/apis/apps/v1/daemonsets")]
    wanted += sum(status["desiredNumberScheduled"] for status in daemon_sets)
    usages = [pool["status"].get("usage") for pool in items(plane, POOLS)]
    counted = sum(int(u["daemonRequests"]["pods"]) + int(u["workloadRequests"]["pods"]) for u in usages if u)
    return all(usages) and all("observedGeneration" in status for status in daemon_sets) and counted == wanted


def grow_daemon(plane: ControlPlane) -> dict[str, Any]:
    """Returns the pool's status, once it shows the new size."""
    with chdir(ROOT):
        show(plane, "apply", "-f", CHANGE)

    def rolled_out() -> dict[str, Any] | None:
        pods = items(plane, f"/api/v1/namespaces/{NAMESPACE}/pods")
        leaving = [pod["metadata"]["name"] for pod in pods if "deletionTimestamp" in pod["metadata"]]
        for name in leaving:  # as a kubelet would
            plane.http.delete(f"/api/v1/namespaces/{NAMESPACE}/pods/{name}", params={"gracePeriodSeconds": 0})
        sizes = {pod["spec"]["resources"]["requests"]["memory"] for pod in pods if "resources" in pod["spec"]}
        if leaving or sizes != {MEMORY} or not settled(plane):
            return None
        statuses = {pool["metadata"]["name"]: pool["status"] for pool in items(plane, POOLS)}
        rows = (row for status in statuses.values() for row in status["daemonSetOverhead"]["daemonSets"])
        shown = {(row["requests"]["memory"], row["source"]) for row in rows if row["name"] == DAEMON_SET}
        return dict(statuses[POOL]) if shown == {(MEMORY, "Pod")} else None

    return wait_for(f"the status to show {MEMORY}", rolled_out)


def play(plane: ControlPlane, operator: Operator) -> None:
    print("Applying deploy/examples")
    plane.kubectl("apply", "-f", EXAMPLES)
    wait_for("the examples' pods to be scheduled and counted", lambda: settled(plane))
    show(plane, "get", "pf")

    print(f"\nNow the pod-level memory request of {DAEMON_SET} grows from 512Mi to {MEMORY}.")
    if all(row["satisfied"] for row in grow_daemon(plane)["minValues"]):
        raise RuntimeError(f"{POOL} does not violate minValues")

    wait_for("the Event", lambda: "MinValuesUnsatisfied" in plane.kubectl("events", "--for", f"pf/{POOL}"))
    show(plane, "get", "pf")
    print(f"\n$ curl -s {operator.url}/metrics | grep ^poolfit_nodepool_min_values_violation")
    for line in operator.get("/metrics").text.splitlines():
        if line.startswith("poolfit_nodepool_min_values_violation"):
            print(line)


def stay_up(plane: ControlPlane, operator: Operator) -> None:
    folders = shlex.quote(f"{plane.bin}:{POOLFIT.parent}")
    print(
        "\nThe cluster stays up until Ctrl-C. In another terminal:\n"
        f"  export KUBECONFIG={plane.admin_kubeconfig} PATH={folders}:$PATH\n"
        f"  kubectl describe pf {POOL}\n"
        f"  poolfit report {POOL}\n"
        f"  curl {operator.url}/metrics\n"
        "There is no kubelet: pods are scheduled but never run, and deleting one needs --force.",
        flush=True,
    )
    signal.pause()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", action="store_true", help="stay up for exploring, until Ctrl-C")
    keep = parser.parse_args().keep
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit())  # unwinds through the clean-up below

    print("Starting etcd, kube-apiserver, kube-scheduler, kube-controller-manager and poolfit", flush=True)
    with ControlPlane() as plane, Operator(plane, "--usage-interval", "1", *Webhook(plane).flags) as operator:
        plane.start_controllers()
        plane.start_scheduler()
        operator.wait_ready()
        play(plane, operator)
        if keep:
            stay_up(plane, operator)
    print("\nEverything has been stopped. `make demo KEEP=1` keeps the cluster up for exploring.")


if __name__ == "__main__":
    main()
