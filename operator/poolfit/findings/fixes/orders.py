"""The fixers that several checks share, the least invasive first."""

from poolfit.findings.fixes import belief, limits, nodes, placement, requests, requirements
from poolfit.findings.fixes.base import Fixer

# They make room on the types that a pool has.
FOR_ROOM: list[Fixer] = [
    requests.shrink_daemon,
    nodes.raise_max_pods,
    nodes.lower_reservations,
]

FOR_WORKLOADS: list[Fixer] = [
    limits.raise_limits,
    requirements.widen,
    requirements.drop_zones_without_subnet,
    requirements.further_domains,
    placement.tolerate,
    placement.correct_selector,
    placement.select_pool,
    nodes.grow_disk,
    requests.shrink_workload,
    placement.give_label,
    placement.drop_selector,
    *FOR_ROOM,
    placement.soften_spread,
    requirements.lower_min_values,
]

# For a workload whose own pool may be missing. The others would bend a pool, or drop a selector, to suit it.
WITHOUT_ITS_POOL: list[Fixer] = [placement.tolerate, placement.correct_selector]

FOR_LAUNCH_LOOPS: list[Fixer] = [
    belief.correct_overlay,
    belief.add_overlay,
    requests.state_daemon_requests,
    nodes.state_reservations,
    belief.raise_memory_overhead,
    placement.state_labels,
    nodes.grow_disk,
    placement.select_pool,
    requests.shrink_workload,
]
