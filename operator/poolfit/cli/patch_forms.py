"""A candidate as users get it: JSON Patches, a diff of their files, and kubectl lines."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from poolfit.api.output.fix import ObjectPatch, Target
from poolfit.cli.options import AnalysisSource
from poolfit.findings.fixes.base import Candidate, Edit
from poolfit.json_patch import patched
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.kubectl import command_for
from poolfit.sources.editing.splice import NotEditableError
from poolfit.sources.tree.kustomization import NAMES as KUSTOMIZATIONS
from poolfit.whatif.fix.case import Case


@dataclass(frozen=True, slots=True)
class PatchForms:
    source: AnalysisSource

    def fields(
        self, case: Case, candidate: Candidate, caveats: Sequence[str], files: Files, beside: str = ""
    ) -> dict[str, Any]:
        """Those that a fix's option and a saving share. The diff is against these files."""
        patches, caveats = [_patch_of(case, edit) for edit in candidate.edits], list(caveats)
        try:
            edited = with_edits(case, files, candidate, beside)
            caveats += self._bases(
                name for name, file in edited.edited.items() if file != files.edited.get(name)
            )
            diff = edited.diff(self.source.files or (), since=files) or None
        except NotEditableError as error:
            diff = None
            caveats += [f"There is no diff, as {error}."] * case.state.policies.partial
        given = {"--kubeconfig": self.source.kubeconfig, "--context": self.source.context}
        flags = [f"{flag}={value}" for flag, value in given.items() if value]
        commands = (
            command_for(patch.target, case.manifests.get(edit.target), edit.operations, flags)
            for patch, edit in zip(patches, candidate.edits, strict=True)
        )
        return dict(patches[0] if patches else {}) | {
            "description": f"{candidate.description}.",
            "together_with": tuple(patches[1:]),
            "caveats": tuple(caveats),
            "diff": diff,
            "commands": tuple(commands),
        }

    def _bases(self, names: Iterable[str]) -> Iterator[str]:
        named = {Path(folder).resolve() for folder in self.source.files or ()}
        for name in names:
            folder = Path(name).resolve().parent
            if folder not in named and any((folder / each).exists() for each in KUSTOMIZATIONS):
                yield f"Every overlay that uses {name} gets the edit, unless it patches that part."


def with_edits(case: Case, files: Files, candidate: Candidate, beside: str) -> Files:
    """A new object goes into the file of the one `beside`. Raises NotEditableError."""
    for edit in candidate.edits:
        if edit.deletes:
            raise NotEditableError(f"it deletes {edit.target}")
        if (manifest := case.manifests.get(edit.target)) is None and edit.operations[0].path:
            raise NotEditableError("it was not read whole")
        origin = case.origins.get(edit.target if manifest else beside, "")
        files = files.with_patch(origin, manifest, edit.operations)
    return files


def _patch_of(case: Case, edit: Edit) -> ObjectPatch:
    manifest = case.manifests.get(edit.target) or patched(None, edit.operations)
    namespace, _, name = edit.target.partition("/")[2].rpartition("/")
    target = Target(
        api_version=manifest["apiVersion"], kind=manifest["kind"], namespace=namespace or None, name=name
    )
    return ObjectPatch(target=target, patch=tuple(operation.to_json() for operation in edit.operations))
