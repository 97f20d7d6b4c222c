"""Running an exec plugin for its credentials."""

import asyncio
import base64
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import orjson
from pydantic import AwareDatetime

from poolfit.kube.kubeconfig.choice import Choice
from poolfit.kube.kubeconfig.document import decode
from poolfit.kube.kubeconfig.model import Plugin
from poolfit.kube.kubeconfig.origin import Origin, reason
from poolfit.schema import Model, parse

# At a terminal there is no limit: someone may be logging in, and can press Ctrl-C.
UNATTENDED_SECONDS = 60

_GROUP = "client.authentication.k8s.io"
_V1, _V1BETA1 = f"{_GROUP}/v1", f"{_GROUP}/v1beta1"
_STDIN, _STDERR = 0, 2


class Status(Model):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: AwareDatetime | None = None

    @property
    def key_pair(self) -> bytes:
        return f"{self.client_certificate_data}\n{self.client_key_data}".strip().encode(errors="replace")


class _Answer(Model):
    api_version: str
    kind: Literal["ExecCredential"] = "ExecCredential"
    status: Status


def check(plugin: Plugin, origin: Origin) -> None:
    if not plugin.command:
        raise origin.fault("exec.command", "is required")
    if not plugin.api_version:
        raise origin.fault("exec.apiVersion", "is required")
    if not all(variable.name for variable in plugin.env):
        raise origin.fault("exec.env", "each variable needs a name")
    may_default = not plugin.interactive_mode and plugin.api_version != _V1
    if not may_default and plugin.interactive_mode not in ("Never", "IfAvailable", "Always"):
        raise origin.fault("exec.interactiveMode", "must be Never, IfAvailable or Always")


def check_version(plugin: Plugin, origin: Origin) -> None:
    if plugin.api_version not in (_V1, _V1BETA1):
        raise origin.fault("exec.apiVersion", f"must be {_V1} or {_V1BETA1}")


async def run(plugin: Plugin, choice: Choice) -> Status:
    origin = choice.user_origin
    is_interactive = plugin.interactive_mode != "Never" and os.isatty(_STDIN)
    if plugin.interactive_mode == "Always" and not is_interactive:
        raise origin.fault("exec.interactiveMode", "is Always, but standard input is not a terminal")
    spec: dict[str, Any] = {"interactive": is_interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(choice)
    command = [_program(plugin, origin), *plugin.args]
    try:
        request = {"kind": "ExecCredential", "apiVersion": plugin.api_version, "spec": spec}
        env = os.environ | {variable.name: variable.value for variable in plugin.env}
        env["KUBERNETES_EXEC_INFO"] = orjson.dumps(request, option=orjson.OPT_NON_STR_KEYS).decode()
        code, output = await _execute(command, env, is_interactive)
    except TimeoutError:
        raise origin.fault("exec", f"{plugin.command} gave no answer in {UNATTENDED_SECONDS} s") from None
    except (OSError, ValueError, orjson.JSONEncodeError) as error:
        raise origin.fault("exec", f"cannot run {plugin.command}: {reason(error)}") from error
    if code:
        raise origin.fault("exec", f"{plugin.command} failed with exit code {code}")
    try:
        return _status(output, plugin.api_version)
    except ValueError as error:
        raise origin.fault("exec", f"{plugin.command} printed no usable ExecCredential: {error}") from error


def _program(plugin: Plugin, origin: Origin) -> str:
    """Found on our own PATH, and not on one that the plugin's `env` sets."""
    wanted = origin.path(plugin.command) if os.sep in plugin.command else plugin.command
    found = shutil.which(wanted)
    if found and Path(found).is_absolute():  # Go too runs nothing that a `.` in PATH finds
        return found
    advice = plugin.install_hint or "install it"
    raise origin.fault("exec.command", f"there is no executable {wanted}; {advice}")


def _cluster_info(choice: Choice) -> dict[str, Any]:
    cluster = choice.cluster
    info = cluster.model_dump(
        by_alias=True,
        exclude_defaults=True,
        exclude={"certificate_authority", "certificate_authority_data", "extensions"},
    )
    if authorities := choice.authorities():
        info["certificate-authority-data"] = base64.b64encode(authorities).decode()
    info["config"] = next((it.extension for it in cluster.extensions if it.name == f"{_GROUP}/exec"), None)
    return info


async def _execute(command: list[str], env: dict[str, str], is_interactive: bool) -> tuple[int, bytes]:
    is_attended = os.isatty(_STDIN) or os.isatty(_STDERR)
    process = await asyncio.create_subprocess_exec(
        *command,
        env=env,
        stdin=None if is_interactive else asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        # So that a script can be ended with its children. It would cost the plugin its terminal.
        start_new_session=not is_attended,
    )
    try:
        async with asyncio.timeout(None if is_attended else UNATTENDED_SECONDS):
            output, _ = await process.communicate()
    except BaseException:
        with suppress(ProcessLookupError, TimeoutError):
            if is_attended:
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
            await asyncio.wait_for(process.wait(), 1)  # a child that got away may hold the pipe open
        raise
    return await process.wait(), output


def _status(output: bytes, version: str) -> Status:
    answer = parse(_Answer, decode(output))
    status = answer.status
    if answer.api_version != version:
        raise ValueError(f"its apiVersion is {answer.api_version}, and the kubeconfig's is {version}")
    if bool(status.client_certificate_data) != bool(status.client_key_data):
        raise ValueError("clientCertificateData and clientKeyData go together")
    if not status.token and not status.key_pair:
        raise ValueError("it has neither a token nor a client certificate")
    return status
