"""A patch as a kubectl command line."""

import json
import shlex
from collections.abc import Iterator, Sequence

from poolfit.api.output.fix import Target
from poolfit.findings.fixes.base import DELETE
from poolfit.json_patch import Operation, patched, value_at
from poolfit.schema import Manifest


def command_for(
    target: Target, manifest: Manifest | None, operations: Sequence[Operation], flags: Sequence[str]
) -> str:
    if manifest is None:
        new = json.dumps(patched(None, operations), separators=(",", ":"))
        return f"printf %s {shlex.quote(new)} | {shlex.join(['kubectl', *flags, 'create', '-f', '-'])}"
    group = target.api_version.rpartition("/")[0]
    resource = ".".join(filter(None, (target.kind.lower(), group)))
    scope = [f"--namespace={target.namespace}"] * bool(target.namespace)
    if DELETE in operations:
        return shlex.join(["kubectl", *flags, "delete", f"{resource}/{target.name}", *scope])
    patch = json.dumps([each.to_json() for each in _guarded(manifest, operations)], separators=(",", ":"))
    return shlex.join(
        ["kubectl", *flags, "patch", f"{resource}/{target.name}", *scope, "--type=json", "-p", patch]
    )


def _guarded(manifest: Manifest, operations: Sequence[Operation]) -> Iterator[Operation]:
    """A path holds positions, so the patch must fail if a list has changed since it was read."""
    tested = set()
    for operation in operations:
        for depth in (n + 1 for n, step in enumerate(operation.path) if isinstance(step, int)):
            entry = operation.path[:depth]
            names = ((*entry, name) for name in ("key", "name", "deviceName", "topologyKey"))
            at = next((path for path in names if value_at(manifest, path)), entry)
            if at not in tested and isinstance(value := value_at(manifest, at), str):
                tested.add(at)
                yield Operation("test", at, value)
        yield operation
        manifest = patched(manifest, [operation])
