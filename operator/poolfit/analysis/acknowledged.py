"""Findings that a pool acknowledges become Infos."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from poolfit.api.acknowledgements import PREFIX, Acknowledgement
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.findings.assumptions import ASSUMPTION_MADE
from poolfit.findings.base import ClusterScope
from poolfit.findings.registry import CHECKS
from poolfit.schema import suggestion

_CODES_OF_POOLS = {code for check in CHECKS if check.scope is not ClusterScope for code in check.codes}


def names_subject(pattern: str, finding: Finding) -> bool:
    """A subject may also be given without its kind."""
    return any(fnmatchcase(name, pattern) for name in (finding.subject, finding.subject.partition("/")[2]))


def acknowledged(
    findings: tuple[Finding, ...], given: Sequence[Acknowledgement], pool: str
) -> tuple[Finding, ...]:
    """The most severe stay first."""
    if not given:
        return findings
    lowered = (_lowered(finding, given) for finding in findings)
    return tuple(sorted((*lowered, *_without_effect(given, pool)), key=lambda finding: finding.severity.rank))


def _lowered(finding: Finding, given: Sequence[Acknowledgement]) -> Finding:
    for entry in given if finding.severity is not Severity.INFO else ():
        is_meant = not entry.subjects or any(names_subject(pattern, finding) for pattern in entry.subjects)
        if entry.code == finding.code and entry.reason and is_meant:
            return finding.model_copy(update={"severity": Severity.INFO, "acknowledged": entry.reason})
    return finding


def _without_effect(given: Sequence[Acknowledgement], pool: str) -> Iterator[Finding]:
    for entry in dict.fromkeys(given):
        if entry.code not in _CODES_OF_POOLS:
            why = f"a pool has no finding of that code{suggestion(entry.code, _CODES_OF_POOLS) or '.'}"
        elif not entry.reason:
            why = "it gives no reason. Write one as its value."
        else:
            continue
        key = PREFIX + entry.code
        message = f"The annotation {key} has no effect, because {why}"
        yield Finding(code=ASSUMPTION_MADE, severity=Severity.INFO, subject=pool, key=key, message=message)
