"""What a pod asks of the places of other pods: affinity, anti-affinity and spread."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.selectors import LabelSelector, ObjectLabels
from poolfit.schema import Model

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"

_Key = Annotated[str, Field(min_length=1)]


class Relation(StrEnum):
    AFFINITY = "pod affinity"
    ANTI_AFFINITY = "pod anti-affinity"
    SPREAD = "topology spread constraint"


@dataclass(frozen=True, slots=True)
class PodSelector:
    """The pods that a constraint is about."""

    namespaces: frozenset[str]
    namespace_labels: tuple[Requirement, ...] | None
    """Picks further namespaces."""
    labels: tuple[Requirement, ...] | None
    """None picks no pod."""

    def narrowed(
        self, own: ObjectLabels, same: Iterable[str], different: Iterable[str] = ()
    ) -> "PodSelector":
        """By matchLabelKeys and mismatchLabelKeys. A key that the pod lacks is passed over."""
        added = [Requirement.of(key, "In", [v]) for key in same if (v := own.get(key)) is not None]
        added += (Requirement.of(key, "NotIn", [v]) for key in different if (v := own.get(key)) is not None)
        return replace(self, labels=(*self.labels, *added)) if added and self.labels is not None else self

    def widened(self) -> "PodSelector":
        """Over all namespaces, if it would pick one that had no labels."""
        clause = self.namespace_labels
        return replace(self, namespace_labels=()) if clause and all(r.allows(None) for r in clause) else self


@dataclass(frozen=True, slots=True, kw_only=True)
class Constraint:
    """One affinity or anti-affinity term, or one spread constraint."""

    relation: Relation
    key: str
    selector: PodSelector | None
    """None where an older snapshot left it out."""
    is_required: bool
    weight: int = 0
    max_skew: int = 1
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False
    match_label_keys: tuple[str, ...] = ()

    @property
    def label_keys(self) -> Iterator[str]:
        """Those of pods that it reads."""
        yield from self.match_label_keys
        yield from (requirement.key for requirement in (self.selector and self.selector.labels) or ())

    @property
    def title(self) -> str:
        if self.is_required:
            return self.relation
        return f"{'ScheduleAnyway' if self.relation is Relation.SPREAD else 'preferred'} {self.relation}"


class PodTerm(Model):
    """A pod affinity or anti-affinity term."""

    topology_key: _Key
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()

    def selector(self, own: ObjectLabels, *, is_stored: bool) -> PodSelector:
        """The API server writes the label keys into the selector of a Pod that it stores."""
        named = self.namespaces or (() if self.namespace_selector else (own.namespace,))
        selector = PodSelector(
            frozenset(named),
            self.namespace_selector.clause() if self.namespace_selector else None,
            self.label_selector.clause() if self.label_selector else None,
        )
        if is_stored:
            return selector
        return selector.narrowed(own, self.match_label_keys, self.mismatch_label_keys)


class WeightedPodTerm(Model):
    weight: int = 0
    pod_affinity_term: PodTerm


class PodAffinity(Model):
    required: tuple[PodTerm, ...] = Field((), alias=REQUIRED)
    preferred: tuple[WeightedPodTerm, ...] = Field((), alias=PREFERRED)

    def constraints(self, relation: Relation, own: ObjectLabels, *, is_stored: bool) -> Iterator[Constraint]:
        weighted = [(term, None) for term in self.required]
        for term, weight in (*weighted, *((e.pod_affinity_term, e.weight) for e in self.preferred)):
            yield Constraint(
                relation=relation,
                key=term.topology_key,
                selector=term.selector(own, is_stored=is_stored),
                is_required=weight is None,
                weight=weight or 0,
            )


class SpreadConstraint(Model):
    topology_key: _Key
    when_unsatisfiable: Literal["DoNotSchedule", "ScheduleAnyway"] = "DoNotSchedule"
    max_skew: PositiveInt = 1
    min_domains: PositiveInt = 1
    label_selector: LabelSelector | None = None
    match_label_keys: tuple[str, ...] = ()
    node_affinity_policy: Literal["Honor", "Ignore"] = "Honor"
    node_taints_policy: Literal["Honor", "Ignore"] = "Ignore"

    def constraint(self, namespace: str) -> Constraint:
        clause = self.label_selector.clause() if self.label_selector else None
        return Constraint(
            relation=Relation.SPREAD,
            key=self.topology_key,
            selector=PodSelector(frozenset({namespace}), None, clause),
            is_required=self.when_unsatisfiable != "ScheduleAnyway",
            max_skew=self.max_skew,
            min_domains=self.min_domains,
            honors_affinity=self.node_affinity_policy == "Honor",
            honors_taints=self.node_taints_policy == "Honor",
            match_label_keys=self.match_label_keys,
        )
