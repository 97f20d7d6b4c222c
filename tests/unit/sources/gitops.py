"""A chart, and the objects of Flux and Argo CD that install things."""

import yaml

from tests.builders import TYPE, daemon_of, karpenter_pool, node_class, req

POOL = [karpenter_pool(req(TYPE, "In", "m5.large")), node_class()]
CHART = "apiVersion: v2\nname: c\nversion: 1.0.0\n"
GIT = {"kind": "GitRepository", "name": "flux-system"}
MEMORY = "/spec/template/spec/containers/0/resources/requests/memory"


def under(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def overlay(size):
    return {"kustomization.yaml": "resources: [a.yaml]", "a.yaml": daemon_of(size)}


def chart(size="{{ .Values.size }}", values="size: 1Gi"):
    """Of one DaemonSet, which is named for its release."""
    template = yaml.safe_dump(daemon_of("SIZE")).replace("SIZE", size)
    template = template.replace("name: agent", "name: {{ .Release.Name }}")
    return {"Chart.yaml": CHART, "values.yaml": values, "templates/a.yaml": template}


def resize(size):
    change = [{"op": "replace", "path": MEMORY, "value": size}]
    return {"target": {"kind": "DaemonSet"}, "patch": yaml.safe_dump(change)}


def manifest(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def config_map(name, **data):
    return manifest("v1", "ConfigMap", name, data=data)


def flux(name, path, **spec):
    spec = {"path": path, "sourceRef": GIT, **spec}
    return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, spec=spec)


def helm_release(of_chart=None, **spec):
    spec["chart"] = {"spec": {"chart": "c", "sourceRef": GIT, **(of_chart or {})}}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "agent", spec=spec)


def application(name, path, cluster="in-cluster", **source):
    spec = {"source": {"path": path, **source}, "destination": {"name": cluster}}
    return manifest("argoproj.io/v1alpha1", "Application", name, spec=spec)


def application_set(generator, template, **spec):
    spec |= {"generators": [generator], "template": {key: template[key] for key in ("metadata", "spec")}}
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", "set", spec=spec)


def skipped(result):
    return {entry["source"]: entry["couldMatter"] for entry in result["skipped"]}


def overheads(result):
    return {p.get("cluster"): p["daemonSetOverhead"]["max"].get("memory") for p in result["pools"]}
