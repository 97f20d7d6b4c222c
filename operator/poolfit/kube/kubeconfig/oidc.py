"""The one auth-provider that kubectl still has: an OpenID Connect token, refreshed when it has expired."""

import base64
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import aiohttp
import orjson
import yaml

from poolfit.kube import tls
from poolfit.kube.kubeconfig.document import decode
from poolfit.kube.kubeconfig.model import AuthProvider, from_base64
from poolfit.kube.kubeconfig.origin import Origin, reason
from poolfit.kube.proxies import parse_url, proxy_from_environment
from poolfit.kube.route import Route, basic, only_aiohttp_errors

_CLOCK_SKEW = timedelta(seconds=10)
_LIMITS = aiohttp.ClientTimeout(total=30)
_SUCCESSORS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}
_CONFIG = "auth-provider.config"


def check(provider: AuthProvider, origin: Origin) -> None:
    if provider.name != "oidc":
        successor = f"the exec plugin {_SUCCESSORS.get(provider.name, 'of your provider')}"
        raise origin.fault("auth-provider.name", f"kubectl has no {provider.name!r} either; use {successor}")
    for key in ("idp-issuer-url", "client-id"):
        if not provider.config.get(key):
            raise origin.fault(f"{_CONFIG}.{key}", "is required")


async def id_token(config: Mapping[str, str], origin: Origin) -> tuple[str, datetime | None]:
    """The token, and when to stop using it."""
    if token := config.get("id-token"):
        if not (expiry := _expiry(token)):
            raise origin.fault(f"{_CONFIG}.id-token", "is not a JWT; log in again")
        if expiry > datetime.now(UTC):
            return token, expiry
    if not config.get("refresh-token"):
        raise origin.fault(_CONFIG, "has neither a valid id-token nor a refresh-token; log in again")
    try:
        answer = await _refresh(config, origin)
        token = _text(answer, "id_token")
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise origin.fault(_CONFIG, f"cannot refresh the id-token: {reason(error)}; log in again") from error
    # An issuer that hands out a new refresh token has revoked the old one, which kubectl would try next.
    if (successor := answer.get("refresh_token")) and successor != config["refresh-token"]:
        _store({"id-token": token, "refresh-token": str(successor)}, origin)
    return token, _expiry(token)


def _expiry(token: str) -> datetime | None:
    try:
        _, payload, _ = token.split(".")
        claims = orjson.loads(base64.urlsafe_b64decode(payload + "=="))
        return datetime.fromtimestamp(int(claims.get("exp", 0)), UTC) - _CLOCK_SKEW
    except (ValueError, TypeError, AttributeError, OverflowError, OSError):
        return None


async def _refresh(config: Mapping[str, str], origin: Origin) -> dict[str, Any]:
    authorities = from_base64(config.get("idp-certificate-authority-data", ""))
    if not authorities and (path := config.get("idp-certificate-authority")):
        # kubectl starts this one path from the working directory.
        authorities = origin.read(f"{_CONFIG}.idp-certificate-authority", str(Path.cwd() / path))
    context = tls.trusting(authorities)

    async def ask(url: str, form: Mapping[str, str] | None = None, **headers: str) -> dict[str, Any]:
        server = parse_url(url, ("https", "http"))
        route = Route(server, proxy_from_environment(server), context)
        with only_aiohttp_errors():
            async with (
                route.session() as session,
                session.request(
                    "POST" if form else "GET",
                    url,
                    data=form,
                    headers=headers,
                    proxy=route.http_proxy,
                    proxy_headers=route.proxy_headers,
                    timeout=_LIMITS,
                ) as response,
            ):
                if response.status != HTTPStatus.OK:
                    raise _Refused(f"{url} answered {response.status}")
                if not isinstance(answer := decode(await response.read()), dict):
                    raise ValueError(f"the answer of {url} is not a JSON object")
                return answer

    discovery = await ask(f"{config['idp-issuer-url'].removesuffix('/')}/.well-known/openid-configuration")
    endpoint = _text(discovery, "token_endpoint")
    client, secret = config["client-id"], config.get("client-secret", "")
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    try:
        return await ask(endpoint, form, Authorization=basic(quote_plus(client), quote_plus(secret)))
    except _Refused:  # some issuers want the client named in the form
        return await ask(
            endpoint, form | {"client_id": client} | ({"client_secret": secret} if secret else {})
        )


class _Refused(ValueError):
    """The issuer answered with an error."""


def _text(answer: Mapping[str, Any], key: str) -> str:
    if not isinstance(value := answer.get(key), str) or not value:
        raise ValueError(f"the issuer gave no {key}")
    return value


def _store(tokens: Mapping[str, str], origin: Origin) -> None:
    """In place and under kubectl's lock, as kubectl does it."""
    file, lock = Path(origin.file), Path(f"{origin.file}.lock")
    try:
        lock.touch(exist_ok=False)
        try:
            document = decode(file.read_bytes())
            users = {entry.get("name", ""): entry for entry in document["users"]}
            users[origin.name]["user"]["auth-provider"]["config"].update(tokens)
            file.write_bytes(yaml.safe_dump(document, sort_keys=False, encoding="utf-8"))
        finally:
            lock.unlink()
    except (OSError, ValueError, KeyError, TypeError) as error:  # the last three if it has changed meanwhile
        raise origin.fault(_CONFIG, f"cannot store the new refresh-token: {error}; log in again") from error
