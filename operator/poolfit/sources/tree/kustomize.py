"""A kustomization → its objects, by the real kustomize, each with the place where it is written."""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from poolfit.schema import Document, text_at
from poolfit.sources.documents import read_documents
from poolfit.sources.manifests import manifests_in
from poolfit.sources.signals import temporary_folder
from poolfit.sources.tree.kustomization import NAMES, Kustomization, files_of, with_fields
from poolfit.sources.tree.mirror import mirrored
from poolfit.sources.tree.programs import (
    ALLOW_REMOTE,
    Permissions,
    RemoteError,
    RenderError,
    output_of,
    program,
    without_credentials,
)

Show = Callable[[Path], str]


def check_references(layers: Sequence[Kustomization], show: Show) -> None:
    """Raises RenderError in plainer words than kustomize would."""
    for layer in layers:
        where = "it" if layer is layers[0] else show(layer.file)
        if layer.fault:
            line = layer.fault.source.rpartition(":")[2]
            place = f" at line {line}" if line.isdigit() else ""
            raise RenderError(f"{where} cannot be read{place}: {layer.fault.message}")
        if layer.missing:
            raise RenderError(f"{where} refers to {without_credentials(layer.missing[0])}, which is missing")


def needs_remote(address: str) -> str:
    return f"refers to {without_credentials(address)}, which is remote. Pass {ALLOW_REMOTE} to fetch it"


def as_edits(layers: Iterable[Kustomization]) -> dict[Path, bytes]:
    return {layer.file: json.dumps(layer.content, default=str).encode() for layer in layers}


def build(layers: Sequence[Kustomization], permissions: Permissions, edits: Mapping[Path, bytes]) -> str:
    """Raises RenderError."""
    kubectl = None if shutil.which("kustomize") else shutil.which("kubectl")
    command = [kubectl, "kustomize"] if kubectl else [program("kustomize"), "build"]
    for layer in (layer for layer in layers if layer.remote and not permissions.remote):
        raise RemoteError(f"it {needs_remote(layer.remote[0])}")
    # Flux lets a kustomization read files outside its folder, and repositories rely on that.
    flags = ["--load-restrictor=LoadRestrictionsNone"]
    if with_charts := [layer for layer in layers if layer.has_charts]:
        flags += ["--enable-helm", f"--helm-command={program('helm')}"]
        # So that the charts which it fetches land in the mirror.
        edits = as_edits(layer for layer in with_charts if layer.remote) | dict(edits)
    if permissions.plugins:
        flags += ["--enable-alpha-plugins", *["--enable-exec"] * (not kubectl)]
    try:
        with mirrored([layer.file.parent for layer in layers], files_of(layers), edits) as folder:
            return output_of([*command, *flags, folder], permissions)
    except RenderError as error:
        if "plugins disabled" in error.said:
            raise RenderError("it needs a plugin. Pass --allow-plugins to run that") from None
        raise


def post_rendered(text: str, fields: Mapping[str, Any], permissions: Permissions) -> str:
    """Raises RenderError."""
    with temporary_folder() as folder:
        (folder / "all.yaml").write_text(text, encoding="utf-8")
        layer = with_fields(folder / NAMES[0], {"resources": ["all.yaml"]}, fields)
        return build([layer], permissions, as_edits([layer]))


class Origins:
    """Where to edit a rendered object: the nearest patch or resource that names it, or the kustomization."""

    def __init__(self, layers: Sequence[Kustomization], show: Show) -> None:
        self._fallback = f"{show(layers[0].file)}:1"
        self._written: dict[str, list[tuple[str, str, str]]] = {}
        for layer in layers:
            self._note(map(show, layer.patches))
            for kind, name, file in layer.targets:
                self._written.setdefault(kind, []).append((name, "", f"{show(file)}:1"))
            self._note(map(show, layer.resources))

    def _note(self, files: Iterable[str]) -> None:
        for source, manifest in (entry for file in files for entry in _manifests(file)):
            name, namespace = (text_at(manifest, "metadata", key) for key in ("name", "namespace"))
            self._written.setdefault(text_at(manifest, "kind"), []).append((name, namespace, source))

    def of(self, manifest: object) -> str:
        name, namespace = (text_at(manifest, "metadata", key) for key in ("name", "namespace"))
        # A kustomization may add to a name at both ends, and move the object to another namespace.
        found = [entry for entry in self._written.get(text_at(manifest, "kind"), ()) if entry[0] in name]
        best = max(found, key=lambda entry: (len(entry[0]), entry[1] in ("", namespace)), default=None)
        return best[2].partition(" items[")[0] if best and best[0] else self._fallback


def _manifests(name: str) -> Iterator[tuple[str, object]]:
    for document in read_documents([name]):
        yield from manifests_in(document) if isinstance(document, Document) else ()
