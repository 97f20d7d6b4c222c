"""Every rule under `promtool test rules`: when it fires, with what words, and when it does not."""

import re
import shutil
import subprocess

import pytest
import yaml

from devtools import ROOT
from poolfit.api.verdict import Cause
from tests.alerts import rendered

REPLICA, POOL = {"instance": "10.0.0.1:8080"}, {"nodepool": "general"}
OPERATOR_PODS = "-n poolfit -l app.kubernetes.io/instance=poolfit"


def series(name, value, **labels):
    written = ", ".join(f'{key}="{text}"' for key, text in (REPLICA | labels).items())
    return {
        "series": f"poolfit_{name}{{{written}}}",
        "values": value if "x" in str(value) else f"{value}+0x20",
    }


def found(code, severity):
    return series("nodepool_findings", 1, **POOL, code=code, severity=severity)


def limit(total, left):
    labels = POOL | {"resource": "cpu", "unit": "cores"}
    return [series("nodepool_limit", total, **labels), series("nodepool_limit_remaining", left, **labels)]


def blocked(cause, count=1, namespace="shop"):
    return [series("workloads_blocked", count, namespace=namespace, cause=cause)]


def of_finding(alert, code, severity, text, *, level="warning", keeps_code=True):
    labels = POOL | {"severity": level} | ({"code": code} if keeps_code else {})
    return [found(code, severity)], (alert, labels, f"{text} Run `poolfit fix general`.")


def of_workload(cause, text):
    code = "WorkloadFitsNowhere" if cause in ("Size", "Taint", "Selector", "HostPort") else "WorkloadBlocked"
    labels = {"namespace": "shop", "cause": cause, "code": code, "severity": "warning"}
    lead = f"1 workload in namespace shop gets no node ({cause})."
    return blocked(cause), (code, labels, f"{lead} {text} Run `poolfit explain --pending -n shop`.")


VIOLATION = series("nodepool_min_values_violation", 1, **POOL, key="family")
FEWER = "Pool general has too few values of family"
ALLOW = "Allow more types, or shrink the DaemonSets. Run `poolfit fix general`."
WARNING = {"severity": "warning"}
BY_CAUSE = {
    "Size": "The pods request more than any node of their pool has room for. Lower their requests, "
    "or allow larger instance types in the pool.",
    "Taint": "The pool has a taint that the pods do not tolerate. Add the toleration, "
    "or select another pool.",
    "Selector": "No pool has the labels that the pods select. Correct their nodeSelector or "
    "node affinity, or widen a pool.",
    "HostPort": "A DaemonSet holds the host port that the pods need. Change the port.",
    "Limits": "The pool is at its limits. Raise its spec.limits.",
    "LaunchFailed": "The pool's NodeClaims fail to launch or to register. "
    "Fix what the cloud's message names.",
    "Unsupported": "Karpenter ignores such pods. Remove what it does not support, "
    "or run them on a node group.",
}
REPORT = "Run `poolfit report general --only running`."


def of_nodes(code, severity, level, text):
    return [found(code, severity)], (code, POOL | {"severity": level, "code": code}, text)


# The series, and the one alert that they raise.
FIRING = [
    of_nodes(
        "LaunchFailed",
        "Error",
        "critical",
        f"NodeClaims of pool general fail to launch or to register. "
        f"Fix what the cloud's message names. {REPORT}",
    ),
    of_nodes(
        "NodeNotInitialized",
        "Warning",
        "warning",
        "A Node of pool general waits for a resource or a startup taint, or has a taint that startupTaints "
        f"lacks. Fix what the finding names. {REPORT}",
    ),
    of_nodes(
        "NodesNotReady",
        "Warning",
        "warning",
        f"Some Nodes of pool general are not Ready, so they take no pod. Repair or delete them. {REPORT}",
    ),
    of_nodes(
        "NodesNotReady",
        "Error",
        "critical",
        "Pool general has Nodes in a zone in which no Node is Ready. Look at the cloud's status there. "
        "Run `poolfit explain --pending`.",
    ),
    (
        [VIOLATION, found("MinValuesUnsatisfied", "Error")],
        (
            "MinValuesUnsatisfied",
            POOL | {"key": "family", "severity": "critical"},
            f"{FEWER}, so Karpenter launches no node in it. {ALLOW}",
        ),
    ),
    (
        [VIOLATION, found("MinValuesUnsatisfied", "Warning")],
        (
            "MinValuesUnsatisfied",
            POOL | {"key": "family"} | WARNING,
            f"{FEWER}. Under BestEffort it still gets nodes, from fewer types. {ALLOW}",
        ),
    ),
    of_finding(
        "WorkloadBreaksMinValues",
        "WorkloadBreaksMinValues",
        "Error",
        "Too few types of pool general hold a Pending pod to meet minValues. Allow larger types, or lower "
        "minValues.",
    ),
    of_finding(
        "NoUsableInstanceTypes",
        "NoUsableInstanceTypes",
        "Error",
        "No type meets the requirements of pool general and has room beside the DaemonSets. Widen the "
        "requirements, or shrink the DaemonSets.",
        level="critical",
    ),
    of_finding(
        "DaemonSetWithoutRoom",
        "DaemonSetPodPending",
        "Warning",
        "Nodes of pool general lack the room or the host port that a DaemonSet asks for. Lower its requests, "
        "or give it a priority class that preempts.",
        keeps_code=False,
    ),
    of_finding(
        "LaunchLoopRisk",
        "LaunchLoopRisk",
        "Warning",
        "In pool general, Karpenter would launch node after node that cannot hold a workload's pod. Tell it "
        "of the real DaemonSets and reservations.",
    ),
    (
        [found("LimitReached", "Warning"), *limit(100, 1)],
        (
            "LimitReached",
            POOL | WARNING,
            "Too few types fit in what is left of the limits of pool general. Raise spec.limits. "
            "Run `poolfit fix general`.",
        ),
    ),
    (
        limit(100, 10),
        (
            "LimitNear",
            POOL | WARNING | {"resource": "cpu", "unit": "cores"},
            "The Nodes of pool general take 90% of its limit on cpu. Raise spec.limits before pods have to "
            "wait. Run `poolfit report general --only running`.",
        ),
    ),
    *(of_workload(*entry) for entry in BY_CAUSE.items()),
    (
        blocked("Limits", 3, "_other"),
        (
            "WorkloadBlocked",
            {"namespace": "_other", "cause": "Limits", "code": "WorkloadBlocked"} | WARNING,
            f"3 workloads in namespace _other get no node (Limits). {BY_CAUSE['Limits']} "
            "Run `poolfit explain --pending`.",
        ),
    ),
    (
        [series("nodepool_ready", 0, **POOL)],
        (
            "PoolInvalid",
            POOL | WARNING,
            "The spec of pool general is invalid, or refers to something that is missing. Correct the field "
            "that its status names. Run `kubectl describe pf general`.",
        ),
    ),
    (
        [series("last_sync_timestamp_seconds", 0)],
        (
            "Stale",
            REPLICA | WARNING,
            "10.0.0.1:8080 has not been able to list and watch every kind for 15m 0s. Check that it reaches "
            f"the API server. Run `kubectl logs {OPERATOR_PODS}`.",
        ),
    ),
    (
        [series("watch_lag_seconds", 45, kind="Pod")],
        (
            "WatchBehind",
            REPLICA | WARNING | {"kind": "Pod"},
            "10.0.0.1:8080 is 45s behind on Pod events. If the API server is well, give poolfit more CPU. "
            f"Run `kubectl top pods {OPERATOR_PODS}`.",
        ),
    ),
    (
        [series("reconcile_errors_total", "0+3x20")],
        (
            "CannotPublish",
            REPLICA | WARNING,
            "10.0.0.1:8080 keeps failing to publish a pool, whose status is then old. Check that the API "
            f"server and its webhooks accept the writes. Run `kubectl logs {OPERATOR_PODS}`.",
        ),
    ),
    (
        [series("leader", 0)],
        (
            "Absent",
            {"severity": "critical"},
            "It is down, is not being scraped, or cannot hold its Lease. "
            f"Run `kubectl get pods {OPERATOR_PODS}`.",
        ),
    ),
]
QUIET = [
    [VIOLATION, *(found(code, "Info") for code in ("MinValuesUnsatisfied", "NoUsableInstanceTypes"))],
    [found(code, "Info") for code in ("LaunchLoopRisk", "InstanceTypesUnusable", "MinValuesLostToLimits")],
    [found("WorkloadBreaksMinValues", "Warning"), series("nodepool_ready", 1, **POOL)],
    [found("LimitReached", "Info"), *limit(100, 0)],
    limit(100, 11),
    limit(0, -4),
    [found(code, "Info") for code in ("LaunchFailed", "NodeNotInitialized", "NodesNotReady")],  # acknowledged
    blocked("Size", "_x9 1+0x10"),  # for less than ten minutes
    [series("reconcile_errors_total", 7), series("last_sync_timestamp_seconds", "0+60x20")],
    [series("watch_lag_seconds", 30, kind="Pod")],
]


def rules_of(*settings):
    return rendered("prometheus-rule", "prometheusRule.for=10m", *settings)["spec"]


@pytest.fixture(scope="module")
def rules():
    return rules_of()["groups"][0]["rules"]


def test_each_rule_fires_for_its_fault_and_for_nothing_else(rules, tmp_path):
    if not (promtool := shutil.which("promtool")):
        pytest.skip("promtool is not on the PATH; Debian's prometheus package has it")
    summaries = {rule["alert"]: rule["annotations"]["summary"] for rule in rules}

    def case(given, alert=("", {}, "")):
        name, labels, text = alert
        expected = {
            f"Poolfit{name}": [
                {
                    "exp_labels": labels,
                    "exp_annotations": {"summary": summaries.get(f"Poolfit{name}"), "description": text},
                }
            ]
        }
        return {
            "interval": "1m",
            "input_series": given + [series("leader", 1)] * (name != "Absent"),
            "alert_rule_test": [
                {"eval_time": "15m", "alertname": each, "exp_alerts": expected.get(each, [])}
                for each in summaries
            ],
        }

    tests = [case(*entry) for entry in FIRING] + [case(given) for given in QUIET]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules_of()))
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    for command in (("check", "rules", "rules.yaml"), ("test", "rules", "tests.yaml")):
        result = subprocess.run([promtool, *command], cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr


def test_no_rule_is_left_untested_and_no_cause_without_words(rules):
    assert {(f"Poolfit{name}", labels["severity"]) for _, (name, labels, _) in FIRING} == {
        (rule["alert"], rule["labels"]["severity"]) for rule in rules
    }
    worded = re.findall(r'cause "(\w+)"', str([rule["annotations"] for rule in rules]))
    assert {*worded, *BY_CAUSE} == set(Cause) - {Cause.QUOTA}  # which no Pending pod has


@pytest.mark.parametrize("address", ["", "docs/findings.md"])
def test_a_runbook_link_that_would_be_relative_is_left_out(address):
    assert "runbook_url" not in str(rules_of(f"prometheusRule.runbookUrl={address}"))


def test_each_alert_links_to_its_entry():
    page = (ROOT / "docs/findings.md").read_text(encoding="utf-8")
    anchors = {title.lower().replace(" ", "-") for title in re.findall(r"^#+ (.+)$", page, re.MULTILINE)}
    for rule in rules_of("prometheusRule.runbookUrl=https://example.com/findings")["groups"][0]["rules"]:
        address, _, anchor = rule["annotations"]["runbook_url"].partition("#")
        assert (address, anchor in anchors, f"`{rule['alert']}`" in page) == (
            "https://example.com/findings",
            True,
            True,
        )


def test_the_share_at_which_a_limit_is_near_can_be_set():
    assert ">= 75 / 100" in str(rules_of("prometheusRule.limitNearPercent=75"))
