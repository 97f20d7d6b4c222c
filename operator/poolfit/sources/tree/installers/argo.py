"""Argo CD's Applications → what they install."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from poolfit.schema import entries_at, field_at, text_at
from poolfit.sources.tree.charts import RemoteChart
from poolfit.sources.tree.helm import Release
from poolfit.sources.tree.installers.links import Link, LinkedFile, Lookup, as_text, present
from poolfit.sources.unfilled import Variables

_KUSTOMIZE_FIELDS = (
    "patches",
    "components",
    "namePrefix",
    "nameSuffix",
    "namespace",
    "replicas",
    "commonLabels",
)


def application_links(manifest: dict[str, Any], _lookup: Lookup) -> Iterator[Link]:
    spec, name = manifest.get("spec"), text_at(manifest, "metadata", "name")
    namespace = text_at(spec, "destination", "namespace")
    variables = Variables({"ARGOCD_APP_NAME": name, "ARGOCD_APP_NAMESPACE": namespace})
    for source in entries_at(spec, "sources") or [field_at(spec, "source")]:
        path, chart, helm = text_at(source, "path"), _remote_chart(source), field_at(source, "helm")
        if not (path or chart) and field_at(source, "ref"):
            continue  # it only lends its files to another source
        is_optional = bool(field_at(helm, "ignoreMissingValueFiles"))
        value_files = (variables.filled(str(file)) for file in entries_at(helm, "valueFiles"))
        yield Link(
            name=name,
            title=f"Application {name}",
            wanted=f"the chart {chart.name}" if chart else f"the path {path or '.'}",
            path=None if chart else path or ".",
            chart=chart,
            origin=present(source, "repoURL", "targetRevision"),
            namespace=namespace,
            kustomization=_kustomization(field_at(source, "kustomize")),
            may_lack_components=bool(field_at(source, "kustomize", "ignoreMissingComponents")),
            release=Release(
                name=text_at(helm, "releaseName") or name,
                namespace=text_at(helm, "namespace") or namespace,
                values=[field_at(helm, "valuesObject") or field_at(helm, "values")],
                parameters=[_parameter(entry, variables) for entry in entries_at(helm, "parameters")],
            ),
            value_files=[_file(file, is_optional) for file in value_files],
            file_parameters=[
                (text_at(entry, "name"), _file(text_at(entry, "path"), is_optional=False))
                for entry in entries_at(helm, "fileParameters")
            ],
            destination=_destination(field_at(spec, "destination")),
            recurses=bool(field_at(source, "directory", "recurse")),
            included=_patterns(text_at(source, "directory", "include")) or ["*"],
            excluded=_patterns(text_at(source, "directory", "exclude")),
            not_applied=present(source, "plugin"),
        )


def _remote_chart(source: object) -> RemoteChart | None:
    address, name = text_at(source, "repoURL"), text_at(source, "chart")
    if not name and address.startswith("oci://"):
        address, _, name = address.rpartition("/")
    # An address with no scheme is an OCI registry's.
    repository = address if re.match("(https?|oci)://", address) else f"oci://{address}"
    return RemoteChart(repository, name, as_text(field_at(source, "targetRevision"))) if name else None


def _kustomization(given: object) -> Mapping[str, Any]:
    fields = present(given, *_KUSTOMIZE_FIELDS)
    if labels := fields.pop("commonLabels", None):
        fields["labels"] = [
            {"pairs": labels, "includeSelectors": not field_at(given, "labelWithoutSelector")}
        ]
    if replicas := entries_at(fields, "replicas"):  # Argo CD takes a count in quotes too
        counts = ((text_at(entry, "name"), as_text(field_at(entry, "count"))) for entry in replicas)
        fields["replicas"] = [
            {"name": name, "count": int(n)} for name, n in counts if re.fullmatch("[0-9]{1,9}", n)
        ]
    return fields


def _file(name: str, is_optional: bool) -> LinkedFile:
    """`$values/` and a leading `/` both stand for the top of a repository."""
    is_from_top = name.startswith(("$", "/"))
    return LinkedFile(name.partition("/")[2] if is_from_top else name, not is_from_top, is_optional)


def _destination(given: object) -> str:
    host = text_at(given, "server").partition("://")[2].rstrip("/")
    return text_at(given, "name") or ("in-cluster" if host.startswith("kubernetes.default") else host)


def _parameter(entry: object, variables: Variables) -> tuple[str, str]:
    value = variables.filled(as_text(field_at(entry, "value")))
    if not (value.startswith("{") and value.endswith("}")):  # which is Helm's form of a list
        value = re.sub(r"(?<!\\),", r"\\,", value)
    return "--set-string" if field_at(entry, "forceString") else "--set", f"{text_at(entry, 'name')}={value}"


def _patterns(text: str) -> list[str]:
    """Several stand in braces."""
    if match := re.fullmatch(r"(.*?)\{(.*?)\}(.*)", text):
        return [
            each for part in match[2].split(",") for each in _patterns(match[1] + part.strip() + match[3])
        ]
    return [text] if text else []
