"""What a change does to requests, and to the settings that say what Karpenter may disrupt."""

import json
from collections.abc import Iterator

from poolfit.api.output.diff import DisruptionChange, RequestChange
from poolfit.cluster.records.karpenter import PREFERENCE_POLICY, SPOT_TO_SPOT
from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.cluster.view import ClusterView, PoolView
from poolfit.scheduling.labels import DO_NOT_DISRUPT
from poolfit.simulator.demand import run_templates, running_pods

# As the server fills them in, so that a stored pool and its manifest are alike.
_DEFAULTS = {
    "consolidationPolicy": "WhenEmptyOrUnderutilized",
    "consolidateAfter": "0s",
    "budgets": [{"nodes": "10%"}],
}


def request_changes(before: ClusterView, after: ClusterView) -> Iterator[RequestChange]:
    was, running = _templates(before), running_pods(before)
    for owner, pod in sorted(_templates(after).items()):
        if owner in was:
            earlier = was[owner].footprint
        else:  # smaller than its pods, it may only lack what webhooks add
            sizes = (workload.requirements.footprint for workload in running[owner])
            earlier = next((size for size in sizes if not size.holds(pod.footprint)), pod.footprint)
        if earlier != pod.footprint:
            yield RequestChange(subject=owner, before=earlier, after=pod.footprint)


def disruption_changes(before: ClusterView, after: ClusterView) -> Iterator[DisruptionChange]:
    was, now = _settings(before), _settings(after)
    for subject in sorted(was.keys() | now.keys()):
        old, new = was.get(subject, {}), now.get(subject, {})
        if (old and new) or subject.startswith("PodDisruptionBudget/"):
            for field in (field for field in {**old, **new} if old.get(field) != new.get(field)):
                yield DisruptionChange(
                    subject=subject, field=field, before=old.get(field), after=new.get(field)
                )


def _templates(view: ClusterView) -> dict[str, PodRequirements]:
    return {template.workload.owner: template.workload.requirements for template in run_templates(view)}


def _settings(view: ClusterView) -> dict[str, dict[str, str | None]]:
    annotated = {owner: pod.do_not_disrupt for owner, pod in _templates(view).items()}
    annotated |= {f"Node/{state.name}": state.node.do_not_disrupt for state in view.nodes}
    found = {subject: {DO_NOT_DISRUPT: "true" if is_set else None} for subject, is_set in annotated.items()}
    for name, pool in view.pools.items():
        if isinstance(pool, PoolView) and pool.inputs.is_karpenters:
            given = _DEFAULTS | pool.inputs.launch.disruption
            found[f"NodePool/{name}"] = {f"disruption.{field}": _text(given[field]) for field in _DEFAULTS}
            found["Karpenter"] = {
                SPOT_TO_SPOT: "false" if pool.inputs.karpenter.is_off(SPOT_TO_SPOT) else "true",
                PREFERENCE_POLICY: pool.inputs.karpenter.variables.get(PREFERENCE_POLICY) or "Respect",
            }
    for key, budget in view.budgets.items():
        found[f"PodDisruptionBudget/{key}"] = {
            "selector": ", ".join(sorted(map(str, budget.selector))) or "every pod",
            "minAvailable": _text(budget.min_available),
            "maxUnavailable": _text(budget.max_unavailable),
            "unhealthyPodEvictionPolicy": "AlwaysAllow" if budget.lets_unready_go else None,
        }
    return found


def _text(value: object) -> str | None:
    if isinstance(value, list):
        value = [
            {str(name): str(v) for name, v in each.items()} if isinstance(each, dict) else str(each)
            for each in value
        ]
        return json.dumps(value, sort_keys=True).replace('"', "")
    return None if value is None else str(value)
