"""The servers and secrets that kubeconfigs name, and asking kubectl and poolfit who they are."""

import asyncio
import base64
import json
import os
import socket
import ssl
import subprocess
from pathlib import Path
from string import Template

import httpx

from devtools.control_plane import ADMIN, NOBODY, OPERATOR
from devtools.processes import LOOPBACK
from poolfit.kube.client import KubeApi
from poolfit.kube.errors import AccessError
from tests.e2e.kube.certificates import issue
from tests.e2e.kube.servers import Front, HttpProxy, Issuer, SocksProxy, serving

# It leads to our own listeners on loopback, yet Go does not count it as loopback, and so uses a proxy for it.
THIS_HOST = "0.0.0.0"
# Only ever handed to our proxies, or compared with a certificate.
HIDDEN = "cluster.invalid"

V1, V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"


def config(cluster=None, user=None, *, name="it", current=None, **more):
    """The admin at server A, but for what is given. None takes a field of the cluster away."""
    cluster = {"server": "https://$A", "certificate-authority-data": "$CA_DATA"} | (cluster or {})
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name if current is None else current,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": "$ADMIN"} if user is None else user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
    } | more


def plugin(command="./login", **more):
    return {"exec": {"apiVersion": V1, "command": command, "interactiveMode": "Never"} | more}


def login(before="", version=V1, **status):
    """A plugin's script."""
    answer = {"apiVersion": version, "kind": "ExecCredential", "status": status}
    return f"#!/bin/sh\n{before}\ncat <<END\n{json.dumps(answer)}\nEND\n"


def _base64(text):
    return base64.b64encode(text.encode()).decode()


class World:
    def __init__(self, plane, folder, stack):
        self.plane, self.trail = plane, []
        verify = ssl.create_default_context(cafile=plane.certificate)
        self.anonymous = stack.enter_context(httpx.Client(base_url=plane.url, verify=verify, trust_env=False))
        authority, old = issue("authority"), issue("old", key_identifiers=False)
        middle, client = issue("middle", authority, is_authority=True), issue(NOBODY, authority)
        hosts = {"names": [HIDDEN], "addresses": [LOOPBACK, THIS_HOST]}

        def tls(by=authority, **options):
            return issue(HIDDEN, by, **options).serving(folder, authority)

        usual = tls(**hosts)
        servers = {
            "A": (Front, usual, {}),
            "B": (Front, usual, {}),
            "PREFIXED": (Front, usual, {"prefix": "/k8s/one"}),
            "PLAIN": (Front, None, {"user": ADMIN}),
            "NAMED": (Front, tls(names=[HIDDEN]), {}),
            "COMMON_NAME": (Front, tls(), {}),
            "OLD": (Front, tls(old, **hosts, key_identifiers=False), {}),
            "DEEP": (Front, tls(middle, **hosts), {}),
            "PROXY": (HttpProxy, None, {"is_locked": False}),
            "LOCKED_PROXY": (HttpProxy, None, {"is_locked": True}),
            "TLS_PROXY": (HttpProxy, usual, {"is_locked": False}),
            "SOCKS": (SocksProxy, None, {"is_locked": False}),
            "LOCKED_SOCKS": (SocksProxy, None, {"is_locked": True}),
            "ISSUER": (Issuer, usual, {"id_token": plane.tokens[OPERATOR]}),
        }
        self.ports = {
            name: stack.enter_context(serving(handler, name, self, context, **settings))
            for name, (handler, context, settings) in servers.items()
        }
        closed = stack.enter_context(socket.socket())  # ours, so that nothing else can listen there
        closed.bind((LOOPBACK, 0))
        self.ports |= {"CLOSED": closed.getsockname()[1], "PLANE": plane.port}
        pems = {
            "CA": authority.pem,
            "OLD_CA": old.pem,
            "MIDDLE_CA": middle.pem,
            "PLANE_CA": plane.certificate.read_text(),
            "CERT": client.pem,
            "KEY": client.key_pem,
            "OTHER_KEY": old.key_pem,
        }
        self.words = {
            "ADMIN": plane.tokens[ADMIN],
            "NOBODY": plane.tokens[NOBODY],
            "JWT": plane.tokens[OPERATOR],
            **{name: f"{LOOPBACK}:{port}" for name, port in self.ports.items()},
            **{f"{name}_PORT": port for name, port in self.ports.items()},
            **pems,
            **{f"{name}_DATA": _base64(pem) for name, pem in pems.items()},
        }

    def fill(self, text):
        return Template(text).safe_substitute(self.words)

    def write(self, files):
        """Into the working directory."""
        for name, content in files.items():
            path, text = Path(name), self.fill(content if isinstance(content, str) else json.dumps(content))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
            path.chmod(0o700 if text.startswith("#!") else 0o600)

    def ask_kubectl(self, target):
        """The user, or else what it said."""
        flags = [
            f"--{flag}={value}" for flag in ("kubeconfig", "context") if (value := getattr(target, flag))
        ]
        # With no server it would try localhost:8080, which is not ours.
        env = os.environ | {"KUBERNETES_MASTER": self.fill("http://$CLOSED")}
        command = [self.plane.bin / "kubectl", "auth", "whoami", "-o", "json", *flags]
        self.trail.clear()
        result = subprocess.run(command, env=env, input="", capture_output=True, text=True, timeout=60)
        return result.stderr if result.returncode else json.loads(result.stdout)["status"]["userInfo"]

    def ask_poolfit(self, target):
        """The user, or else what it said."""
        self.trail.clear()
        return asyncio.run(_who_am_i(target))


async def _who_am_i(target):
    api, version = KubeApi(target), "authentication.k8s.io/v1"
    try:
        body = {"apiVersion": version, "kind": "SelfSubjectReview"}
        review = await api.request("POST", f"/apis/{version}/selfsubjectreviews", body=body)
        return review["status"]["userInfo"]
    except AccessError as error:
        return str(error)
    finally:
        await api.close()
