"""What `poolfit report` prints."""

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Finding, Output, PoolReport


class ReportedPool(PoolReport):
    cluster: str | None = None


class ReportedFinding(Finding):
    cluster: str | None = None


class Report(Output):
    api_version: str = API_VERSION
    kind: str = "Report"
    pools: tuple[ReportedPool, ...]
    findings: tuple[ReportedFinding, ...]
    errors: tuple[InputError, ...]
    skipped: tuple[Skipped, ...] = ()
