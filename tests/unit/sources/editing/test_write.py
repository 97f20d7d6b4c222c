"""`poolfit fix --write` and `-o diff` on files as people save them."""

import json
import os
import re
import shlex
import shutil

import pytest
import yaml

from devtools import ROOT
from tests.builders import FAMILY, SIZE, daemon_of, daemon_set, deployment, node_class, req
from tests.commands import output_of, poolfit, saved
from tests.fixing import git_apply, needs_git
from tests.tools import path_with
from tests.verdicts import general

POOL = general(req(FAMILY, "In", "c5", "m5", "r5", minValues=3), req(SIZE, "In", "large"))
TEXT = "# Ünïcode\n" + yaml.safe_dump_all([node_class(), POOL, daemon_of("4Gi")], default_flow_style=None)
MENDED = TEXT.replace("[large]", "[large, xlarge]")
TAINT = {"key": "team", "effect": "NoSchedule"}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_examples_with_a_larger_log_agent_are_mended(tmp_path):
    folder = shutil.copytree(ROOT / "deploy/examples", tmp_path / "examples")
    (path := folder / "daemonsets.yaml").write_text(
        path.read_text().replace("memory: 512Mi}", "memory: 4Gi}")
    )
    pools = (folder / "nodepools.yaml").read_text()
    assert [
        poolfit(*c, "-f", folder).exit_code
        for c in (["check"], ["fix", "--write"], ["check", "--fail-on", "warning"])
    ] == [1, 0, 0]
    assert (folder / "nodepools.yaml").read_text() == pools.replace("[large]", "[large, xlarge]")


SAVED = {
    "plain": lambda text: text.encode(),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": lambda text: text.rstrip().encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_a_file_keeps_its_encoding_line_endings_mode_and_link(tmp_path, save):
    (path := tmp_path / "real.yaml").write_bytes(save(TEXT))
    path.chmod(0o640)
    (link := tmp_path / "link.yaml").symlink_to(path)
    assert poolfit("fix", "--write", "-f", link).exit_code == 0
    assert (contents(tmp_path), path.stat().st_mode & 0o777) == (
        dict.fromkeys([path, link], save(MENDED)),
        0o640,
    )
    assert link.is_symlink()


@needs_git
@pytest.mark.parametrize("name", ["pools.yaml", "my pools.yaml", 'a "b".yaml'])
@pytest.mark.parametrize("how", ["plain", "Windows", "no last newline"])
def test_git_applies_the_diff(tmp_path, name, how):
    text = yaml.safe_dump_all([node_class(), daemon_of("4Gi"), POOL], default_flow_style=None)
    (path := tmp_path / name).write_bytes(SAVED[how](text))
    git_apply(tmp_path, poolfit("fix", "-f", tmp_path, "-o", "diff").stdout_bytes.decode())
    assert path.read_bytes() == SAVED[how](text.replace("[large]", "[large, xlarge]"))


def test_a_list_in_json_is_edited_in_its_item(tmp_path):
    whole = {"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(TEXT))}
    (path := tmp_path / "all.json").write_text(json.dumps(whole, indent=4))
    assert poolfit("fix", "--write", "-f", path).exit_code == 0
    assert path.read_text() == json.dumps(whole | {"items": list(yaml.safe_load_all(MENDED))}, indent=4)


@needs_git
@pytest.mark.parametrize("how", ["plain", "Windows"])
@pytest.mark.parametrize("position", [0, 1, 3])
def test_a_list_in_yaml_is_edited_in_its_item(tmp_path, how, position):
    items = [node_class(), daemon_of("4Gi"), deployment("zoë", replicas=0)]
    items.insert(position, POOL)
    text = yaml.safe_dump(
        {"apiVersion": "v1", "kind": "List", "items": items}, allow_unicode=True, sort_keys=False
    )
    text = "# Ünïcode 😀\n" + re.sub(r"(?m)^(?=[- ])", "  ", text)
    (path := tmp_path / "all.yaml").write_bytes(SAVED[how](text))
    git_apply(tmp_path, poolfit("fix", "-f", tmp_path, "-o", "diff").stdout_bytes.decode())
    assert path.read_bytes() == SAVED[how](re.sub(r"( +)- large\n", r"\g<0>\1- xlarge\n", text))


def test_a_dump_on_one_line_is_edited_and_gets_no_diff(tmp_path):
    def dump(text):
        return json.dumps([*yaml.safe_load_all(text), *(deployment(f"d{n}", replicas=0) for n in range(99))])

    (path := tmp_path / "all.json").write_text(dump(TEXT))
    shown = poolfit("fix", "-f", path).stdout
    assert (len(shown) < len(dump(TEXT)), "too long to show" in shown) == (True, True)
    assert (poolfit("fix", "--write", "-f", path).exit_code, path.read_text()) == (0, dump(MENDED))


def test_standard_input_serves_the_proof_too(tmp_path):
    path = saved(tmp_path, node_class(), POOL)
    result = poolfit("fix", "--write", "-f", path, "-f", "-", stdin=json.dumps(daemon_of("4Gi")))
    assert (result.exit_code, "xlarge" in path.read_text()) == (0, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_file_keeps_its_owner(tmp_path):
    (path := tmp_path / "all.yaml").write_text(TEXT)
    os.chown(path, 1234, 5678)
    poolfit("fix", "--write", "-f", path)
    assert (path.read_text(), path.stat().st_uid, path.stat().st_gid) == (MENDED, 1234, 5678)


def two_files(folder):
    saved(folder, POOL, node_class(), daemon_of("4Gi"), name="a.yaml")
    saved(folder, POOL | {"metadata": {"name": "other"}}, name="b.yaml")


def test_several_findings_in_several_files_are_all_mended(tmp_path):
    two_files(tmp_path)
    result = json.loads(poolfit("fix", "--write", "-f", tmp_path, "-o", "json").stdout)
    assert (len(result["written"]), result["fixes"]) == (2, [])
    assert poolfit("check", "-f", tmp_path, "--fail-on", "warning").exit_code == 0


def test_if_one_file_cannot_be_replaced_none_is(tmp_path, monkeypatch):
    two_files(tmp_path)
    before, replace = contents(tmp_path), os.replace

    def fail_on_the_last(source, target):
        if target.name == "b.yaml":
            raise OSError(28, "No space left on device", str(target))
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_on_the_last)
    result = poolfit("fix", "--write", "-f", tmp_path)
    assert (result.exit_code, "nothing was written" in result.stderr, contents(tmp_path)) == (2, True, before)


def test_nothing_is_written_beside_input_that_cannot_be_read(tmp_path):
    (tmp_path / "pools.yaml").write_text(
        f"{TEXT}---\napiVersion: apps/v1\nkind: DaemonSet\nmetadata: {{name: x}}\nspec: 1\n"
    )
    before = contents(tmp_path)
    assert (poolfit("fix", "--write", "-f", tmp_path).exit_code, contents(tmp_path)) == (2, before)


def test_a_part_that_an_anchor_shares_is_not_edited(tmp_path):
    (path := tmp_path / "pools.yaml").write_text(
        TEXT.replace("[large]", "&sizes [large]").replace("    taints: []", "    taints: []\nx-copy: *sizes")
    )
    option = json.loads(poolfit("fix", "-f", path, "-o", "json").stdout)["fixes"][0]["options"][0]
    assert ("diff" in option, "anchor" in option["caveats"][-1]) == (False, True)


def test_a_snapshot_is_never_edited_and_gets_a_quoted_command(tmp_path):
    (path := tmp_path / "cluster.json").write_text(
        json.dumps(output_of("snapshot", list(yaml.safe_load_all(TEXT))))
    )
    before, result = contents(tmp_path), poolfit("fix", "--write", "-f", path, "-o", "json")
    assert (result.exit_code, contents(tmp_path)) == (1, before)
    (command,) = json.loads(result.stdout)["fixes"][0]["options"][0]["commands"]
    *words, patch = shlex.split(command)
    assert words == ["kubectl", "patch", "nodepool.karpenter.sh/general", "--type=json", "-p"]
    assert json.loads(patch)[0] == {
        "op": "test",
        "path": "/spec/template/spec/requirements/1/key",
        "value": SIZE,
    }


def test_a_name_stays_one_word_of_the_command():
    name = "a'; rm -rf $HOME; '"
    (fix,) = output_of(
        "fix", [general(taints=[TAINT]), node_class(), deployment() | {"metadata": {"name": name}}]
    )["fixes"]
    assert f"deployment.apps/{name}" in shlex.split(fix["options"][0]["commands"][0])


def test_a_kustomize_base_is_edited_unless_a_patch_has_changed_that_part(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", path_with(tmp_path / "bin", "kustomize"))
    (folder := tmp_path / "cluster").mkdir()
    patch = [
        {"op": "replace", "path": "/spec/template/spec/requirements/1/values", "value": ["large", "medium"]}
    ]
    for patches, expected in (
        ([], MENDED),
        ([{"target": {"kind": "NodePool"}, "patch": json.dumps(patch)}], TEXT),
    ):
        (folder / "all.yaml").write_text(TEXT)
        (folder / "kustomization.yaml").write_text(
            json.dumps({"resources": ["all.yaml"], "namespace": "ops", "patches": patches})
        )
        poolfit("fix", "--write", "-f", folder)
        assert ("xlarge" in (folder / "all.yaml").read_text()) == (expected is MENDED)
        assert poolfit("check", "-f", folder).exit_code == 0


def overlays(folder, base, **by_name):
    """Each with its further objects, and a JSON Patch on the pool."""
    for name, (objects, patch) in {"base": (base, None), **by_name}.items():
        (folder / name).mkdir()
        saved(folder / name, *objects)
        content = {"resources": ["input.yaml", *["../base"] * (name != "base")]}
        content |= (
            {"patches": [{"target": {"kind": "NodePool"}, "patch": json.dumps(patch)}]} if patch else {}
        )
        saved(folder / name, content, name="kustomization.yaml")


@pytest.fixture
def kustomize(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PATH", path_with(tmp_path_factory.mktemp("bin"), "kustomize"))


def assert_refused(folder, why, *arguments):
    before, result = contents(folder), poolfit("fix", "--write", *arguments)
    assert (result.exit_code, why in " ".join(result.stderr.split()), contents(folder)) == (2, True, before)


def test_an_edit_that_a_patch_would_replace_is_not_written(tmp_path, kustomize):
    same = POOL["spec"]["template"]["spec"]["requirements"]
    patch = [{"op": "replace", "path": "/spec/template/spec/requirements", "value": same}]
    overlays(tmp_path, [node_class(), POOL], prod=([daemon_of("4Gi")], patch))
    assert_refused(tmp_path, "MinValuesUnsatisfied of NodePool/general stays", "-f", tmp_path / "prod")


def test_an_edit_that_widens_another_overlay_too_far_is_not_written(tmp_path, kustomize):
    at = "/spec/template/spec/requirements/0"
    patch = [{"op": "replace", "path": at, "value": req(FAMILY, "In", "m5", "g4dn")}]
    overlays(tmp_path, [node_class(), POOL], prod=([daemon_of("4Gi")], None), dev=([daemon_set()], patch))
    assert_refused(tmp_path, "the cluster dev changes too", "-f", tmp_path, "--cluster", "prod")
    assert_refused(tmp_path, "the cluster dev changes too", "-f", tmp_path / "prod")


def test_a_requirement_is_not_dropped_from_under_a_patch_that_counts_on_its_position(tmp_path, kustomize):
    zone, on_demand = (
        req("topology.kubernetes.io/zone", "Exists"),
        req("karpenter.sh/capacity-type", "In", "on-demand"),
    )
    pool = general(req(SIZE, "NotIn", "24xlarge"), zone, on_demand, req(FAMILY, "In", "m5a"))
    large = deployment(requests={"cpu": "70"}, nodeSelector={FAMILY: "m5a"})
    patch = [{"op": "replace", "path": "/spec/template/spec/requirements/1", "value": {**zone}}]
    overlays(tmp_path, [node_class(), pool], dev=([large], None), prod=([daemon_set()], patch))
    assert_refused(tmp_path, "in more than its choice of types", "-f", tmp_path, "--cluster", "dev")


def test_an_edit_that_breaks_another_overlay_is_not_written(tmp_path, kustomize):
    patch = [{"op": "test", "path": "/spec/template/spec/requirements/1/values", "value": ["large"]}]
    overlays(tmp_path, [node_class(), POOL], prod=([daemon_of("4Gi")], None), dev=([daemon_set()], patch))
    assert_refused(tmp_path, "nothing was written", "-f", tmp_path, "--cluster", "prod")


def test_one_of_two_copies_is_not_edited_alone(tmp_path):
    saved(tmp_path, node_class(), POOL, daemon_of("4Gi"))
    saved(tmp_path, POOL, name="copy.yaml")
    assert_refused(tmp_path, "input that cannot be read", "-f", tmp_path)


def test_a_diff_from_inside_an_overlay_starts_above_it_and_its_base(tmp_path, kustomize, monkeypatch):
    overlays(tmp_path, [node_class(), POOL], prod=([daemon_of("4Gi")], None))
    monkeypatch.chdir(tmp_path / "prod")
    result = poolfit("fix", "-f", ".", "-o", "diff")
    assert (result.stdout.splitlines()[0], "run git apply in" in result.stderr) == (
        "--- a/base/input.yaml",
        True,
    )


def test_there_is_no_diff_that_git_would_refuse(tmp_path):
    (tmp_path / "all.yaml").write_bytes(TEXT.encode("utf-16"))
    result = poolfit("fix", "-f", tmp_path, "-o", "diff")
    assert (result.exit_code, result.stdout) == (2, "")
