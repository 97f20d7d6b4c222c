"""What a folder holds, by the names of its files alone."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from poolfit.sources.documents import SUFFIXES
from poolfit.sources.tree import kustomization
from poolfit.sources.tree.charts import CHART_FILE, VALUES_FILE

TEMPLATE_SUFFIXES = (
    *(
        ".tf",
        ".tfvars",
        ".hcl",
        ".tpl",
        ".tftpl",
        ".tmpl",
        ".template",
        ".gotmpl",
        ".j2",
        ".jinja",
        ".jinja2",
        ".erb",
    ),
    *(".jsonnet", ".libsonnet", ".cue", ".dhall", ".nix", ".pkl", ".k", ".envsubst", ".in"),
    *(".example", ".sample", ".dist"),
)
# These are listed only if they spell out a manifest.
PROGRAM_SUFFIXES = (".sh", ".bash", ".py", ".ts", ".js", ".go")

JSON_LINES = (".jsonl", ".ndjson")
HELMFILES = ("helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.yml", "helmfile.d")
EXCLUDED = "is excluded"

# Helm reads these as parts of a chart.
_OF_CHART = ("templates", "charts", "crds", "files", "ci", "tests")
_OF_TOOLS = (".git", ".hg", ".svn", "__pycache__")
_DOWNLOADED = (".terraform", ".terragrunt-cache", "node_modules", ".venv")
_OF_INTEREST = (*SUFFIXES, *JSON_LINES, *TEMPLATE_SUFFIXES, *PROGRAM_SUFFIXES)


@dataclass(slots=True)
class Listing:
    kustomizations: list[Path] = field(default_factory=list)
    charts: list[Path] = field(default_factory=list)
    helmfiles: list[Path] = field(default_factory=list)
    """Each is a file, or a folder `helmfile.d`."""
    files: dict[Path, list[str]] = field(default_factory=dict)
    """By folder, the names of the others."""
    left_out: list[tuple[Path, str, bool]] = field(default_factory=list)
    """Each with the reason, and whether it could matter."""


def exclusion(patterns: Sequence[str], bases: Sequence[Path]) -> Callable[[Path, str], bool]:
    """A pattern with no `/` inside is for a name at any depth, and any other for a path from a base."""
    trimmed = [pattern.removesuffix("/**").rstrip("/") for pattern in patterns]
    for_names = [pattern for pattern in (p.removeprefix("**/") for p in trimmed) if "/" not in pattern]
    for_paths = [os.path.normpath(pattern) for pattern in trimmed if "/" in pattern]
    for_paths += [pattern.lstrip("/") for pattern in for_paths if pattern.startswith("/")]
    for_paths += [pattern.removeprefix("**/") for pattern in for_paths if pattern.startswith("**/")]

    def is_excluded(folder: Path, name: str) -> bool:
        if (is_named := any(fnmatchcase(name, pattern) for pattern in for_names)) or not for_paths:
            return is_named
        path = os.path.join(folder, name)
        forms = (path, *(os.path.relpath(path, base) for base in bases))
        return any(fnmatchcase(form, pattern) for form in forms for pattern in for_paths)

    return is_excluded if patterns else lambda folder, name: False


def walk(top: Path, is_excluded: Callable[[Path, str], bool]) -> Listing:
    """Links to folders are not followed, so it ends."""
    listing = Listing()

    def note_refusal(error: OSError) -> None:
        listing.left_out.append((Path(error.filename), error.strerror or "cannot be listed", True))

    for name, folders, files in os.walk(top, onerror=note_refusal):
        folder = Path(name)
        if any(is_excluded(folder, file) for file in (*kustomization.NAMES, CHART_FILE) if file in files):
            listing.left_out.append((folder, EXCLUDED, False))  # the file stands for its root
            folders.clear()
            continue
        if CHART_FILE in files and set(kustomization.NAMES).isdisjoint(files):
            listing.charts.append(folder)
            folders[:] = (entry for entry in folders if entry not in _OF_CHART)
            files = [
                file
                for file in files
                if not file.startswith(("Chart.", "values.schema.")) and file != VALUES_FILE
            ]
        if not set(kustomization.NAMES).isdisjoint(files):
            listing.kustomizations.append(folder)
        files = sorted(f for f in files if f.lower().endswith(_OF_INTEREST) and f not in kustomization.NAMES)
        excluded = {entry for entry in (*folders, *files) if is_excluded(folder, entry)}
        listing.left_out += ((folder / entry, EXCLUDED, False) for entry in sorted(excluded))
        helmfiles = [entry for entry in HELMFILES if entry in {*files, *folders} - excluded]
        listing.helmfiles += (folder / entry for entry in helmfiles[:1])
        listing.files[folder] = [file for file in files if file not in excluded]
        entered = []
        for entry in sorted(set(folders) - excluded - set(_OF_TOOLS)):
            if entry in _DOWNLOADED:
                listing.left_out.append((folder / entry, "holds what a tool has downloaded", False))
            elif not (folder / entry).is_symlink():
                entered.append(entry)
            else:
                listing.left_out.append(
                    (folder / entry, "is a link to a folder, which is not followed", True)
                )
        folders[:] = entered
    return listing
