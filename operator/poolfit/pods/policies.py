"""The LimitRanges and RuntimeClasses of a cluster."""

from dataclasses import dataclass, field

from poolfit.pods.admission import Admission, run_admission
from poolfit.pods.limit_ranges import LimitRange
from poolfit.pods.runtime_classes import RuntimeClass, read_runtime_class
from poolfit.pods.versions import Rules
from poolfit.pods.workloads import Workload


@dataclass(slots=True)
class Policies:
    """What admission applies to a new pod."""

    partial: bool = False
    """Read from files, which may simply leave RuntimeClasses out."""
    limit_ranges: dict[str, LimitRange] = field(default_factory=dict)
    """By `namespace/name`."""
    runtime_classes: dict[str, RuntimeClass] = field(default_factory=dict)

    def admit(self, namespace: str, workload: Workload, rules: Rules) -> Admission:
        # The server applies a namespace's LimitRanges in no fixed order; by name is at least repeatable.
        keys = sorted(key for key in self.limit_ranges if key.startswith(f"{namespace}/"))
        classes = self.runtime_classes
        if assumed := self.assumed_class(workload):
            overhead = {"podFixed": workload.spec.overhead}
            classes = {assumed: read_runtime_class({"metadata": {"name": assumed}, "overhead": overhead})}
        return run_admission(workload, rules, [self.limit_ranges[key] for key in keys], classes)

    def assumed_class(self, workload: Workload) -> str | None:
        """The workload's class, if the input shows none at all. It is taken to exist and add nothing."""
        unknown = self.partial and not self.runtime_classes and not workload.is_admitted
        return (workload.spec.runtime_class_name or None) if unknown else None
