"""Manifests in files → a reading."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import Any

from poolfit.api import API_VERSION, GROUP
from poolfit.api.output.errors import InputError, Skipped, file_and_line
from poolfit.api.v1alpha1.snapshot import SNAPSHOT, WORKLOADS, SnapshotHeader, unfilled_of
from poolfit.cluster.kind import Kind
from poolfit.cluster.kinds import (
    KINDS,
    NAMESPACE,
    POD,
    SHAPING_NODES,
    TEMPLATES,
    WATCHED,
)
from poolfit.pods.versions import rules_for
from poolfit.schema import Document, entries_at, field_at, parse, suggestion, text_at
from poolfit.sources.label_keys import mark, metadata_of
from poolfit.sources.manifests import is_snapshot, manifests_in
from poolfit.sources.owners import as_owner
from poolfit.sources.reading import NAMESAKE, Reading
from poolfit.sources.unfilled import without_unfilled

_OWN_KINDS = [descriptor.kind for descriptor in WATCHED if descriptor.group == GROUP]
# With two versions of one of these, no figure of a pool is certain.


def read_entries(
    reading: Reading,
    entries: Iterable[Document | InputError | Skipped],
    *,
    namespace: str | None = None,
    default_namespace: str | None = None,
    keep_version: bool = True,
) -> None:
    """`namespace` leaves out the objects of other ones. Either takes in the objects that name none."""
    collector = _Collector(reading, namespace, default_namespace or namespace)
    for entry in entries:
        if isinstance(entry, Skipped):
            reading.skipped.append(entry)
        elif isinstance(entry, InputError):
            reading.errors.append(entry)
        else:
            _collect(collector, reading, entry, keep_version=keep_version)
    collector.collect_spare()
    for descriptor, objects in collector.found.items():
        for key, (source, manifest, _) in objects.items():
            readable = without_unfilled(descriptor, manifest, reading.cluster)
            if unfilled_of(readable) and source not in reading.tentative:
                reading.tentative.add(source)
                reading.unfilled.add(source)
            reading.add(source, descriptor, key, readable)
    reading.notes += (f"skipped {n} {kind} of {version}" for (version, kind), n in collector.foreign.items())
    reading.finish()
    reading.excuse_tentative()


def _collect(collector: "_Collector", reading: Reading, document: Document, *, keep_version: bool) -> None:
    try:
        collector.label_keys = _use_header(reading, document, keep_version=keep_version)
    except ValueError as error:
        reading.errors.append(InputError(source=document.source, object=SNAPSHOT, message=str(error)))
        return
    collector.root = document.root
    for source, manifest in manifests_in(document):
        reading.tentative.update([source] * document.is_tentative)
        if document.doubt:
            reading.doubts[file_and_line(source)] = document.doubt
        collector.collect(source, manifest)
    if collector.label_keys is not None and reading.asked:
        for index, manifest in enumerate(entries_at(document.content, WORKLOADS)):
            collector.spare.append(
                (f"{document.source} {WORKLOADS}[{index}]", manifest, collector.label_keys)
            )


def _use_header(reading: Reading, document: Document, *, keep_version: bool) -> frozenset[str] | None:
    """A snapshot also says which Kubernetes it is of, and what is missing. Returns its label keys."""
    content = document.content
    if not isinstance(content, dict) or not is_snapshot(content):
        return None
    if content["apiVersion"] != API_VERSION:
        raise ValueError(f"apiVersion: this release reads {API_VERSION}; upgrade poolfit")
    header = parse(SnapshotHeader, content)
    version = rules_for(header.kubernetes_version).version
    reading.use_snapshot(header, kubernetes_version=None if keep_version else version)
    return frozenset(header.label_keys or ())


class _Collector:
    """Sorts manifests by kind, and refuses those that cannot be told apart or named."""

    def __init__(self, reading: Reading, namespace: str | None, default_namespace: str | None) -> None:
        self.found: dict[Kind[Any], dict[str, tuple[str, dict[str, Any], str]]] = {
            r: {} for r in reading.kinds
        }
        """Each after its source, and before its root."""
        self.spare: list[tuple[str, Any, frozenset[str]]] = []
        """The workloads of snapshots, each between its source and its label keys."""
        self.root = ""
        self._skipped = reading.skipped
        self.foreign: Counter[tuple[str, str]] = Counter()
        self._by_kind: dict[str, list[Kind[Any]]] = {}
        for descriptor in reading.kinds:
            self._by_kind.setdefault(descriptor.kind.lower(), []).append(descriptor)
        self.label_keys: frozenset[str] | None = None
        """The only ones that the document at hand shows, if it is a snapshot."""
        self._reading, self._errors = reading, reading.errors
        self._namespace = namespace
        self._default_namespace = default_namespace

    def collect(self, source: str, manifest: dict[str, Any]) -> None:
        if owner := as_owner(self._reading, manifest):
            if isinstance(owner, str):
                self._skipped.append(Skipped(source=source, message=owner, could_matter=True))
            else:
                self.found.setdefault(owner.kind, {})
                self._add(source, *owner)
            return
        kind, api_version = manifest.get("kind"), manifest.get("apiVersion")
        candidates, group = self._by_kind.get(_folded(kind), []), str(api_version).rpartition("/")[0]
        descriptor = min(candidates, key=lambda c: (c.group != group, not c.selects(manifest)), default=None)
        if descriptor and not descriptor.selects(manifest):
            return
        if descriptor is None:
            if kind is None and {"apiVersion", "metadata", "spec"} <= manifest.keys():
                self._refuse(source, None, "kind", "is required")
            elif group == GROUP and kind not in _OWN_KINDS:
                self._refuse(
                    source, str(kind), "kind", f"poolfit has no such kind{suggestion(str(kind), _OWN_KINDS)}"
                )
        elif descriptor.is_read_from(api_version) and kind != descriptor.kind:
            self._refuse(source, str(kind), "kind", f"must be spelt {descriptor.kind}")
        elif descriptor.is_read_from(api_version):
            self._add(source, descriptor, manifest)
        elif isinstance(api_version, str) and _is_foreign(api_version, descriptor):
            self.foreign[api_version, descriptor.kind] += 1
        elif "metadata" in manifest:  # without it, this is a setting in some chart's values
            self._refuse(source, descriptor.kind, "apiVersion", f"must be {descriptor.api_version}")

    def collect_spare(self) -> None:
        """Those that no file has given."""
        asked = {kind.kind: kind for kind in self._reading.asked}
        for source, manifest, label_keys in self.spare:
            kind, given = asked.get(text_at(manifest, "kind")), field_at(manifest, "metadata")
            if kind and kind.key(text_at(given, "namespace"), text_at(given, "name")) not in self.found[kind]:
                self.label_keys = label_keys
                self._reading.of_cluster.add(source)
                self._add(source, kind, manifest)

    def _add(self, source: str, descriptor: Kind[Any], manifest: dict[str, Any]) -> None:
        metadata = manifest["metadata"] if isinstance(manifest.get("metadata"), dict) else {}
        name, namespace = metadata.get("name"), metadata.get("namespace") or self._default_namespace
        if descriptor.namespaced and self._namespace not in (None, namespace):
            return
        if not name and metadata.get("generateName"):
            name = f"{metadata['generateName']}{len(self.found[descriptor])}"
        if not name or not isinstance(name, str):
            if descriptor is NAMESPACE and self.root:  # only its labels are read, and no name leads to them
                self._skipped.append(Skipped(source=source, message="is a Namespace with no valid name"))
            else:
                self._refuse(source, descriptor.kind, "metadata.name", "is required, and must be a string")
            return
        key = descriptor.key(namespace, name)
        if self.label_keys is not None and (labelled := metadata_of(descriptor, manifest)) is not None:
            mark(labelled, self.label_keys)
        elif self.label_keys is not None and descriptor.refusals:
            mark(metadata, self.label_keys)
        first_source, first, root = self.found[descriptor].setdefault(key, (source, manifest, self.root))
        if first is manifest or first == manifest:
            return
        title, message = f"{descriptor.title}/{key}", f"differs from the one in {first_source}, which is used"
        if not (root and self.root) or descriptor in SHAPING_NODES:
            self._refuse(source, title, None, f"{message}; remove one of them")
        elif descriptor in (POD, *TEMPLATES) or descriptor.title not in KINDS:
            self._add_namesake(source, descriptor, key, manifest)
        else:  # each is sound alone, as when two bring a Namespace
            matters = descriptor is not NAMESPACE
            self._skipped.append(Skipped(source=source, message=f"{title} {message}", could_matter=matters))

    def _add_namesake(self, source: str, descriptor: Kind[Any], key: str, manifest: dict[str, Any]) -> None:
        """A repository may give two workloads one name, and get their namespaces later. Both are judged."""
        for number in count(2):
            name = f"{key}{NAMESAKE}{number}"
            if self.found[descriptor].setdefault(name, (source, manifest, self.root))[1] == manifest:
                return

    def _refuse(self, source: str, name: str | None, field: str | None, message: str) -> None:
        self._errors.append(InputError(source=source, object=name, field=field, message=message))


def _folded(kind: object) -> str:
    """Loose enough that a mistyped kind is refused, instead of passed over as some other kind."""
    return (
        "".join(filter(str.isalnum, unicodedata.normalize("NFKC", kind))).lower()
        if isinstance(kind, str)
        else ""
    )


def _is_foreign(api_version: str, descriptor: Kind[Any]) -> bool:
    """Whether this is another project's kind of the same name, and not a wrong version of ours."""
    group = api_version.rpartition("/")[0]
    return "." in group and group != descriptor.group
