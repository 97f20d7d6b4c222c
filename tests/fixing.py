"""Options of `poolfit fix`, applied by other means than its own."""

import json
import shutil
import subprocess
from copy import deepcopy

import pytest

from tests.commands import output_of

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git_apply(folder, diff):
    result = subprocess.run(["git", "apply"], input=diff.encode(), cwd=folder, capture_output=True)
    assert result.returncode == 0, result.stderr


def with_patch(manifest, patch):
    """By RFC 6902, which refuses a path that is not there."""
    document = {"": deepcopy(manifest)}
    for operation in patch:
        *parents, last = (step.replace("~1", "/").replace("~0", "~") for step in operation["path"].split("/"))
        node = document
        for step in parents:
            node = node[int(step) if isinstance(node, list) else step]
        place = (len(node) if last == "-" else int(last)) if isinstance(node, list) else last
        if operation["op"] != "add":
            del node[place]
        if operation["op"] != "remove" and isinstance(node, list):
            node.insert(place, operation["value"])
        elif operation["op"] != "remove":
            node[place] = operation["value"]
    return document[""]


def with_option(manifests, option):
    manifests = list(manifests)
    for entry in (option, *option["togetherWith"]):
        wanted = [entry["target"][field] for field in ("apiVersion", "kind", "name")]
        found = [m for m in manifests if [m["apiVersion"], m["kind"], m["metadata"]["name"]] == wanted]
        manifests = [m for m in manifests if m not in found] + [
            with_patch(next(iter(found), None), entry["patch"])
        ]
    return json.loads(json.dumps(manifests))


def alarms_of(manifests):
    """And the Infos on a launch loop, which `fix POOL` takes up too."""
    findings = output_of("check", manifests)["findings"]
    return {
        (f["severity"], f["code"], f["subject"], f.get("key"))
        for f in findings
        if f["severity"] != "Info" or f["code"] == "LaunchLoopRisk"
    }


def proved_fixes(manifests, *arguments):
    """Each option is applied to the manifests, and `check` must bear it out."""
    fixes, before = output_of("fix", manifests, *arguments)["fixes"], alarms_of(manifests)
    for fix in fixes:
        for option in fix["options"]:
            after = alarms_of(with_option(manifests, option))
            left = {a[1:] for a in after if a[0] != "Info" or fix["severity"] == "Info"}
            assert (fix["code"], fix["subject"], fix.get("key")) not in left, option
            assert not {alarm for alarm in after - before if alarm[0] == "Error"}, option
    return fixes
