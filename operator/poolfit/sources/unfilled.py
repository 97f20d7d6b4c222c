"""Variables in manifests. One that is not filled makes its value unknown."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from poolfit.api.output.errors import file_of
from poolfit.api.v1alpha1.snapshot import UNFILLED, VARIABLE, kept_fields
from poolfit.cluster.kind import Kind, ReadContext
from poolfit.cluster.kinds import KARPENTER_POOL, NODE_CLASSES, NODE_POOL
from poolfit.cluster.state import ClusterState
from poolfit.schema import InvalidObject, field_at, text_at
from poolfit.sources.documents import text_of

_NAMED = re.compile(r"(?<!\$)\$(?:\{([\w.]+)(?::?[=-]([^}]*))?\}|([A-Za-z_]\w*))")
_ALONE_ON_A_LINE = re.compile(rf"^[ \t]*(?:{VARIABLE.pattern}|%\{{[^{{}}]*\}})[ \t]*$", re.MULTILINE)

# Text that is only compared with other text. Equal variables are equal, so a stand-in does for these.
_LABELS = ("labels", "matchLabels", "nodeSelector", "values", "namespaces")
_WORDS = ("key", "value", "topologyKey")
# These keep what is written, and no figure depends on what that is.
_NAMES = ("name", "namespace", "generateName", "claimName", "storageClassName", "volumeName")
_COUNTS = ("replicas", "parallelism", "suspend")

Path = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Variables:
    values: Mapping[str, str] = field(default_factory=dict)
    are_all_known: bool = False
    """No other is set, so one that has a default takes that."""

    def filled(self, text: str) -> str:
        """Before it is parsed, as envsubst and Flux do it."""
        return _NAMED.sub(self._value, text) if self.values or self.are_all_known else text

    def _value(self, match: re.Match[str]) -> str:
        value, default = self.values.get(match[1] or match[3]), match[2]
        if default is not None and (value == "" or (value is None and self.are_all_known)):
            return default
        return match[0] if value is None else value


def with_any_values(text: str) -> str:
    """To see whether it would parse once it is filled."""
    return VARIABLE.sub("1", _ALONE_ON_A_LINE.sub("", text))


def is_literal(source: str, path: str | None) -> bool:
    """Whether a template spells the field out, so that no value could change it."""
    text, name = text_of(file_of(source)), re.sub(r"\[[0-9]+\]", "", path or "").rpartition(".")[2]
    written = re.findall(rf"\b{re.escape(name)}:(.*)", text) if name and isinstance(text, str) else []
    is_template = isinstance(text, str) and "/templates/" in f"/{source}" and "toYaml" not in text
    return (
        is_template and bool(written) and all(v.strip() and "{{" not in v and "$" not in v for v in written)
    )


def without_unfilled(kind: Kind[Any], manifest: dict[str, Any], cluster: ClusterState) -> dict[str, Any]:
    """A copy that can be read, with an annotation that names what is unknown. Or the manifest itself."""
    if field_at(manifest, "metadata", "uid") or not any(_unfilled(manifest, ())):
        return manifest
    is_pool = kind in (KARPENTER_POOL, NODE_POOL)
    read = dict(_unfilled(kept_fields(manifest, kind.snapshot_fields), ()))
    unknown = [f"{_dotted(path)} ({text})" for path, text in read.items() if _matters(path, text, is_pool)]
    copy: dict[str, Any] = _readable(manifest, (), set(read.values()), is_pool)
    if kind in NODE_CLASSES.values() and _is_user_data_unfilled(kind, copy, cluster):
        del copy["spec"]["userData"]
        unknown.append("spec.userData")
    if unknown and isinstance(copy.get("metadata", {}), dict):
        given = field_at(copy, "metadata", "annotations")
        others = given if isinstance(given, dict) else {}
        copy.setdefault("metadata", {})["annotations"] = others | {UNFILLED: ", ".join(unknown)}
    return copy


def _unfilled(value: object, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str) and ("$" in value or "{{" in value) and VARIABLE.search(value):
        yield path, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _unfilled(name, (*path, name))
            yield from _unfilled(inner, (*path, name))
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _unfilled(inner, (*path, index))


def _is_kept(path: Path, text: str, is_pool: bool) -> bool:
    is_version = path[-1] == "alias" and not VARIABLE.search(text.partition("@")[0])
    is_name = path[-1] in _NAMES and not _is_label(path)
    return is_name or is_version or (path[-1] in _COUNTS and not is_pool)


def _is_label(path: Path) -> bool:
    return len(path) > 1 and path[-2] in _LABELS


def _matters(path: Path, text: str, is_pool: bool) -> bool:
    is_of_pods = path[0] == "metadata" or "labelSelector" in path or "selector" in path
    return not (is_of_pods or _is_kept(path, text, is_pool))


def _readable(value: Any, path: Path, texts: set[str], is_pool: bool) -> Any:
    """What is left out asks for less and allows more, so that a no which remains is certain."""
    if isinstance(value, str):
        if value not in texts or _is_kept(path, value, is_pool):
            return value
        return _stand_in(value) if _is_label(path) or path[-1] in _WORDS else None
    if isinstance(value, list):
        entries = (_readable(inner, (*path, n), texts, is_pool) for n, inner in enumerate(value))
        return [entry for entry in entries if entry is not None]
    if not isinstance(value, dict):
        return value
    is_requirement = path[-2:-1] == ("requirements",) or value.get("operator") in ("Gt", "Lt")
    if is_requirement and any(_unfilled([value.get(name) for name in ("key", "operator", "values")], ())):
        if any(_unfilled(value.get("key"), ())):
            return None
        value = {name: inner for name, inner in value.items() if name != "values"} | {"operator": "Exists"}
    copy = {}
    for name, inner in value.items():
        if (kept := _readable(inner, (*path, name), texts, is_pool)) is not None or inner is None:
            copy[_stand_in(name) if name in texts else name] = kept
    return copy


def _stand_in(text: str) -> str:
    """Valid in a label's key or value."""
    return VARIABLE.sub(lambda match: re.sub("[^a-z0-9]", "", match[0].lower())[:20] or "x", text)


def _is_user_data_unfilled(kind: Kind[Any], manifest: dict[str, Any], cluster: ClusterState) -> bool:
    """Whether only its variables make it invalid. In a script they are the shell's own."""
    text = text_at(manifest, "spec", "userData")

    def is_invalid(user_data: str) -> bool:
        changed = manifest | {"spec": manifest["spec"] | {"userData": user_data}}
        return bool(kind.read(changed, ReadContext("", cluster.policies, cluster.rules)).boot.invalid)  # type: ignore[union-attr]

    with suppress(InvalidObject):  # the reading reports that
        if VARIABLE.search(text) and is_invalid(text):
            return not is_invalid(with_any_values(text))
    return False


def _dotted(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
