"""The manual: its examples run, its reference is current, and its links lead somewhere."""

import doctest
import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import typer
import yaml
from typer.testing import CliRunner

import poolfit
from devtools import ROOT
from devtools.reference import PAGES, regenerated
from poolfit.api.output.nodes import StayCause
from poolfit.api.verdict import Cause
from poolfit.cli.main import app
from poolfit.cluster.records.karpenter import PARSERS
from poolfit.providers.registry import PROVIDERS
from tests.builders import alarms, condition, report, rows

EVERY = [*ROOT.glob("*.md"), *PAGES]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def title(path):
    return str(path.relative_to(ROOT))


@pytest.mark.parametrize(
    "path", [p for p in EVERY if "```console\n" in p.read_text(encoding="utf-8")], ids=title
)
def test_the_examples_print_what_the_page_shows(path, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    monkeypatch.chdir(tmp_path)
    _, *examples = re.split(
        r"^\$ ", "".join(blocks(path.read_text(encoding="utf-8"), "console")), flags=re.MULTILINE
    )
    for example in examples:
        command, _, shown = example.partition("\n")
        if command.startswith("poolfit "):
            result = CliRunner().invoke(app, shlex.split(command, comments=True)[1:], catch_exceptions=False)
            code, printed = result.exit_code, result.stdout
        else:
            code, printed = subprocess.getstatusoutput(command)
        assert code == int(command.partition("# exit ")[2] or 0), command
        parts = " ".join(shown.split()).split("...")
        wanted = ".*".join(re.escape(part.strip()) for part in parts)
        assert re.fullmatch(wanted, " ".join(printed.split())), f"{command}\n{printed}"


def test_the_reference_is_current():
    assert [title(p) for p in PAGES if regenerated(p) != p.read_text(encoding="utf-8")] == [], (
        "run `make docs`"
    )


@pytest.mark.parametrize("path", EVERY, ids=title)
def test_each_link_leads_to_a_file_and_a_heading(path):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", path.read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = path.parent / file if file else path
        assert target.exists(), link
        headings = (
            re.findall(r"^#+ (.+)$", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else ()
        )
        assert not anchor or anchor in {
            re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
        }, link


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [title(path) for path in PAGES if f"({title(path)})" not in readme] == []


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("how-to/pending.md", Cause),
        ("how-to/bill.md", StayCause),
        (
            "reference/providers.md",
            [*PARSERS, *(profile.name for each in PROVIDERS for profile in each.profiles)],
        ),
    ],
)
def test_a_written_table_is_complete(name, words):
    assert [word for word in words if f"`{word}`" not in page(name)] == []


def test_every_setting_of_the_operator_has_its_variable():
    for option in typer.main.get_command(app).commands["run"].params:
        assert option.envvar == "POOLFIT_" + option.opts[0][2:].upper().replace("-", "_")


@pytest.mark.parametrize(
    "block", blocks(page("reference/crds.md"), "yaml"), ids=["NodePool", "InstanceCatalog"]
)
def test_the_example_spec_is_valid_and_healthy(block):
    status = report(*reversed(list(yaml.safe_load_all(block))))
    assert (condition(status, "Ready")["status"], alarms(status)) == ("True", [])


def test_the_library_examples_run_and_name_everything_that_is_public():
    result = doctest.testfile(
        str(ROOT / "docs/reference/library.md"), module_relative=False, encoding="utf-8"
    )
    assert (result.failed, result.attempted > 0) == (0, True)
    assert [name for name in poolfit.__all__ if name not in page("reference/library.md")] == []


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
        assert "| **{}** | {cpu} | {memory} | {pods} |".format(step, **row[field]) in page(
            "explanation/concepts.md"
        )


def test_reading_files_loads_no_kubernetes_client_and_no_template_engine():
    code = (
        "import sys; from poolfit.cli.main import app; "
        "app(['check', '-f', 'deploy/examples'], standalone_mode=False); "
        "print({'kopf', 'kubernetes_asyncio', 'jinja2'} & sys.modules.keys())"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == "set()"
