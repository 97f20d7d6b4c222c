"""What the schema cannot say about a spec: faults that turn a pool's Ready condition False."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from poolfit.api.v1alpha1.kubelet import kubelet_errors, refusal
from poolfit.api.v1alpha1.node_pool import (
    NodePoolSpec,
    NodeSpec,
    RequirementSpec,
    Template,
    TemplateSpec,
)
from poolfit.instances.eviction import parse_percentage
from poolfit.providers.registry import CATALOGS, DEFAULT_CATALOG, LABELS, PROVIDERS
from poolfit.scheduling import labels
from poolfit.schema import FieldError, suggestion

Errors = Iterator[FieldError]


def template_errors(template: Template, *, any_label: bool = False) -> Errors:
    check_label = _label if any_label else _pool_label
    for key, value in template.metadata.labels.items():
        yield from check_label(f"spec.template.metadata.labels.{key}", key, [value])
    for index, requirement in enumerate(template.spec.requirements):
        field = f"spec.template.spec.requirements[{index}]"
        yield from check_label(f"{field}.key", requirement.key, ())
        yield from _requirement_values(field, requirement)
    yield from _taints(template.spec)


def spec_errors(spec: NodePoolSpec) -> Errors:
    if spec.template:
        yield from template_errors(spec.template)
    if spec.node_selector:
        yield from _labels("spec.nodeSelector.matchLabels", spec.node_selector.match_labels)
        for index, entry in enumerate(spec.node_selector.match_expressions):
            yield from _label(f"spec.nodeSelector.matchExpressions[{index}]", entry.key, entry.values)
    region, catalog = spec.catalog.region, CATALOGS.get(spec.catalog.source or DEFAULT_CATALOG)
    is_elsewhere = region and not spec.catalog.source and any(p.has_region(region) for p in PROVIDERS)
    if region and catalog and region not in catalog.regions() and not is_elsewhere:
        hint = suggestion(region, catalog.regions())
        yield FieldError(
            "spec.catalog.region", f"the {catalog.source} catalog has no region {region!r}{hint}"
        )
    yield from _node(spec.node)


def _label(field: str, key: str, values: Iterable[str]) -> Errors:
    if not labels.is_valid_key(key):
        yield FieldError(field, f"{key!r} is not a valid label key")
    for value in values:
        if not labels.is_valid_value(value):
            yield FieldError(field, f"{value!r} is not a valid label value")


def _labels(field: str, given: Mapping[str, str]) -> Errors:
    for key, value in given.items():
        yield from _label(f"{field}.{key}", key, [value])


def _pool_label(field: str, key: str, values: Iterable[str]) -> Errors:
    yield from _label(field, key, values)
    if LABELS.is_restricted(key):
        hint = suggestion(key, LABELS.keys)
        yield FieldError(field, f"Karpenter does not let a pool set or require {key}{hint}")


def _requirement_values(field: str, requirement: RequirementSpec) -> Errors:
    if labels.is_valid_key(requirement.key):
        yield from _label(f"{field}.values", requirement.key, requirement.values)
    known = LABELS.values.get(requirement.key)
    needed = requirement.min_values or 1
    if known and requirement.operator == "In" and len(set(requirement.values) & set(known)) < needed:
        yield FieldError(f"{field}.values", f"must hold at least {needed} of {', '.join(known)}")


def _taints(spec: TemplateSpec) -> Errors:
    seen = set()
    for name, taints in (("taints", spec.taints), ("startupTaints", spec.startup_taints)):
        for index, taint in enumerate(taints):
            field = f"spec.template.spec.{name}[{index}]"
            yield from _label(field, taint.key, [taint.value])
            if (taint.key, taint.effect) in seen:
                yield FieldError(field, f"{taint.key}:{taint.effect} is given twice")
            seen.add((taint.key, taint.effect))


def _node(node: NodeSpec) -> Errors:
    yield from _labels("spec.node.labels", node.labels)
    if node.vm_memory_overhead:
        yield from refusal("spec.node.vmMemoryOverhead", partial(parse_percentage, node.vm_memory_overhead))
    yield from kubelet_errors(node.kubelet)
