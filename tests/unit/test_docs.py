import doctest
import json
import re
import shlex
import subprocess
import sys

import pytest
import typer
import yaml
from typer.testing import CliRunner

import poolfit
from devtools import ROOT
from poolfit.cli.main import app
from poolfit.controller.instruments import Instruments
from poolfit.controller.publish.metrics import (
    BlockedCollector,
    ClusterCollector,
    NamespaceCollector,
    PoolCollector,
)
from poolfit.findings.registry import CODES
from tests.builders import alarms, condition, report, rows


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def test_the_metrics_tables_name_exactly_what_is_exported():
    families = [
        *Instruments().registry.collect(),
        *PoolCollector({}).collect(),
        *ClusterCollector(tuple).collect(),
        *NamespaceCollector(dict).collect(),
        *BlockedCollector(tuple).collect(),
    ]
    suffixes = {"counter": "_total", "info": "_info"}
    exported = {f.name + suffixes.get(f.type, "") for f in families if f.name.startswith("poolfit_")}
    assert set(re.findall(r"`(poolfit_\w+)`", page("metrics.md"))) == exported


def test_every_setting_is_documented_and_has_its_variable():
    for option in typer.main.get_command(app).commands["run"].params:
        flag = option.opts[0]
        assert f"`{flag}`" in page("operator.md")
        assert option.envvar == "POOLFIT_" + flag[2:].upper().replace("-", "_")


def test_every_value_of_the_chart_is_documented():
    values = yaml.safe_load((ROOT / "charts/poolfit/values.yaml").read_text(encoding="utf-8"))
    assert [name for name in values if not re.search(f"`{name}[`.]", page("install.md"))] == []


def test_the_findings_page_names_exactly_the_codes():
    assert set(re.findall(r"^### (\w+)$", page("findings.md"), re.MULTILINE)) == {*CODES, "InvalidSpec"}


@pytest.mark.parametrize("name", ["nodepool.md", "catalog.md"])
def test_the_example_spec_is_valid_and_healthy(name):
    status = report(*reversed(list(yaml.safe_load_all(blocks(name, "yaml")[0]))))
    assert (condition(status, "Ready")["status"], alarms(status)) == ("True", [])


@pytest.mark.parametrize("command", [line for block in blocks("cli.md", "sh") for line in block.splitlines()])
def test_the_example_commands_run(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    result = CliRunner().invoke(app, shlex.split(command, comments=True)[1:])
    assert result.exit_code == 0
    assert result.stderr == ""
    assert result.stdout


def test_the_readmes_plan_and_comment_are_what_the_commands_print(monkeypatch):
    monkeypatch.chdir(ROOT)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    shown = [
        re.search(r"\$ poolfit (plan .*?)\n(.*?)```", readme, re.DOTALL),
        re.search(r"poolfit (diff .* markdown)\n```\n\n((?:>.*\n)+)", readme),
    ]
    for command, text in (match.groups() for match in shown):
        assert CliRunner().invoke(app, command.split()).stdout.startswith(re.sub(r"(?m)^> ?", "", text))


def test_the_library_examples_run_and_name_everything_that_is_public():
    result = doctest.testfile(str(ROOT / "docs/library.md"), module_relative=False, encoding="utf-8")
    assert (result.failed, result.attempted > 0) == (0, True)
    assert [name for name in poolfit.__all__ if name not in page("library.md")] == []


def test_the_worked_node_is_the_one_that_the_examples_give():
    result = CliRunner().invoke(app, ["report", "general", "-f", str(ROOT / "deploy/examples"), "-o", "json"])
    row = rows(json.loads(result.stdout)["pools"][0])["c5.large"]
    steps = {
        "Capacity": "capacity",
        "Allocatable": "allocatable",
        "Overhead": "daemonSetOverhead",
        "Available": "available",
    }
    for step, field in steps.items():
        assert "| **{}** | {cpu} | {memory} | {pods} |".format(step, **row[field]) in page("concepts.md")


def test_reading_files_loads_no_kubernetes_client_and_no_template_engine():
    code = (
        "import sys; from poolfit.cli.main import app; "
        "app(['check', '-f', 'deploy/examples'], standalone_mode=False); "
        "print({'kopf', 'kubernetes_asyncio', 'jinja2'} & sys.modules.keys())"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == "set()"
