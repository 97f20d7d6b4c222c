"""What is kept of an Event: only the scheduler's word that a pod has no node."""

from poolfit.api.output.explanation import SchedulerEvent
from poolfit.schema import Manifest, Model, parse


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


def read_event(manifest: Manifest) -> SchedulerEvent | None:
    event = parse(_Event, manifest)
    involved = event.involved_object
    if (event.reason, involved.kind) != ("FailedScheduling", "Pod"):
        return None
    time = max(event.event_time, event.last_timestamp, event.series.last_observed_time)
    return SchedulerEvent(pod=f"{involved.namespace}/{involved.name}", time=time, message=event.message)
