import json

import pytest

from tests.builders import (
    TYPE,
    container,
    daemon_of,
    daemon_set,
    deployment,
    karpenter_pool,
    node_class,
    pool,
    req,
    three_families,
)
from tests.commands import poolfit, saved

OUTCOMES = {
    "Info": [three_families(), daemon_set()],
    "Warning": [three_families(limits={"cpu": "1"}), daemon_set()],
    "Error": [three_families(), daemon_of("4Gi")],
}


@pytest.mark.parametrize(
    ("arguments", "failing"),
    [
        ([], {"Error"}),
        (["--fail-on", "Warning"], {"Error", "Warning"}),
        (["--fail-on", "info"], set(OUTCOMES)),
        (["--fail-on", "never"], set()),
        (["--ignore", "MinValuesUnsatisfied"], set()),
        (["--ignore", "MinValuesUnsatisfied:NodePool/general"], set()),
        (["--ignore", "MinValuesUnsatisfied:gen*"], set()),
        (["--ignore", "MinValuesUnsatisfied:NodePool/other"], {"Error"}),
    ],
)
def test_the_gate(tmp_path, arguments, failing):
    codes = {
        worst: poolfit("check", "-f", saved(tmp_path, *objects), *arguments).exit_code
        for worst, objects in OUTCOMES.items()
    }
    assert codes == {worst: int(worst in failing) for worst in OUTCOMES}


@pytest.mark.parametrize(
    ("objects", "arguments", "message"),
    [
        ([daemon_set()], ["--fail-on", "never"], "holds no NodePool"),
        (
            [three_families(), daemon_set(requests={"cpu": "1,5"})],
            ["--fail-on", "never"],
            "did you mean 1.5?",
        ),
        ([three_families()], ["--ignore", "MinValueUnsatisfied"], "MinValuesUnsatisfied?"),
    ],
)
def test_bad_input_is_never_a_pass(tmp_path, objects, arguments, message):
    result = poolfit("check", "-f", saved(tmp_path, *objects), *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert "Passed" not in result.stdout


def test_each_finding_is_listed_once_at_the_object_to_change(tmp_path):
    refused = daemon_set(resources={"requests": {"cpu": "1"}}, containers=[container(limits={"cpu": "2"})])
    pools = saved(tmp_path, node_class(), karpenter_pool(req(TYPE, "In", "none")), name="pools.yaml")
    saved(tmp_path, three_families(name="a"), three_families(name="b"), name="own.yaml")
    saved(tmp_path, refused, deployment(requests={"cpu": "99"}), name="apps.yaml")
    result = json.loads(poolfit("check", "-f", tmp_path, "-o", "json").stdout)
    errors = {f["code"]: f for f in result["findings"] if f["severity"] == "Error"}
    assert {code: (f["pools"], f["file"].rpartition("/")[2]) for code, f in errors.items()} == {
        "DaemonSetPodsRejected": (["a", "b"], "apps.yaml"),
        "NoUsableInstanceTypes": (["general"], "pools.yaml"),
        "WorkloadFitsNowhere": ([], "apps.yaml"),
    }
    line = errors["NoUsableInstanceTypes"]["line"]
    assert (pools.read_text().splitlines()[line - 1], result["passed"]) == (
        "apiVersion: karpenter.sh/v1",
        False,
    )


def test_github_annotations_cannot_be_broken_out_of(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(
        tmp_path,
        pool(req(TYPE, "In", "none"), name="a,b\n::error::100%"),
        daemon_set(requests={"cpu": "x"}),
        name="a,b.yaml",
    )
    bad_input, finding, *_ = lines = poolfit("check", "-f", "a,b.yaml", "-o", "github").stdout.splitlines()
    assert bad_input.startswith("::error file=a%2Cb.yaml,line=")
    assert finding.startswith(
        r"::error file=a%2Cb.yaml,line=1,title=NoUsableInstanceTypes a%2Cb\n%3A%3Aerror%3A%3A100%25::No"
    )
    assert sum(line.startswith("::error") for line in lines) == 2
