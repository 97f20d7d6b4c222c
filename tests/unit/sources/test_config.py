"""The file .poolfit.yaml."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from devtools import ROOT
from tests.builders import TYPE, daemon_of, karpenter_pool, node_class, req, three_families
from tests.commands import poolfit

SCHEMA = json.loads((ROOT / "docs/poolfit.schema.json").read_text())
(DOCUMENTED,) = re.findall(
    r"```yaml\n(# yaml-language-server.*?)```", (ROOT / "docs/reference/input.md").read_text(), re.DOTALL
)


def test_the_documented_one_is_valid_and_fills_what_was_unknown(repository, run):
    jsonschema.validate(yaml.safe_load(DOCUMENTED), SCHEMA)
    Path(".poolfit.yaml").write_text(DOCUMENTED)
    result = run("check", "-f", ".", "--fail-on", "warning")
    assert (result["exit"], [cluster["name"] for cluster in result["clusters"]]) == (0, ["prod", "staging"])
    assert "variables" not in [finding.get("key") for finding in result["findings"]]
    assert [(f["cluster"], f["reason"]) for f in result["ignored"]] == [
        ("prod", "Terraform makes the pool gpu.")
    ]
    assert [entry["source"] for entry in result["skipped"] if entry["couldMatter"]] == [
        "clusters/prod/flux.yaml:22",
        "terraform/gpu-pool.yaml.tftpl",
    ]


def test_each_cluster_has_its_own_settings_and_a_flag_wins(tree, run):
    pool = [karpenter_pool(req(TYPE, "In", "m5.large"), limits={"cpu": "${CPU}"}), node_class()]
    template = yaml.safe_dump(daemon_of("SIZE")).replace("SIZE", "{{ .Values.size }}")
    a = {"name": "a", "paths": ["pool.yaml", "chart"], "helmValues": {"chart": ["a, b.yaml"]}}
    b = {"name": "b", "paths": ["pool.yaml", "chart"], "region": "eu-west-1", "variables": {"CPU": 4}}
    top = {"region": "us-west-2", "variables": {"CPU": 20}, "karpenterSettings": {"RESERVED_ENIS": 1}}
    chart = {
        "chart/Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
        "chart/values.yaml": "size: 1Gi",
    }
    files = {
        "pool.yaml": pool,
        "chart/templates/d.yaml": template,
        "a, b.yaml": "size: 2Gi",
        "stray.yaml": daemon_of("9Gi"),
    }
    tree(chart | files | {".poolfit.yaml": top | {"clusters": [a, b]}})

    def figures(*arguments):
        return [
            (
                p["resolved"]["region"],
                p["limits"]["nodesLeft"],
                p["daemonSetOverhead"]["max"]["memory"],
                p["capacity"][0]["capacity"]["pods"],
            )
            for p in run("report", *arguments)["pools"]
        ]

    assert figures() == [("us-west-2", 10, "2Gi", "20"), ("eu-west-1", 2, "1Gi", "20")]
    flags = "--region", "eu-north-1", "--karpenter-setting", "RESERVED_ENIS=0"
    assert figures("--cluster", "b", *flags) == [("eu-north-1", 2, "1Gi", "29")]
    assert [e["source"] for e in run("check")["skipped"] if e["couldMatter"]] == ["stray.yaml"]


def test_a_named_folder_brings_its_own(tree, run):
    ignore = {"code": "MinValuesUnsatisfied", "reason": "known"}
    tree(
        {
            "a/all.yaml": [three_families(), daemon_of("4Gi")],
            "a/.poolfit.yaml": {"ignore": [ignore]},
            "none.yaml": "",
        }
    )
    assert [run("check", "-f", "a", *more)["exit"] for more in ([], ["--config", "none.yaml"])] == [0, 1]


# Each with whether the schema can tell.
FAULTS = {
    "regoin: eu-west-1": ("regoin: unknown field; did you mean region?", True),
    "clusters: [{name: a, path: [.]}]": ("clusters[0].path: unknown field; did you mean paths?", True),
    "ignore: [{code: LimitReached}]": ("ignore[0].reason: is required", True),
    "ignore: [{code: LimitReached, reason: ' '}]": ("ignore[0].reason: must not be empty", True),
    "variables: {A: [1]}": ("variables.A: must be a string", True),
    "[a]": ("must be a mapping", True),
    "ignore: [{code: LimitsReached, reason: a}]": ("did you mean LimitReached?", False),
    "region: eu-wets-1": ("did you mean eu-west-1?", False),
    "karpenterSettings: {RESERVED_ENI: 1}": ("did you mean RESERVED_ENIS?", False),
    "clusters: [{name: a, paths: [gone]}]": ("clusters[0].paths: there is no gone", False),
    "clusters: [{name: a, paths: [.]}, {name: a, paths: [.]}]": ("another cluster is named a", False),
    "helmValues: {chart: []}": ("there is no chart/Chart.yaml", False),
}


@pytest.mark.parametrize("text", FAULTS)
def test_a_fault_in_it_is_an_error(tree, text):
    tree({"pool.yaml": three_families(), ".poolfit.yaml": text})
    result, (words, is_in_schema) = poolfit("check", "-f", "."), FAULTS[text]
    assert (result.exit_code, result.stdout) == (2, "")
    assert (result.stderr.startswith("error: .poolfit.yaml: "), words in result.stderr) == (True, True)
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(yaml.safe_load(text)) != is_in_schema
