"""What `poolfit check` found, as SARIF 2.1.0 for code scanning."""

import json
import os
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from poolfit.api.output.check import CheckResult, LocatedFinding
from poolfit.api.output.errors import InputError, Skipped, file_and_line
from poolfit.api.v1alpha1.status import Severity
from poolfit.cli.render.check import by_clusters
from poolfit.findings.codes import Code
from poolfit.findings.registry import DESCRIBED
from poolfit.wording import listed

_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}


def print_sarif(result: CheckResult, fallback: tuple[str | None, int | None]) -> None:
    """`fallback` is the place for a finding that has none, since GitHub refuses such a result."""
    found = by_clusters(result.findings)  # not the ignored ones, as GitHub shows even suppressed results
    rules = [_rule(DESCRIBED[code]) for code in sorted({finding.code for finding in found})]
    notifications = [_notification("error", error) for error in result.errors]
    notifications += (_notification("warning", entry) for entry in result.skipped if entry.could_matter)
    run = {
        "tool": {"driver": {"name": "poolfit", "version": version("poolfit"), "rules": rules}},
        "invocations": [
            {"executionSuccessful": not result.errors, "toolExecutionNotifications": notifications}
        ],
        "results": [_result(*entry, fallback) for entry in found.items()],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    print(json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2))


def _rule(code: Code) -> dict[str, Any]:
    return {
        "id": code,
        "shortDescription": {"text": re.sub("(?<=.)(?=[A-Z])", " ", code).capitalize()},
        "fullDescription": {"text": code.cause},
        "help": {"text": f"{code.cause} {code.remedy}"},
    }


def _result(
    finding: LocatedFinding,
    clusters: tuple[str, ...],
    fallback: tuple[str | None, int | None],
) -> dict[str, Any]:
    where = " of ".join(filter(None, (listed(finding.pools), listed(clusters))))
    message = finding.message + f" Acknowledged: {finding.acknowledged}" * bool(finding.acknowledged)
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": _message(f"In {where}: {message}" if where else message),
        "locations": _locations(*((finding.file, finding.line) if finding.file else fallback)),
        "properties": {"subject": finding.subject, "pools": finding.pools, "clusters": clusters},
    }


def _notification(level: str, entry: InputError | Skipped) -> dict[str, Any]:
    return {
        "level": level,
        "message": _message(str(entry)),
        "locations": _locations(*file_and_line(entry.source)),
    }


def _message(text: str) -> dict[str, str]:
    """Square brackets would make a link."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text)}


def _locations(file: str | None, line: int | None) -> list[dict[str, Any]]:
    if not file:
        return []
    path, here = Path(os.path.normpath(Path.cwd() / file)), Path.cwd()
    uri = (
        quote(os.fsencode(path.relative_to(here).as_posix())) if path.is_relative_to(here) else path.as_uri()
    )
    return [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}]
