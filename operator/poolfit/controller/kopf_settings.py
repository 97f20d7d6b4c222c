"""kopf's settings for an operator that only reads, and reads a great many objects."""

import itertools
from typing import Any

import kopf

from poolfit.cluster.kinds import WATCHED

RETRY_SECONDS = 2
_PAGE_SIZE = 500


def tune(settings: kopf.OperatorSettings) -> None:
    # With the default name, kopf would strip the finalizer of any other kopf operator.
    settings.persistence.finalizer = "poolfit.dev/never-set"
    settings.persistence.diffbase_storage = _NoDiffBase()
    settings.posting.enabled = False
    settings.scanning.disabled = True  # which would need a watch on all CRDs
    settings.watching.chunk_size = _PAGE_SIZE
    settings.queueing.idle_timeout = 0.01  # each idle worker holds a whole object
    settings.networking.error_backoffs = itertools.repeat(RETRY_SECONDS)
    settings.process.ultimate_exiting_timeout = None  # else a failure kills the process some time later
    for kind in WATCHED:
        if fields := kind.selectors.get("fieldSelector"):
            settings.watching.field_selectors[kind.api_version, kind.plural] = fields
        if kind.label_selector:
            settings.watching.label_selectors[kind.api_version, kind.plural] = kind.label_selector


class _NoDiffBase(kopf.DiffBaseStorage):
    """kopf otherwise copies and diffs every object, though event handlers never see the result."""

    def build(self, **_: Any) -> Any:
        return {}

    def fetch(self, **_: Any) -> None:
        return None

    def store(self, **_: Any) -> None:
        return None
