"""The kinds that poolfit reads, and where the API serves them."""

from dataclasses import dataclass
from urllib.parse import quote

from poolfit.api import GROUP, VERSION
from poolfit.api.v1alpha1.crd import CATALOG_PLURAL, PLURAL
from poolfit.cluster.state import Kind

KARPENTER_GROUPS = ("karpenter.sh", "karpenter.k8s.aws")


@dataclass(frozen=True, slots=True)
class Resource:
    kind: str
    group: str
    version: str
    plural: str
    namespaced: bool
    alias: str | None = None
    short_name: str | None = None
    field_selector: str | None = None

    @property
    def title(self) -> str:
        """The kind, told apart from another of the same name."""
        return self.alias or self.kind

    @property
    def crd(self) -> str | None:
        return f"{self.plural}.{self.group}" if self.group in (GROUP, *KARPENTER_GROUPS) else None

    @property
    def name(self) -> str:
        return self.crd or self.plural

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def path(self) -> str:
        return self.path_in(None)

    def path_in(self, namespace: str | None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and self.namespaced else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.plural}"

    def key(self, namespace: object, name: str) -> str:
        return f"{namespace or 'default'}/{name}" if self.namespaced else name


NODE_POOLS = Resource(Kind.NODE_POOL, GROUP, VERSION, PLURAL, namespaced=False)
_DAEMON_SETS = Resource(Kind.DAEMON_SET, "apps", "v1", "daemonsets", namespaced=True, short_name="ds")
_PODS = Resource(Kind.POD, "", "v1", "pods", namespaced=True, short_name="po")

POLICIES = (
    Resource(Kind.LIMIT_RANGE, "", "v1", "limitranges", namespaced=True),
    Resource(Kind.RUNTIME_CLASS, "node.k8s.io", "v1", "runtimeclasses", namespaced=False),
)

# These may be absent, and come and go.
KARPENTER = (
    Resource("NodePool", "karpenter.sh", "v1", "nodepools", namespaced=False, alias=Kind.KARPENTER_POOL),
    Resource(Kind.NODE_CLASS, "karpenter.k8s.aws", "v1", "ec2nodeclasses", namespaced=False),
)

# What a pool's report depends on.
RESOURCES = (
    NODE_POOLS,
    Resource(Kind.INSTANCE_CATALOG, GROUP, VERSION, CATALOG_PLURAL, namespaced=False),
    *KARPENTER,
    *POLICIES,
    _DAEMON_SETS,
    Resource(Kind.NODE, "", "v1", "nodes", namespaced=False),
    Resource(Kind.VOLUME, "", "v1", "persistentvolumes", namespaced=False),
    _PODS,
)

FAILED_SCHEDULING = Resource(
    "Event", "", "v1", "events", namespaced=True, field_selector="reason=FailedScheduling"
)

# Workloads that nodes are launched for.
TEMPLATES = (
    Resource("Deployment", "apps", "v1", "deployments", namespaced=True, short_name="deploy"),
    Resource("ReplicaSet", "apps", "v1", "replicasets", namespaced=True, short_name="rs"),
    Resource("StatefulSet", "apps", "v1", "statefulsets", namespaced=True, short_name="sts"),
    Resource("Job", "batch", "v1", "jobs", namespaced=True),
    Resource("CronJob", "batch", "v1", "cronjobs", namespaced=True, short_name="cj"),
    Resource("ReplicationController", "", "v1", "replicationcontrollers", namespaced=True, short_name="rc"),
    Resource("PodTemplate", "", "v1", "podtemplates", namespaced=True),
)

WORKLOADS = (_PODS, _DAEMON_SETS, *TEMPLATES)


def workload_kind(word: str) -> Resource | None:
    """By any name that kubectl takes for it."""
    name = word.lower().partition(".")[0]
    return next((r for r in WORKLOADS if name in (r.kind.lower(), r.plural, r.short_name)), None)
