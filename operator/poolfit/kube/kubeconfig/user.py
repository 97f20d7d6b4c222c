"""A user entry → its credentials, and whom it impersonates."""

import re
from urllib.parse import quote

from poolfit.kube.credentials import AccessError, Credentials
from poolfit.kube.kubeconfig import oidc, plugin
from poolfit.kube.kubeconfig.choice import Choice
from poolfit.kube.kubeconfig.model import User
from poolfit.kube.kubeconfig.origin import Origin
from poolfit.kube.route import basic

_NOT_IN_A_HEADER = re.compile(r"[\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]")


def check(user: User, origin: Origin) -> None:
    """What kubectl refuses even where it would send no credentials."""
    if user.token and (user.username or user.password):
        raise origin.fault("token", "a username or password is set too; keep one way to log in")
    if user.exec and user.auth_provider:
        raise origin.fault("exec", "auth-provider is set too; keep one")
    if user.exec:
        plugin.check(user.exec, origin)
    _key_pair(user, origin)


def impersonation(user: User, origin: Origin) -> list[tuple[str, str]]:
    """Headers, of which some repeat."""
    fields = [
        *([("as-uid", "Uid", user.as_uid)] if user.as_uid else []),
        *(("as-groups", "Group", group) for group in user.as_groups),
        *(
            ("as-user-extra", f"Extra-{quote(key, safe='', errors='replace')}", value)
            for key, values in user.as_user_extra.items()
            for value in values
        ),
    ]
    if user.as_user:
        fields.append(("as", "User", user.as_user))
    elif fields or user.as_user_extra:
        raise origin.fault("as", "is required with as-uid, as-groups or as-user-extra")
    return [(f"Impersonate-{name}", _sendable(value, field, origin)) for field, name, value in fields]


async def log_in(choice: Choice) -> Credentials:
    """What the file itself holds comes before a plugin or a provider."""
    user, origin = choice.user, choice.user_origin
    if user.auth_provider:
        oidc.check(user.auth_provider, origin)
    if user.exec:
        plugin.check_version(user.exec, origin)
    written = Credentials(_authorization(user, origin), _key_pair(user, origin))
    if written.authorization:
        return written
    if user.auth_provider:
        token, expiry = oidc.id_token(user.auth_provider.config, origin)
        return Credentials(_bearer(token, "auth-provider", origin), written.key_pair, expiry)
    if written.key_pair:
        return written
    if user.exec:
        status = await plugin.run(user.exec, choice)
        authorization = status.token and _bearer(status.token, "exec", origin)
        return Credentials(authorization, status.key_pair, status.expiration_timestamp)
    # Here kubectl asks for a name and a password, which no API server takes any more.
    raise origin.fault("", "has no credentials; give it a token, a client certificate or an exec plugin")


def _authorization(user: User, origin: Origin) -> str:
    if user.token_file and user.username:
        raise origin.fault("tokenFile", "a username is set too; keep one way to log in")
    if user.token_file:
        try:
            if token := origin.read("tokenFile", user.token_file).decode(errors="replace").strip():
                return _bearer(token, "tokenFile", origin)
            raise origin.fault("tokenFile", f"{origin.path(user.token_file)} is empty")
        except AccessError:
            if not user.token:  # which only stands in for the file
                raise
    if user.token:
        return _bearer(user.token, "token", origin)
    return basic(user.username, user.password) if user.username else ""


def _key_pair(user: User, origin: Origin) -> bytes:
    if not (user.client_certificate or user.client_certificate_data):
        return b""
    chain = origin.file_or_data("client-certificate", user.client_certificate, user.client_certificate_data)
    if not (key := origin.file_or_data("client-key", user.client_key, user.client_key_data)):
        raise origin.fault("client-key", "is required with a client certificate")
    return chain + b"\n" + key


def _bearer(token: str, field: str, origin: Origin) -> str:
    return f"Bearer {_sendable(token, field, origin)}"


def _sendable(value: str, field: str, origin: Origin) -> str:
    if _NOT_IN_A_HEADER.search(value):
        raise origin.fault(field, "gives a line break or a control character, which no header can carry")
    return value
