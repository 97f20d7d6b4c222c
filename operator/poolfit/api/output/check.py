"""What `poolfit check` prints."""

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Finding, Output


class LocatedFinding(Finding):
    """A finding with its pools, and the place in the files that it concerns."""

    pools: tuple[str, ...]
    """Those that have it; none for one of the cluster's."""
    file: str | None = None
    line: int | None = None
    cluster: str | None = None
    """Where the input holds several, or names its one."""
    reason: str | None = None
    """Why it is ignored, if the config says."""


class Judged(Output):
    """How much a verdict covers."""

    pools: int = 0
    pools_without_types: int = 0
    """Further ones, with no catalog and no Node."""
    daemon_sets: int = 0
    is_whole_cluster: bool = False
    """False for files, which may lack what is installed in other ways."""


class ClusterResult(Output):
    name: str
    passed: bool
    pools: int
    daemon_sets: int


class CheckResult(Output):
    api_version: str = API_VERSION
    kind: str = "Check"
    passed: bool
    judged: Judged
    clusters: tuple[ClusterResult, ...]
    findings: tuple[LocatedFinding, ...]
    ignored: tuple[LocatedFinding, ...]
    errors: tuple[InputError, ...]
    skipped: tuple[Skipped, ...] = ()
