"""What the end-to-end tests do to a cluster."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

from devtools.operator_process import POOLFIT
from poolfit.cluster.kinds import KINDS
from tests.builders import kind_of

LEASE = "/apis/coordination.k8s.io/v1/namespaces/poolfit/leases/poolfit"
EVENTS = "/api/v1/namespaces/default/events"
PROTECTED = ("PersistentVolumeClaim", "PersistentVolume")
NOT_BUILT_IN = "metadata.name!=system-cluster-critical,metadata.name!=system-node-critical"


def eventually(read, expected, seconds=45):
    deadline = time.monotonic() + seconds
    while (actual := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert actual == expected, f"after {seconds} s: {actual!r} is not {expected!r}"


def run_poolfit(*arguments, env=None):
    return subprocess.run(
        [POOLFIT, *map(str, arguments)], capture_output=True, text=True, timeout=120, env=env
    )


def altered(code):
    """The program, after running this code."""
    return [sys.executable, "-c", f"{code}\nfrom poolfit.cli.main import app\napp()"]


def collection(kind, namespace="default"):
    return KINDS[kind].path_in(namespace)


def checked(response):
    assert response.is_success, response.text
    return response.json()


class Api:
    def __init__(self, plane):
        self.plane = plane
        self.http = plane.http

    def post(self, manifest, **query):
        return self.http.post(
            collection(kind_of(manifest), manifest["metadata"].get("namespace")),
            json=manifest,
            params={"fieldValidation": "Strict", **query},
        )

    def create(self, *manifests):
        return [checked(self.post(manifest)) for manifest in manifests]

    def create_volume(self, manifest):
        self.create(manifest)
        # No controller runs that would take its protection off when it is deleted.
        self.patch("PersistentVolume", manifest["metadata"]["name"], {"metadata": {"finalizers": None}})

    def get(self, kind, name):
        return checked(self.http.get(f"{collection(kind)}/{name}"))

    def reference(self, kind, name):
        return {"kind": kind, "name": name, "uid": self.get(kind, name)["metadata"]["uid"]}

    def list(self, kind):
        return checked(self.http.get(collection(kind)))["items"]

    def patch(self, kind, name, patch):
        headers = {"Content-Type": "application/merge-patch+json"}
        return checked(
            self.http.patch(f"{collection(kind)}/{name}", content=json.dumps(patch), headers=headers)
        )

    def replace_spec(self, manifest):
        operations = [{"op": "replace", "path": "/spec", "value": manifest["spec"]}]
        path = f"{collection(kind_of(manifest))}/{manifest['metadata']['name']}"
        headers = {"Content-Type": "application/json-patch+json"}
        checked(self.http.patch(path, content=json.dumps(operations), headers=headers))

    def delete(self, kind, name):
        checked(self.http.delete(f"{collection(kind)}/{name}", params={"gracePeriodSeconds": 0}))

    def status(self, name="general"):
        """Once it describes the current spec."""
        eventually(lambda: self._is_current(name), True)
        return self.get("NodePool", name)["status"]

    def verdict(self, condition, name="general"):
        return next(
            entry["status"] for entry in self.status(name)["conditions"] if entry["type"] == condition
        )

    def events(self):
        return sorted((event["type"], event["reason"]) for event in self._poolfit_events())

    def clear(self):
        options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        for kind in KINDS:
            if kind == "Namespace":  # with no controller, one is never gone again
                continue
            only = {"fieldSelector": NOT_BUILT_IN} if kind == "PriorityClass" else {}
            response = self.http.delete(collection(kind), params=options | only)
            assert response.is_success or (response.status_code == 404 and KINDS[kind].optional)
        self.release_storage()
        checked(self.http.delete(EVENTS))

    def release_storage(self):
        """No controller runs that would take the protection off what was deleted."""
        headers = {"Content-Type": "application/merge-patch+json"}
        for kind in PROTECTED:
            for item in checked(self.http.get(collection(kind, None)))["items"]:
                path = f"{collection(kind, item['metadata'].get('namespace'))}/{item['metadata']['name']}"
                checked(self.http.patch(path, json={"metadata": {"finalizers": None}}, headers=headers))

    def _poolfit_events(self):
        return checked(self.http.get(EVENTS, params={"fieldSelector": "source=poolfit"}))["items"]

    def _is_current(self, name):
        pool = self.get("NodePool", name)
        return pool["status"]["observedGeneration"] == pool["metadata"]["generation"]


@contextmanager
def forbidden(api, plural):
    role, headers = (
        "/apis/rbac.authorization.k8s.io/v1/clusterroles/poolfit",
        {"Content-Type": "application/merge-patch+json"},
    )
    rules = checked(api.http.get(role))["rules"]
    fewer = [rule | {"resources": [name for name in rule["resources"] if name != plural]} for rule in rules]
    checked(api.http.patch(role, json={"rules": fewer}, headers=headers))
    try:
        yield
    finally:
        checked(api.http.patch(role, json={"rules": rules}, headers=headers))
