"""The code of a finding."""

from collections.abc import Iterable
from typing import ClassVar, Self

from poolfit.api.verdict import Cause


class Code(str):
    """Its name, with what it means wherever it is found. The manual and SARIF show that."""

    severity: str
    cause: str
    remedy: str
    of_cause: ClassVar[dict[Cause, "Code"]] = {}

    def __new__(
        cls, name: str, severity: str, cause: str, remedy: str, reports: Iterable[Cause] = ()
    ) -> Self:
        """`reports` are the causes of verdicts that it takes over from WorkloadBlocked."""
        code = super().__new__(cls, name)
        code.severity, code.cause, code.remedy = severity, cause, remedy
        cls.of_cause.update(dict.fromkeys(reports, code))
        return code
