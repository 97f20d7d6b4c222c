"""A Pod or a workload → the figures of one of its pods."""

from poolfit.api.output.pods import ContainerFigures, PodFigures, Sources
from poolfit.pods.effective import effective
from poolfit.pods.hugepages import cgroup_limits
from poolfit.pods.origins import describe
from poolfit.pods.policies import Policies
from poolfit.pods.spec import SIDES
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import Workload
from poolfit.quantities import ResourceList


def pod_figures(key: str, workload: Workload, policies: Policies, rules: Rules) -> PodFigures:
    namespace, _, name = key.partition("/")
    admission = policies.admit(namespace, workload, rules)
    spec, status = admission.spec, workload.status
    terminal = status.is_terminal  # such a pod holds nothing
    requests, limits = (
        ResourceList() if terminal else effective(side, spec, rules, status) for side in SIDES
    )
    requests_from, limits_from = (
        {} if terminal else describe(side, admission, rules, status) for side in SIDES
    )
    return PodFigures(
        kind=workload.kind,
        namespace=namespace,
        name=name,
        terminal=terminal,
        requests=requests,
        limits=limits,
        qos_class=admission.qos_class,
        containers=tuple(
            ContainerFigures(name=container, hugepage_limits=amounts)
            for container, amounts in cgroup_limits(spec).items()
        ),
        sources=Sources(requests=requests_from, limits=limits_from),
        errors=admission.errors,
    )
