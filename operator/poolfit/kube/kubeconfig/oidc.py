"""The one auth-provider that kubectl still has: an OpenID Connect token.

It is never refreshed here. An issuer may replace the refresh token, and only kubectl may write the new one.
"""

import base64
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

import orjson

from poolfit.kube.kubeconfig.model import AuthProvider
from poolfit.kube.kubeconfig.origin import Origin

_CLOCK_SKEW = timedelta(seconds=10)
_SUCCESSORS = {"gcp": "gke-gcloud-auth-plugin", "azure": "kubelogin"}
_CONFIG = "auth-provider.config"
_RENEW = "Any kubectl command that reaches the cluster renews it; an exec plugin avoids this"


def check(provider: AuthProvider, origin: Origin) -> None:
    if provider.name != "oidc":
        successor = f"the exec plugin {_SUCCESSORS.get(provider.name, 'of your provider')}"
        raise origin.fault("auth-provider.name", f"kubectl has no {provider.name!r} either; use {successor}")
    for key in ("idp-issuer-url", "client-id"):
        if not provider.config.get(key):
            raise origin.fault(f"{_CONFIG}.{key}", "is required")


def id_token(config: Mapping[str, str], origin: Origin) -> tuple[str, datetime]:
    """The token, and when to stop using it."""
    field = f"{_CONFIG}.id-token"
    if not (token := config.get("id-token")):
        raise origin.fault(field, f"is missing. {_RENEW}")
    if not (expiry := _expiry(token)):
        raise origin.fault(field, "is not a JWT; log in again")
    if expiry <= datetime.now(UTC):
        raise origin.fault(field, f"has expired. {_RENEW}")
    return token, expiry


def _expiry(token: str) -> datetime | None:
    try:
        _, payload, _ = token.split(".")
        claims = orjson.loads(base64.urlsafe_b64decode(payload + "=="))
        return datetime.fromtimestamp(int(claims.get("exp", 0)), UTC) - _CLOCK_SKEW
    except (ValueError, TypeError, AttributeError, OverflowError, OSError):
        return None
