"""The code of a finding."""

from collections.abc import Iterable
from typing import ClassVar, Self

from poolfit.api.verdict import Cause


class Code(str):
    """Its name, with what it means wherever it is found. SARIF shows that beside a finding."""

    cause: str
    remedy: str
    of_cause: ClassVar[dict[Cause, "Code"]] = {}

    def __new__(cls, name: str, cause: str, remedy: str, reports: Iterable[Cause] = ()) -> Self:
        """`reports` are the causes of verdicts that it takes over from WorkloadBlocked."""
        code = super().__new__(cls, name)
        code.cause, code.remedy = cause, remedy
        cls.of_cause.update(dict.fromkeys(reports, code))
        return code
