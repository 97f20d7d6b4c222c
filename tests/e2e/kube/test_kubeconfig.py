"""One table of kubeconfigs: kubectl and poolfit reach the same server as the same user, or both fail.

A `$WORD` is one of `World.words`: a server's address, a token, or a certificate.
"""

import socket
import ssl
from dataclasses import dataclass, field

import pytest

from devtools.control_plane import ADMIN, NOBODY, OPERATOR
from devtools.processes import LOOPBACK
from poolfit.kube.kubeconfig import Target
from tests.e2e.kube.world import HIDDEN, THIS_HOST, V1BETA1, config, login, plugin


@dataclass
class Reaches:
    trail: str = "A"
    """The servers that the request passes, in order."""
    username: str = ADMIN
    more: dict = field(default_factory=dict)


@dataclass
class Fails:
    """A part of what each says, so that a row cannot fail for a reason of its own."""

    kubectl: str
    poolfit: str


@dataclass
class Row:
    outcome: Reaches | Fails
    files: dict
    env: dict
    kubeconfig: str | None = None
    context: str | None = None


def listed(outcome, paths, files, **flags):
    return Row(outcome, files, {"KUBECONFIG": paths}, **flags)


def one(outcome, cluster=None, user=None, *, beside=None, env=None):
    """One file, in a folder that is not the working directory."""
    files = {"config": config(cluster, user), **(beside or {})}
    return Row(outcome, {f"etc/{name}": it for name, it in files.items()}, env or {}, "etc/config")


def script(outcome, text, user=None):
    return one(outcome, user=user or plugin(), beside={"login": text})


def oidc(outcome, settings, **user):
    issuer = {"idp-issuer-url": "https://$ISSUER", "idp-certificate-authority-data": "$CA_DATA"}
    client = {"client-id": "private", "client-secret": "secret"}
    return one(outcome, user={"auth-provider": {"name": "oidc", "config": issuer | client | settings}} | user)


AS_NOBODY = Reaches(username=NOBODY)
AT_B = Reaches("B", NOBODY)
B = ({"server": "https://$B"}, {"token": "$NOBODY"})
SAME_NAMES = {"a": config(), "b": config(*B)}
OTHER_NAMES = {"a": config(name="a"), "b": config(*B, name="b")}
NO_SERVER = "refused"  # kubectl tries its default
NO_CA = {"certificate-authority-data": None}
CERT = {"client-certificate-data": "$CERT_DATA", "client-key-data": "$KEY_DATA"}
TOKEN = {"token": "$ADMIN"}
EXPIRED = "e30.eyJleHAiOjF9.e30"
NEEDS_PROXY = {"server": f"https://{THIS_HOST}:$A_PORT"}
BY_PROXY = Reaches(f"PROXY to {THIS_HOST}, A")
YAML = """\
current-context: 2024-01-01
contexts: [{name: 2024-01-01, context: {cluster: it, user: it}}]
clusters: [{name: it, cluster: {server: "https://$A", insecure-skip-tls-verify: yes, novelty: 1}}]
users: [{name: it, user: {token: "$ADMIN", exec: null}}]
preferences:
---
current-context: never read
"""

FILES = {
    "the first file wins": listed(Reaches(), "a:b", SAME_NAMES),
    "the first file wins, reversed": listed(AT_B, "b:a", SAME_NAMES),
    "the first current-context wins": listed(Reaches(), "a:b", OTHER_NAMES),
    "an empty current-context yields": listed(AT_B, "a:b", OTHER_NAMES | {"a": config(current="")}),
    "a context from a later file": listed(AT_B, "a:b", OTHER_NAMES | {"a": config(current="b")}),
    "entries from two files": listed(AS_NOBODY, "a:b", SAME_NAMES | {"a": config(users=[])}),
    "an entry is taken whole": listed(
        Reaches(), "a:b", {"a": config(), "b": config(user=TOKEN | {"as": "jo"})}
    ),
    "missing, empty and repeated files": listed(
        AT_B, ":gone:empty:comment::b:a:b", SAME_NAMES | {"empty": "", "comment": "# nothing\n"}
    ),
    "a tilde is no home": listed(AT_B, "~/a:b", {"home/a": config(), "b": config(*B)}),
    "a broken later file": listed(
        Fails("error loading config", "from b: invalid YAML at line 2"), "a:b", {"a": config(), "b": "a: [b"}
    ),
    "a folder": listed(Fails("is a directory", "from b: Is a directory"), "a:b", {"a": config(), "b/c": ""}),
    "only missing files": listed(
        Fails(NO_SERVER, "there is no kubeconfig at gone"), "gone", {"home/.kube/config": config()}
    ),
    "the file at home": Row(Reaches(), {"home/.kube/config": config()}, {}),
    "an empty KUBECONFIG": listed(Reaches(), "", {"home/.kube/config": config()}),
    "--kubeconfig stands alone": listed(AT_B, "a", SAME_NAMES, kubeconfig="b"),
    "--kubeconfig is no list": listed(
        Fails("no such file", "there is no kubeconfig at a:b"), "a", SAME_NAMES, kubeconfig="a:b"
    ),
    "--context": listed(AT_B, "a:b", OTHER_NAMES, context="b"),
    "--context beside a dangling current-context": listed(
        Reaches(), "a", {"a": config(current="gone")}, context="it"
    ),
    "an unknown --context": listed(
        Fails("gone", "no context is named 'gone'"), "a", SAME_NAMES, context="gone"
    ),
    "an unknown current-context": listed(
        Fails("context was not found", "no context is named 'gone'"), "a", {"a": config(current="gone")}
    ),
    "no current-context": listed(Fails(NO_SERVER, "current-context is not"), "a", {"a": config(current="")}),
    "an unknown cluster": listed(Fails(NO_SERVER, "no cluster is named"), "a", {"a": config(clusters=[])}),
    "an unknown user": listed(Fails("EOF", "no user is named"), "a", {"a": config(users=[])}),
    "YAML with a date, a null and an unknown field": listed(Reaches(), "a", {"a": YAML}),
    "each path starts at its own file": listed(
        AS_NOBODY,
        "one/config:two/config",
        {
            "one/config": config(NO_CA | {"certificate-authority": "file"}, users=[]),
            "one/file": "$CA",
            "two/config": config(user={"tokenFile": "gone/../file"}),
            "two/file": "$NOBODY",
        },
    ),
}

USERS = {
    "the API server itself": one(
        Reaches(""), {"server": "https://$PLANE", "certificate-authority-data": "$PLANE_CA_DATA"}
    ),
    "a wrong token": one(Fails("Unauthorized", "renew the token"), user={"token": "wrong"}),
    "tokenFile with a newline": one(AS_NOBODY, user={"tokenFile": "t"}, beside={"t": "$NOBODY\n"}),
    "token for a missing tokenFile": one(Reaches(), user=TOKEN | {"tokenFile": "t"}),
    "token for an empty tokenFile": one(Reaches(), user=TOKEN | {"tokenFile": "t"}, beside={"t": "\n"}),
    "a missing tokenFile": one(Fails("no such file", "No such file"), user={"tokenFile": "t"}),
    "an empty tokenFile": one(Fails("EOF", "has no credentials"), user={"tokenFile": "t"}, beside={"t": ""}),
    "no credentials": one(Fails("EOF", "has no credentials"), user={}),
    "a password": one(AS_NOBODY, user={"username": NOBODY, "password": "sesame"}),
    "as": one(Reaches(username="jo"), user=TOKEN | {"as": "jo"}),
    "as, with uid, groups and extras": one(
        Reaches(
            "A",
            "zoë",
            {"uid": "7", "groups": ["x", "y,z", "system:authenticated"], "extra": {"a.io/b%": ["1", "2"]}},
        ),
        user=TOKEN
        | {"as": "zoë", "as-uid": "7", "as-groups": ["x", "y,z"], "as-user-extra": {"a.io/b%": ["1", "2"]}},
    ),
    "as, without the right": one(
        Fails("do not have permission", "cannot impersonate"), user={"token": "$NOBODY", "as": "jo"}
    ),
    "as-groups alone": one(
        Fails("without impersonating", "`as` is required"), user=TOKEN | {"as-groups": ["x"]}
    ),
    "as-uid alone": one(Fails("without impersonating", "`as` is required"), user=TOKEN | {"as-uid": "7"}),
    "a certificate as data": one(AS_NOBODY, user=CERT),
    "a certificate as files": one(
        AS_NOBODY, user={"client-certificate": "c", "client-key": "k"}, beside={"c": "$CERT", "k": "$KEY"}
    ),
    "a certificate as data, its key as a file": one(
        AS_NOBODY, user={"client-certificate-data": "$CERT_DATA", "client-key": "k"}, beside={"k": "$KEY"}
    ),
    "a certificate beside a token": one(AS_NOBODY, user=CERT | TOKEN),
    "a certificate with no key": one(
        Fails("must be specified", "and a pair"), user=CERT | {"client-key-data": None}
    ),
    "a certificate with another's key": one(
        Fails("does not match", "and a pair"), user=CERT | {"client-key-data": "$OTHER_KEY_DATA"}
    ),
    "never .netrc": one(Reaches(), beside={"../home/.netrc": f"default login {NOBODY} password sesame"}),
    "never .netrc, even with no credentials": one(
        Reaches("PLAIN"),
        {"server": "http://$PLAIN"},
        {},
        beside={"../home/.netrc": f"default login {NOBODY} password sesame"},
    ),
}

UNTRUSTED = Fails("unknown authority", "certificate verify failed")
OLD = {"server": "https://$OLD", "certificate-authority-data": "$OLD_CA_DATA"}

SERVERS = {
    "a path prefix": one(Reaches("PREFIXED"), {"server": "https://$PREFIXED/k8s/one/"}),
    "nothing listens": one(Fails("refused", "cannot reach the cluster"), {"server": "https://$CLOSED"}),
    "no URL": one(Fails("must be a URL", "Invalid URL"), {"server": "https://$A:port"}),
    "plain HTTP gets no token": one(Reaches("PLAIN"), {"server": "http://$PLAIN"}, {"token": "$NOBODY"}),
    "plain HTTP runs no plugin": one(Reaches("PLAIN"), {"server": "http://$PLAIN"}, plugin()),
    "plain HTTP impersonates": one(Reaches("PLAIN", "jo"), {"server": "http://$PLAIN"}, {"as": "jo"}),
    "an authority in a bundle": one(
        Reaches(), NO_CA | {"certificate-authority": "ca"}, beside={"ca": "# Zoë's\n$OLD_CA\n$CA"}
    ),
    "a missing authority": one(
        Fails("unable to read", "does not exist"), NO_CA | {"certificate-authority": "ca"}
    ),
    "an authority that is not PEM": one(Fails("PEM", "PEM"), {"certificate-authority-data": "AAAA"}),
    "another's authority": one(UNTRUSTED, {"certificate-authority-data": "$OLD_CA_DATA"}),
    "no authority": one(UNTRUSTED, NO_CA),
    "the system's authorities": one(Reaches(), NO_CA, beside={"ca": "$CA"}, env={"SSL_CERT_FILE": "etc/ca"}),
    "an authority shuts out the system's": one(
        UNTRUSTED, OLD | {"server": "https://$A"}, beside={"ca": "$CA"}, env={"SSL_CERT_FILE": "etc/ca"}
    ),
    "an intermediate authority": one(
        Reaches("DEEP"), {"server": "https://$DEEP", "certificate-authority-data": "$MIDDLE_CA_DATA"}
    ),
    "no key identifiers": one(Reaches("OLD"), OLD),
    "no key identifiers, and another's authority": one(UNTRUSTED, {"server": "https://$OLD"}),
    "no key identifiers, and another name": one(
        Fails("not other", "Hostname mismatch"), OLD | {"tls-server-name": "other"}
    ),
    "another name": one(Fails("IP SANs", "address mismatch"), {"server": "https://$NAMED"}),
    "tls-server-name": one(Reaches("NAMED"), {"server": "https://$NAMED", "tls-server-name": HIDDEN}),
    "a common name is no host name": one(
        Fails("Common Name", "mismatch"), {"server": "https://$COMMON_NAME", "tls-server-name": HIDDEN}
    ),
    "insecure": one(Reaches("NAMED"), NO_CA | {"server": "https://$NAMED", "insecure-skip-tls-verify": True}),
    "disable-compression": one(Reaches(), {"disable-compression": True}),
}

BEHIND = {"server": f"https://{HIDDEN}:$A_PORT"}
NAMED = {"server": "https://$NAMED", "tls-server-name": HIDDEN}

PROXIES = {
    "http": one(Reaches(f"PROXY to {HIDDEN}, A"), BEHIND | {"proxy-url": "http://$PROXY"}),
    "https": one(Reaches(f"TLS_PROXY to {HIDDEN}, A"), BEHIND | {"proxy-url": "https://$TLS_PROXY"}),
    "socks5": one(Reaches(f"SOCKS to {HIDDEN}, A"), BEHIND | {"proxy-url": "socks5://$SOCKS"}),
    "http with as": one(
        Reaches("PROXY to 127.0.0.1, A", "jo"), {"proxy-url": "http://$PROXY"}, TOKEN | {"as": "jo"}
    ),
    "socks4": one(Fails("unsupported scheme", "proxy-url must be"), {"proxy-url": "socks4://$SOCKS"}),
    "http with a password": one(
        Reaches("LOCKED_PROXY to 127.0.0.1, A"), {"proxy-url": "http://gate:p%40ss@$LOCKED_PROXY"}
    ),
    "http with a password, to plain HTTP": one(
        Reaches("LOCKED_PROXY to 127.0.0.1, PLAIN"),
        {"server": "http://$PLAIN", "proxy-url": "http://gate:p%40ss@$LOCKED_PROXY"},
    ),
    "http with a wrong password": one(
        Fails("Proxy Authentication", "proxy failed: 407"), {"proxy-url": "http://gate:hush@$LOCKED_PROXY"}
    ),
    "socks5 with a password": one(
        Reaches("LOCKED_SOCKS to 127.0.0.1, A"), {"proxy-url": "socks5://gate:p%40ss@$LOCKED_SOCKS"}
    ),
    "socks5 with a wrong password": one(
        Fails("authentication failed", "proxy failed"), {"proxy-url": "socks5://gate:hush@$LOCKED_SOCKS"}
    ),
    "http that is down": one(Fails("refused", "cannot reach"), {"proxy-url": "http://$CLOSED"}),
    "socks5 that is down": one(Fails("refused", "cannot reach"), {"proxy-url": "socks5://$CLOSED"}),
    "http with tls-server-name": one(
        Reaches("PROXY to 127.0.0.1, NAMED"), NAMED | {"proxy-url": "http://$PROXY"}
    ),
    "socks5 with a certificate": one(
        Reaches("SOCKS to 127.0.0.1, A", NOBODY), {"proxy-url": "socks5://$SOCKS"}, CERT
    ),
    "socks5 still verifies": one(UNTRUSTED, {"server": "https://$OLD", "proxy-url": "socks5://$SOCKS"}),
    "proxy-url before the environment": one(
        BY_PROXY,
        NEEDS_PROXY | {"proxy-url": "http://$PROXY"},
        env={"HTTPS_PROXY": "http://$CLOSED", "NO_PROXY": "*"},
    ),
    "HTTPS_PROXY": one(BY_PROXY, NEEDS_PROXY, env={"HTTPS_PROXY": "http://$PROXY"}),
    "https_proxy with no scheme": one(BY_PROXY, NEEDS_PROXY, env={"https_proxy": "$PROXY"}),
    "capitals first": one(BY_PROXY, NEEDS_PROXY, env={"HTTPS_PROXY": "$PROXY", "https_proxy": "$CLOSED"}),
    **{
        f"HTTPS_PROXY with {scheme}": one(
            Reaches(f"SOCKS to {THIS_HOST}, A"), NEEDS_PROXY, env={"HTTPS_PROXY": f"{scheme}://$SOCKS"}
        )
        for scheme in ("socks5", "socks5h")
    },
    "HTTP_PROXY": one(
        Reaches(f"PROXY to {THIS_HOST}, PLAIN"),
        {"server": f"http://{THIS_HOST}:$PLAIN_PORT"},
        env={"HTTP_PROXY": "$PROXY", "HTTPS_PROXY": "$CLOSED"},
    ),
    "no other variable": one(Reaches(), NEEDS_PROXY, env={"HTTP_PROXY": "$PROXY", "ALL_PROXY": "$PROXY"}),
    "loopback is spared": one(Reaches(), env={"HTTPS_PROXY": "http://$PROXY"}),
    **{
        f"NO_PROXY={rules}": one(
            outcome, NEEDS_PROXY, env={"HTTPS_PROXY": "http://$PROXY", "NO_PROXY": rules}
        )
        for rules, outcome in {
            "*": Reaches(),
            "other, 0.0.0.9/24": Reaches(),
            "0.0.1.0/24": BY_PROXY,
            THIS_HOST: Reaches(),
            f"{THIS_HOST}:$A_PORT": Reaches(),
            f"{THIS_HOST}:$B_PORT": BY_PROXY,
            ".0.0": BY_PROXY,
        }.items()
    },
}

GOOD = login(token="$NOBODY")
PAIR = login(
    "pem() { awk '{printf \"%s\\\\n\", $0}' etc/$1; }",
    clientCertificateData="$(pem c)",
    clientKeyData="$(pem k)",
)

PLUGINS = {
    "./login": script(AS_NOBODY, GOOD),
    "./login beside a bare --kubeconfig": Row(
        AS_NOBODY, {"a": config(user=plugin()), "login": GOOD}, {}, "a"
    ),
    "a bare name is for PATH": script(
        Fails("brew it", "No such file or directory: 'absent-login'"),
        GOOD,
        plugin("absent-login", installHint="brew it\nnow"),
    ),
    "not executable": script(Fails("permission denied", "Permission denied"), "text"),
    "args": script(AS_NOBODY, login(token="$2"), plugin(args=["a b", "$NOBODY"])),
    "env over ours": one(
        AS_NOBODY,
        user=plugin(env=[{"name": "SECOND", "value": "$NOBODY"}]),
        beside={"login": login('[ "$FIRST" ] || exit 1', token="$SECOND")},
        env={"FIRST": "1", "SECOND": "$ADMIN"},
    ),
    "v1beta1": script(
        AS_NOBODY, login(version=V1BETA1, token="$NOBODY"), plugin(apiVersion=V1BETA1, interactiveMode=None)
    ),
    "IfAvailable": script(AS_NOBODY, GOOD, plugin(interactiveMode="IfAvailable")),
    "it fails": script(Fails("exit code 3", "process returned 3"), GOOD + "exit 3"),
    "it prints nonsense": script(Fails("decoding stdout", "failed to decode"), "#!/bin/sh\necho hush"),
    "it prints nothing": script(Fails("getting credentials", "failed to decode"), "#!/bin/sh"),
    "it prints another version": script(
        Fails("plugin returned version", "does not match"), login(version=V1BETA1, token="$NOBODY")
    ),
    "it prints no credentials": script(Fails("didn't return a token", "has no credentials"), login()),
    "it prints half a pair": script(Fails("not both", "has no credentials"), login(clientKeyData="hush")),
    "it prints a certificate": one(
        AS_NOBODY, user=plugin(), beside={"login": PAIR, "c": "$CERT", "k": "$KEY"}
    ),
    "it prints a past expiry": script(
        AS_NOBODY, login(token="$NOBODY", expirationTimestamp="2001-01-01T00:00:00Z")
    ),
    "with as": script(Reaches(username="jo"), login(token="$ADMIN"), plugin() | {"as": "jo"}),
}

PROVIDERS = {
    "oidc": oidc(Reaches(username=OPERATOR), {"id-token": "$JWT"}),
    "oidc, no refresh-token": oidc(Fails("cannot refresh", "renew the token"), {"id-token": EXPIRED}),
}

TABLE = {
    f"{topic}: {name}": row
    for topic, rows in {
        "files": FILES,
        "user": USERS,
        "server": SERVERS,
        "proxy": PROXIES,
        "exec": PLUGINS,
        "auth-provider": PROVIDERS,
    }.items()
    for name, row in rows.items()
}


@pytest.fixture
def strict_by_default(monkeypatch):
    """Python 3.13's default, on any version."""
    create = ssl.create_default_context

    def create_strict(*arguments, **options):
        context = create(*arguments, **options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict)


@pytest.mark.parametrize("row", TABLE.values(), ids=TABLE)
def test_poolfit_does_as_kubectl_does(world, row, monkeypatch, strict_by_default):
    for name, value in row.env.items():
        monkeypatch.setenv(name, world.fill(value))
    answers, expected = [], row.outcome
    world.write(row.files)
    for program, ask in {"kubectl": world.ask_kubectl, "poolfit": world.ask_poolfit}.items():
        answers.append(answer := ask(Target(row.kubeconfig, row.context)))
        if isinstance(expected, Fails):
            assert isinstance(answer, str), f"{program} got through"
            assert getattr(expected, program) in answer, program
        else:
            assert isinstance(answer, dict), f"{program} failed: {answer}"
            assert (", ".join(world.trail), answer["username"]) == (expected.trail, expected.username), (
                program
            )
            assert expected.more.items() <= answer.items(), program
    theirs, ours = answers
    if isinstance(expected, Fails):
        assert ours.isprintable()
        assert not any(secret in ours for secret in ("hush", world.words["ADMIN"], world.words["NOBODY"]))
    else:
        assert ours == theirs


def test_strict_checking_does_refuse_the_certificate_with_no_key_identifiers(world, strict_by_default):
    def shake_hands(server, authority):
        context = ssl.create_default_context(cadata=world.words[authority])
        with context.wrap_socket(socket.socket(), server_hostname=HIDDEN) as connection:
            connection.connect((LOOPBACK, world.ports[server]))

    shake_hands("A", "CA")
    with pytest.raises(ssl.SSLCertVerificationError, match="Key Identifier"):
        shake_hands("OLD", "OLD_CA")
