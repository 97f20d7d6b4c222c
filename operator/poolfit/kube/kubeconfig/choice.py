"""Finding and merging the kubeconfig files, and choosing a cluster and a user from them."""

import os
from dataclasses import dataclass
from pathlib import Path

from poolfit.kube.credentials import AccessError, Target
from poolfit.kube.kubeconfig.document import decode
from poolfit.kube.kubeconfig.model import Cluster, Config, Context, User
from poolfit.kube.kubeconfig.origin import Origin, reason
from poolfit.schema import parse, suggestion

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True, slots=True, repr=False)
class Choice:
    context: str
    cluster: Cluster
    cluster_origin: Origin
    user: User
    user_origin: Origin

    def authorities(self) -> bytes:
        """In PEM. With none, those of the system count."""
        path, data = self.cluster.certificate_authority, self.cluster.certificate_authority_data
        return self.cluster_origin.file_or_data("certificate-authority", path, data)


def choose(target: Target) -> Choice:
    """From the kubeconfig that kubectl would use, or else from the pod's service account."""
    paths = _paths(target)
    files = {path: config for path in paths if (config := _read(path))}
    everywhere = Origin(os.pathsep.join(files))
    absent = AccessError(f"there is no kubeconfig at {os.pathsep.join(paths)}; name one with --kubeconfig")
    if not files and (target.kubeconfig or target.context):
        raise absent

    current = ""
    contexts: dict[str, Context] = {}
    clusters: dict[str, tuple[Cluster, Origin]] = {}
    users: dict[str, tuple[User, Origin]] = {}
    # The first file to have a name gives the whole entry.
    for path, config in reversed(files.items()):
        current = config.current_context or current
        contexts |= {it.name: it.context for it in config.contexts}
        clusters |= {it.name: (it.cluster, Origin(path, f"clusters[{it.name}]")) for it in config.clusters}
        users |= {it.name: (it.user, Origin(path, f"users[{it.name}]")) for it in config.users}

    name = target.context or current
    if name and name not in contexts:
        raise everywhere.fault("contexts", f"none is named {name!r}{suggestion(name, contexts)}")
    context = contexts.get(name, Context())
    cluster, cluster_origin = clusters.get(context.cluster, (Cluster(), everywhere))
    user, user_origin = users.get(context.user, (User(), Origin(everywhere.file, f"users[{context.user}]")))
    if cluster.server:
        return Choice(name, cluster, cluster_origin, user, user_origin)
    # The service account would drop a proxy or an impersonation that was asked for.
    if not (cluster.proxy_url or user.as_user) and (pod := _of_the_pod()):
        return pod
    if not files:
        raise absent
    if not name:
        raise everywhere.fault("current-context", "is not set; name a context with --context")
    if context.cluster not in clusters:
        raise everywhere.fault(f"contexts[{name}].cluster", f"no cluster is named {context.cluster!r}")
    raise cluster_origin.fault("server", "is required")


def _paths(target: Target) -> list[str]:
    if target.kubeconfig:
        return [target.kubeconfig]
    if listed := os.environ.get("KUBECONFIG"):
        return list(dict.fromkeys(filter(None, listed.split(os.pathsep))))
    return [os.path.expanduser("~/.kube/config")]  # noqa: PTH111, as Path's raises for a uid with no home


def _read(path: str) -> Config | None:
    try:
        return parse(Config, decode(Path(path).read_bytes()))
    except FileNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise Origin(path).fault("", reason(error)) from error


def _of_the_pod() -> Choice | None:
    host, port = (os.environ.get(f"KUBERNETES_SERVICE_{part}") for part in ("HOST", "PORT"))
    if not host or not port:
        return None
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    cluster = parse(Cluster, {"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")})
    origin = Origin("the pod's service account")
    return Choice("", cluster, origin, parse(User, {"tokenFile": str(SERVICE_ACCOUNT / "token")}), origin)
