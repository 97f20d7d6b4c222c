"""`diff` of two trees: what changed and was not judged, and the faults that both have."""

import shutil
from pathlib import Path

import pytest

from tests.builders import daemon_of, daemon_set, karpenter_pool
from tests.commands import poolfit
from tests.unit.sources.gitops import (
    CHART,
    POOL,
    application,
    application_set,
    chart,
    config_map,
    helm_release,
    manifest,
    overlay,
    under,
)

COMPARE = ("diff", "-f", "../before", "--with", ".", "--prune")
REMOTE = {"sourceRef": {"kind": "HelmRepository", "name": "r"}}
NEEDS = CHART + "dependencies: [{name: x, version: 1.0.0, repository: 'https://example.invalid'}]"
BROKEN = "apiVersion: apps/v1\nkind: DaemonSet\nmetadata: a: b\n"
WITH_REMOTE = "resources: [a.yaml, 'https://example.invalid/a?ref=v1']\n"


@pytest.fixture
def compared(tree, run):
    """A file of None is removed."""

    def compare(before, after):
        shutil.copytree(tree({"pool.yaml": POOL} | before), "../before")
        for name in (name for name, content in after.items() if content is None):
            Path(name).unlink()
        tree({name: content for name, content in after.items() if content is not None})
        return run(*COMPARE)

    return compare


def patch(size):
    return daemon_set("theirs", requests={"memory": size})


def collector(version):
    return manifest(
        "opentelemetry.io/v1beta1", "OpenTelemetryCollector", "a", spec={"mode": "daemonset", "a": version}
    )


BY_CLUSTER = application("a", "", chart="x", helm={"valueFiles": ["$values/env/{{name}}/logs.yaml"]})

# What the repository has, and then the one file that changes.
UNREAD = {
    "a remote release's values": (
        {"a.yaml": helm_release(REMOTE)},
        {"a.yaml": helm_release(REMOTE, values={"a": 1})},
    ),
    "its version": ({"a.yaml": helm_release(REMOTE)}, {"a.yaml": helm_release(REMOTE | {"version": "2"})}),
    "a new release": ({}, {"a.yaml": helm_release(REMOTE)}),
    "a release that is gone": ({"a.yaml": helm_release(REMOTE)}, {"a.yaml": None}),
    "an Application's values file": (
        {
            "app.yaml": application(
                "a", "", chart="x", repoURL="example.invalid", helm={"valueFiles": ["$v/a.yaml"]}
            ),
            "a.yaml": "a: 1",
        },
        {"a.yaml": "a: 2"},
    ),
    "a dependency's values": (
        {"c/Chart.yaml": NEEDS, "c/values.yaml": "x: {a: 1}"},
        {"c/values.yaml": "x: {a: 2}"},
    ),
    "values that nothing takes": (under("c", chart()), {"c/values-prod.yaml": "size: 9Gi"}),
    "a chart that lacks values": (
        under("c", chart('{{ required "a" .Values.a }}')),
        {"c/templates/b.yaml": daemon_of("9Gi")},
    ),
    "a remote base's revision": (
        under("k", overlay("1Gi") | {"kustomization.yaml": WITH_REMOTE}),
        {"k/kustomization.yaml": WITH_REMOTE.replace("v1", "v2")},
    ),
    "a patch for a remote object": (
        under("k", overlay("1Gi") | {"kustomization.yaml": WITH_REMOTE + "patches: [path: p.yaml]"})
        | {"k/p.yaml": patch("1Gi")},
        {"k/p.yaml": patch("9Gi")},
    ),
    "a file that no kustomization includes": (under("k", overlay("1Gi")), {"k/p.yaml": patch("9Gi")}),
    "a template": ({}, {"pool.yaml.tpl": "apiVersion: karpenter.sh/v1\nkind: NodePool\n"}),
    "Terraform's variables": ({"a.tfvars": 'instance_types = ["a"]'}, {"a.tfvars": 'instance_types = ["b"]'}),
    "a size in Terraform": ({"a.tfvars": 'agent_memory = "1Gi"'}, {"a.tfvars": 'agent_memory = "4Gi"'}),
    "a variable's default": ({"d.yaml": daemon_of("${M:=1Gi}")}, {"d.yaml": daemon_of("${M:=9Gi}")}),
    "a size that becomes a variable": ({"d.yaml": daemon_of("1Gi")}, {"d.yaml": daemon_of("${M}")}),
    "a file that a generator's template names": (
        {"set.yaml": application_set({"clusters": {}}, BY_CLUSTER), "env/eu/logs.yaml": "a: 1"},
        {"env/eu/logs.yaml": "a: 2"},
    ),
    "the switch of a dependency": (
        {
            "c/Chart.yaml": NEEDS.replace("name: x", "name: x, condition: a.b"),
            "c/values.yaml": "a: {b: false}",
        },
        {"c/values.yaml": "a: {b: true}"},
    ),
    "an operator's DaemonSet": ({"a.yaml": collector(1)}, {"a.yaml": collector(2)}),
    "the revision of a path that is here too": (
        under("k", overlay("1Gi")) | {"a.yaml": application("a", "k", targetRevision="v1")},
        {"a.yaml": application("a", "k", targetRevision="v2")},
    ),
    "a node class that the files lack": ({}, {"pool.yaml": [karpenter_pool(node_class="other"), POOL[1]]}),
    "a fault that other values might mend": (
        under("c", chart()),
        {"c/templates/a.yaml": chart("{{ .Values.size }}B")["templates/a.yaml"]},
    ),
    "a file that was broken before": ({"a.yaml": BROKEN}, {"a.yaml": BROKEN + "spec: {}\n"}),
}


@pytest.mark.parametrize(("before", "after"), UNREAD.values(), ids=UNREAD)
def test_a_changed_file_that_was_not_judged_leads_the_headline(compared, before, after):
    result, (name,) = compared(before, after), after
    assert (result["exit"], result["errors"]) == (2, [])
    assert [e["source"].partition(":")[0].removeprefix("../before/") for e in result["unread"]] == [name]
    for form in ("text", "markdown"):
        assert "1 changed file could not be judged" in poolfit(*COMPARE, "-o", form).stdout.splitlines()[0]


def test_the_values_that_a_remote_release_takes_from_a_config_map_count(compared):
    release = helm_release(REMOTE, valuesFrom=[{"kind": "ConfigMap", "name": "v"}])
    old, new = (config_map("v", **{"values.yaml": f"a: {n}"}) for n in (1, 2))
    result = compared({"a.yaml": release, "v.yaml": old}, {"v.yaml": new})
    assert (result["exit"], len(result["unread"])) == (2, 1)


HARMLESS = {
    "a comment on a remote release": (
        {"a.yaml": helm_release(REMOTE)},
        {"a.yaml": [manifest("v1", "Service", "a"), helm_release(REMOTE)]},
    ),
    "a comment in its values": (UNREAD["an Application's values file"][0], {"a.yaml": "# why\na: 1"}),
    "a comment in Terraform": (
        {"a.tf": 'resource "helm_release" "a" {}'},
        {"a.tf": '# why\nresource "helm_release" "a" {}'},
    ),
    "a name that only holds a word": (
        {},
        {"dispatcher/a.yaml": "a: 1", "patching.yml": "a: 1", "overrides/a.json": "[1]"},
    ),
    "a new Application of a local path": (under("k", overlay("1Gi")), {"a.yaml": application("a", "k")}),
    "a workflow": ({}, {".github/workflows/a.yaml": "jobs: {a: {limits: 1}}"}),
    "unrelated Terraform": ({"a.tf": 'variable "a" {}'}, {"a.tf": 'variable "b" {}'}),
    "values that are judged": (under("c", chart()), {"c/values.yaml": "size: 2Gi"}),
    "a local object beside a remote one": (
        under("k", overlay("1Gi") | {"kustomization.yaml": WITH_REMOTE}),
        {"k/a.yaml": daemon_of("2Gi")},
    ),
    "a broken file on both sides": ({"a.yaml": BROKEN}, {"d.yaml": daemon_of("1Gi")}),
    "a broken root on both sides": (
        {"k/kustomization.yaml": "resources: [gone]"},
        {"d.yaml": daemon_of("1Gi")},
    ),
    "an invalid object on both sides": ({"a.yaml": daemon_of("1GB")}, {"d.yaml": patch("1Gi")}),
    "a file that is mended": ({"a.yaml": BROKEN}, {"a.yaml": daemon_of("1Gi")}),
}


@pytest.mark.parametrize(("before", "after"), HARMLESS.values(), ids=HARMLESS)
def test_what_does_not_matter_blocks_no_one(compared, before, after):
    result = compared(before, after)
    assert (result["exit"], result["unread"], result["errors"]) == (0, [], [])


def test_a_change_inside_a_root_that_was_broken_before_is_unread(compared):
    before = under("k", overlay("1Gi") | {"kustomization.yaml": "resources: [a.yaml, gone]"})
    result = compared(before, {"k/a.yaml": daemon_of("9Gi")})
    assert (result["exit"], [entry["source"] for entry in result["unread"]]) == (2, ["k/a.yaml"])


def test_what_is_excluded_may_change(compared, run):
    assert compared({"old/a.yaml": helm_release(REMOTE)}, {"old/a.yaml": None})["exit"] == 2
    assert run(*COMPARE, "--exclude", "old")["exit"] == 0


def test_a_pool_that_loses_its_node_class_is_an_error(compared):
    result = compared({}, {"pool.yaml": POOL[0]})
    errors = [finding["code"] for finding in result["newFindings"] if finding["severity"] == "Error"]
    assert (result["exit"], errors) == (1, ["PoolNotReady"])


@pytest.mark.parametrize("fields", [{"weight": 1000}, {"disruption": {"consolidateAfter": "1d"}}])
def test_what_a_template_spells_out_is_refused_whatever_the_values(compared, run, fields):
    files = {"c/Chart.yaml": CHART, "c/templates/p.yaml": karpenter_pool(name="other")}
    result = compared(files, {"c/templates/p.yaml": karpenter_pool(name="other", **fields)})
    assert "RefusedByKarpenter" in [finding["code"] for finding in result["newFindings"]]
    assert 0 not in (result["exit"], run("check")["exit"])
