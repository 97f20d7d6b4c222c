"""A command's input: the files given, or else the cluster."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.api.output.errors import InputError, Skipped, file_of
from poolfit.cli.options import AnalysisSource, Source
from poolfit.cli.render.skipped import skipped_lines
from poolfit.cli.render.terminal import BAD_INPUT, diagnose, fail, progress_bar, stop
from poolfit.cluster.kinds import DAEMON_SET, NODE_POOL
from poolfit.cluster.records.karpenter import parse_settings
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView
from poolfit.findings.assumptions import no_daemons_in_input
from poolfit.pods.versions import DEFAULT_VERSION
from poolfit.schema import suggestion
from poolfit.sources.config import ConfigFile, InvalidConfigError, find_config, karpenter_settings_of
from poolfit.sources.documents import Texts
from poolfit.sources.files import read_entries
from poolfit.sources.reading import PoolReading, Reading
from poolfit.sources.repository import ClusterFiles, Repository
from poolfit.sources.revisions.unread import names_a_pool
from poolfit.sources.tree.ambiguity import AmbiguousError
from poolfit.sources.tree.programs import Permissions
from poolfit.wording import listed

R = TypeVar("R", bound=Reading)
T = TypeVar("T")

NO_POOL = "the input holds no NodePool, of poolfit or of Karpenter, and no Node of a managed node group"


def clusters_in(
    source: Source, paths: Sequence[str], texts: Texts | None = None, config: ConfigFile | None = None
) -> list[ClusterFiles]:
    """All of them, or the one of --cluster. An input with a single unnamed one is any cluster's."""
    permissions = Permissions(remote=source.allow_remote, plugins=source.allow_plugins)
    repository = Repository(
        config=config or _config(source.config, paths),
        excludes=source.exclude or (),
        permissions=permissions,
        texts=texts or Texts(),
        kubernetes_version=source.kubernetes_version or DEFAULT_VERSION,
        on_tool_error=cache(partial(diagnose, "note")),  # each once
    )
    if not (paths or repository.config.content.clusters):
        fail(f"--cluster needs -f, or clusters in {repository.config.name}; --context chooses a live one")
    try:
        found = repository.clusters(paths, source.cluster)
    except AmbiguousError as ambiguity:
        print_errors([ambiguity.error])
        print(f"\n{ambiguity.config}", end="", file=sys.stderr)
        stop(BAD_INPUT)
    names = [cluster.name for cluster in found if cluster.name]
    if not (wanted := source.cluster and source.cluster.rstrip("/")) or not names:
        return found
    chosen = [c for c in found if c.name == wanted] or [
        c for c in found if f"{c.name}".endswith(f"/{wanted}")
    ]
    if len(chosen) != 1:
        fail(f"there is no one cluster {wanted!r}{suggestion(wanted, names) or f'; there are {_all(names)}'}")
    return chosen


def config_of_base(source: Source, changed: Sequence[str]) -> ConfigFile | None:
    """A change that adds the config is compared with a base that is read by it too."""
    bases = source.files or ()
    if source.config or not (len(bases) == len(changed) == 1 and Path(bases[0]).is_dir()):
        return None
    own, later = (_config(None, paths) for paths in (bases, changed))
    if Path(own.name).resolve().is_relative_to(Path(bases[0]).resolve()) and Path(own.name).is_file():
        return None
    return later.moved(changed[0], bases[0])


def given_clusters(source: Source, texts: Texts | None = None) -> Sequence[ClusterFiles | None]:
    """None stands for the live one."""
    if not (source.files or source.cluster):
        return [None]
    found = clusters_in(source, source.files or (), texts)
    if source.cluster and not found[0].name:
        diagnose("note", "--cluster has no effect, as the input holds one cluster")
    return found


def only_one(clusters: Sequence[ClusterFiles | None]) -> ClusterFiles | None:
    if len(clusters) > 1:
        names = _all(cluster.name or "" for cluster in clusters if cluster)
        fail(f"the input holds several clusters ({names}); choose one with --cluster")
    return clusters[0]


def read_input(
    new_reading: Callable[[ClusterState], R],
    source: Source,
    *,
    namespace: str | None = None,
    default_namespace: str | None = None,
    partial: bool = True,
    texts: Texts | None = None,
) -> R:
    """For a command that takes one cluster. It prints what could not be read."""
    files = only_one(given_clusters(source, texts))
    reading = read_cluster(
        new_reading, source, files, namespace=namespace, default_namespace=default_namespace, partial=partial
    )
    print_notes([reading])
    return reading


def read_cluster(
    new_reading: Callable[[ClusterState], R],
    source: Source,
    files: ClusterFiles | None,
    *,
    namespace: str | None = None,
    default_namespace: str | None = None,
    partial: bool = True,
) -> R:
    """`partial` gives files the benefit of the doubt: what they leave out may exist in the cluster."""
    version = source.kubernetes_version
    if files:
        reading = new_reading(ClusterState(version or DEFAULT_VERSION, partial=partial))
        reading.name, reading.settings = files.name, files.settings
        reading.gaps = [gap for root in files.roots for gap in root.gaps]
        read_entries(
            reading,
            files.entries,
            namespace=namespace,
            default_namespace=default_namespace,
            keep_version=bool(version),
        )
        reading.cluster.now = reading.cluster.now or int(time.time())
    else:
        reading = _read_live(new_reading, source, namespace)
        reading.settings = _config(source.config, ()).content if source.config else reading.settings
    if isinstance(source, AnalysisSource):
        _state_settings(reading, source)
    return reading


def _state_settings(reading: Reading, source: AnalysisSource) -> None:
    """A flag wins over the config."""
    cluster, settings = reading.cluster, reading.settings
    cluster.state_region(source.region or settings.region)
    cluster.state_karpenter_settings(
        karpenter_settings_of(settings) | parse_settings(source.karpenter_setting or ())
    )
    if source.karpenter_metrics:
        from poolfit.sources.karpenter_metrics import live_prices

        cluster.set_live_prices(prices := asyncio.run(live_prices(source.karpenter_metrics)))
        reading.notes += [prices] if isinstance(prices, str) else []


def _config(stated: str | None, paths: Sequence[str]) -> ConfigFile:
    try:
        return find_config(stated, paths)
    except InvalidConfigError as invalid:
        print_errors(invalid.errors)
        stop(BAD_INPUT)


def _read_live(new_reading: Callable[[ClusterState], R], source: Source, namespace: str | None) -> R:
    from poolfit.kube.errors import AccessError
    from poolfit.kube.kubeconfig import Target
    from poolfit.sources import live

    # The client logs the errors that it also raises.
    logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)
    try:
        with progress_bar("Reading") as on_page:
            target, version = Target(source.kubeconfig, source.context), source.kubernetes_version
            return asyncio.run(live.read_cluster(new_reading, target, namespace, version, on_page))
    except AccessError as error:
        fail(error)


def once(groups: Iterable[Iterable[T]]) -> tuple[T, ...]:
    """What clusters share is said once."""
    return tuple(dict.fromkeys(entry for group in groups for entry in group))


def print_notes(readings: Sequence[Reading], *, with_skipped: bool = True) -> None:
    skipped = skipped_lines(once(reading.skipped for reading in readings)) if with_skipped else []
    for note in (*once(reading.notes for reading in readings), *(f"not read: {line}" for line in skipped)):
        diagnose("note", note)


def print_errors(errors: Iterable[InputError]) -> None:
    for error in errors:
        diagnose("error", error)


def without_pool(readings: Sequence[Reading], given: str) -> list[InputError]:
    """The errors of input that has no pool. What may have hidden one comes first."""
    errors = sorted(once(r.errors for r in readings), key=lambda error: not _may_hide_pool(error, readings))
    if errors and _may_hide_pool(errors[0], readings):
        return errors
    unread = [entry for entry in once(reading.skipped for reading in readings) if entry.could_matter]
    unread.sort(key=lambda entry: not _may_hide_pool(entry, readings))
    cause = f". One may be in what was not read: {unread[0]}" if unread else ""
    absent = InputError(
        source=given, message=NO_POOL + (cause or "; add the pools' files or a snapshot with -f")
    )
    return [absent, *errors] if unread and _may_hide_pool(unread[0], readings) else errors or [absent]


def _may_hide_pool(entry: InputError | Skipped, readings: Sequence[Reading]) -> bool:
    of_gaps = (
        path for reading in readings for gap in reading.gaps if gap.entry == entry for path in gap.files
    )
    is_pool = isinstance(entry, InputError) and entry.object and NODE_POOL.kind in entry.object
    return bool(is_pool) or names_a_pool(
        list(of_gaps) or [Path(file_of(entry.source))] * (not getattr(entry, "object", None))
    )


def select_pools(
    readings: Sequence[PoolReading], wanted: str | None, *, required: bool
) -> tuple[InputError, ...]:
    """The faults in the input that bear on one pool or on all, which this prints."""
    known = sorted(once(reading.cluster.pools for reading in readings))
    unrelated = {f"{NODE_POOL.title}/{name}" for name in known if wanted not in (None, name)}
    if not known and required:
        print_errors(
            without_pool(readings, ", ".join(filter(None, (r.name for r in readings))) or "the input")
        )
        stop(BAD_INPUT)
    errors = tuple(e for e in once(reading.errors for reading in readings) if e.object not in unrelated)
    print_errors(errors)
    if not known:
        diagnose("note", NO_POOL)
    if wanted and wanted not in known:
        fail(f"there is no NodePool {wanted!r}; there are {_all(known)}")
    return errors


def analysis_of(reading: PoolReading, analyzer: Analyzer | None = None) -> tuple[ClusterView, Analysis]:
    cluster = reading.cluster
    view = cluster.view(with_usage=True)
    analysis = (analyzer or Analyzer()).analyze(view)
    if cluster.pools and cluster.policies.partial and not cluster.records(DAEMON_SET):
        analysis = replace(analysis, findings=(*analysis.findings, no_daemons_in_input()))
    return view, analysis


def _all(names: Iterable[str]) -> str:
    return listed(names, most=20)
