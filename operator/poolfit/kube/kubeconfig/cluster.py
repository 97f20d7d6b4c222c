"""A cluster entry → the route to its server."""

import ssl
from urllib.parse import SplitResult

from poolfit.kube import tls
from poolfit.kube.credentials import AccessError
from poolfit.kube.kubeconfig.choice import Choice
from poolfit.kube.proxies import parse_url, proxy_from_environment
from poolfit.kube.route import Route


def route_to(choice: Choice) -> Route:
    server = _server(choice)
    authorities = choice.authorities()
    context = _context(choice, authorities) if server.scheme == "https" else tls.trusting(b"")
    return Route(server, _proxy(choice, server), context)


def _server(choice: Choice) -> SplitResult:
    text = choice.cluster.server
    try:
        # kubectl takes a bare host for plain HTTP, even beside a certificate authority.
        server = parse_url(text if "://" in text else f"http://{text}", ("https", "http"))
    except ValueError as error:
        raise choice.cluster_origin.fault("server", error) from error
    if server.username is not None:
        raise choice.cluster_origin.fault("server", "a user in the URL is not supported; move it to `users`")
    return server._replace(path=server.path.rstrip("/"), query="", fragment="")


def _proxy(choice: Choice, server: SplitResult) -> SplitResult | None:
    if url := choice.cluster.proxy_url:
        try:
            return parse_url(url, ("http", "https", "socks5"))
        except ValueError as error:
            raise choice.cluster_origin.fault("proxy-url", error) from error
    try:
        return proxy_from_environment(server)
    except ValueError as error:
        raise AccessError(str(error)) from error


def _context(choice: Choice, authorities: bytes) -> ssl.SSLContext:
    cluster, origin = choice.cluster, choice.cluster_origin
    if cluster.insecure_skip_tls_verify and authorities:
        raise origin.fault("insecure-skip-tls-verify", "a certificate authority is set too; keep one")
    try:
        return tls.trusting(authorities, cluster.tls_server_name, verify=not cluster.insecure_skip_tls_verify)
    except UnicodeError as error:
        raise origin.fault("tls-server-name", "is not a host name") from error
    except ValueError as error:
        field = "certificate-authority" if cluster.certificate_authority else "certificate-authority-data"
        raise origin.fault(field, error) from error
