"""Every check in this package. Nothing needs to list a new one."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from poolfit import findings
from poolfit.api.v1alpha1.status import Finding
from poolfit.findings.base import Check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.base import Fixer


def _found(kind: type[Any]) -> Iterator[Any]:
    for entry in pkgutil.iter_modules(findings.__path__, f"{findings.__name__}."):
        if entry.name != __name__:
            module = importlib.import_module(entry.name)
            yield from (value for value in vars(module).values() if isinstance(value, kind))


CHECKS: tuple[Check[Any], ...] = tuple(sorted(dict.fromkeys(_found(Check)), key=lambda check: check.order))

# Each finding's code, with the condition that it bears on.
CODES: dict[str, str | None] = {code: check.condition for check in CHECKS for code in check.codes}
CODES |= {code: None for code in _found(Code) if code not in CODES}  # those that only `diff` raises
DESCRIBED = {str(code): code for code in CODES if isinstance(code, Code)}

FIXERS: dict[str, Sequence[Fixer]] = {check.codes[0]: check.fixes for check in CHECKS if check.fixes}

# A finding, after the order of its check.
RankedFinding = tuple[int, Finding]


def run_checks(scope: object) -> list[RankedFinding]:
    found = []
    for check in (check for check in CHECKS if isinstance(scope, check.scope)):
        for finding in check.run(scope):
            if finding.code not in check.codes:
                raise TypeError(f"{check.run.__name__} does not declare the code {finding.code}")
            found.append((check.order, finding))
    return found


def most_severe_first(found: Iterable[RankedFinding]) -> tuple[Finding, ...]:
    return tuple(
        finding for _, finding in sorted(found, key=lambda entry: (entry[1].severity.rank, entry[0]))
    )
