"""The real kube-scheduler, made to say which nodes pass its filters for each pod."""

import json
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from devtools.processes import LOOPBACK, Process


class Extender(ThreadingHTTPServer):
    """The scheduler offers it the nodes that passed all its own filters, if any did.

    It notes them and refuses them all, so nothing is bound and every pod meets the same cluster.
    """

    def __init__(self):
        super().__init__((LOOPBACK, 0), _Filter)
        self.feasible = {}
        self.let_through = set()
        self.chosen = {}
        """By pod, the only node to let it go to."""

    def handle_error(self, *request):
        if not isinstance(sys.exception(), ConnectionError):  # the scheduler is killed in mid-request
            super().handle_error(*request)


class _Filter(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        name, nodes = asked["Pod"]["metadata"]["name"], asked["NodeNames"]
        self.server.feasible.setdefault(name, sorted(nodes))
        is_free, chosen = name in self.server.let_through, self.server.chosen.get(name)
        body = json.dumps({"NodeNames": [node for node in nodes if is_free or node == chosen]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def watched_scheduler(plane):
    """With its default plugins. It fills its caches before the first pod, so it has missed no change."""
    with Extender() as extender:
        url = f"http://{LOOPBACK}:{extender.server_port}"
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(plane.admin_kubeconfig), "qps": 1000, "burst": 1000},
            "leaderElection": {"leaderElect": False},
            "extenders": [
                {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True, "httpTimeout": "60s"}
            ],
        }
        path = plane.folder / "watched-scheduler.json"
        path.write_text(json.dumps(config))
        threading.Thread(target=extender.serve_forever, args=(0.02,), daemon=True).start()
        command = [plane.bin / "kube-scheduler", f"--config={path}", "--secure-port=0"]
        process = Process(command, path.with_suffix(".log"))
        try:
            yield process, extender
        finally:
            process.kill()
            extender.shutdown()
