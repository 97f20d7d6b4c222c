"""What a template becomes on its way to being a Pod."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from poolfit.library.arguments import items_of, read_within, rules_of, wrong_type
from poolfit.library.objects import Manifest, to_manifest, to_workload_manifest
from poolfit.pods.admission import run_admission
from poolfit.pods.limit_ranges import read_limit_range
from poolfit.pods.runtime_classes import read_runtime_class
from poolfit.pods.spec import SIDES, PodSpec, ResourceBlock
from poolfit.pods.versions import DEFAULT_VERSION
from poolfit.pods.workloads import TEMPLATE_PATHS, read_workload
from poolfit.schema import FieldError, InvalidObject, descend

Policy = TypeVar("Policy")


class AdmissionError(InvalidObject):
    """Kubernetes would refuse the workload, or the Pod made from it.

    `errors` holds each fault with its `field` and `message`. `in_template` says which was refused, and so
    where the field paths start. `pod` is the Pod as far as admission takes it.
    """

    def __init__(self, errors: Iterable[FieldError], in_template: bool, pod: dict[str, Any]) -> None:
        super().__init__(*items_of("errors", "a list of FieldErrors", errors))
        self.in_template = in_template
        self.pod = pod

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.errors, self.in_template, self.pod)


def admit(
    workload: object,
    *,
    limit_ranges: Iterable[object] = (),
    runtime_classes: Iterable[object] = (),
    kubernetes_version: str = DEFAULT_VERSION,
) -> dict[str, Any]:
    """The Pod that Kubernetes would make, as a new dict. Raises AdmissionError if it would refuse.

    `workload` is a Pod, a workload, a pod template or a pod spec. It and the policies are dicts or a
    Kubernetes client's objects. A LimitRange is skipped if it and the workload name different namespaces.
    A Pod with a `uid` has been admitted already, and comes back as it is.

    >>> pod = admit({"resources": {"limits": {"cpu": "2"}}, "containers": [{"name": "app"}]})
    >>> pod["spec"]["resources"]
    {'limits': {'cpu': '2'}, 'requests': {'cpu': '2'}}
    """
    rules = rules_of(kubernetes_version)
    kind, manifest = to_workload_manifest(workload, "workload")
    parsed = read_workload(kind, manifest, rules)
    if parsed.is_admitted:
        return manifest
    namespace = parsed.metadata.namespace
    ranges = _policies("limit_ranges", "a list of LimitRanges", read_limit_range, limit_ranges)
    classes = _policies("runtime_classes", "a list of RuntimeClasses", read_runtime_class, runtime_classes)
    admission = run_admission(
        parsed,
        rules,
        [limit_range for limit_range in ranges if not namespace or limit_range.namespace in ("", namespace)],
        {runtime_class.metadata.name: runtime_class for runtime_class in classes},
    )
    template = descend(manifest, TEMPLATE_PATHS[kind])
    if not isinstance(metadata := template.get("metadata") or {}, dict):
        raise wrong_type(".".join((*TEMPLATE_PATHS[kind], "metadata")), "a mapping", metadata)
    _write_spec(template["spec"], parsed.spec, admission.spec)
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | ({"namespace": namespace} if namespace else {}),
        "spec": template["spec"],
        "status": {"qosClass": admission.qos_class},
    }
    if admission.errors:
        raise AdmissionError(admission.errors, bool(admission.template_errors), pod)
    return pod


def _policies(
    argument: str, expected: str, read: Callable[[Manifest], Policy], given: object
) -> list[Policy]:
    return [
        read_within(f"{argument}[{index}]", lambda policy: read(to_manifest(policy)), policy)
        for index, policy in enumerate(items_of(argument, expected, given))
    ]


def _write_spec(target: Manifest, before: PodSpec, after: PodSpec) -> None:
    """Put what admission changed into the caller's spec, whose other fields stay as they are."""
    written = [*(target.get("initContainers") or ()), *target["containers"]]
    for entry, container in zip(written, after.all_containers, strict=True):
        _write_resources(entry, container.resources)
        for port_entry, port in zip(entry.get("ports") or (), container.ports, strict=True):
            if port.host_port:
                port_entry["hostPort"] = port.host_port
    if after.resources is None:
        target.pop("resources", None)
    else:
        _write_resources(target, after.resources)
    if after.overhead:
        target["overhead"] = after.overhead.to_strings()
    if after.node_selector:
        target["nodeSelector"] = dict(after.node_selector)
    if after.tolerations != before.tolerations:
        target["tolerations"] = [
            t.model_dump(by_alias=True, exclude_defaults=True) for t in after.tolerations
        ]


def _write_resources(owner: Manifest, block: ResourceBlock) -> None:
    for side in SIDES:
        if amounts := block.side(side):
            owner["resources"] = (owner.get("resources") or {}) | {side: amounts.to_strings()}
