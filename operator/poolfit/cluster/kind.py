"""All that poolfit needs to know of one Kubernetes kind."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from http import HTTPStatus
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote

from poolfit.api import GROUP
from poolfit.api.v1alpha1.snapshot import FieldRule
from poolfit.pods.policies import Policies
from poolfit.pods.versions import Rules
from poolfit.schema import FieldError, Manifest, field_at

Record = TypeVar("Record")


class ReadContext(NamedTuple):
    """What a reader may need beside the manifest."""

    namespace: str
    policies: Policies
    rules: Rules


@dataclass(frozen=True, eq=False, repr=False)
class Kind(Generic[Record]):
    """Files, lists, watches, snapshots, `diff` and the chart's RBAC all follow from this."""

    api_version: str
    kind: str
    plural: str
    _: KW_ONLY
    read: Callable[[Manifest, ReadContext], Record | None]
    """Raises InvalidObject. None stands for an object that bears on nothing."""
    snapshot_fields: Mapping[str, FieldRule]
    """Beside the object's identity. They must hold all that `read` reads, and no secret."""
    more_in_snapshot: Callable[[Manifest, Record, dict[str, Any]], None] | None = None
    """Adds to a snapshot's item what only some objects of the kind need."""
    labelled_at: tuple[str, ...] | None = None
    """The path to the object or template whose labels selectors read. A snapshot keeps the ones they do."""
    namespaced: bool = False
    optional: bool = False
    """Its CRD is another project's, and may come and go."""
    dispensable: bool = False
    """A refusal to list it is no failure, so that a role which was written without it keeps working."""
    prunable: bool = True
    """False where the cluster makes the objects itself, so that no file's absence means that one is to go."""
    fault_is_reported: bool = False
    """The analysis reads `ClusterState.unreadable` for it, so a change there makes every pool stale."""
    applied_over: Callable[[Record, Record], Record] | None = None
    """From a manifest's record and the stored one that it replaces, what the cluster would then hold."""
    refusals: Callable[[Manifest], Iterable[FieldError]] | None = None
    """Why Karpenter would not accept a manifest. It is judged as written all the same."""
    alias: str | None = None
    short_name: str | None = None
    older_versions: tuple[str, ...] = ()
    """Of its group. Files may have these too."""
    only_name: str | None = None
    """Objects by any other name are not read, and the role need not allow them."""
    only_reason: str | None = None
    """Of Events."""
    only_namespace: str | None = None
    """A cluster is asked for no other."""
    label_selector: str | None = None

    @property
    def selectors(self) -> dict[str, str]:
        """For the query of each list and watch."""
        return self.selectors_of(None)

    def selectors_of(self, name: str | None) -> dict[str, str]:
        fields = {
            "metadata.namespace": self.only_namespace,
            "metadata.name": self.only_name or name,
            "reason": self.only_reason,
        }
        by_fields = ",".join(f"{field}={value}" for field, value in fields.items() if value)
        given = {"fieldSelector": by_fields, "labelSelector": self.label_selector}
        return {parameter: selector for parameter, selector in given.items() if selector}

    def selects(self, manifest: Manifest) -> bool:
        """Of the objects in a file."""
        is_named = self.only_name in (None, field_at(manifest, "metadata", "name"))
        return is_named and self.only_reason in (None, manifest.get("reason"))

    @property
    def title(self) -> str:
        """The kind, told apart from another of the same name."""
        return self.alias or self.kind

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def crd(self) -> str | None:
        return f"{self.plural}.{self.group}" if self.optional or self.group == GROUP else None

    @property
    def name(self) -> str:
        """As kubectl takes it."""
        return self.crd or self.plural

    @property
    def path(self) -> str:
        return self.path_in(None)

    def path_in(self, namespace: str | None) -> str:
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and self.namespaced else ""
        return f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.plural}"

    def can_do_without(self, status: int | None) -> bool:
        """Whether a read that failed with this status is no reason to stop."""
        return self.dispensable and status == HTTPStatus.FORBIDDEN

    def is_read_from(self, api_version: object) -> bool:
        return api_version in (self.api_version, *(f"{self.group}/{older}" for older in self.older_versions))

    def key(self, namespace: object, name: str) -> str:
        return f"{namespace or 'default'}/{name}" if self.namespaced else name

    def __repr__(self) -> str:
        return self.title
