"""A report → the status document to store: capped in size, with its conditions stamped."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from poolfit.api.v1alpha1.status import Condition, Omitted, PoolReport, PoolStatus, Severity

MAX_BYTES = 60 * 1024  # leaves a margin under 64 KiB for the server's own escaping
MAX_ROWS = 64
MAX_MESSAGE = 1000
_FINDINGS_IN_BRIEF = 5

STALE = "Stale"

Status = dict[str, Any]


def marked_stale(report: PoolReport, cause: str) -> PoolReport:
    condition = Condition(
        type=STALE, status="True", reason="WatchBehind", message=f"This status may be out of date: {cause}."
    )
    return report.model_copy(
        update={"summary": f"{STALE}: {report.summary}", "conditions": (*report.conditions, condition)}
    )


def entries(status: Mapping[str, Any], field: str) -> list[dict[str, Any]]:
    """Of a stored list, which may hold anything if it was written under a laxer CRD."""
    stored = status.get(field)
    return [entry for entry in stored if isinstance(entry, dict)] if isinstance(stored, list) else []


def conditions_by_type(status: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    return {c["type"]: c for c in entries(status, "conditions") if isinstance(c.get("type"), str)}


def status_document(
    report: PoolReport, stored: Mapping[str, Any], now: str, capacity_rows: int = MAX_ROWS
) -> Status:
    rows = MAX_ROWS
    types = [
        row.model_copy(update={"daemon_sets": None}).to_json() for row in report.capacity[:capacity_rows]
    ]
    while len(json.dumps(document := _capped(report, rows, types[:rows]))) > MAX_BYTES and rows:
        rows = rows * 7 // 8
    earlier = conditions_by_type(stored)
    for condition in document["conditions"]:
        before = earlier.get(condition["type"], {})
        unchanged = before.get("status") == condition["status"]
        condition["lastTransitionTime"] = before.get("lastTransitionTime", now) if unchanged else now
        condition["observedGeneration"] = report.observed_generation
    return document


def changed_fields(document: Status, stored: Mapping[str, Any]) -> set[str]:
    """Conditions and fields that others own do not count: applying would not remove them."""
    ours = conditions_by_type(document)
    theirs = {name: c for name, c in conditions_by_type(stored).items() if name in ours or name == STALE}
    changed = {
        name
        for field in PoolStatus.model_fields.values()
        if (name := str(field.alias)) != "conditions" and stored.get(name) != document.get(name)
    }
    return changed | ({"conditions"} if ours != theirs else set())


def shortened(message: str) -> str:
    return message if len(message) <= MAX_MESSAGE else message[: MAX_MESSAGE - 3] + "..."


def _brief(report: PoolReport, most_findings: int) -> Iterator[str]:
    yield ", ".join(f"{condition.type}={condition.status}" for condition in report.conditions)
    if report.ready.status != "True":
        yield shortened(report.ready.message)
    shown = [
        finding
        for finding in report.findings
        if finding.severity is not Severity.INFO or finding.acknowledged
    ][:most_findings]
    for finding in shown:
        level = f"Acknowledged ({finding.acknowledged})" if finding.acknowledged else finding.severity
        yield shortened(f"{level} {finding.code}: {finding.message}")
        if finding.remedy:
            yield shortened(f"Fix: {finding.remedy}")
    if others := sorted({finding.code for finding in report.findings if finding not in shown}):
        yield f"Also under findings: {', '.join(others)}"


def _capped(report: PoolReport, rows: int, types: list[Status]) -> Status:
    overhead = report.daemon_set_overhead
    daemon_sets = overhead.daemon_sets if overhead else ()
    capped = report.model_copy(
        update={
            "brief": tuple(_brief(report, min(rows, _FINDINGS_IN_BRIEF))),
            "capacity": (),
            "settings": report.settings and report.settings[:rows],
            "findings": report.findings[:rows],
            "min_values": tuple(
                row.model_copy(update={"values": row.values[:rows]}) for row in report.min_values
            ),
            "daemon_set_overhead": overhead
            and overhead.model_copy(update={"daemon_sets": daemon_sets[:rows]}),
            "omitted": Omitted(
                capacity=max(report.instance_types.matching - len(types), 0) if report.instance_types else 0,
                findings=len(report.findings[rows:]),
                daemon_sets=len(daemon_sets[rows:]),
                values=sum(len(row.values[rows:]) for row in report.min_values),
                settings=len((report.settings or ())[rows:]) or None,
            ),
        }
    )
    document = capped.to_json() | {"capacity": types}
    del document["name"]
    for entry in (*document["conditions"], *document["findings"]):
        entry["message"] = shortened(entry["message"])
    return document
