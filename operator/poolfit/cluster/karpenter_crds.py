"""What the CRDs of Karpenter v1.14 refuse in a NodePool or a NodeOverlay, beyond what stops its reader."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from poolfit.cluster.records.pools import KarpenterPool
from poolfit.providers.crd_rules import Closed, Filled, matching, refusals_by, rule
from poolfit.schema import FieldError, Manifest

_DURATION = "([0-9]+[smh])+"
_NUMBER = r"[0-9]*\.?[0-9]+"

_Duration = Annotated[str, matching(_DURATION, "must be in hours, minutes and seconds, such as 1h30m")]
_DurationOrNever = Annotated[
    str, matching(f"{_DURATION}|Never", "must be Never, or in hours, minutes and seconds, such as 720h")
]
_Nodes = Annotated[str, matching("(100|[0-9]{1,2})%|[0-9]+", "must be a number of nodes, or a percentage")]
_Schedule = Annotated[
    str,
    matching(
        r"@(annually|yearly|monthly|weekly|daily|midnight|hourly).*|(\S+\s+){4}.+",
        "must be five fields of cron, or a name such as @daily",
    ),
]
_Window = Annotated[str, matching("([0-9]+[hm]|[0-9]+h[0-9]+m)(0s)?", "must be in hours and minutes")]
_Reasons = Annotated[
    list[Literal["Underutilized", "Empty", "Drifted"]],
    rule(lambda reasons: len(set(reasons)) == len(reasons), "must name each reason once"),
]
_Adjustment = Annotated[
    str,
    matching(
        rf"[+-]{_NUMBER}|\+{_NUMBER}%|-[0-9]{{1,2}}(\.[0-9]+)?%|-100%",
        "must be an amount or a percentage with a sign, and no less than -100%",
    ),
]


class _Budget(Closed):
    nodes: _Nodes | None = None
    schedule: _Schedule | None = None
    duration: _Window | None = None
    reasons: _Reasons | None = None

    @model_validator(mode="after")
    def _has_a_whole_window(self) -> Self:
        if (self.schedule is None) != (self.duration is None):
            raise ValueError("must have both a schedule and a duration, or neither")
        return self


class _Disruption(Closed):
    consolidate_after: _DurationOrNever
    consolidation_policy: Literal["WhenEmpty", "WhenEmptyOrUnderutilized", "Balanced"] | None = None
    budgets: list[_Budget] = Field([], max_length=50)


class _Requirement(Closed):
    key: str
    operator: str
    values: list[str] = Field([])


class _PoolRequirement(_Requirement):
    min_values: int | None = None


class _Taint(Closed):
    key: str
    value: Filled | None = None
    effect: str
    time_added: str | None = None


class _ClassReference(Closed):
    group: Annotated[Filled, matching("[^/]*", "must be a group with no version")]
    kind: Filled
    name: Filled


class _NodeSpec(Closed):
    node_class_ref: _ClassReference
    requirements: list[_PoolRequirement]
    taints: list[_Taint] = Field([])
    startup_taints: list[_Taint] = Field([])
    expire_after: _DurationOrNever | None = None
    termination_grace_period: _Duration | None = None


class _NodeMetadata(Closed):
    labels: dict[str, str | None] = Field({})
    annotations: dict[str, str | None] = Field({})


class _Template(Closed):
    metadata: _NodeMetadata | None = None
    spec: _NodeSpec


class _Pool(Closed):
    template: _Template
    disruption: _Disruption | None = None
    limits: dict[str, Annotated[Any, rule(lambda n: not isinstance(n, float), "must be in quotes")]] = Field(
        {}
    )
    weight: int | None = None
    replicas: int | None = None

    @model_validator(mode="after")
    def _is_static_or_dynamic(self) -> Self:
        if self.replicas is not None and (self.weight is not None or set(self.limits) - {"nodes"}):
            raise ValueError("has replicas, so it can have no weight, and no limit but limits.nodes")
        return self


class _Overlay(Closed):
    requirements: list[
        Annotated[_Requirement, rule(lambda r: r.operator != "NotIn" or r.values, "NotIn needs values")]
    ]
    capacity: dict[str, Any] = Field({})
    price: Annotated[str, matching(r"[0-9]+(\.[0-9]+)?", "must be a decimal number")] | None = None
    price_adjustment: _Adjustment | None = None
    weight: Annotated[int, Field(ge=1)] | None = None


def pool_refusals(manifest: Manifest) -> Iterator[FieldError]:
    return refusals_by(_Pool, manifest)


def overlay_refusals(manifest: Manifest) -> Iterator[FieldError]:
    return refusals_by(_Overlay, manifest)


def change_refusals(stored: KarpenterPool, applied: KarpenterPool) -> Iterator[FieldError]:
    remedy = "make a new pool instead"
    if (stored.spec.replicas is None) != (applied.spec.replicas is None):
        yield FieldError("spec.replicas", f"a pool cannot change between static and dynamic; {remedy}")
    was, now = (pool.spec.template.spec.node_class_ref for pool in (stored, applied))
    if was and now and (was.group, was.kind) != (now.group, now.kind):
        yield FieldError("spec.template.spec.nodeClassRef", f"its group and kind cannot change; {remedy}")
