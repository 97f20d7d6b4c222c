"""What `poolfit report` prints."""

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError
from poolfit.api.v1alpha1.status import Finding, Output, PoolReport


class Report(Output):
    api_version: str = API_VERSION
    kind: str = "Report"
    pools: tuple[PoolReport, ...]
    findings: tuple[Finding, ...]
    errors: tuple[InputError, ...]
