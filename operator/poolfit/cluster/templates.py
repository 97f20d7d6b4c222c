"""The pods that workloads would make, after admission and with their claims."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from poolfit.cluster.claims import ClaimResolver
from poolfit.cluster.kinds import CAPACITY_BUFFER, CLAIM, POD, PRIORITY_CLASS
from poolfit.cluster.pool_inputs import Records
from poolfit.cluster.records import karpenter
from poolfit.cluster.records.pod_requirements import WorkloadShape
from poolfit.cluster.records.pods import Pod
from poolfit.cluster.records.policies.priority_classes import priority_class
from poolfit.cluster.records.workloads import StoredWorkload, WorkloadRef, WorkloadTemplate
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import ROLLOUT


def templates_of(
    records: Sequence[tuple[str, object]], cluster: Records, resolver: ClaimResolver, rules: Rules
) -> Iterator[WorkloadTemplate]:
    lent = {
        f"{reference.kind}/{key.partition('/')[0]}/{reference.name}": (f"{ROLLOUT}/{key}", reference.replicas)
        for key, reference in records
        if isinstance(reference, WorkloadRef)
    }
    for key, stored in records:
        if not isinstance(stored, StoredWorkload):
            continue
        template, claims = stored.admitted(key, cluster.policies, rules)
        workload = _with_doubts(template, cluster)
        run_by, replicas = (
            lent.get(workload.owner, (None, 0)) if template.is_idle else (None, template.replicas)
        )
        # A lone replica hands its volumes to its successor. Several need them at once.
        is_own = partial(_is_of, workload.owner if (replicas or 1) == 1 else None)
        of_new_pod = (*claims, *(name for name, _ in stored.claim_templates))
        every = [(*claims, *kept) for kept in _kept_claims(key, stored, cluster)] + [of_new_pod]
        *kept, new = (resolver.resolve(workload, names, stored.claim_templates, is_own) for names in every)
        counts = Counter(kept)
        for shape in (*(shape for shape in counts if shape is not new), new):
            yield replace(
                template, workload=shape, replicas=replicas, kept_claims=counts[shape], run_by=run_by
            )


def with_buffers(templates: Iterable[WorkloadTemplate], cluster: Records) -> Iterator[WorkloadTemplate]:
    """A CapacityBuffer shows that its gate is on, unless Karpenter's own settings are there."""
    by_owner = {}
    for template in templates:
        by_owner[template.workload.owner] = template
        yield template
    if (buffers := cluster.records(CAPACITY_BUFFER)) and not _are_buffers_off(cluster):
        yield from filter(None, (buffer.template(key, by_owner) for key, buffer in buffers.items()))


def buffer_notes(templates: Sequence[WorkloadTemplate], cluster: Records) -> Iterator[str]:
    owners = {template.workload.owner for template in templates}
    for key, buffer in sorted(cluster.records(CAPACITY_BUFFER).items()):
        name, settings = f"{CAPACITY_BUFFER.title}/{key}", cluster.karpenter_settings()
        if _are_buffers_off(cluster):
            yield f"{name} is left out, as {settings.why_off(karpenter.CAPACITY_BUFFER)}."
        elif name not in owners:
            yield f"{name} is left out, as the input lacks {buffer.target}."
        elif settings.is_assumed_off(karpenter.CAPACITY_BUFFER):
            yield f"Whether Karpenter's feature gate {karpenter.CAPACITY_BUFFER} is on, as {name} needs."


def _are_buffers_off(cluster: Records) -> bool:
    settings = cluster.karpenter_settings()
    return settings.is_off(karpenter.CAPACITY_BUFFER) and not settings.is_assumed_off(
        karpenter.CAPACITY_BUFFER
    )


def _kept_claims(key: str, stored: StoredWorkload, cluster: Records) -> Iterator[list[str]]:
    """For each of a StatefulSet's pods that is absent, the claims that wait for it."""
    namespace, _, name = key.partition("/")
    prefixes = [f"{namespace}/{claim}-{name}-" for claim in stored.claim_prefixes]
    claims = cluster.records(CLAIM)
    ordinals = (claim.removeprefix(prefixes[0]) for claim in claims) if prefixes else ()
    for ordinal in sorted(text for text in ordinals if text.isdecimal() and len(text) < 10):
        if int(ordinal) in stored.ordinals and f"{key}-{ordinal}" not in cluster.records(POD):
            yield [prefix + ordinal for prefix in prefixes if prefix + ordinal in claims]


def _with_doubts(template: WorkloadTemplate, cluster: Records) -> WorkloadShape:
    """A pod that is never created gets no node."""
    workload, faults = template.workload, [*map(str, template.refusals)]
    pod, classes = workload.requirements, cluster.records(PRIORITY_CLASS)
    shows_all = not cluster.policies.partial and PRIORITY_CLASS not in cluster.refused
    if shows_all and (name := pod.priority.class_name) and not priority_class(classes, name):
        faults.append(f"there is no PriorityClass {name}")
    if not faults:
        return workload
    doubt = f"a correction, as the API server would refuse its pods ({faults[0]})"
    return workload.with_requirements(doubts=(doubt, *pod.doubts))


def _is_of(owner: str | None, _: str, pod: Pod) -> bool:
    return pod.shape.workload is not None and pod.shape.workload.owner == owner
