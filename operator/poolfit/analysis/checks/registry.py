"""Every check in this package. Nothing needs to list a new one."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from poolfit.analysis import checks
from poolfit.analysis.checks.base import Check, ClusterScope, NodesScope, PoolScope
from poolfit.analysis.checks.changes import OF_CHANGES
from poolfit.analysis.codes import Code
from poolfit.analysis.fixes.base import Fixer
from poolfit.analysis.model import PoolModel
from poolfit.api.v1alpha1.status import Finding


def _found() -> Iterator[Check[Any]]:
    for entry in pkgutil.iter_modules(checks.__path__, f"{checks.__name__}."):
        if entry.name != __name__:
            module = importlib.import_module(entry.name)
            yield from (value for value in vars(module).values() if isinstance(value, Check))


CHECKS = tuple(sorted(dict.fromkeys(_found()), key=lambda check: check.order))

# Each finding's code, with the condition that it bears on.
CODES: dict[str, str | None] = {code: check.condition for check in CHECKS for code in check.codes}
CODES |= dict.fromkeys(OF_CHANGES)
DESCRIBED = {str(code): code for code in CODES if isinstance(code, Code)}

FIXERS: dict[str, Sequence[Fixer]] = {check.codes[0]: check.fixes for check in CHECKS if check.fixes}

# A finding, after the order of its check.
RankedFinding = tuple[int, Finding]


def run_checks(scope: PoolModel | PoolScope | NodesScope | ClusterScope) -> list[RankedFinding]:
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
