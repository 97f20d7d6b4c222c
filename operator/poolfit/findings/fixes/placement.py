"""Fixes to where a workload may go: tolerations, selectors and spread."""

from collections.abc import Iterator
from difflib import get_close_matches

from poolfit.api.verdict import Cause
from poolfit.findings.fixes.base import FixScope, Reach, Versions, candidate, shown
from poolfit.findings.fixes.requirements import REQUIREMENTS
from poolfit.json_patch import END, Operation, Path, setting, settings, value_at
from poolfit.pods.workloads import template_path
from poolfit.providers.registry import LABELS, is_owned_label
from poolfit.scheduling import labels
from poolfit.scheduling.requirements import Requirement
from poolfit.scheduling.taints import tolerated
from poolfit.simulator.launch import alone
from poolfit.wording import listed

_OF_IMAGES = (labels.ARCH, labels.OS)
_LABELLED = (
    "It gives up the isolation that the label stands for: every pod that selects it can then run here, "
    "whether these nodes are fit for it or not."
)
REQUIRED_TERMS = (
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
)


def pod_spec_path(owner: str) -> Path:
    return (*template_path(owner.partition("/")[0]), "spec")


def tolerate(scope: FixScope) -> Iterator[Versions]:
    if not scope.owner:
        return
    tolerations = scope.workloads[0].requirements.tolerations
    if taints := [taint for taint in scope.model.pool.taints if not tolerated([taint], tolerations)]:
        at = (*pod_spec_path(scope.owner), "tolerations", END)
        entries = (
            {"key": t.key, **({"value": t.value} if t.value else {"operator": "Exists"}), "effect": t.effect}
            for t in taints
        )
        operations = settings(scope.manifests[scope.owner], ((at, entry) for entry in entries))
        description = f"Let {scope.owner} tolerate {listed(map(str, taints))}"
        caveat = f"It gives up the isolation of {scope.view.pool.name}, whose taint keeps such pods out."
        yield [candidate(description, scope.owner, operations, Reach.WORKLOAD, caveat)]


def _unmet_selectors(scope: FixScope, owner: str) -> Iterator[tuple[Path, str, str]]:
    """Each entry of its nodeSelector that the pool does not have."""
    at = (*pod_spec_path(owner), "nodeSelector")
    for key, value in (value_at(scope.manifests[owner], at) or {}).items():
        wanted = Requirement.of(LABELS.normalized(key), "In", [str(value)])
        if not scope.model.fitter.selection((wanted,)).types:
            yield (*at, key), key, str(value)


def _unmet_affinities(scope: FixScope, owner: str) -> Iterator[tuple[Path, str, str]]:
    """Each value of its required node affinity, where the pool has none of an expression's."""
    at = (*pod_spec_path(owner), *REQUIRED_TERMS)
    for position, term in enumerate(value_at(scope.manifests[owner], at) or ()):
        for place, entry in enumerate(term.get("matchExpressions") or ()):
            values = list(map(str, entry.get("values") or ())) if entry.get("operator") == "In" else []
            wanted = Requirement.of(LABELS.normalized(entry["key"]), "In", values)
            for n, value in enumerate(() if scope.model.fitter.selection((wanted,)).types else values):
                yield (*at, position, "matchExpressions", place, "values", n), entry["key"], value


def correct_selector(scope: FixScope) -> Iterator[Versions]:
    """A key or value that looks like a misspelling of one that the pool has."""
    if not (owner := scope.owner):
        return
    caveat, own = (
        f"It then runs in {scope.view.pool.name}.",
        scope.view.inputs.launch.template.metadata.labels,
    )
    for at, key, value in (*_unmet_selectors(scope, owner), *_unmet_affinities(scope, owner)):
        if scope.may_lack_pool and is_owned_label(key):
            continue  # the names of pools, groups and zones are all alike
        known = sorted(scope.model.fitter.domains(LABELS.normalized(key)))
        for other in get_close_matches(value, known, n=1, cutoff=0.7) if key not in _OF_IMAGES else ():
            description = f"In {owner}, select {key}: {other} in place of {value}"
            yield [candidate(description, owner, [Operation("replace", at, other)], Reach.WORKLOAD, caveat)]
        keys = [] if known else sorted(name for name in own if own[name] == value)
        for other in get_close_matches(key, keys, n=1, cutoff=0.8):
            renamed = [Operation("add", (*at[:-1], other), value), Operation("remove", at)]
            steps = renamed if at[-1] == key else [Operation("replace", (*at[:-2], "key"), other)]
            yield [
                candidate(
                    f"In {owner}, select {other} in place of {key}", owner, steps, Reach.WORKLOAD, caveat
                )
            ]


def select_pool(scope: FixScope) -> Iterator[Versions]:
    """Karpenter tries no other pool once it has chosen one, even if the launch there fails."""
    owner, need = scope.owner, scope.need
    if not (owner and need and need.trace.chosen):
        return
    at = (*pod_spec_path(owner), "nodeSelector", labels.NODEPOOL)
    for name, other in scope.verdicts.pools.by_name.items():
        launch = (
            other.model.provisions and other.model is not scope.model and alone(other.model, need.trace.pod)
        )
        if launch and not launch.failure:
            operation = setting(scope.manifests[owner], at, other.model.inputs.follows or name)
            caveat = "Its pods can then run in no other pool."
            yield [
                candidate(f"In {owner}, select the pool {name}", owner, [operation], Reach.WORKLOAD, caveat)
            ]


def drop_selector(scope: FixScope) -> Iterator[Versions]:
    if scope.owner and (unmet := list(_unmet_selectors(scope, scope.owner))):
        selected = listed(f"{key}: {value}" for _, key, value in unmet)
        operations = (Operation("remove", at) for at, *_ in unmet)
        description = f"In {scope.owner}, stop selecting {selected}"
        caveat = "It gives up the isolation of its pods, which may then run on any node that they tolerate."
        yield [candidate(description, scope.owner, operations, Reach.WORKLOAD, caveat)]


def give_label(scope: FixScope) -> Iterator[Versions]:
    """One that no instance type has a part in."""
    fitter, pool = scope.model.fitter, scope.pool
    if not (scope.workloads and scope.workloads[0].requirements.clauses and pool in scope.manifests):
        return
    lacking = {
        r.key: min(r.values)
        for r in scope.workloads[0].requirements.clauses[0]
        if r.values and not r.complement and not is_owned_label(r.key) and fitter.refuses((r,))
    }
    template = scope.view.inputs.launch.template
    listing = {spec.key: n for n, spec in enumerate(template.spec.requirements) if spec.operator == "In"}
    places: list[tuple[Path, str]] = [
        (
            (*REQUIREMENTS, listing[key], "values", END)
            if key in listing
            else ("spec", "template", "metadata", "labels", key),
            value,
        )
        for key, value in lacking.items()
    ]
    if lacking and not lacking.keys() & template.metadata.labels.keys():
        description = f"Give {shown(pool)} the label {listed(f'{k}: {v}' for k, v in lacking.items())}"
        yield [candidate(description, pool, settings(scope.manifests[pool], places), Reach.NODES, _LABELLED)]


def state_labels(scope: FixScope) -> Iterator[Versions]:
    """Karpenter overlooks the daemons that select a label which nodes gain after boot."""
    model, pool, gained = scope.model, scope.pool, dict[str, str]()
    known = {*(model.pool.karpenter_labels or ()), *model.pool.types.keys}
    for daemon in (daemon for daemon in model.daemons if daemon.clauses and not daemon.is_static):
        unknown = (
            [r for r in clause if r.key not in known and not r.is_negative] for clause in daemon.clauses
        )
        gained |= {r.key: min(r.values or ["true"]) for r in min(unknown, key=len)}
    if gained and pool in scope.manifests and not any(map(is_owned_label, gained)):
        places = ((("spec", "template", "metadata", "labels", key), value) for key, value in gained.items())
        description = f"Give {shown(pool)} the label {listed(f'{k}: {v}' for k, v in gained.items())}"
        yield [candidate(description, pool, settings(scope.manifests[pool], places), Reach.NODES, _LABELLED)]


def soften_spread(scope: FixScope) -> Iterator[Versions]:
    if not scope.owner or scope.finding.cause != Cause.TOPOLOGY_SPREAD:
        return
    manifest, at = scope.manifests[scope.owner], (*pod_spec_path(scope.owner), "topologySpreadConstraints")
    for position, entry in enumerate(value_at(manifest, at) or ()):
        if entry.get("whenUnsatisfiable") == "DoNotSchedule":
            operations = [setting(manifest, (*at, position, "whenUnsatisfiable"), "ScheduleAnyway")]
            operations += [Operation("remove", (*at, position, "minDomains"))] * ("minDomains" in entry)
            description = f"In {scope.owner}, make the spread over {entry.get('topologyKey')} ScheduleAnyway"
            caveat = "It loses protection: its pods may then crowd into one domain, and be lost together."
            yield [candidate(description, scope.owner, operations, Reach.PROTECTION, caveat)]
