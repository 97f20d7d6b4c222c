"""`diff` of two trees: what changed and was not judged, and the faults that both have."""

import shutil
from pathlib import Path

import pytest

from tests.builders import daemon_of, daemon_set
from tests.commands import poolfit
from tests.unit.sources.gitops import (
    CHART,
    POOL,
    application,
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
