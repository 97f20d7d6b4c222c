"""A report → the status document to store: capped in size, with its conditions stamped."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from poolfit.api.v1alpha1.status import Condition, Omitted, PoolReport, PoolStatus, Severity
from poolfit.pools.prices import worth
from poolfit.wording import listed

MAX_BYTES = 60 * 1024  # leaves a margin under 64 KiB for the server's own escaping
MAX_ROWS = 64
MAX_MESSAGE = 1000
# A pool with no more types lists them all.
FEW_TYPES = 4
_FINDINGS_IN_BRIEF = 5
# Of `kubectl describe`, for the spec and the status. With the metadata and 20 Events that makes under 300.
_MOST_LINES = 265
_LEAST_ENTRIES = 2
# What a short row leaves out.
_DETAILS = {
    *("advertised", "expected_allocatable", "expected_from", "drift", "pod_addresses", "hourly_price"),
    *("karpenter_allocatable", "karpenter_daemon_set_overhead"),
}

STALE = "Stale"

Status = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Size:
    """How much of a report a status holds."""

    types: tuple[str, ...]
    has_details: bool = True
    findings: int = MAX_ROWS
    daemon_sets: int = MAX_ROWS
    values: int = MAX_ROWS
    """Of each key with minValues, and of the settings."""

    def within(self, most: int) -> "_Size":
        counts = (min(count, most) for count in (self.findings, self.daemon_sets, self.values))
        return _Size(self.types[:most], self.has_details, *counts)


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
    report: PoolReport, stored: Mapping[str, Any], now: str, capacity_rows: int = 0, spec: object = None
) -> Status:
    """With rows for the types of note, or else for so many."""
    size = _Size(_chosen_types(report, capacity_rows)) if capacity_rows else _readable_size(report, spec)
    while len(json.dumps(document := _capped(report, size))) > MAX_BYTES and size.findings:
        size = size.within(size.findings * 7 // 8)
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


def shortened(message: str, most: int = MAX_MESSAGE) -> str:
    return message if len(message) <= most else message[: most - 3] + "..."


def _brief(report: PoolReport, size: _Size) -> Iterator[str]:
    yield ", ".join(f"{condition.type}={condition.status}" for condition in report.conditions)
    if report.ready.status != "True":
        yield shortened(report.ready.message)
    shown = [
        finding
        for finding in report.findings
        if finding.severity is not Severity.INFO or finding.acknowledged
    ][: min(size.findings, _FINDINGS_IN_BRIEF)]
    for finding in shown:
        level = f"Acknowledged ({finding.acknowledged})" if finding.acknowledged else finding.severity
        yield shortened(f"{level} {finding.code}: {finding.message}")
        if finding.remedy:
            yield shortened(f"Fix: {finding.remedy}")
    if others := sorted({finding.code for finding in report.findings if finding not in shown}):
        yield f"Also under findings: {', '.join(others)}"
    if rowless := [name for name in report.types_of_note if name not in size.types]:
        yield f"No room for the rows of {listed(rowless, most=12)}. `poolfit report {report.name}` has them."


def _chosen_types(report: PoolReport, least: int) -> tuple[str, ...]:
    others = (row.instance_type for row in report.capacity[:least])
    most = min(max(least, len(report.types_of_note)), MAX_ROWS)
    return tuple(dict.fromkeys((*report.types_of_note, *others)))[:most]


def _readable_size(report: PoolReport, spec: object) -> _Size:
    """It gives up details first, then the ends of the lists, and never a finding."""
    is_narrow = report.instance_types and report.instance_types.matching <= FEW_TYPES
    size = _Size(_chosen_types(report, FEW_TYPES if is_narrow else 0))
    smaller = [replace(size, values=10), replace(size, values=10, has_details=False)]
    for most in range(12, _LEAST_ENTRIES, -1):
        smaller.append(replace(smaller[-1], daemon_sets=most, types=size.types[:12]))
    for most in range(11, _LEAST_ENTRIES - 1, -1):
        smaller.append(replace(smaller[-1], types=size.types[:most]))
    room = _MOST_LINES - _lines(spec) - 2 * len(report.conditions)  # which are still to be stamped
    return next((each for each in (size, *smaller) if _lines(_capped(report, each)) <= room), smaller[-1])


def _lines(value: object) -> int:
    """That `kubectl describe` prints below the value's own name."""
    if isinstance(value, dict):
        return sum(1 + _lines(inner) for inner in value.values())
    return sum(max(_lines(entry), 1) for entry in value) if isinstance(value, list) else 0


def _capped(report: PoolReport, size: _Size) -> Status:
    overhead, settings = report.daemon_set_overhead, report.settings or ()
    every = overhead.daemon_sets if overhead else ()
    largest = sorted(every, key=lambda row: -worth(row.requests))[: size.daemon_sets]
    daemon_sets = tuple(row for row in every if row in largest) if len(largest) < len(every) else every
    dropped = dict.fromkeys({"daemon_sets"} if size.has_details else {"daemon_sets", *_DETAILS})
    rows = tuple(row.model_copy(update=dropped) for row in report.capacity if row.instance_type in size.types)
    capped = report.model_copy(
        update={
            "brief": tuple(_brief(report, size)),
            "capacity": rows,
            "settings": report.settings and settings[: size.values],
            "findings": report.findings[: size.findings],
            "min_values": tuple(
                row.model_copy(update={"values": row.values[: size.values]}) for row in report.min_values
            ),
            "daemon_set_overhead": overhead and overhead.model_copy(update={"daemon_sets": daemon_sets}),
            "omitted": Omitted(
                capacity=max(report.instance_types.matching - len(rows), 0) if report.instance_types else 0,
                findings=len(report.findings[size.findings :]),
                daemon_sets=len(every) - len(daemon_sets),
                values=sum(len(row.values[size.values :]) for row in report.min_values),
                settings=len(settings[size.values :]) or None,
            ),
        }
    )
    document = capped.to_json()
    del document["name"]
    for entry in (*document["conditions"], *document["findings"]):
        entry["message"] = shortened(entry["message"])
    return document
