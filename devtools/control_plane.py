"""A real control plane on loopback. There is no kubelet: Nodes are plain objects and pods never run."""

import json
import secrets
import ssl
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self

import httpx
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from devtools.binaries import KUBERNETES_VERSION, ensure_binaries
from devtools.chart import CHART, NAMESPACE, run_helm
from devtools.processes import LOOPBACK, Process, free_port, run, wait_for

ADMIN = "admin"
# The chart's ServiceAccount.
OPERATOR = "system:serviceaccount:poolfit:poolfit"
NOBODY = "nobody"


class ControlPlane:
    """etcd and kube-apiserver, with the chart installed. Scheduler and controllers start on request."""

    def __init__(self, version: str = KUBERNETES_VERSION, *, with_chart: bool = True) -> None:
        self._with_chart = with_chart
        self.version = version
        self.bin = ensure_binaries(version)
        self.port = free_port()
        self.url = f"https://{LOOPBACK}:{self.port}"
        self.tokens = {user: secrets.token_hex(16) for user in (ADMIN, NOBODY)}
        self.etcd_url = f"http://{LOOPBACK}:{free_port()}"
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        with self._cleanup:
            self.folder = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="poolfit-")))
            self._write_secrets()
            self._start_etcd()
            self.start_api_server()
            if self._with_chart:
                # With no kubelet its pods could never run, so a local process stands in for them.
                self.helm("install", "poolfit", CHART, "--create-namespace", "--set", "replicaCount=0")
                self.wait_for_crds()
                self.tokens[OPERATOR] = self.kubectl(
                    "-n", NAMESPACE, "create", "token", "poolfit", "--duration=24h"
                ).strip()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @cached_property
    def http(self) -> httpx.Client:
        """The API, as the administrator."""
        return self._cleanup.enter_context(self.client(self.url))

    def client(self, url: str) -> httpx.Client:
        return httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {self.tokens[ADMIN]}"},
            verify=ssl.create_default_context(cafile=self.certificate),
            timeout=30,
            trust_env=False,
        )

    def kubeconfig(self, user: str = ADMIN, *, server: str | None = None, **credentials: object) -> Path:
        cluster = {"server": server or self.url, "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": "user", "user": credentials or {"token": self.tokens[user]}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "user"}}],
            "current-context": "local",
        }
        path = self.folder / f"kubeconfig-{secrets.token_hex(4)}"
        path.write_text(json.dumps(config))
        path.chmod(0o600)
        return path

    @cached_property
    def admin_kubeconfig(self) -> Path:
        return self.kubeconfig()

    def kubectl(self, *arguments: object, with_warnings: bool = False) -> str:
        command = [
            self.bin / "kubectl",
            "--kubeconfig",
            self.admin_kubeconfig,
            "--cache-dir",
            self.folder / "cache",
        ]
        return run(*command, *arguments, with_stderr=with_warnings)

    def helm(self, *arguments: object) -> str:
        return run_helm(*arguments, "--kubeconfig", self.admin_kubeconfig)

    @cached_property
    def operator_arguments(self) -> list[str]:
        """Those of the chart's Deployment."""
        deployment = json.loads(self.kubectl("-n", NAMESPACE, "get", "deployment", "poolfit", "-o", "json"))
        return list(deployment["spec"]["template"]["spec"]["containers"][0]["args"])

    def wait_for_crds(self) -> None:
        def served() -> str:
            return self.http.get("/apis/poolfit.dev/v1alpha1").text

        wait_for("the CRDs", lambda: all(plural in served() for plural in ("nodepools", "instancecatalogs")))

    def start_api_server(self) -> None:
        key = self.folder / "service-account.key"
        self.api_server = self._spawn(
            "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            f"--cert-dir={self.folder}",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={self.url}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
            "--authorization-mode=RBAC",
            "--allow-privileged",
            # Both wait for a controller or a kubelet that is not there.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )
        self.api_server.wait_until("kube-apiserver", lambda: self._answers(self.url, "/readyz"))

    def save_etcd(self) -> Path:
        snapshot = self.folder / f"snapshot-{secrets.token_hex(4)}.db"
        run(self.bin / "etcdctl", "--endpoints", self.etcd_url, "snapshot", "save", snapshot)
        return snapshot

    def restore_etcd(self, snapshot: Path) -> None:
        """Resource versions go back to the snapshot's. The caller stops and starts the API server."""
        self._etcd.kill()
        self._start_etcd(snapshot)

    def start_controllers(self, names: str = "daemonset,deployment,replicaset,garbagecollector") -> Process:
        return self._spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.admin_kubeconfig}",
            f"--controllers={names}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=500",
        )

    def start_scheduler(self, seconds: float = 90) -> Process:
        port = free_port()
        self.scheduler_url = f"https://{LOOPBACK}:{port}"
        scheduler = self._spawn(
            "kube-scheduler",
            f"--kubeconfig={self.admin_kubeconfig}",
            f"--authentication-kubeconfig={self.admin_kubeconfig}",
            f"--authorization-kubeconfig={self.admin_kubeconfig}",
            "--authentication-skip-lookup",
            "--leader-elect=false",
            f"--bind-address={LOOPBACK}",
            f"--secure-port={port}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.folder / 'apiserver.key'}",
        )
        scheduler.wait_until("kube-scheduler", lambda: self._answers(self.scheduler_url, "/readyz"), seconds)
        return scheduler

    @property
    def certificate(self) -> Path:
        return self.folder / "apiserver.crt"  # kube-apiserver makes it, with its own authority appended

    def _answers(self, url: str, path: str) -> bool:
        try:
            with self.client(url) as client:
                return client.get(path).is_success
        except (httpx.TransportError, OSError):
            return False

    def _write_secrets(self) -> None:
        key = rsa.generate_private_key(public_exponent=65537, key_size=2048).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (self.folder / "service-account.key").write_bytes(key)
        (self.folder / "tokens.csv").write_text(
            "".join(
                f"{token},{user},{user}{',system:masters' if user == ADMIN else ''}\n"
                for user, token in self.tokens.items()
            )
        )

    def _start_etcd(self, snapshot: Path | None = None) -> None:
        peer_url, data = f"http://{LOOPBACK}:{free_port()}", self.folder / f"etcd-{secrets.token_hex(4)}"
        member = (
            f"--data-dir={data}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )
        if snapshot:
            run(self.bin / "etcdctl", "snapshot", "restore", snapshot, *member)
        (self.folder / "etcd.log").unlink(missing_ok=True)
        self._etcd = etcd = self._spawn(
            "etcd",
            *member,
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            "--unsafe-no-fsync",
            f"--quota-backend-bytes={8 * 2**30}",  # for the benchmark's 150,000 pods
        )
        etcd.wait_until("etcd", lambda: "ready to serve client requests" in etcd.log)

    def _spawn(self, program: str, *flags: str) -> Process:
        process = Process([self.bin / program, *flags], self.folder / f"{program}.log")
        self._cleanup.callback(process.kill)  # its data is thrown away, so it need not stop gracefully
        return process
