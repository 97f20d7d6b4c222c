"""Why a pod is left with too few values for minValues, and what to change."""

from poolfit.cluster.records.pod_requirements import PodRequirements
from poolfit.pools.bits import union
from poolfit.pools.new_node import PodFit, PodFitter, has_enough
from poolfit.quantities import PODS
from poolfit.scheduling.affinity import Clause
from poolfit.scheduling.requirements import Requirement
from poolfit.simulator.launch import Launch
from poolfit.verdicts.constraints import title_of
from poolfit.verdicts.funnel import nearest_miss, port_holders
from poolfit.wording import counted, listed, readable, sentence


def values_left(key: str, pod_fit: PodFit) -> list[str]:
    return sorted(
        value for value, carriers in pod_fit.selection.values[key].items() if carriers & pod_fit.types
    )


def lacking_carriers(key: str, pod_fit: PodFit) -> int:
    """The types whose value of the key the pod does not get."""
    return union(
        carriers for carriers in pod_fit.selection.values[key].values() if not carriers & pod_fit.types
    )


def why_broken(fitter: PodFitter, pod: PodRequirements, launch: Launch, key: str) -> str:
    """The cause, the numbers and a remedy."""
    pod_fit = launch.fit
    required, left = fitter.required[key], values_left(key, pod_fit)
    count = f"{counted(len(left), 'value')} of {key} ({listed(left)}), where minValues is {required}"
    lower = f"lower minValues to {len(left)}" if len(left) > 1 else "remove minValues from that key"
    if key not in fitter.satisfiable_keys:
        return f"minValues for {key} cannot be met for any pod. `poolfit check` says why."
    steps = [(r, f"its node selection ({r})", "Widen the selection") for r in pod_fit.own]
    steps += ((r, f"{pod.source_of(r)} ({r})", "Give it a pool of its own") for r in pod_fit.of_volumes)
    steps += (
        (Requirement.of(rule.term.key, "In", pin), title_of(rule.term), "Give it a pool of its own")
        for rule, pin in launch.pins
        if pin
    )
    applied: Clause = ()
    for requirement, cause, remedy in steps:
        applied += (requirement,)
        selection = fitter.selection(applied)
        if not has_enough(selection.values[key].values(), selection.types & fitter.index.usable, required):
            return f"{cause} leaves only {count}. {remedy}, or {lower}."
    lacking = lacking_carriers(key, pod_fit)
    if miss := nearest_miss(fitter, pod, pod_fit, lacking):
        wish = _smaller_request(pod, pod_fit, key, required) or f"less {' and '.join(sorted(miss.short_by))}"
        why = f"its size leaves only {count}. {sentence(str(miss))}"
        return f"{why}. Request {wish}, allow larger types, or {lower}."
    if holders := port_holders(fitter, pod, lacking):
        return (
            f"its host ports, which {holders} also needs, leave only {count}. Use another port, or {lower}."
        )
    return f"it leaves only {count}. Allow more types, or {lower}."


def _smaller_request(pod: PodRequirements, pod_fit: PodFit, key: str, required: int) -> str | None:
    """What would do, if lowering one request is enough."""
    size, selection = pod.footprint, pod_fit.selection

    def is_enough(types: int) -> bool:
        return has_enough(selection.values[key].values(), types & selection.types, required)

    limits = (
        (name, selection.free.most(name, is_enough, size, pod.host_ports))
        for name in sorted(size)
        if name != PODS
    )
    return next((f"at most {readable(name, most)} of {name}" for name, most in limits if most), None)
