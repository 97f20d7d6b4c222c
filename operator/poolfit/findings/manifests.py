"""The findings on how Karpenter's own objects are written."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.kinds import KARPENTER_POOL
from poolfit.cluster.records.karpenter import NODE_CLASS_CEL
from poolfit.findings.base import ClusterScope, PoolScope, check
from poolfit.findings.codes import Code
from poolfit.findings.fixes.base import shown
from poolfit.instances.types import values_of
from poolfit.pools.model import PoolModel
from poolfit.providers.crd_rules import EXPRESSION, UNKNOWN_FIELD
from poolfit.providers.registry import LABELS, is_owned_label, labels_of
from poolfit.schema import FieldError

REFUSED_BY_KARPENTER = Code(
    "RefusedByKarpenter",
    "Error.",
    "Karpenter's CRDs or its controller would refuse this NodePool, node class or NodeOverlay.",
    "Correct the field that the message names.",
)
UNKNOWN_LABEL = Code(
    "UnknownLabel",
    "Warning.",
    "A requirement's key looks like a well-known label and is not one, so it rules out no instance type.",
    "Use the key that the message names.",
)


@check(PoolScope, REFUSED_BY_KARPENTER, order=1)
def refused_in_pool(scope: PoolScope) -> Iterator[Finding]:
    # The gate shows a release whose node class takes expressions, and further kubelet settings.
    is_newer = not scope.model.inputs.karpenter.is_off(NODE_CLASS_CEL)
    for name in _objects_of(scope.model):
        for fault in scope.cluster.refusals.get(name, ()):
            is_of_kubelet = fault.field.startswith("spec.kubelet.")
            if not (is_newer and is_of_kubelet and fault.message in (EXPRESSION, UNKNOWN_FIELD)):
                yield _refused(name, fault)


@check(ClusterScope, REFUSED_BY_KARPENTER, order=1)
def refused_elsewhere(scope: ClusterScope) -> Iterator[Finding]:
    """Overlays, classes that no pool uses, and pools that cannot be analysed."""
    of_pools = {name for model in scope.models.values() for name in _objects_of(model)}
    for name in sorted(scope.view.refusals.keys() - of_pools):
        yield from (_refused(name, fault) for fault in scope.view.refusals[name])


def _objects_of(model: PoolModel) -> Iterator[str]:
    if model.inputs.follows:
        yield f"{KARPENTER_POOL.title}/{model.inputs.follows}"
    if model.inputs.class_ref:
        yield model.inputs.class_ref.title


def _refused(name: str, fault: FieldError) -> Finding:
    return Finding(
        code=REFUSED_BY_KARPENTER,
        severity=Severity.ERROR,
        subject=shown(name),
        key=fault.field,
        message=f"Karpenter would refuse {shown(name)}: {fault}{'.' * (not fault.message.endswith('?'))}",
    )


@check(PoolModel, UNKNOWN_LABEL, order=45)
def unknown_labels(model: PoolModel) -> Iterator[Finding]:
    types, own = model.pool.types, labels_of(model.pool.provider).keys
    known = own & types.keys
    for entry in model.inputs.launch.template.spec.requirements if model.inputs.is_karpenters else ():
        key = LABELS.normalized(entry.key)
        if key in own | types.keys | types.reservation_keys or LABELS.is_restricted(key):
            continue
        candidates = [other for other in sorted(known) if _name_of(other) == _name_of(key)]
        # A key in a user's own domain may well share a name with a well-known one, and mean something else.
        alike = (c for c in candidates if is_owned_label(key) or values_of(c, types.all) & set(entry.values))
        if meant := next(alike, None) or next(iter(get_close_matches(key, known, n=1, cutoff=0.9)), None):
            message = (
                f"{entry.key} is no label that Karpenter knows in this pool, so the requirement rules out no "
                f"instance type, and only puts a label on the nodes. Use {meant}, if that was meant."
            )
            yield Finding(
                code=UNKNOWN_LABEL,
                severity=Severity.WARNING,
                subject=model.subject,
                key=entry.key,
                message=message,
            )


def _name_of(key: str) -> str:
    return re.sub("[^a-z]", "", key.rpartition("/")[2].lower())
