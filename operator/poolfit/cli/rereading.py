"""The proof of edits on the files themselves, which a patch or another overlay can make fail."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from poolfit.api.output.fix import Fix
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cli.inputs import clusters_in, read_cluster
from poolfit.cli.options import AnalysisSource
from poolfit.findings.fixes.bounds import only_widens
from poolfit.sources.documents import Texts
from poolfit.sources.editing.files import Files
from poolfit.sources.editing.reading import CheckReading, ManifestReading
from poolfit.whatif.fix.case import Case, widened_too_far

_Clusters = dict[str | None, tuple[ManifestReading, Case]]


@dataclass(frozen=True, slots=True)
class Rereading:
    """Every cluster of the input is judged, since they share files."""

    source: AnalysisSource
    namespace: str | None
    texts: Texts
    files: Files
    is_unasked: bool

    def objections(self, fixed: tuple[ManifestReading, Case], applied: Sequence[Fix]) -> Iterator[str]:
        """`fixed` is the cluster that the edits are for. Each is worded to follow "with the edits"."""
        own, paths = fixed[0].name, self.source.files or ()
        edited = self.texts.with_edits(self.files.contents())
        after = self._read(paths, edited, {})
        before = {own: fixed} if list(after) == [own] else self._read(paths, self.texts, {own: fixed})
        yield from self._side_effects(before, after)
        alarms = {_identity(f) for f in after[own][1].findings if f.severity is not Severity.INFO}
        for fix in (fix for fix in applied if _identity(fix) in alarms):
            remedy = "a patch must be replacing them; make the change in that patch"
            yield f"{fix.code} of {fix.subject} stays, so {remedy}"
        named = [Path(path).resolve() for path in paths]
        if paths and not all(any(map(file.is_relative_to, named)) for file in edited.edits):
            above = [str(self.files.root(paths))]  # which holds a base, and so its other overlays
            yield from self._side_effects(self._read(above, self.texts, {}), self._read(above, edited, {}))

    def _side_effects(self, before: _Clusters, after: _Clusters) -> Iterator[str]:
        yield from (f"there is {error}" for error in sorted(_errors(after) - _errors(before)))
        if before.keys() != after.keys():
            yield "the input holds other clusters"
        for name in after if self.is_unasked else ():
            if change := next(_beyond_widening(before[name][1], after[name][1]), None):
                where = f"the cluster {name}" if name else "more"
                yield f"{where} changes too. {change} To take it anyway, name it with --option"

    def _read(self, paths: Sequence[str], texts: Texts, known: _Clusters) -> _Clusters:
        found, source = dict(known), self.source
        for files in clusters_in(replace(source, cluster=None), paths, texts):
            if files.name not in found:
                reading = read_cluster(CheckReading, source, files, default_namespace=self.namespace)
                found[files.name] = reading, reading.case()
        return found


def _beyond_widening(before: Case, after: Case) -> Iterator[str]:
    """A patch that names a requirement by its position can hit another one after an edit."""
    yield from widened_too_far(before.analysis.models, after.analysis.models)
    for name, model in after.analysis.models.items():
        if name in before.analysis.models and not only_widens(before.analysis.models[name], model):
            yield f"The pool {name} changes in more than its choice of types."


def _errors(clusters: _Clusters) -> set[str]:
    errors = set[str]()
    for name, (reading, case) in clusters.items():
        where = f" in {name}" * bool(name)
        for error in reading.errors:
            errors.add(f"input that cannot be read{where}: {error.object or error.source} {error.message}")
        failing = (found for found in case.findings if found.severity is Severity.ERROR)
        errors.update(f"the Error {found.code} of {found.subject}{where}" for found in failing)
    return errors


def _identity(finding: Finding) -> object:
    return finding.code, finding.subject, finding.key
