"""What is kept of cluster-autoscaler's status ConfigMap: the node groups that it could grow from zero."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from poolfit.api.v1alpha1.snapshot import keep
from poolfit.schema import Manifest, field_at, text_at
from poolfit.yaml_loader import YamlLoader

STATUS_NAME = "cluster-autoscaler-status"

# Before 1.30 it wrote prose.
_IN_PROSE = re.compile(r"Name:\s+(\S+)\s+Health:.*?cloudProviderTarget=([0-9]+).*?maxSize=([0-9]+)")


def read_groups_at_zero(manifest: Manifest) -> tuple[str, ...] | None:
    return _at_zero(text_at(manifest, "data", "status")) or None


def _at_zero(status: str) -> tuple[str, ...]:
    # On some clouds the name is a URL, which has the account's in it.
    names = (name.rpartition("/")[2] for name, target, most in _groups(status) if target == "0" != most)
    return tuple(sorted(set(filter(None, names))))


def _groups(status: str) -> Iterator[tuple[str, str, str]]:
    """Each name, with the size that it is to have and its largest."""
    yield from _IN_PROSE.findall(status)
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        groups = field_at(yaml.load(status, YamlLoader), "nodeGroups")
        for group in groups if isinstance(groups, list) else ():
            target, most = (field_at(group, "health", key) or 0 for key in ("cloudProviderTarget", "maxSize"))
            yield text_at(group, "name"), str(target), str(most)


def _kept_status(status: Any) -> str:
    groups = [
        {"name": name, "health": {"cloudProviderTarget": 0, "maxSize": 1}} for name in _at_zero(str(status))
    ]
    return yaml.safe_dump({"nodeGroups": groups})


STATUS_FIELDS = keep(data=keep(status=_kept_status))
