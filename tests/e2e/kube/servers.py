"""What stands between a client and the real API server. Each writes its name on a trail as a request passes.

They listen on loopback, and the proxies dial only loopback, whatever host they are asked for.
"""

import base64
import json
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler
from urllib.parse import parse_qs, urlsplit

from devtools.processes import LOOPBACK

PROXY_LOGIN = "gate:p@ss"


class _Server(ThreadingHTTPServer):
    def finish_request(self, request, address):
        with suppress(OSError):  # such as a client that does not trust us
            if not self.tls:
                return super().finish_request(request, address)
            with self.tls.wrap_socket(request, server_side=True) as secured:
                return super().finish_request(secured, address)


@contextmanager
def serving(handler, name, world, tls=None, **settings):
    with _Server((LOOPBACK, 0), handler) as server:
        vars(server).update(name=name, world=world, tls=tls, **settings)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


class _Http(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def answer(self, status, content=b"", content_type="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(content)

    def basic_login(self, header):
        scheme, _, login = (self.headers[header] or "").partition(" ")
        return base64.b64decode(login).decode() if scheme == "Basic" else None


class Front(_Http):
    """Forwards to the API server. It trades a client certificate, or a password, for that user's token.

    With `user`, so it does for a request with no credentials, like `kubectl proxy`.
    """

    def do_POST(self):
        server, plane, body = self.server, self.server.world.plane, self.body()
        server.world.trail.append(server.name)
        prefix = getattr(server, "prefix", "")
        if not self.path.startswith(f"{prefix}/apis/"):
            return self.answer(404)
        kept = ("authorization", "impersonate-", "content-type", "accept")
        headers = [
            (name, value.encode("latin-1"))  # the bytes that came
            for name, value in self.headers.items()
            if name.lower().startswith(kept)
        ]
        if user := self._user():
            headers = [header for header in headers if header[0].lower() != "authorization"]
            headers.append(("Authorization", f"Bearer {plane.tokens[user]}"))
        response = server.world.anonymous.post(self.path.removeprefix(prefix), content=body, headers=headers)
        return self.answer(response.status_code, response.content, response.headers["Content-Type"])

    def _user(self):
        if self.server.tls and (certificate := self.connection.getpeercert()):
            return certificate["subject"][0][0][1]
        if login := self.basic_login("Authorization"):
            return login.removesuffix(":sesame")
        return None if self.headers["Authorization"] else getattr(self.server, "user", None)


class HttpProxy(_Http):
    def do_CONNECT(self):
        world, seen = self.server.world, str(self.headers)
        if "Impersonate" in seen or any(token in seen for token in world.plane.tokens.values()):
            world.trail.append("a leak outside the tunnel")
        if upstream := self._dial(urlsplit(f"//{self.path}")):
            self.send_response(200)
            self.end_headers()
            _splice(self.connection, upstream)

    def do_POST(self):
        body, url = self.body(), urlsplit(self.path)
        if upstream := self._dial(url):
            del self.headers["Transfer-Encoding"], self.headers["Content-Length"]
            headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
            head = f"POST {url.path} HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n"
            upstream.sendall(head.encode() + body)
            _splice(self.connection, upstream)

    def _dial(self, url):
        if self.server.is_locked and self.basic_login("Proxy-Authorization") != PROXY_LOGIN:
            return self.answer(407)
        return _dial(self.server, url.hostname, url.port)


class SocksProxy(StreamRequestHandler):
    def handle(self):
        read, write = self.rfile.read, self.wfile.write

        def counted():
            return read(read(1)[0])

        read(1)
        methods = counted()
        if self.server.is_locked:
            if 2 not in methods:
                write(b"\5\xff")
                return
            write(b"\5\2")
            read(1)
            if b":".join([counted(), counted()]).decode() != PROXY_LOGIN:
                write(b"\1\1")
                return
            write(b"\1\0")
        else:
            write(b"\5\0")
        host = counted().decode() if read(4)[3] == 3 else socket.inet_ntoa(read(4))
        upstream = _dial(self.server, host, int.from_bytes(read(2)))
        write(b"\5\0\0\1" + bytes(6))
        _splice(self.connection, upstream)


class Issuer(_Http):
    """An OpenID provider's refresh. The refresh token `once` is answered with a new one."""

    def do_GET(self):
        endpoint = f"https://{LOOPBACK}:{self.server.server_port}/token"
        self.answer(200, json.dumps({"token_endpoint": endpoint}).encode())

    def do_POST(self):
        form = {key: value for key, (value,) in parse_qs(self.body().decode()).items()}
        is_known = self.basic_login("Authorization") == "private:secret" or form.get("client_id") == "public"
        if not is_known or form["refresh_token"] not in ("lasting", "once"):
            return self.answer(400, b'{"error": "invalid_grant"}')
        self.server.world.trail.append(self.server.name)
        tokens = {"access_token": "unused", "id_token": self.server.id_token}
        if form["refresh_token"] == "once":
            tokens["refresh_token"] = "lasting"
        return self.answer(200, json.dumps(tokens).encode())


def _dial(server, host, port):
    assert port in server.world.ports.values()
    server.world.trail.append(f"{server.name} to {host}")
    return socket.create_connection((LOOPBACK, port))


def _splice(client, upstream):
    other = {client: upstream, upstream: client}
    with upstream:
        while True:
            is_buffered = isinstance(client, ssl.SSLSocket) and client.pending()
            for end in [client] if is_buffered else select.select(list(other), [], [])[0]:
                if not (chunk := end.recv(2**16)):
                    return
                other[end].sendall(chunk)
