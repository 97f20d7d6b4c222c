"""The commands against a cluster, through kubectl, and installed from a wheel."""

import json
import os
import pty
import shutil
import subprocess
import sys
import time

from devtools import ROOT
from devtools.operator_process import POOLFIT
from tests.builders import daemon_of, ready_node, three_families
from tests.clusters import SECRET, eventful_cluster
from tests.commands import saved
from tests.e2e.api import eventually, run_poolfit


def on_cluster(api, *arguments):
    return run_poolfit(*arguments, "--kubeconfig", api.plane.admin_kubeconfig)


def test_a_snapshot_is_small_and_gives_the_clusters_report(api, karpenter, tmp_path):
    for manifest in eventful_cluster():
        manifest["metadata"].pop("uid", None)
        (api.create_volume if manifest["kind"] == "PersistentVolume" else api.create)(manifest)
    snapshot = on_cluster(api, "snapshot")
    (tmp_path / "snapshot.yaml").write_text(snapshot.stdout)
    live = on_cluster(api, "report", "-o", "json")
    assert snapshot.stderr == ""
    assert live.stderr == ""
    assert SECRET not in snapshot.stdout
    assert json.loads(live.stdout) == json.loads(run_poolfit("report", "-f", tmp_path, "-o", "json").stdout)
    assert 3 * len(snapshot.stdout) < len(
        api.plane.kubectl("get", "ds,deploy,nodes,pods", "-A", "-o", "json")
    )


def test_diff_against_a_cluster_whose_daemons_run(api, controllers, scheduler, tmp_path):
    api.create(three_families(), ready_node(), daemon_of("1Gi"))
    eventually(lambda: [p["spec"].get("nodeName") for p in api.list("Pod")], ["node-1"])
    same = on_cluster(api, "diff", "--with", saved(tmp_path, three_families(), daemon_of("1Gi")))
    assert same.returncode == 0
    assert same.stdout == "This change affects no pool.\n\nJudged 1 pool and 1 DaemonSet.\n"
    assert on_cluster(api, "check").returncode == 0
    grown = on_cluster(api, "diff", "--with", saved(tmp_path, daemon_of("4Gi")))
    assert (grown.returncode, "needs 3, has 3 -> 2; loses c5" in grown.stdout) == (1, True)


def test_a_cluster_with_no_pool_does_not_pass(api):
    assert on_cluster(api, "check").returncode == 2


def test_as_a_kubectl_plugin_with_completion(plane, monkeypatch):
    monkeypatch.setenv("PATH", f"{POOLFIT.parent}{os.pathsep}{os.environ['PATH']}")

    def kubectl(*arguments):
        return subprocess.run([plane.bin / "kubectl", *arguments], capture_output=True, text=True).stdout

    assert "Usage: kubectl poolfit report" in kubectl("poolfit", "report", "--help")
    assert kubectl("__complete", "poolfit", "sn").split()[0] == "snapshot"
    assert kubectl("__complete", "poolfit", "check", "--fail-on", "w").split()[0] == "warning"


def in_terminal(*arguments, **variables):
    """Standard output and error, from a run in which any read counts as a long one."""
    code = "from poolfit.cli import main, render; render.terminal._PATIENCE_SECONDS = 0; main.app()"
    reader, writer = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "TERM": "xterm", **variables}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    subprocess.run(command, stdout=writer, stderr=writer, env=environment, check=True, timeout=60)
    os.set_blocking(reader, False)
    time.sleep(0.1)
    try:
        return os.read(reader, 2**16).decode()
    finally:
        os.close(reader)
        os.close(writer)


def test_a_terminal_gets_progress_and_colour_unless_it_asks_for_none(api):
    api.create(three_families())
    arguments = ("report", "--kubeconfig", api.plane.admin_kubeconfig)
    shown, green = in_terminal(*arguments), "\x1b[32m"
    assert "Reading pods" in shown
    assert green in shown
    assert green not in in_terminal(*arguments, NO_COLOR="1")


def test_a_wheel_holds_all_that_the_commands_need(tmp_path):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "operator", source / "operator", ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, source], check=True
    )

    def installed(*arguments):
        code = (
            f"import poolfit.cli.main as main; assert main.__file__.startswith({str(target)!r}); main.app()"
        )
        command = [sys.executable, "-c", code, *arguments, "-f", ROOT / "deploy/examples"]
        return subprocess.run(
            command, env={"PYTHONPATH": str(target)}, cwd=tmp_path, capture_output=True, text=True
        )

    result = installed("diff", "--with", ROOT / "deploy/changes/log-agent-4Gi.yaml")
    assert (result.returncode, "MinValuesUnsatisfied" in result.stdout) == (1, True), result.stderr
    assert "<title>poolfit report</title>" in installed("report", "-o", "html").stdout
