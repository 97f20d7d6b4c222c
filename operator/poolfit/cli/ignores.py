"""Findings that the user passes over, by --ignore or in the config."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import typer

from poolfit.analysis.acknowledged import names_subject
from poolfit.api.config import FILE_NAME, Settings
from poolfit.api.v1alpha1.status import Finding
from poolfit.findings.registry import CODES
from poolfit.schema import suggestion


def _checked_rules(rules: list[str] | None) -> list[str] | None:
    for rule in rules or ():
        if (code := rule.partition(":")[0]) not in CODES:
            raise typer.BadParameter(f"{code!r} is no finding code{suggestion(code, CODES)}")
    return rules


Ignore = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CODE[:SUBJECT]",
        callback=_checked_rules,
        help="Pass over this finding, or only for a subject such as 'Deployment/shop/*'. May be repeated.",
    ),
]


class Rule(NamedTuple):
    title: str
    code: str
    subject: str
    reason: str | None = None

    def matches(self, finding: Finding) -> bool:
        return self.code == finding.code and names_subject(self.subject or "*", finding)


def rules_of(flags: Sequence[str] | None, settings: Settings) -> list[Rule]:
    stated = (
        Rule(f"the ignore of {r.code} in {FILE_NAME}", r.code, r.subject, r.reason) for r in settings.ignore
    )
    return [*stated, *(Rule(f"--ignore {flag}", *flag.partition(":")[::2]) for flag in flags or ())]
