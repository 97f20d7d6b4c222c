"""The objects by which Flux and Argo CD install something else."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from poolfit.schema import entries_at, field_at, text_at


@dataclass(frozen=True, slots=True, kw_only=True)
class Link:
    name: str
    title: str
    """Such as `HelmRelease datadog`."""
    path: str | None = None
    """In a Git repository, which may be this one. None where it is surely elsewhere."""
    wanted: str = ""
    """What it installs, in words."""
    namespace: str = ""
    overrides_namespace: bool = False
    variables: Mapping[str, str] = field(default_factory=dict)
    release: str = ""
    value_files: Sequence[str] = ()
    """From the top of the repository."""
    values: object = None
    parameters: Sequence[tuple[str, str]] = ()
    destination: str = ""
    """The cluster, where the object names one."""
    recurses: bool = True
    not_applied: Sequence[str] = ()
    """Its fields that change what is installed, and that are not followed."""


def links_of(manifest: dict[str, Any]) -> Iterator[Link]:
    group, kind = text_at(manifest, "apiVersion").partition("/")[0], text_at(manifest, "kind")
    if not (read := _READERS.get((group, kind))):
        return
    name = text_at(manifest, "metadata", "name")
    for fields in read(field_at(manifest, "spec"), name, text_at(manifest, "metadata", "namespace")):
        yield Link(name=name, title=f"{kind} {name}", **fields)


def _flux_kustomization(spec: object, _name: str, _namespace: str) -> Iterator[dict[str, Any]]:
    given, path = field_at(spec, "postBuild", "substitute"), text_at(spec, "path") or "."
    yield {
        "path": path if text_at(spec, "sourceRef", "kind") in ("", "GitRepository") else None,
        "wanted": f"the path {path}",
        "namespace": text_at(spec, "targetNamespace"),
        "overrides_namespace": True,
        "variables": {str(k): str(v) for k, v in given.items()} if isinstance(given, dict) else {},
        "not_applied": _present(spec, "patches", "components", "namePrefix", "nameSuffix"),
    }


def _helm_release(spec: object, name: str, namespace: str) -> Iterator[dict[str, Any]]:
    chart = field_at(spec, "chart", "spec")
    is_in_git = text_at(chart, "sourceRef", "kind") == "GitRepository"
    yield {
        "path": text_at(chart, "chart") if is_in_git else None,
        "wanted": f"the chart {text_at(chart, 'chart') or text_at(spec, 'chartRef', 'name')}".strip(),
        "namespace": text_at(spec, "targetNamespace") or namespace,
        "release": text_at(spec, "releaseName")
        or "-".join(filter(None, (text_at(spec, "targetNamespace"), name))),
        "value_files": [*map(str, entries_at(chart, "valuesFiles"))],
        "values": field_at(spec, "values"),
        "not_applied": _present(spec, "valuesFrom", "postRenderers"),
    }


def _application(spec: object, name: str, _namespace: str) -> Iterator[dict[str, Any]]:
    for source in entries_at(spec, "sources") or [field_at(spec, "source")]:
        path, chart, helm = text_at(source, "path"), text_at(source, "chart"), field_at(source, "helm")
        if not (path or chart) and field_at(source, "ref"):
            continue  # it only lends its files to another source
        files = map(str, entries_at(helm, "valueFiles"))
        yield {
            "path": None if chart else path or ".",
            "wanted": f"the chart {chart}" if chart else f"the path {path or '.'}",
            "namespace": text_at(spec, "destination", "namespace"),
            "release": text_at(helm, "releaseName") or name,
            "destination": _destination(field_at(spec, "destination")),
            "recurses": bool(field_at(source, "directory", "recurse")),
            # `$values/` and a leading `/` both stand for the top of a repository.
            "value_files": [
                f.partition("/")[2] if f.startswith(("$", "/")) else f"{path}/{f}" for f in files
            ],
            "values": field_at(helm, "valuesObject") or field_at(helm, "values"),
            "parameters": [*map(_parameter, entries_at(helm, "parameters"))],
            "not_applied": _present(source, "kustomize", "plugin"),
        }


def _destination(given: object) -> str:
    host = text_at(given, "server").partition("://")[2].rstrip("/")
    return text_at(given, "name") or ("in-cluster" if host.startswith("kubernetes.default") else host)


def _parameter(entry: object) -> tuple[str, str]:
    flag = "--set-string" if field_at(entry, "forceString") else "--set"
    return flag, f"{text_at(entry, 'name')}={field_at(entry, 'value')}"


def _elsewhere(wanted: str) -> Any:
    return lambda *_: iter([{"wanted": wanted}])


def _present(value: object, *names: str) -> list[str]:
    return [name for name in names if field_at(value, name)]


_READERS = {
    ("kustomize.toolkit.fluxcd.io", "Kustomization"): _flux_kustomization,
    ("helm.toolkit.fluxcd.io", "HelmRelease"): _helm_release,
    ("argoproj.io", "Application"): _application,
    ("argoproj.io", "ApplicationSet"): _elsewhere("the Applications that it generates"),
    ("helm.cattle.io", "HelmChart"): _elsewhere("its chart"),
    ("helm.crossplane.io", "Release"): _elsewhere("its chart"),
}
