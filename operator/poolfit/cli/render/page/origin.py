"""When a report was made, from what, and by which version."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from poolfit.cli.render.terminal import fail
from poolfit.sources.documents import STDIN

_URL = re.compile(r"(?<=:/)(/?)(?:[^/\s]*@)?([^?\s]*)(?:\?\S*)?")


@dataclass(frozen=True, slots=True, kw_only=True)
class Origin:
    made: datetime
    version: str
    source: str
    options: Sequence[str]
    """Those that chose and ordered the types."""
    notes: Sequence[str]

    @property
    def is_by_size(self) -> bool:
        return {"--sort", "--reverse"}.isdisjoint(self.options)


def origin_of(source: str, options: Sequence[str], notes: Sequence[str]) -> Origin:
    return Origin(
        made=_now(),
        version=version("poolfit"),
        source=without_credentials(source),
        options=options,
        notes=tuple(map(without_credentials, notes)),
    )


def files_source(paths: Sequence[str], cluster: str | None) -> str:
    files = ", ".join("standard input" if path == STDIN else path for path in dict.fromkeys(paths))
    return " in ".join(filter(None, (cluster and f"the cluster {cluster}", files)))


def live_source(kubeconfig: str | None, context: str | None) -> str:
    """Only the context's name: a server's address or a user may hold a secret."""
    from poolfit.kube.errors import AccessError
    from poolfit.kube.kubeconfig import Target, choose

    unnamed = "the current kube context"
    if context:
        return f"the kube context {context}"
    if kubeconfig and not Path(kubeconfig).is_file():  # a pipe can be read only once
        return unnamed
    try:
        choice = choose(Target(kubeconfig, context))
    except AccessError:
        return unnamed
    return f"the kube context {choice.context}" if choice else "the cluster of the pod's service account"


def without_credentials(text: object) -> str:
    """A page is passed on, so a URL in it loses its user, password and query."""
    return _URL.sub(r"\1\2", str(text))


def _now() -> datetime:
    if not (stated := os.environ.get("SOURCE_DATE_EPOCH")):
        return datetime.now(UTC)
    try:
        return datetime.fromtimestamp(int(stated), UTC)
    except (ValueError, OverflowError, OSError):
        fail(f"SOURCE_DATE_EPOCH is {stated!r}, which is not a time in seconds since 1970")
