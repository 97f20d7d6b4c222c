"""The proof of edits on the files themselves, which a patch or another overlay can make fail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from poolfit.api.output.fix import Fix
from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cli.inputs import clusters_in, read_cluster
from poolfit.cli.options import AnalysisSource
from poolfit.sources.documents import Texts
from poolfit.sources.editing.reading import ManifestReading
from poolfit.whatif.fix.case import Case, widened_too_far

_Clusters = dict[str | None, tuple[ManifestReading, Case]]


def objections(
    source: AnalysisSource,
    namespace: str | None,
    texts: Sequence[Texts],
    fixed: tuple[ManifestReading, Case],
    applied: Sequence[Fix],
    *,
    is_unasked: bool,
) -> Iterator[str]:
    """`texts` are the files before and after. Every cluster of the input is judged, since they share files.

    Each is worded to follow "with the edits".
    """
    own = fixed[0].name
    after = _read(source, namespace, texts[1], {})
    before = {own: fixed} if list(after) == [own] else _read(source, namespace, texts[0], {own: fixed})
    yield from (f"there is {error}" for error in sorted(_errors(after) - _errors(before)))
    if before.keys() != after.keys():
        yield "the input holds other clusters"
        return
    alarms = {_identity(f) for f in after[own][1].findings if f.severity is not Severity.INFO}
    for fix in (fix for fix in applied if _identity(fix) in alarms):
        remedy = "a patch must be replacing them; make the change in that patch"
        yield f"{fix.code} of {fix.subject} stays, so {remedy}"
    for name in after if is_unasked else ():
        for sentence in widened_too_far(before[name][1], after[name][1]):
            yield f"the cluster {name} changes too. {sentence} To take it anyway, name it with --option"


def _read(source: AnalysisSource, namespace: str | None, texts: Texts, known: _Clusters) -> _Clusters:
    found = dict(known)
    for files in clusters_in(replace(source, cluster=None), source.files or (), texts):
        if files.name not in found:
            reading = read_cluster(ManifestReading, source, files, default_namespace=namespace)
            found[files.name] = reading, reading.case()
    return found


def _errors(clusters: _Clusters) -> set[str]:
    errors = set[str]()
    for name, (reading, case) in clusters.items():
        where = f" in {name}" * bool(name)
        errors.update(
            f"input that cannot be read{where}: {e.object or ''} {e.message}" for e in reading.errors
        )
        failing = (found for found in case.findings if found.severity is Severity.ERROR)
        errors.update(f"the Error {found.code} of {found.subject}{where}" for found in failing)
    return errors


def _identity(finding: Finding) -> object:
    return finding.code, finding.subject, finding.key
