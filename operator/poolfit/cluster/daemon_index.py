"""The DaemonSets, each with its pods and its revisions."""

from collections.abc import Iterable, Mapping

from poolfit.cluster.daemons import Daemon, make_daemon
from poolfit.cluster.records.daemon_sets import DaemonSet
from poolfit.cluster.records.pods import DaemonPod
from poolfit.cluster.records.revisions import DaemonRevision
from poolfit.cluster.totals import swap
from poolfit.pods.policies import Policies
from poolfit.pods.versions import Rules


class DaemonIndex:
    """Each daemon is worked out when first needed, and again after its template, pods or policies change."""

    def __init__(self, templates: Mapping[str, DaemonSet]) -> None:
        self._templates = templates
        self._pods: dict[str, dict[str, tuple[str, DaemonPod]]] = {}
        self._revisions: dict[str, dict[str, DaemonRevision]] = {}
        self._daemons: dict[str, Daemon] = {}

    def set_pod(self, daemon: str, pod_key: str, pod: tuple[str, DaemonPod] | None) -> None:
        """A pod comes with the time of its creation."""
        pods = self._pods.get(daemon, {})
        swap(pods, pod_key, pod)
        swap(self._pods, daemon, pods or None)
        self._daemons.pop(daemon, None)

    def set_revision(self, daemon: str, revision_key: str, revision: DaemonRevision | None) -> None:
        revisions = self._revisions.get(daemon, {})
        swap(revisions, revision_key, revision)
        swap(self._revisions, daemon, revisions or None)
        self._daemons.pop(daemon, None)

    def adopt_pods(self, other: "DaemonIndex") -> None:
        self._pods = {daemon: dict(pods) for daemon, pods in other._pods.items()}

    def adopt(self, daemons: Iterable[Daemon]) -> None:
        """Those of an equal state, so that none is admitted again until something changes it."""
        self._daemons = {daemon.key: daemon for daemon in daemons}

    def outdate(self, keys: Iterable[str]) -> bool:
        """Returns whether there were any."""
        return bool([self._daemons.pop(key, None) for key in keys])

    def daemons(self, policies: Policies, rules: Rules) -> tuple[Daemon, ...]:
        for key in self._templates.keys() - self._daemons.keys():
            pods, revisions = self._pods.get(key, {}).values(), self._revisions.get(key, {}).values()
            self._daemons[key] = make_daemon(key, self._templates[key], pods, revisions, policies, rules)
        return tuple(self._daemons[key] for key in sorted(self._templates))
