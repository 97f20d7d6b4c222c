"""From a template to a Pod, in the order that Kubernetes takes."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from poolfit.pods import defaulting
from poolfit.pods.limit_ranges import LimitRange
from poolfit.pods.qos import qos_of
from poolfit.pods.runtime_classes import RuntimeClass
from poolfit.pods.spec import PodSpec
from poolfit.pods.validation import validate
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import Workload
from poolfit.quantities import ResourceList
from poolfit.schema import FieldError

# Where the step's values come from, and the step.
_Step = tuple[str, Callable[[PodSpec], PodSpec]]


@dataclass(frozen=True, slots=True)
class Admission:
    """A pod after admission, with the steps on the way and any refusal."""

    spec: PodSpec
    """The Pod's spec; where there are errors, what it would have been."""
    qos_class: str
    history: tuple[tuple[str, PodSpec], ...]
    """The spec after each step, with where that step's values come from. The first is the spec as written."""
    template_errors: tuple[FieldError, ...] = ()
    """Why the server would refuse the workload itself. Paths start at the workload."""
    pod_errors: tuple[FieldError, ...] = ()
    """Why it would refuse the Pod. Paths start at the Pod."""

    @property
    def errors(self) -> tuple[FieldError, ...]:
        return self.template_errors or self.pod_errors


def run_admission(
    workload: Workload,
    rules: Rules,
    limit_ranges: Sequence[LimitRange],
    runtime_classes: Mapping[str, RuntimeClass],
) -> Admission:
    history = [("", workload.spec)]
    if workload.is_admitted:
        return Admission(workload.spec, qos_of(workload.spec, rules, workload.status), tuple(history))

    def apply(steps: Iterable[_Step]) -> PodSpec:
        for origin, step in steps:
            history.append((origin, step(history[-1][1])))
        return history[-1][1]

    runtime_class = runtime_classes.get(workload.spec.runtime_class_name)
    spec = apply(_steps(workload, rules, limit_ranges, runtime_class))
    # The server stops at the first stage that objects.
    pod_errors = (
        tuple(_runtime_class_errors(workload.spec, runtime_class))
        or tuple(validate(spec, "spec", is_template=False))
        or (
            *(error for limit_range in limit_ranges for error in limit_range.violations(spec)),
            *_unexplained_overhead(workload, runtime_class),
        )
    )
    qos_class = qos_of(spec, rules)
    # Reading a Pod from storage defaults it again, and by then a LimitRange has added to the containers.
    if not rules.late_pod_level_defaults:
        apply(_pod_level_steps(rules))
    return Admission(history[-1][1], qos_class, tuple(history), template_errors(workload), pod_errors)


def template_errors(workload: Workload) -> tuple[FieldError, ...]:
    if workload.kind == "Pod" or workload.metadata.uid:  # a stored template has passed the server's own check
        return ()
    return tuple(validate(workload.spec, workload.spec_path, is_template=True))


def _steps(
    workload: Workload, rules: Rules, limit_ranges: Sequence[LimitRange], runtime_class: RuntimeClass | None
) -> Iterator[_Step]:
    if workload.kind == "DaemonSet":
        yield "the DaemonSet controller", defaulting.with_daemon_tolerations
    yield "its limit", defaulting.with_requests_from_limits
    if not rules.late_pod_level_defaults:
        yield from _pod_level_steps(rules, workload.unrounded_requests)
    yield "hostNetwork", defaulting.with_host_ports
    for limit_range in limit_ranges:
        yield limit_range.title, limit_range.with_defaults
    if runtime_class:
        yield runtime_class.title, runtime_class.applied_to
    if rules.late_pod_level_defaults:
        yield from _pod_level_steps(rules)
        yield "the containers", defaulting.with_pod_level_limits


def _pod_level_steps(rules: Rules, summed: ResourceList | None = None) -> Iterator[_Step]:
    yield "the containers", partial(defaulting.with_pod_level_from_containers, rules=rules, summed=summed)
    yield "its limit", defaulting.with_pod_level_requests_from_limits


def _runtime_class_errors(spec: PodSpec, runtime_class: RuntimeClass | None) -> Iterator[FieldError]:
    if runtime_class:
        yield from runtime_class.conflicts(spec)
    elif spec.runtime_class_name:
        yield FieldError("spec.runtimeClassName", f"there is no RuntimeClass {spec.runtime_class_name}")


def _unexplained_overhead(workload: Workload, runtime_class: RuntimeClass | None) -> Iterator[FieldError]:
    # Even an empty map is refused, but storing a template drops that.
    is_set = workload.spec.overhead or (
        workload.kind == "Pod" and "overhead" in workload.spec.model_fields_set
    )
    if is_set and not (runtime_class and runtime_class.overhead.pod_fixed):
        yield FieldError("spec.overhead", "only a RuntimeClass that has overhead may set it; leave it out")
