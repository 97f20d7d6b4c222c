"""A reading for `poolfit explain`: the picture, one kind of workload, and the scheduler's complaints."""

from collections.abc import Iterable

from poolfit.api.output.explanation import SchedulerEvent
from poolfit.cluster.kinds import FAILED_SCHEDULING, TEMPLATES, Resource
from poolfit.cluster.state import ClusterState
from poolfit.schema import Manifest, Model, parse
from poolfit.sources.reading import PoolReading


class _Involved(Model):
    kind: str = ""
    namespace: str = "default"
    name: str = ""


class _Series(Model):
    last_observed_time: str = ""


class _Event(Model):
    reason: str = ""
    message: str = ""
    involved_object: _Involved = _Involved()
    event_time: str = ""
    last_timestamp: str = ""
    series: _Series = _Series()


class ExplainReading(PoolReading):
    def __init__(self, cluster: ClusterState, kind: Resource | None) -> None:
        super().__init__(cluster)
        wanted = (kind,) if kind and kind in TEMPLATES and kind not in self.resources else ()
        self.resources = (*self.resources, *wanted, FAILED_SCHEDULING)
        self._events: dict[str, list[SchedulerEvent]] = {}

    def latest_event(self, pods: Iterable[str]) -> SchedulerEvent | None:
        return max((e for pod in pods for e in self._events.get(pod, ())), key=lambda e: e.time, default=None)

    def _keep(self, kind: str, key: str, manifest: Manifest) -> None:
        if kind != FAILED_SCHEDULING.kind:
            super()._keep(kind, key, manifest)
            return
        event = parse(_Event, manifest)
        if (event.reason, event.involved_object.kind) == ("FailedScheduling", "Pod"):
            pod = f"{event.involved_object.namespace}/{event.involved_object.name}"
            time = max(event.event_time, event.last_timestamp, event.series.last_observed_time)
            self._events.setdefault(pod, []).append(SchedulerEvent(pod=pod, time=time, message=event.message))
