"""TLS contexts that accept the certificates that Go accepts."""

import os
import ssl
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class _Context(ssl.SSLContext):
    """Holds the name to verify, because aiohttp-socks drops the one that a request gives."""

    server_name = ""

    def wrap_bio(
        self,
        incoming: ssl.MemoryBIO,
        outgoing: ssl.MemoryBIO,
        server_side: bool = False,
        server_hostname: str | bytes | None = None,
        session: ssl.SSLSession | None = None,
    ) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_side, self.server_name or server_hostname, session)


def trusting(authorities: bytes, server_name: str = "", *, verify: bool = True) -> ssl.SSLContext:
    """Only these, or with none the system's. Raises ValueError, and for the name UnicodeError."""
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = server_name.removesuffix(".").encode("idna").decode()
    if not context.server_name.isprintable():
        raise UnicodeError(server_name)
    # Without Python 3.13's VERIFY_X509_STRICT, which wants the key identifiers that older EKS clusters lack.
    # As in Go, any certificate given is an anchor, and a common name is no host name.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    context.hostname_checks_common_name = False
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authorities:
        try:
            context.load_verify_locations(cadata=authorities.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError) as error:
            raise ValueError("the authority is not a certificate in PEM") from error
    else:
        context.load_default_certs()
    return context


def present(context: ssl.SSLContext, key_pair: bytes) -> None:
    """Have it show a client certificate. Raises ValueError."""
    try:
        with _fleeting_file(key_pair) as path:
            context.load_cert_chain(path, password=b"")  # or OpenSSL would ask for one at the terminal
    except ssl.SSLError as error:
        raise ValueError("the client certificate and key must be PEM, unencrypted, and a pair") from error
    except OSError as error:
        raise ValueError(f"cannot hand the client certificate to OpenSSL: {error}") from error


@contextmanager
def _fleeting_file(content: bytes) -> Iterator[Path]:
    """The ssl module takes a key only by its path. On Linux that can be a path to memory."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("poolfit"), "wb", buffering=0) as file:
            file.write(content)
            yield Path(f"/proc/self/fd/{file.fileno()}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "pair.pem")).write_bytes(content)
            yield path
