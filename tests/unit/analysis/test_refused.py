"""RefusedByKarpenter and UnknownLabel."""

import json

import pytest

from tests.builders import FAMILY, TYPE, karpenter_deployment, karpenter_pool, req
from tests.commands import poolfit, saved
from tests.refused import CASES, CLASS, POOL, changed


@pytest.fixture
def check(tmp_path):
    def run(*manifests, code="RefusedByKarpenter"):
        result = poolfit("check", "-o", "json", "-f", saved(tmp_path, *manifests))
        return result.exit_code, [f for f in json.loads(result.stdout)["findings"] if f["code"] == code]

    return run


@pytest.mark.parametrize(("manifest", "field"), CASES.values(), ids=CASES)
def test_what_the_crds_refuse_is_an_error_at_its_field(check, manifest, field):
    others = [other for other in (POOL, CLASS) if other["kind"] != manifest["kind"]]
    code, found = check(manifest, *others)
    assert (bool(code), bool(found)) == (bool(field), bool(field))
    assert [f for f in found if not (f["key"].startswith(field) and f["severity"] == "Error")] == []


def test_what_a_cluster_has_stored_was_accepted_by_its_own_release(check):
    newer = changed(POOL, {"novelty": True})
    newer["metadata"] |= {"uid": "a", "resourceVersion": "1", "generation": 1}
    assert check(newer, CLASS) == (0, [])


def test_an_expression_needs_its_feature_gate(check):
    manifests = POOL, changed(CLASS, {"kubelet": {"maxPods": "min(110, max_pods)"}})
    assert "NodeClassCEL" in check(*manifests)[1][0]["message"]
    assert check(*manifests, karpenter_deployment(FEATURE_GATES="NodeClassCEL=true")) == (0, [])


@pytest.mark.parametrize("order", [1, -1])
def test_a_pool_cannot_change_between_static_and_dynamic(tmp_path, order):
    before, after = [POOL, changed(POOL, {"replicas": 2})][::order]
    base, change = saved(tmp_path, before, CLASS), saved(tmp_path, after, name="change.yaml")
    result = poolfit("diff", "-f", base, "--with", change)
    assert (result.exit_code, "cannot change between static and dynamic" in result.stdout) == (1, True)


@pytest.mark.parametrize(
    ("key", "value", "meant"),
    [
        ("node.kubernetes.io/instance-family", "m5", FAMILY),
        ("karpenter.io/instance-family", "m5", FAMILY),
        ("node.kubernetes.io/instance-types", "m5.large", TYPE),
        ("example.com/instance-family", "blue", None),
        ("example.com/team", "a", None),
    ],
)
def test_a_key_that_only_looks_well_known_names_the_one_that_was_meant(check, key, value, meant):
    _, found = check(karpenter_pool(req(key, "In", value)), CLASS, code="UnknownLabel")
    assert [f["message"].rpartition("Use ")[2].partition(",")[0] for f in found] == [meant] * bool(meant)
