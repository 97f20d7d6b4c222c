"""Finding the cluster and the credentials for it."""

import os
from dataclasses import dataclass
from pathlib import Path

from kubernetes_asyncio import client, config


class AccessError(Exception):
    """The cluster cannot be used. The message is one line that says what to do."""


@dataclass(frozen=True, slots=True)
class Target:
    """The cluster that the user's flags name."""

    kubeconfig: str | None = None
    context: str | None = None

    async def load(self) -> client.Configuration:
        """From the kubeconfig that kubectl would use, or else from the pod's service account."""
        configuration = client.Configuration()
        paths = self.kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
        named = self.kubeconfig or self.context
        try:
            if _any_exists(paths):
                await config.load_kube_config(paths, self.context, configuration, persist_config=False)
            elif not named and "KUBERNETES_SERVICE_HOST" in os.environ:
                paths = "the pod's service account"
                config.load_incluster_config(configuration)
            else:
                raise AccessError(f"there is no kubeconfig at {paths}; name one with --kubeconfig")
        except AccessError:
            raise
        except Exception as error:  # the loader lets anything through, from YAML errors to TypeError
            raise AccessError(
                f"cannot load credentials from {paths}: {' '.join(str(error).split())}"
            ) from error
        return configuration


def _any_exists(paths: str) -> bool:
    return any(Path(path).expanduser().exists() for path in paths.split(os.pathsep) if path)
