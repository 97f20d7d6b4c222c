"""The chart's webhook, on a control plane that has no pod network."""

import json
from base64 import b64decode

from devtools.chart import CHART, NAMESPACE
from devtools.control_plane import ControlPlane
from devtools.processes import LOOPBACK, free_port

NAME = "poolfit-admission"


class Webhook:
    """The API server calls the chart's Service with the chart's certificate, and that leads to loopback."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane, self.port, self.folder = plane, free_port(), plane.folder / "admission"
        self.flags = (
            "--admission-listen",
            f"{LOOPBACK}:{self.port}",
            "--admission-certificates",
            str(self.folder),
        )
        plane.operator_arguments  # noqa: B018  # those without the webhook, for every other operator
        self.upgrade()
        self.mount()
        service = {
            "spec": {"type": "ExternalName", "externalName": LOOPBACK, "clusterIP": None, "clusterIPs": None}
        }
        plane.kubectl("-n", NAMESPACE, "patch", "service", NAME, "--type=merge", "-p", json.dumps(service))
        self.lead_to(self.port)

    def upgrade(self, *, enabled: bool = True) -> None:
        setting = f"admission.enabled={json.dumps(enabled)}"
        self._plane.helm("upgrade", "poolfit", CHART, "--reuse-values", "--set", setting)

    def lead_to(self, port: int) -> None:
        patch = [{"op": "replace", "path": "/webhooks/0/clientConfig/service/port", "value": port}]
        self._plane.kubectl(
            "patch", "validatingwebhookconfiguration/poolfit", "--type=json", "-p", json.dumps(patch)
        )

    def mount(self) -> None:
        """As a kubelet does: all the Secret's files change at once."""
        secret = json.loads(self._plane.kubectl("-n", NAMESPACE, "get", "secret", NAME, "-o", "json"))
        version = self.folder.with_name(f"admission-{secret['metadata']['resourceVersion']}")
        version.mkdir(exist_ok=True)
        for name, content in secret["data"].items():
            (version / name).write_bytes(b64decode(content))
        link = version.with_suffix(".link")
        link.symlink_to(version)
        link.replace(self.folder)
