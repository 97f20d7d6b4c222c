"""Which cluster is meant, what proves who we are to it, and the error for when it cannot be used."""

from dataclasses import dataclass, field
from datetime import datetime


class AccessError(Exception):
    """The cluster cannot be used. The message is one line that says what to do."""


@dataclass(slots=True)
class Target:
    """The cluster that the user's flags name."""

    kubeconfig: str | None = None
    context: str | None = None
    """The first connection fills it in, so that `kubectl config use-context` cannot move a process."""


@dataclass(frozen=True, slots=True)
class Credentials:
    """An Authorization header, a client certificate, or both."""

    authorization: str = field(default="", repr=False)
    key_pair: bytes = field(default=b"", repr=False)
    """The certificate's chain and its private key, in PEM."""
    expiry: datetime | None = None
