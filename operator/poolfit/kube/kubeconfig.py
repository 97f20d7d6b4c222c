"""Choosing a cluster and a user as kubectl does. kubernetes-asyncio then loads their credentials."""

import asyncio
import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from kubernetes_asyncio import client, config
from kubernetes_asyncio.config.incluster_config import SERVICE_HOST_ENV_NAME

from poolfit.kube.errors import AccessError
from poolfit.schema import entries_at, field_at, suggestion, text_at
from poolfit.yaml_loader import YamlLoader

# For an exec plugin. At a terminal there is no limit: someone may be logging in, and can press Ctrl-C.
UNATTENDED_SECONDS = 60

_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(slots=True)
class Target:
    """The cluster that the user's flags name."""

    kubeconfig: str | None = None
    context: str | None = None
    """The first login fills it in, so that `kubectl config use-context` cannot move a process."""


@dataclass(frozen=True, slots=True, repr=False)
class Choice:
    files: str
    context: str
    cluster: dict[str, Any]
    user: dict[str, Any]


@dataclass(frozen=True, slots=True, repr=False)
class Credentials:
    configuration: client.Configuration
    user: dict[str, Any] = field(default_factory=dict)
    """As the kubeconfig has it, for what the library does not read."""
    expiry: datetime | None = None


def choose(target: Target) -> Choice | None:
    """None stands for a pod's service account. The library would let the last `current-context` win."""
    listed = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111
    paths = [target.kubeconfig] if target.kubeconfig else listed.split(os.pathsep)
    files = {path: _content(path) for path in paths if path and os.path.exists(path)}  # noqa: PTH110
    current = (text_at(content, "current-context") for content in files.values())
    name, shown = target.context or next(filter(None, current), ""), os.pathsep.join(files)
    if not (name or target.kubeconfig) and SERVICE_HOST_ENV_NAME in os.environ:
        return None
    if not files:
        raise AccessError(f"there is no kubeconfig at {os.pathsep.join(paths)}; name one with --kubeconfig")
    if not name:
        raise fault(shown, "current-context is not set; name a context with --context")
    context = _entry(files, "context", name)
    user = _entry(files, "user", text_at(context, "user")) if context.get("user") else {}
    return Choice(shown, name, _entry(files, "cluster", text_at(context, "cluster")), user)


async def load(target: Target) -> Credentials:
    """Raises AccessError."""
    choice, configuration = choose(target), client.Configuration()
    try:
        if choice is None:
            config.load_incluster_config(configuration)
            return Credentials(configuration)
        # From a dict, so that the library has no file to write to.
        async with asyncio.timeout(None if os.isatty(0) else UNATTENDED_SECONDS):
            loader = await config.load_kube_config_from_dict(_alone(choice), choice.context, configuration)
    except Exception as error:  # the library lets anything through
        why = "the exec plugin gave no answer in time" if isinstance(error, TimeoutError) else str(error)
        raise fault(choice.files if choice else "the pod's service account", why) from error
    target.context = choice.context
    return Credentials(configuration, choice.user, getattr(loader, "exec_plugin_expiry", None))


def fault(place: str, why: str) -> AccessError:
    # Parts of it come from a file or a plugin, and must not steer the terminal.
    words = f"cannot load credentials from {place}: {why}".split()
    return AccessError("".join(filter(str.isprintable, " ".join(words))))


def _content(path: str) -> Any:
    try:
        return next(yaml.load_all(Path(path).read_bytes(), YamlLoader), None)
    except OSError as error:
        raise fault(path, error.strerror or "it cannot be read") from error
    except Exception as error:  # whose words may quote a secret
        mark = getattr(error, "problem_mark", None)
        raise fault(path, f"invalid YAML at line {mark.line + 1}" if mark else "invalid YAML") from None


def _entry(files: dict[str, Any], kind: str, name: str) -> dict[str, Any]:
    """The first file to have the name gives the whole entry, and its relative paths start there."""
    every = [(path, entry) for path, content in files.items() for entry in entries_at(content, f"{kind}s")]
    names = [text_at(entry, "name") for _, entry in every]
    if name not in names:
        raise fault(os.pathsep.join(files), f"no {kind} is named {name!r}{suggestion(name, names)}")
    path, named = every[names.index(name)]
    given, folder = field_at(named, kind), Path(path).absolute().parent
    entry = {key: value for key, value in given.items() if value} if isinstance(given, dict) else {}
    entry |= {key: str(folder / str(entry[key])) for key in _FILE_FIELDS if key in entry}
    if os.sep in (command := text_at(entry, "exec", "command")):
        entry["exec"] = entry["exec"] | {"command": str(folder / command)}
    return entry


def _alone(choice: Choice) -> dict[str, Any]:
    user = dict(choice.user)
    if not text_at(choice.cluster, "server").startswith("https://"):
        user = {}  # like kubectl, we show a server without TLS no credentials
    elif text_at(user, "auth-provider", "name") == "oidc":
        # The library would spend the refresh token, and only kubectl may write the next one.
        user["token"] = text_at(user.pop("auth-provider"), "config", "id-token")
    name = choice.context
    return {
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "clusters": [{"name": name, "cluster": choice.cluster}],
        "users": [{"name": name, "user": user}],
    }
