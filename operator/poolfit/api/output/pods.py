"""The output of `poolfit pods`."""

from poolfit.api import API_VERSION
from poolfit.api.output.errors import InputError, Skipped
from poolfit.api.v1alpha1.status import Output
from poolfit.schema import FieldError, Resources


class ContainerFigures(Output):
    name: str
    hugepage_limits: Resources


class Sources(Output):
    """By resource, what gave the figure."""

    requests: dict[str, str]
    limits: dict[str, str]


class PodFigures(Output):
    """What one pod of a workload requests, after admission."""

    kind: str
    namespace: str
    name: str
    terminal: bool
    requests: Resources
    limits: Resources
    qos_class: str
    containers: tuple[ContainerFigures, ...]
    sources: Sources
    errors: tuple[FieldError, ...]


class PodReport(Output):
    api_version: str = API_VERSION
    kind: str = "PodReport"
    kubernetes_version: str
    items: tuple[PodFigures, ...]
    errors: tuple[InputError, ...]
    skipped: tuple[Skipped, ...] = ()
