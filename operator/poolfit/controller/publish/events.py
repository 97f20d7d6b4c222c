"""Kubernetes Events for what appeared or cleared between two statuses."""

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from poolfit.analysis.conditions import INVALID_SPEC, READY
from poolfit.api import API_VERSION
from poolfit.api.v1alpha1.status import PoolReport, Severity
from poolfit.cluster.kinds import NODE_POOL
from poolfit.cluster.records.pools import Pool
from poolfit.controller.publish.status import conditions_by_type, entries, shortened


def events_path(namespace: str = "default") -> str:
    """Events about a cluster-scoped object live in the default namespace."""
    return f"/api/v1/namespaces/{namespace}/events"


def timestamp() -> str:
    return datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass(frozen=True, slots=True)
class Notice:
    """An Event that is still to be recorded."""

    type: str
    reason: str
    message: str


def notices(stored: Mapping[str, Any], written: Mapping[str, Any], report: PoolReport) -> Iterator[Notice]:
    """Compared with the stored status and not with memory, so that a restart repeats nothing."""
    was_invalid, is_invalid = _spec_fault(stored), _spec_fault(written)
    if is_invalid:
        # The findings are unknown now, which is not the same as cleared.
        if is_invalid != was_invalid:
            yield Notice("Warning", INVALID_SPEC, is_invalid)
        return
    if was_invalid:
        yield Notice("Normal", f"{INVALID_SPEC}Cleared", "The spec is valid again.")
    before = {_identity(finding): finding for finding in entries(stored, "findings") if "code" in finding}
    for finding in written["findings"]:
        if before.get(_identity(finding), {}).get("severity") != finding["severity"]:
            kind = "Normal" if finding["severity"] == Severity.INFO else "Warning"
            known = f"Acknowledged ({finding['acknowledged']}): " if "acknowledged" in finding else ""
            yield Notice(kind, finding["code"], shortened(known + finding["message"]))
    current = {_identity(finding.to_json()) for finding in report.findings}  # the omitted ones too
    for code, subject, key in sorted(before.keys() - current):
        yield Notice(
            "Normal", f"{code}Cleared", f"{code} no longer holds for {subject}{key and f' ({key})'}."
        )


def _identity(finding: Mapping[str, str]) -> tuple[str, str, str]:
    return str(finding["code"]), str(finding.get("subject", "")), str(finding.get("key", ""))


def _spec_fault(status: Mapping[str, Any]) -> str | None:
    ready = conditions_by_type(status).get(READY, {})
    return ready.get("message") if ready.get("reason") == INVALID_SPEC else None


def pool_event(pool: Pool, notice: Notice, now: str) -> dict[str, Any]:
    involved = {"apiVersion": API_VERSION, "kind": NODE_POOL.kind, "name": pool.name, "uid": pool.uid}
    return event_manifest({"generateName": f"{pool.name[:50].rstrip('.-')}-"}, involved, notice, now)


def event_manifest(
    metadata: Mapping[str, str], involved: Mapping[str, Any], notice: Notice, now: str
) -> dict[str, Any]:
    return {
        "metadata": metadata,
        "involvedObject": involved,
        "type": notice.type,
        "reason": notice.reason,
        "message": notice.message,
        "source": {"component": "poolfit"},
        "reportingComponent": "poolfit",
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
