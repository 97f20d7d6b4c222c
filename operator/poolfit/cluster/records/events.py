"""What is kept of an Event: that the scheduler found no node for a pod, or the cloud none for Karpenter."""

from poolfit.api.output.explanation import SchedulerEvent
from poolfit.api.v1alpha1.snapshot import IDENTITY, keep
from poolfit.cluster.records.node_claims import LaunchFailure, Stage, without_account
from poolfit.schema import Manifest, Model, Moment, parse

NO_CAPACITY_FIELDS = keep(
    *("reason", "eventTime", "lastTimestamp"),
    metadata=keep(*IDENTITY, "creationTimestamp"),
    involvedObject=keep("kind", "name"),
    message=without_account,
)


class _Involved(Model):
    kind: str = ""
    namespace: str = "default"
    name: str = ""


class _Series(Model):
    last_observed_time: str = ""


class _Event(Model):
    message: str = ""
    involved_object: _Involved = _Involved()
    event_time: str = ""
    last_timestamp: str = ""
    series: _Series = _Series()


class _Metadata(Model):
    creation_timestamp: Moment | None = None


class _ClaimEvent(Model):
    metadata: _Metadata = _Metadata()
    message: str = ""
    involved_object: _Involved = _Involved()
    event_time: Moment | None = None
    last_timestamp: Moment | None = None


def read_no_capacity(manifest: Manifest) -> LaunchFailure | None:
    """Its NodeClaim is gone, and was named after its pool."""
    event = parse(_ClaimEvent, manifest)
    name = event.involved_object.name
    if event.involved_object.kind != "NodeClaim":
        return None
    since = event.last_timestamp or event.event_time or event.metadata.creation_timestamp
    message = without_account(event.message.removeprefix(f"NodeClaim {name} event: "))
    return LaunchFailure(name, name.rpartition("-")[0], Stage.CAPACITY, since, message)


def read_event(manifest: Manifest) -> SchedulerEvent | None:
    event = parse(_Event, manifest)
    involved = event.involved_object
    if involved.kind != "Pod":
        return None
    time = max(event.event_time, event.last_timestamp, event.series.last_observed_time)
    return SchedulerEvent(pod=f"{involved.namespace}/{involved.name}", time=time, message=event.message)
