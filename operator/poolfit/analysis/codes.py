"""The code of a finding."""

from typing import Self


class Code(str):
    """Its name, with what it means wherever it is found. SARIF shows that beside a finding."""

    cause: str
    remedy: str

    def __new__(cls, name: str, cause: str, remedy: str) -> Self:
        code = super().__new__(cls, name)
        code.cause, code.remedy = cause, remedy
        return code
