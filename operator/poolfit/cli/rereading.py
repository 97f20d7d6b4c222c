"""The proof of `fix --write` on the files themselves, which a patch or another overlay can make fail."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from poolfit.api.v1alpha1.status import Finding, Severity
from poolfit.cli.inputs import clusters_in, read_cluster
from poolfit.cli.options import AnalysisSource
from poolfit.sources.editing.reading import ManifestReading


class NotConfirmedError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Verdicts:
    errors: frozenset[str]
    alarms: frozenset[tuple[str | None, str, str, str | None]]


class Rereading:
    """Of every cluster in the input, since they share files. It is made before anything is written."""

    def __init__(self, source: AnalysisSource, namespace: str | None) -> None:
        self._source, self._namespace = source, namespace
        self._before = self._read()

    def confirm(self, cluster: str | None, cleared: Iterable[Finding]) -> None:
        """Raises NotConfirmedError."""
        after = self._read()
        if new := sorted(after.errors - self._before.errors):
            raise NotConfirmedError(f"with the edits there is {new[0]}")
        for finding in cleared:
            if (cluster, finding.code, finding.subject, finding.key) in after.alarms:
                raise NotConfirmedError(
                    f"with the edits, {finding.code} of {finding.subject} stays, so a patch must be "
                    "replacing them; make the change in that patch"
                )

    def _read(self) -> _Verdicts:
        errors, alarms, source = set[str](), set(), self._source
        for files in clusters_in(replace(source, cluster=None), source.files or ()):
            reading = read_cluster(ManifestReading, source, files, default_namespace=self._namespace)
            where = f" in {reading.name}" * bool(reading.name)
            errors.update(
                f"input that cannot be read{where}: {e.object or ''} {e.message}" for e in reading.errors
            )
            for found in reading.case().findings:
                if found.severity is Severity.ERROR:
                    errors.add(f"the Error {found.code} of {found.subject}{where}")
                if found.severity is not Severity.INFO:
                    alarms.add((reading.name, found.code, found.subject, found.key))
        return _Verdicts(frozenset(errors), frozenset(alarms))
