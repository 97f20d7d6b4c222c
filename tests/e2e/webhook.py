"""A real mutating webhook on loopback, which sets the memory request of each new pod's first container."""

import base64
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from devtools.processes import LOOPBACK
from tests.builders import pod
from tests.e2e.api import checked, eventually
from tests.e2e.proxy import serving_tls

WEBHOOKS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"


@contextmanager
def growing_pods_to(api, memory):
    patch = [{"op": "add", "path": "/spec/containers/0/resources", "value": {"requests": {"memory": memory}}}]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            answer = {
                "allowed": True,
                "patchType": "JSONPatch",
                "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
            }
            review["response"] = {"uid": review.pop("request")["uid"], **answer}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body := json.dumps(review).encode())))
            self.end_headers()
            self.wfile.write(body)

    def granted():
        created = checked(api.post(pod("trial"), dryRun="All"))
        return created["spec"]["containers"][0]["resources"].get("requests")

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.socket = serving_tls(api.plane).wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        authority = base64.b64encode(api.plane.certificate.read_bytes()).decode()
        webhook = {
            "name": "grow.example.com",
            "clientConfig": {"url": f"https://{LOOPBACK}:{server.server_port}", "caBundle": authority},
            "rules": [
                {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
            ],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }
        checked(api.http.post(WEBHOOKS, json={"metadata": {"name": "grow"}, "webhooks": [webhook]}))
        try:
            eventually(granted, {"memory": memory})
            yield
        finally:
            checked(api.http.delete(f"{WEBHOOKS}/grow"))
            eventually(granted, None)
            server.shutdown()
