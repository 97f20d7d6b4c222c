"""The shape of a kubeconfig. As in kubectl, a wrong type is a fault, and an unknown field is none."""

import base64
from collections import Counter
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, StrictBool, field_validator

from poolfit.schema import Model


def _from_base64(text: object) -> bytes:
    try:
        return base64.b64decode(str(text).replace("\r", "").replace("\n", ""), validate=True)
    except ValueError:
        raise ValueError("must be base64") from None


Data = Annotated[bytes, BeforeValidator(_from_base64)]


class _Hyphenated(Model):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", "-"))


class _Named(Model):
    name: str = ""


class Extension(_Named):
    extension: Any = None


class Cluster(_Hyphenated):
    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: StrictBool = False
    certificate_authority: str = ""
    certificate_authority_data: Data = b""
    proxy_url: str = ""
    disable_compression: StrictBool = False
    extensions: tuple[Extension, ...] = ()


class Variable(_Named):
    value: str = ""


class Plugin(Model):
    api_version: str = ""
    command: str = ""
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: StrictBool = False
    interactive_mode: str = ""


class AuthProvider(_Named):
    config: dict[str, Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]] = Field(
        default_factory=dict
    )


class User(_Hyphenated):
    client_certificate: str = ""
    client_certificate_data: Data = b""
    client_key: str = ""
    client_key_data: Data = b""
    token: str = ""
    token_file: str = Field("", alias="tokenFile")
    username: str = ""
    password: str = ""
    as_user: str = Field("", alias="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    auth_provider: AuthProvider | None = None
    exec: Plugin | None = None


class Context(Model):
    cluster: str = ""
    user: str = ""


class NamedCluster(_Named):
    cluster: Cluster = Cluster()


class NamedUser(_Named):
    user: User = User()


class NamedContext(_Named):
    context: Context = Context()


class Config(_Hyphenated):
    api_version: Literal["v1", ""] = Field("", alias="apiVersion")
    kind: Literal["Config", ""] = ""
    current_context: str = ""
    clusters: tuple[NamedCluster, ...] = ()
    users: tuple[NamedUser, ...] = ()
    contexts: tuple[NamedContext, ...] = ()

    @field_validator("clusters", "users", "contexts")
    @classmethod
    def _names_differ(cls, entries: tuple[_Named, ...]) -> tuple[_Named, ...]:
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                raise ValueError(f"{count} are named {name!r}; keep one")
        return entries
