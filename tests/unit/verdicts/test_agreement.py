"""For any input, `check`, `explain` and the operator's findings tell one story."""

import re
from collections import Counter

import pytest

from tests.builders import ZONE, address, deployment, node_class, replica
from tests.commands import output_of
from tests.random_events import Draw
from tests.verdicts import as_the_operator_finds, spread, whole

CODES = dict.fromkeys(("Size", "Taint", "Selector", "HostPort"), "WorkloadFitsNowhere") | {
    "MinValues": "WorkloadBreaksMinValues",
    "LaunchLoop": "LaunchLoopRisk",
}


def objects_of_events(seed):
    draw = Draw(seed)
    makers = (*[draw.karpenter_pool] * 2, *[draw.node, draw.replica, draw.on_placement] * 3, draw.daemon_set)
    objects = [
        draw.one_of(node_class(), node_class(), draw.node_class()),
        draw.volume(),
        *(make() for make in makers),
    ]
    objects += (draw.labelled(replica(f"p{n}", on="", **draw.workload_spec())) for n in range(5))
    plain = spread(draw.one_of(ZONE, "team", "rack"), minDomains=draw.one_of(1, 9))
    objects += [draw.labelled(replica("p5", on="", **plain))]
    objects += [deployment("template", **draw.workload_spec())]
    return list({address(m): m for m in objects if "much" not in str(m)}.values())


def on_workloads(findings):
    return {(f["code"], f["severity"], f["subject"], f["message"]) for f in findings if "cause" in f}


def assert_agree(items, findings, template):
    errors = [f for f in findings if "cause" in f and f["severity"] == "Error"]
    for item in (item for item in items if "/p" in item["subject"]):
        is_loop = item.get("cause") == "LaunchLoop"
        own = [
            f
            for f in errors
            if item["subject"] in (f["message"] if f["cause"] == "LaunchLoop" else f["subject"])
        ]
        if item["verdict"] == "Blocked":
            assert [(f["code"], f["cause"]) for f in own] == [
                (CODES.get(item["cause"], "WorkloadBlocked"), item["cause"])
            ]
            assert (
                is_loop or re.split("In the nearest pool, [^,]+, ", item["reason"])[-1] in own[0]["message"]
            )
        else:
            assert own == []
    for item in (*items, template):
        can_launch = any(pool.get("launchable") for pool in item["pools"])
        fits = bool(item["existingNodes"]["fitting"])
        assert ("cause" in item) == (item["verdict"] in ("Blocked", "Unknown"))
        # The Nodes and pools are listed for one pod, and the other waiting pods can change its lot.
        summary = item["summary"]
        expected = {
            "FitsNow": fits or "once the other waiting pods are bound" in summary,
            "NeedsNode": (can_launch or "together with" in summary) and fits == ("but not all" in summary),
            "Blocked": not can_launch or "for all its pods" in summary,
        }
        assert expected.get(item["verdict"], True), item
    blamed = {
        f["cause"] for f in findings if f["subject"] == template["subject"] and f["code"] == "WorkloadBlocked"
    }
    is_blocked = template["verdict"] == "Blocked" and template["cause"] not in CODES
    assert blamed == ({template["cause"]} if is_blocked else set())


@pytest.mark.parametrize("is_whole", [True, False], ids=["a cluster", "files"])
def test_the_commands_and_the_operator_agree(is_whole, no_remedies):
    seen = Counter()
    for seed in range(40):
        objects = objects_of_events(seed)
        given = whole(*objects) if is_whole else objects
        items, findings = (
            output_of("explain", given, "--pending")["items"],
            output_of("check", given)["findings"],
        )
        (template,) = output_of("explain", given, "deploy/template")["items"]
        assert_agree(items, findings, template)
        if is_whole:
            assert on_workloads(as_the_operator_finds(objects)) == on_workloads(findings), seed
        seen.update(item["cause"] if item["verdict"] == "Blocked" else item["verdict"] for item in items)
    usual = {"FitsNow", "NeedsNode", "Unknown", "Size", "Volume", "Limits", "MinValues", "PoolNotReady"}
    # Files may lack the nodes that a spread needs, which leaves it Unknown.
    assert usual | {"Affinity", "Unsupported", "TopologySpread" if is_whole else "Unknown"} <= seen.keys()
