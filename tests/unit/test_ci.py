"""The commands of the page on gates, the GitHub Action and the pre-commit hook, on a made-up repository."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest
import yaml

from devtools import ROOT
from devtools.operator_process import POOLFIT
from tests.builders import daemon_set
from tests.tools import REPOSITORY, path_with

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
PAGE = (ROOT / "docs/how-to/gate.md").read_text(encoding="utf-8")
GROW = "sed -i s/512Mi/4Gi/ clusters/prod/log-agent.yaml"


@pytest.fixture
def shell(tmp_path):
    """In a shallow clone, as a workflow's checkout is."""
    (tmp_path / "poolfit").mkdir()
    (tmp_path / "poolfit/bin").symlink_to(POOLFIT.parent)
    tools = path_with(tmp_path / "bin", "kustomize", "helm")
    path = os.pathsep.join((tools, str(POOLFIT.parent), os.environ["PATH"]))
    environment = os.environ | {"PATH": path, "RUNNER_TEMP": str(tmp_path)}

    def run(script, folder="clone", **more):
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(
            command, cwd=tmp_path / folder, env=environment | more, capture_output=True, text=True
        )

    if not shutil.which("git"):
        pytest.skip("git is not installed")
    shutil.copytree(REPOSITORY, tmp_path / "origin")
    commit = "git -c user.name=a -c user.email=a@example.com commit -qm start"
    result = run(
        f'git init -qb main; git add .; {commit}; git clone -q --depth=1 "file://$PWD" ../clone', "origin"
    )
    assert result.returncode == 0, result.stderr
    return run


def test_the_page_runs_with_the_exit_codes_that_it_gives(shell, tmp_path):
    lines = [line for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) for line in block.splitlines()]
    results = [shell(line) for line in lines]
    assert [r.returncode for r in results] == [int(line.partition("# exit ")[2] or 0) for line in lines]
    assert "MinValuesUnsatisfied in general" in (tmp_path / "comment.md").read_text()


def act(shell, **given):
    step = ACTION["runs"]["steps"][-1]
    inputs = {name: entry["default"] for name, entry in ACTION["inputs"].items()} | {"base": "main"} | given
    environment = {
        name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\w+) \}\}", v)[1]] for name, v in step["env"].items()
    }
    return shell(step["run"], GITHUB_STEP_SUMMARY="../summary.md", **environment)


def test_the_action_checks(shell, tmp_path):
    shell(GROW)
    result = act(shell, sarif="found.sarif")
    assert (result.returncode, "::error file=platform/base/pools.yaml,line=18," in result.stdout) == (1, True)
    assert json.loads((tmp_path / "clone/found.sarif").read_text())["version"] == "2.1.0"
    assert act(shell, arguments="--cluster staging\n--ignore LimitReached:*").returncode == 0


def test_the_action_compares_with_the_base_branch(shell, tmp_path):
    assert act(shell, command="diff").returncode == 0
    shell(GROW)
    assert act(shell, command="diff", path="clusters").returncode == 1
    assert "clusters/prod" not in shell("git worktree list").stdout
    assert "prod: Error MinValuesUnsatisfied" in (tmp_path / "summary.md").read_text()
    assert act(shell, command="report").returncode == 2


def test_the_action_also_compares_with_a_snapshot(shell, tmp_path):
    (tmp_path / "add-on.json").write_text(json.dumps(daemon_set("add-on", requests={"memory": "2Gi"})))
    shell("poolfit snapshot -f . -f ../add-on.json --cluster prod > ../cluster.json")
    shell(GROW.replace("4Gi", "2Gi"))
    given = {"command": "diff", "arguments": "--cluster prod"}
    assert [act(shell, **given, snapshot=file).returncode for file in ("", "../cluster.json")] == [0, 1]


def test_the_hook_reads_the_whole_tree(shell):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    command = f"{hook['entry']} {shlex.join(hook['args'])}"
    assert [shell(script).returncode for script in (command, f"{GROW}; {command}")] == [0, 1]
    assert [bool(re.search(hook["files"], name)) for name in ("a/b.yml", "README.md")] == [True, False]
