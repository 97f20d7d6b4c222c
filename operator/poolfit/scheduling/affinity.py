"""A pod's choice of nodes, as the scheduler and the DaemonSet controller read it."""

from __future__ import annotations

from collections.abc import Mapping

from pydantic import Field

from poolfit.scheduling.labels import WellKnownLabels
from poolfit.scheduling.requirements import Requirement, Requirements
from poolfit.scheduling.selectors import Expression
from poolfit.scheduling.topology import PREFERRED, REQUIRED, PodAffinity
from poolfit.schema import Model

# Stands for the node's name among label keys; no label key can hold a space.
NODE_NAME = "node name"

# Requirements that must all hold. They stay apart, because intersecting contradictory ones
# would give DoesNotExist, which is Karpenter's reading and not the scheduler's.
Clause = tuple[Requirement, ...]


class Term(Model):
    """One alternative of a required node affinity."""

    match_expressions: tuple[Expression, ...] = ()
    match_fields: tuple[Expression, ...] = ()

    def clause(self, known: WellKnownLabels) -> Clause | None:
        """None for an empty or malformed term, which matches no node."""
        keyed = [(known.normalized(expression.key), expression) for expression in self.match_expressions]
        keyed += [(NODE_NAME, expression) for expression in self.match_fields]
        if not keyed or not all(expression.is_well_formed for _, expression in keyed):
            return None
        return tuple(
            Requirement.of(key, e.operator, known.normalized_values(e.key, e.values)) for key, e in keyed
        )


class NodeSelector(Model):
    node_selector_terms: tuple[Term, ...] = ()

    def clauses(self, known: WellKnownLabels) -> tuple[Clause, ...]:
        return tuple(
            clause for term in self.node_selector_terms if (clause := term.clause(known)) is not None
        )


class PreferredTerm(Model):
    weight: int = 0
    preference: Term = Term()


class NodeAffinity(Model):
    required: NodeSelector | None = Field(None, alias=REQUIRED)
    preferred: tuple[PreferredTerm, ...] = Field((), alias=PREFERRED)


class Affinity(Model):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


def unknown_parts(affinity: object) -> list[str]:
    """Misspelt, or of a newer Kubernetes."""
    found = []
    for name, part in affinity.items() if isinstance(affinity, dict) else ():
        if name not in ("nodeAffinity", "podAffinity", "podAntiAffinity"):
            found.append(str(name))
        elif isinstance(part, dict):
            found += (f"{name}.{inner}" for inner in part if inner not in (REQUIRED, PREFERRED))
    return found


def node_clauses(
    node_name: str, node_selector: Mapping[str, str], affinity: Affinity, known: WellKnownLabels
) -> tuple[Clause, ...]:
    """The alternatives: a node is eligible when it satisfies any one of them."""
    common = label_requirements(node_selector, known)
    if node_name:
        common += (Requirement.of(NODE_NAME, "In", [node_name]),)
    required = affinity.node_affinity.required
    if required is None:
        return (common,)
    return tuple(common + clause for clause in required.clauses(known))


def preferred_clauses(affinity: Affinity, known: WellKnownLabels) -> tuple[tuple[int, Clause], ...]:
    """Each after its weight, the heaviest first."""
    ordered = sorted(affinity.node_affinity.preferred, key=lambda entry: -entry.weight)
    return tuple((entry.weight, clause) for entry in ordered if (clause := entry.preference.clause(known)))


def karpenter_terms(
    node_selector: Mapping[str, str], affinity: Affinity, known: WellKnownLabels
) -> tuple[Requirements, ...]:
    """The alternatives as Karpenter reads them: it ignores matchFields, so an empty term matches all."""
    required = affinity.node_affinity.required
    terms = (required.node_selector_terms if required else ()) or (Term(),)
    clauses = (Term(match_expressions=term.match_expressions).clause(known) or () for term in terms)
    return tuple(Requirements(label_requirements(node_selector, known) + clause) for clause in clauses)


def label_requirements(wanted: Mapping[str, str], known: WellKnownLabels) -> Clause:
    return tuple(
        Requirement.of(known.normalized(key), "In", known.normalized_values(key, [value]))
        for key, value in wanted.items()
    )


def satisfies(node_labels: Mapping[str, str], clause: Clause) -> bool:
    return all(requirement.allows(node_labels.get(requirement.key)) for requirement in clause)
