"""The findings on launches that fail, and on Nodes that do not start or have stopped."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cluster.records.node_claims import LONGEST_START_SECONDS, Stage
from poolfit.cluster.records.nodes import Node, is_starting, is_unready
from poolfit.findings.base import PoolScope, check
from poolfit.findings.codes import Code
from poolfit.scheduling import labels
from poolfit.scheduling.taints import Taint, is_lasting
from poolfit.simulator.starting import age_of, failures_in, is_overdue, is_startup_taint
from poolfit.verdicts.waiting import MEND_THE_NODE, REMEDIES, by_zone, what_failed, what_it_awaits
from poolfit.wording import counted, listed

LAUNCH_FAILED = Code(
    "LaunchFailed",
    "Error.",
    "A NodeClaim of the pool could not launch, got no capacity, or did not register in time.",
    "Fix what the cloud's message names, or allow more types, zones and capacity types.",
)
NODE_NOT_INITIALIZED = Code(
    "NodeNotInitialized",
    "Warning.",
    "A Node has waited too long for a resource or a startup taint, or has a taint that its pool lacks.",
    "Fix the DaemonSet or node image that it waits for, or add the taint to startupTaints.",
)
NODES_NOT_READY = Code(
    "NodesNotReady",
    "Warning. Error if no Node of a zone is Ready.",
    "Nodes of the pool are not Ready, so they take no pod.",
    "Repair or delete the Nodes. For a whole zone, look at the cloud's status first.",
)

# A node group's Node has no label that says when it has started.
_BOOT_SECONDS = 180
_OF_A_START = re.compile("not-?ready|start|uninitialized", re.IGNORECASE)


@check(PoolScope, LAUNCH_FAILED, order=1)
def launch_failed(scope: PoolScope) -> Iterator[Finding]:
    if not (failures := failures_in(scope.cluster, scope.model)):
        return
    first, *others = failures
    message = f"{what_failed(scope.cluster, first)}. "
    if others:
        message += f"{counted(len(others), 'other NodeClaim')} failed too. "
    if any(failure.stage is Stage.LAUNCH for failure in failures):
        message += "While a NodeClaim is not launched, Karpenter makes no other, in any pool. "
    message += REMEDIES[first.stage]
    yield Finding(code=LAUNCH_FAILED, severity=Severity.ERROR, subject=scope.model.subject, message=message)


@check(PoolScope, NODES_NOT_READY, order=2)
def nodes_not_ready(scope: PoolScope) -> Iterator[Finding]:
    unready = {s.name: s.node for s in scope.view.nodes if is_unready(s.node) and not _may_be(scope, s.node)}
    if not unready:
        return
    zones = Counter(node.labels.get(labels.ZONE, "") for node in unready.values())
    down = sorted(zones.keys() & scope.cluster.unready_zones.keys())
    verb = "is" if len(unready) == 1 else "are"
    message = (
        f"{len(unready)} of {counted(len(scope.view.nodes), 'Node')} {verb} not Ready: {by_zone(zones)} "
    )
    message += f"({listed(sorted(unready), most=3)}). "
    if down:
        message += f"No Node of the cluster is Ready in {listed(down)}. Look at the cloud's status there."
    else:
        message += "They take no pod. Repair or delete them."
    severity = Severity.ERROR if down else Severity.WARNING
    yield Finding(code=NODES_NOT_READY, severity=severity, subject=scope.model.subject, message=message)


def _may_be(scope: PoolScope, node: Node) -> bool:
    """Unready, as it is leaving or booting."""
    age = age_of(scope.cluster, node)
    is_young = age is not None and age < _BOOT_SECONDS
    return node.deleting or (is_young and node.readiness == "False" and labels.NODEPOOL not in node.labels)


@check(PoolScope, NODE_NOT_INITIALIZED, order=105)
def node_not_initialized(scope: PoolScope) -> Iterator[Finding]:
    view, model = scope.cluster, scope.model
    overdue = [state for state in scope.view.nodes if is_overdue(view, model, state)]
    if not overdue:
        return
    first, *others = sorted(overdue, key=lambda state: (state.node.created or 0, state.name))
    message = f"{what_it_awaits(view, model, first)}. "
    if others:
        message += f"Nor {'is' if len(others) == 1 else 'are'} {listed((s.name for s in others), most=3)}. "
    message += f"Karpenter keeps such a Node forever, and counts on its room. {MEND_THE_NODE}"
    yield Finding(
        code=NODE_NOT_INITIALIZED, severity=Severity.WARNING, subject=model.subject, message=message
    )


@check(PoolScope, NODE_NOT_INITIALIZED, order=106)
def undeclared_startup_taints(scope: PoolScope) -> Iterator[Finding]:
    model, carriers = scope.model, defaultdict(list)
    if not (model.inputs.is_karpenters and model.inputs.has_template):
        return
    new = [state for state in scope.view.nodes if _is_new(scope, state.node)]
    starting = {state.name for state in new if is_starting(state.node)}
    for state in new:
        for taint in (taint for taint in state.node.taints if _is_undeclared(scope, taint)):
            carriers[taint.key, str(taint)].append(state.name)
    for (key, written), names in sorted(carriers.items()):
        # One Node that has started may have got it since, as for maintenance.
        if not (starting.intersection(names) or len(names) == len(new) > 1 or _OF_A_START.search(key)):
            continue
        message = (
            f"New Nodes ({listed(sorted(names), most=3)}) have the taint {written}, which the pool's "
            "startupTaints lack. Karpenter takes it to be there for good, and launches a second node for "
            "the same pods. Add it to spec.template.spec.startupTaints."
        )
        yield Finding(
            code=NODE_NOT_INITIALIZED,
            severity=Severity.WARNING,
            subject=model.subject,
            key=key,
            message=message,
        )


def _is_new(scope: PoolScope, node: Node) -> bool:
    """Karpenter calls a Node initialized whatever taints it does not know of."""
    is_of_old_template = scope.view.drift and scope.view.drift.causes
    if node.deleting or node.is_in_flight or is_of_old_template:
        return False
    age = age_of(scope.cluster, node)
    return is_starting(node) or (age is not None and age < LONGEST_START_SECONDS)


def _is_undeclared(scope: PoolScope, taint: Taint) -> bool:
    inputs = scope.model.inputs
    known = (*scope.model.pool.taints, inputs.node_class and inputs.node_class.device_taint)
    if taint.effect == "PreferNoSchedule" or any(each and each.key == taint.key for each in known):
        return False
    return is_lasting(taint) and not is_startup_taint(taint, [inputs.launch.template.spec])
