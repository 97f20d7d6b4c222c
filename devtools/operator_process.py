"""`poolfit run` as a child process."""

import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

import httpx
from prometheus_client.parser import text_string_to_metric_families

from devtools.control_plane import OPERATOR, ControlPlane
from devtools.processes import LOOPBACK, Process, free_port

POOLFIT = Path(sys.executable).with_name("poolfit")
# One for all polling, since making a client loads every CA certificate.
HTTP = httpx.Client(trust_env=False, timeout=30, limits=httpx.Limits(max_keepalive_connections=0))


class Operator(Process):
    def __init__(
        self,
        plane: ControlPlane,
        *flags: str,
        kubeconfig: Path | None = None,
        env: Mapping[str, str] | None = None,
        program: Sequence[object] = (POOLFIT,),
    ) -> None:
        """With the chart's arguments and token. It listens on loopback, since the last flag wins."""
        port, kubeconfig = free_port(), kubeconfig or plane.kubeconfig(OPERATOR)
        self.url = f"http://{LOOPBACK}:{port}"
        command = [
            *program,
            *plane.operator_arguments,
            "--kubeconfig",
            kubeconfig,
            "--listen",
            f"{LOOPBACK}:{port}",
            *flags,
        ]
        super().__init__(command, kubeconfig.with_name(f"poolfit-{port}.log"), {**os.environ, **(env or {})})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def get(self, path: str) -> httpx.Response:
        return HTTP.get(self.url + path)

    def probe(self, path: str) -> int | None:
        """The status code, or None while nothing listens."""
        try:
            return self.get(path).status_code
        except httpx.TransportError:
            return None

    def wait_ready(self) -> None:
        self.wait_until("the operator to be ready", lambda: self.probe("/readyz") == 200)

    def metric(self, name: str, **labels: str) -> float | None:
        """The sum of the series that have these labels; None if there is none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics").text)
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None
