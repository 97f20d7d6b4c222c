"""A command's input: the files given, or else the cluster."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TypeVar

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.analysis.checks.assumptions import no_daemons_in_input
from poolfit.analysis.wording import listed
from poolfit.api.output.errors import InputError
from poolfit.cli.options import AnalysisSource, Source
from poolfit.cli.render.skipped import skipped_lines
from poolfit.cli.render.terminal import BAD_INPUT, diagnose, fail, progress_bar, stop
from poolfit.cluster.kinds import DAEMON_SET, NODE_POOL
from poolfit.cluster.records.karpenter import parse_settings
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView
from poolfit.kube.late_import import defer_generated_code
from poolfit.pods.versions import DEFAULT_VERSION
from poolfit.schema import suggestion
from poolfit.sources.config import ConfigFile, InvalidConfigError, find_config, karpenter_settings_of
from poolfit.sources.documents import Texts
from poolfit.sources.files import read_entries
from poolfit.sources.reading import PoolReading, Reading
from poolfit.sources.repository import ClusterFiles, Repository
from poolfit.sources.tree.programs import Permissions

R = TypeVar("R", bound=Reading)
T = TypeVar("T")

NO_POOL = "the input holds no NodePool, of poolfit or of Karpenter, and no Node of a managed node group"


def clusters_in(source: Source, paths: Sequence[str], texts: Texts | None = None) -> list[ClusterFiles]:
    """All of them, or the one of --cluster. An input with a single unnamed one is any cluster's."""
    permissions = Permissions(remote=source.allow_remote, plugins=source.allow_plugins)
    repository = Repository(
        config=_config(source.config, paths),
        excludes=source.exclude or (),
        permissions=permissions,
        texts=texts or Texts(),
        kubernetes_version=source.kubernetes_version or DEFAULT_VERSION,
        on_tool_error=cache(partial(diagnose, "note")),  # each once
    )
    if not (paths or repository.config.content.clusters):
        fail(f"--cluster needs -f, or clusters in {repository.config.name}; --context chooses a live one")
    found = repository.clusters(paths, source.cluster)
    names = [cluster.name for cluster in found if cluster.name]
    if not (wanted := source.cluster and source.cluster.rstrip("/")) or not names:
        return found
    chosen = [c for c in found if c.name == wanted] or [
        c for c in found if f"{c.name}".endswith(f"/{wanted}")
    ]
    if len(chosen) != 1:
        fail(f"there is no one cluster {wanted!r}{suggestion(wanted, names) or f'; there are {_all(names)}'}")
    return chosen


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
        read_entries(
            reading,
            files.entries,
            namespace=namespace,
            default_namespace=default_namespace,
            keep_version=bool(version),
        )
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
    defer_generated_code()
    from poolfit.kube.credentials import AccessError, Target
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


def select_pools(
    readings: Sequence[PoolReading], wanted: str | None, *, required: bool
) -> tuple[InputError, ...]:
    """The faults in the input that bear on one pool or on all, which this prints."""
    known = sorted(once(reading.cluster.pools for reading in readings))
    unrelated = {f"{NODE_POOL.title}/{name}" for name in known if wanted not in (None, name)}
    errors = tuple(e for e in once(reading.errors for reading in readings) if e.object not in unrelated)
    print_errors(errors)
    if not known and required:
        stop(BAD_INPUT) if errors else fail(NO_POOL)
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
