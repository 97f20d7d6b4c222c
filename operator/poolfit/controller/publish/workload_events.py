"""An Event on each blocked workload and on its oldest Pending pod. They are recorded beside the reconcile."""

import asyncio
import contextlib
import hashlib
import logging
import time
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from typing import NamedTuple, NoReturn
from urllib.parse import quote

from poolfit.analysis.blocked_workloads import BlockedWorkload, lasting_owner
from poolfit.cluster.kinds import KINDS, POD
from poolfit.cluster.records.pods import Pod
from poolfit.controller.instruments import Instruments
from poolfit.controller.leader import LeaderApi
from poolfit.controller.publish.events import Notice, event_manifest, events_path, timestamp
from poolfit.controller.publish.status import shortened
from poolfit.findings.workloads import WORKLOAD_BLOCKED
from poolfit.kube.client import Json
from poolfit.kube.errors import AccessError, ApiError
from poolfit.kube.retry import Backoff

log = logging.getLogger(__name__)

# The server drops an Event an hour after its last write.
_RENEW_SECONDS = 1800
# A message holds figures that move with the cluster.
_REWORD_SECONDS = 60
_SECONDS_BETWEEN_EVENTS = 0.1


class _Recorded(NamedTuple):
    workload: BlockedWorkload
    at: float
    uids: tuple[str, ...]
    """Of the workload and the pod."""
    pod_key: str
    pod: Pod | None
    """While this record of one of its pods stands, the workload has not been made anew."""


class WorkloadEvents:
    def __init__(self, api: LeaderApi, pods: Mapping[str, Pod], instruments: Instruments) -> None:
        self._api = api
        self._pods = pods
        self._errors = instruments.errors.labels("record")
        self._blocked: dict[str, BlockedWorkload] = {}
        self._recorded: dict[str, _Recorded] = {}
        self._has_changed = asyncio.Event()

    def follow(self, blocked: Iterable[BlockedWorkload]) -> None:
        """These are now all that are blocked."""
        self._blocked = {workload.owner: workload for workload in blocked}
        self._recorded = {owner: was for owner, was in self._recorded.items() if owner in self._blocked}
        self._has_changed.set()

    async def run(self) -> NoReturn:
        backoff = Backoff(_REWORD_SECONDS)
        while True:
            self._has_changed.clear()
            if error := await self._record_all():
                await asyncio.sleep(backoff.seconds_after(error))
                continue
            backoff = Backoff(_REWORD_SECONDS)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_REWORD_SECONDS):
                    await self._has_changed.wait()

    async def _record_all(self) -> Exception | None:
        """Returns the last failure. One namespace's stops no other."""
        failure = None
        for owner, pod_key in self._pending_pods().items():
            if workload := self._blocked.get(owner):
                try:
                    await self._record(workload, pod_key)
                except Exception as error:  # Events are best effort, as everywhere in Kubernetes
                    failure = error
                    self._errors.inc()
                    is_fault = not isinstance(error, AccessError)
                    log.warning("could not record an Event for %s: %s", owner, error, exc_info=is_fault)
                await asyncio.sleep(_SECONDS_BETWEEN_EVENTS)
        return failure

    def _pending_pods(self) -> dict[str, str]:
        """The key of the oldest for each workload whose Event may be due."""
        due = {owner for owner, workload in self._blocked.items() if self._is_due(workload)}
        due |= {owner for owner, was in self._recorded.items() if self._pods.get(was.pod_key) is not was.pod}
        pending = (
            [(p.created, key, p.shape.owner) for key, p in self._pods.items() if p.is_pending] if due else []
        )
        owners = ((lasting_owner(owner), key) for _, key, owner in sorted(pending, reverse=True))
        return {owner: key for owner, key in owners if owner in due}

    def _is_due(self, workload: BlockedWorkload) -> bool:
        was = self._recorded.get(workload.owner)
        if not was or was.workload.cause is not workload.cause:
            return True
        return time.monotonic() - was.at >= (_RENEW_SECONDS if was.workload == workload else _REWORD_SECONDS)

    async def _record(self, workload: BlockedWorkload, pod_key: str) -> None:
        pod, was = self._pods.get(pod_key), self._recorded.get(workload.owner)
        if not (references := await self._references(workload, pod_key.partition("/")[2])):
            return
        is_kept = was and not self._is_due(workload)
        for uid, involved in references.items():
            if not (was and is_kept and uid in was.uids):
                await self._write(workload, involved)
        said, at = (was.workload, was.at) if was and is_kept else (workload, time.monotonic())
        self._recorded[workload.owner] = _Recorded(said, at, tuple(references), pod_key, pod)

    async def _write(self, workload: BlockedWorkload, involved: Json) -> None:
        notice, now = Notice("Warning", WORKLOAD_BLOCKED, _message(workload)), timestamp()
        # By this name a restart or a new leader finds the Event again. A workload's own may be no legal one.
        digest = hashlib.sha256(f"{workload.owner} {involved['uid']}".encode()).hexdigest()
        name, path = f"poolfit-blocked.{digest[:16]}", events_path(workload.namespace)
        try:
            await self._api.request("POST", path, body=event_manifest({"name": name}, involved, notice, now))
        except ApiError as error:
            if error.status != HTTPStatus.CONFLICT:
                raise
            patch = {"message": notice.message, "lastTimestamp": now}
            await self._api.request(
                "PATCH", f"{path}/{name}", body=patch, content_type="application/merge-patch+json"
            )

    async def _references(self, workload: BlockedWorkload, pod_name: str) -> dict[str, Json]:
        """By uid, by which `kubectl describe` finds an object's Events. Empty if the pod has gone."""
        namespace, query = workload.namespace, {"fieldSelector": f"metadata.name={pod_name}"}
        if not (pods := (await self._api.request("GET", POD.path_in(namespace), query=query))["items"]):
            return {}
        pod = {"apiVersion": "v1", "kind": POD.kind, **pods[0]["metadata"]}
        owner = _controller(pod) or pod
        if owner["kind"] != workload.kind:  # a ReplicaSet or a Job, whose own controller is meant
            owner = await self._controller_of(namespace, owner) or owner
        fields = ("apiVersion", "kind", "name", "uid")
        return {each["uid"]: {"namespace": namespace} | {f: each[f] for f in fields} for each in (owner, pod)}

    async def _controller_of(self, namespace: str, reference: Json) -> Json | None:
        if not (kind := KINDS.get(reference["kind"])):
            return None
        path = f"{kind.path_in(namespace)}/{quote(reference['name'], safe='')}"
        try:
            return _controller((await self._api.request("GET", path))["metadata"])
        except ApiError as error:
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
            return None


def _controller(metadata: Json) -> Json | None:
    return next((owner for owner in metadata.get("ownerReferences", ()) if owner.get("controller")), None)


def _message(workload: BlockedWorkload) -> str:
    is_named = not workload.nearest_pool or f"the nearest pool, {workload.nearest_pool}," in workload.why
    nearest = "" if is_named else f"; the nearest pool is {workload.nearest_pool}"
    text = f"{workload.kind}/{workload.name} gets no node ({workload.cause}){nearest}. {workload.why}"
    return shortened(text)
