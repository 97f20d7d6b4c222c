"""The workloads whose Pending pods are certain to get no node."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from poolfit.api.v1alpha1.status import PoolReport
from poolfit.api.verdict import Cause
from poolfit.findings.min_values import MIN_VALUES_UNSATISFIED
from poolfit.findings.workloads import blocked
from poolfit.verdicts.verdicts import Urgency, Verdicts

# A CronJob names each Job after itself and the minutes since 1970. No date looks like those.
_RUN_OF_CRON_JOB = re.compile(r"Job/(.+)-(?:2[5-9]|[3-9][0-9])[0-9]{6}")


@dataclass(frozen=True, slots=True, order=True)
class BlockedWorkload:
    kind: str
    namespace: str
    name: str
    cause: Cause
    why: str
    nearest_pool: str

    @property
    def owner(self) -> str:
        return f"{self.kind}/{self.namespace}/{self.name}"


def lasting_owner(owner: str) -> str:
    """All the runs of a CronJob are one workload."""
    return f"CronJob/{run[1]}" if (run := _RUN_OF_CRON_JOB.fullmatch(owner)) else owner


def blocked_workloads(verdicts: Verdicts, reports: Mapping[str, PoolReport]) -> tuple[BlockedWorkload, ...]:
    """One for each workload, though its pods may have several causes."""
    found = []
    for need, outcome in blocked(verdicts.of_workloads):
        if need.urgency is Urgency.PENDING and outcome.cause:
            kind, namespace, name = lasting_owner(need.owner).split("/", 2)
            pool = outcome.pool or ""
            # Where the pool is at fault, its own finding says why.
            of_pool = reports[pool].findings if pool else ()
            own = (f.message for f in of_pool if (f.code, f.key) == (MIN_VALUES_UNSATISFIED, outcome.key))
            found.append(BlockedWorkload(kind, namespace, name, outcome.cause, next(own, outcome.why), pool))
    return tuple({workload.owner: workload for workload in sorted(found)}.values())
