"""What a pod requests. These functions do no defaulting: pass a template through `admit` first."""

from collections.abc import Mapping
from typing import Literal, cast

from poolfit.library.arguments import rules_of, wrong_type
from poolfit.library.objects import to_workload_manifest
from poolfit.pods.effective import effective
from poolfit.pods.hugepages import cgroup_limits
from poolfit.pods.qos import qos_of
from poolfit.pods.spec import ResourceBlock, Side
from poolfit.pods.status import NO_STATUS
from poolfit.pods.versions import DEFAULT_VERSION
from poolfit.pods.workloads import Workload, read_workload
from poolfit.quantities import Quantity, ResourceList
from poolfit.schema import FieldError, InvalidObject, parse

QosClass = Literal["Guaranteed", "Burstable", "BestEffort"]


def pod_requests(
    pod: object,
    *,
    kubernetes_version: str = DEFAULT_VERSION,
    use_status: bool = False,
    exclude_overhead: bool = False,
    skip_pod_level: bool = False,
    exclude_terminal: bool = False,
    missing_requests: Mapping[str, Quantity | str | int] | None = None,
) -> dict[str, Quantity]:
    """The pod's effective requests by resource name. A name that nothing mentions is absent.

    `pod` is a Pod, a workload, a pod template or a pod spec, as a dict or a Kubernetes client's object.

    - `use_status`: count an in-place resize that is under way, as the scheduler does.
    - `exclude_overhead`: leave out `spec.overhead`.
    - `skip_pod_level`: ignore `spec.resources`.
    - `exclude_terminal`: give nothing for a pod that has succeeded or failed.
    - `missing_requests`: what a container counts for where it states no request.

    >>> pod_requests({"containers": [{"resources": {"requests": {"cpu": "250m"}}}] * 2})
    {'cpu': Quantity('500m')}

    Raises ValueError, naming the field, for input that cannot be read.
    """
    return _effective(
        "requests",
        pod,
        kubernetes_version,
        use_status,
        exclude_overhead,
        skip_pod_level,
        exclude_terminal,
        _missing(missing_requests),
    )


def pod_limits(
    pod: object,
    *,
    kubernetes_version: str = DEFAULT_VERSION,
    use_status: bool = False,
    exclude_overhead: bool = False,
    skip_pod_level: bool = False,
    exclude_terminal: bool = False,
) -> dict[str, Quantity]:
    """The pod's effective limits, with the options of `pod_requests`.

    A container without a limit adds nothing, so a total is a true ceiling only if every container has
    a limit or the pod level has one.

    >>> pod_limits({"containers": [{"resources": {"limits": {"memory": "1Gi"}}}, {}]})
    {'memory': Quantity('1Gi')}
    """
    return _effective(
        "limits",
        pod,
        kubernetes_version,
        use_status,
        exclude_overhead,
        skip_pod_level,
        exclude_terminal,
        ResourceList(),
    )


def qos_class(pod: object, *, kubernetes_version: str = DEFAULT_VERSION) -> QosClass:
    """The class in the pod's status, or else the one that its spec would get.

    >>> qos_class({"containers": [{"resources": {"requests": {"cpu": "1"}}}]})
    'Burstable'
    """
    workload = _read(pod, kubernetes_version)
    return cast(QosClass, qos_of(workload.spec, rules_of(kubernetes_version), workload.status))


def hugepage_limits(
    pod: object, *, kubernetes_version: str = DEFAULT_VERSION
) -> dict[str, dict[str, Quantity]]:
    """By container name and page size, the limit on its cgroup: its own, else the pod's, else zero.

    >>> own = {"name": "db", "resources": {"limits": {"hugepages-2Mi": "4Mi"}}}
    >>> hugepage_limits({"containers": [own, {"name": "exporter"}]})
    {'db': {'hugepages-2Mi': Quantity('4Mi')}, 'exporter': {'hugepages-2Mi': Quantity('0')}}
    """
    limits = cgroup_limits(_read(pod, kubernetes_version).spec)
    return {container: amounts.to_quantities() for container, amounts in limits.items()}


def _missing(given: Mapping[str, Quantity | str | int] | None) -> ResourceList:
    try:
        amounts = dict(given or {})
    except (TypeError, ValueError):
        raise wrong_type("missing_requests", "a dict of resource names and quantities", given) from None
    try:
        return parse(ResourceBlock, {"requests": amounts}).requests
    except InvalidObject as invalid:
        raise InvalidObject(*(FieldError(f"missing_{e.field}", e.message) for e in invalid.errors)) from None


def _read(pod: object, kubernetes_version: str) -> Workload:
    return read_workload(*to_workload_manifest(pod, "pod"), rules_of(kubernetes_version))


def _effective(
    side: Side,
    pod: object,
    kubernetes_version: str,
    use_status: bool,
    exclude_overhead: bool,
    skip_pod_level: bool,
    exclude_terminal: bool,
    missing: ResourceList,
) -> dict[str, Quantity]:
    workload = _read(pod, kubernetes_version)
    if exclude_terminal and workload.status.is_terminal:
        return {}
    spec = workload.spec
    if exclude_overhead:
        spec = spec.model_copy(update={"overhead": ResourceList()})
    if skip_pod_level:
        spec = spec.model_copy(update={"resources": None})
    status = workload.status if use_status else NO_STATUS
    return effective(side, spec, rules_of(kubernetes_version), status, missing=missing).to_quantities()
