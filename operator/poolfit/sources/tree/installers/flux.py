"""Flux's Kustomizations and HelmReleases → what they install."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from poolfit.schema import entries_at, field_at, text_at
from poolfit.sources.tree.charts import RemoteChart
from poolfit.sources.tree.helm import Release
from poolfit.sources.tree.installers.links import Link, LinkedFile, Lookup, as_patches, as_text, present
from poolfit.sources.unfilled import Variables

BOOTSTRAP = "flux-system"


class _References:
    """The ConfigMaps, Secrets and sources that one object refers to."""

    def __init__(self, manifest: dict[str, Any], lookup: Lookup) -> None:
        self._namespace, self._lookup = text_at(manifest, "metadata", "namespace"), lookup
        self.unknown: dict[str, object] = {}
        self.is_any_absent = False

    def find(self, reference: object, kind: str = "") -> dict[str, Any] | None:
        namespace = text_at(reference, "namespace") or self._namespace
        found = self._lookup(text_at(reference, "kind") or kind, namespace, text_at(reference, "name"))
        self.is_any_absent |= found is None
        return found

    def data(self, reference: object) -> dict[str, str]:
        """Even an optional one that the repository lacks may be in the cluster."""
        found, kind = self.find(reference, "ConfigMap"), text_at(reference, "kind") or "ConfigMap"
        if found is None or "sops" in found:
            self.unknown[f"{kind} {text_at(reference, 'name')}"] = found
            return {}
        data = _texts(found.get("data"))
        for key in data if kind == "Secret" else ():
            with suppress(ValueError):
                data[key] = base64.b64decode(data[key]).decode(errors="replace")
        return data | _texts(found.get("stringData"))


def _texts(given: object) -> dict[str, str]:
    return {str(key): as_text(value) for key, value in given.items()} if isinstance(given, dict) else {}


def kustomization_links(manifest: dict[str, Any], lookup: Lookup) -> Iterator[Link]:
    spec, name, references = (
        manifest.get("spec"),
        text_at(manifest, "metadata", "name"),
        _References(manifest, lookup),
    )
    values: dict[str, str] = {}
    for reference in entries_at(spec, "postBuild", "substituteFrom"):
        values |= references.data(reference)
    values |= _texts(field_at(spec, "postBuild", "substitute"))
    awaits_objects, path = references.is_any_absent, text_at(spec, "path") or "."
    fields = _patches(spec) | present(spec, "components", "namePrefix", "nameSuffix")
    namespace = text_at(spec, "targetNamespace")
    yield Link(
        name=name,
        title=f"Kustomization {name}",
        wanted=f"the path {path}",
        path=path,
        origin=present(field_at(references.find(field_at(spec, "sourceRef")), "spec"), "url", "ref"),
        namespace=namespace,
        overrides_namespace=True,
        variables=Variables(
            {key: value.replace("\n", "") for key, value in values.items()},
            are_all_known=bool(values) and not references.unknown,
        ),
        kustomization=fields | ({"namespace": namespace} if fields and namespace else {}),
        may_lack_components=bool(field_at(spec, "ignoreMissingComponents")),
        destination=text_at(spec, "kubeConfig", "secretRef", "name"),
        awaits_objects=awaits_objects,
    )


def release_links(manifest: dict[str, Any], lookup: Lookup) -> Iterator[Link]:
    spec, name, references = (
        manifest.get("spec"),
        text_at(manifest, "metadata", "name"),
        _References(manifest, lookup),
    )
    chart = field_at(spec, "chart", "spec") or {"sourceRef": field_at(spec, "chartRef")}
    if text_at(spec, "chartRef", "kind") == "HelmChart":
        chart = field_at(references.find(field_at(spec, "chartRef")), "spec") or chart
    source = field_at(references.find(field_at(chart, "sourceRef")), "spec")
    kind, chart_name = text_at(chart, "sourceRef", "kind"), text_at(chart, "chart")
    is_in_git = kind in ("GitRepository", "Bucket")
    values, parameters = _values_from(spec, references)
    target = text_at(spec, "targetNamespace")
    namespace = target or text_at(manifest, "metadata", "namespace")
    files = [*map(str, entries_at(chart, "valuesFiles")), *filter(None, [text_at(chart, "valuesFile")])]
    is_optional = bool(field_at(chart, "ignoreMissingValuesFiles"))
    post_renderers = (_patches(field_at(entry, "kustomize")) for entry in entries_at(spec, "postRenderers"))
    yield Link(
        name=name,
        title=f"HelmRelease {name}",
        wanted=f"the chart {chart_name or text_at(chart, 'sourceRef', 'name')}".strip(),
        path=chart_name if is_in_git else None,
        chart=None if is_in_git else _remote_chart(kind, chart, source),
        origin=(present(chart, "chart", "version", "sourceRef"), present(source, "url", "ref")),
        namespace=namespace,
        release=Release(
            name=text_at(spec, "releaseName") or "-".join(filter(None, (target, name)))[:53].rstrip("-"),
            namespace=namespace,
            replaces_defaults=bool(files),
            values=[*values, field_at(spec, "values")],
            parameters=parameters,
            post_renderers=list(filter(None, post_renderers)),
        ),
        value_files=[LinkedFile(file, not is_in_git, is_optional) for file in files],
        destination=text_at(spec, "kubeConfig", "secretRef", "name"),
        not_applied=references.unknown,
        awaits_objects=references.is_any_absent,
    )


def _patches(given: object) -> dict[str, Any]:
    older = as_patches(entries_at(given, "patchesStrategicMerge"), entries_at(given, "patchesJson6902"))
    return present({"patches": [*entries_at(given, "patches"), *older]}, "patches")


def _values_from(spec: object, references: _References) -> tuple[list[str], list[tuple[str, str]]]:
    values, parameters = [], []
    for reference in entries_at(spec, "valuesFrom"):
        text = references.data(reference).get(text_at(reference, "valuesKey") or "values.yaml")
        if text is not None and (target := text_at(reference, "targetPath")):
            is_quoted = text[:1] in ("'", '"') and text[-1] == text[0]
            parameters.append(
                ("--set-string", f"{target}={text[1:-1]}") if is_quoted else ("--set", f"{target}={text}")
            )
        elif text is not None:
            values.append(text)
    return values, parameters


def _remote_chart(kind: str, chart: object, source: object) -> RemoteChart | None:
    address, is_plain_http = text_at(source, "url"), bool(field_at(source, "insecure"))
    if not address.startswith(("http://", "https://", "oci://")):
        return None
    if kind == "HelmRepository":
        return RemoteChart(
            address, text_at(chart, "chart"), as_text(field_at(chart, "version")), is_plain_http
        )
    repository, _, name = address.rstrip("/").rpartition("/")
    if digest := text_at(source, "ref", "digest"):
        return RemoteChart(repository, f"{name}@{digest}", "", is_plain_http)
    version = field_at(source, "ref", "semver") or field_at(source, "ref", "tag")
    return RemoteChart(repository, name, as_text(version).replace("_", "+"), is_plain_http)
