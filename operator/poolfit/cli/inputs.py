"""A command's input: the files given, or else the cluster."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from poolfit.analysis.analyzer import Analysis, Analyzer
from poolfit.analysis.checks.assumptions import no_daemons_in_input
from poolfit.analysis.wording import listed
from poolfit.api.output.errors import InputError
from poolfit.cli.render.terminal import diagnose, fail, reading_progress
from poolfit.cluster.kinds import DAEMON_SET, NODE_POOL
from poolfit.cluster.records.karpenter import parse_settings
from poolfit.cluster.state import ClusterState
from poolfit.cluster.view import ClusterView
from poolfit.pods.versions import DEFAULT_VERSION
from poolfit.sources.files import read_files
from poolfit.sources.memory import collect_for_listing
from poolfit.sources.reading import PoolReading, Reading

R = TypeVar("R", bound=Reading)


def read_input(
    new_reading: Callable[[ClusterState], R],
    files: list[str] | None,
    kubeconfig: str | None,
    context: str | None,
    version: str | None,
    *,
    namespace: str | None = None,
    default_namespace: str | None = None,
    partial: bool = True,
    karpenter_settings: list[str] | None = None,
    karpenter_metrics: str | None = None,
) -> R:
    """`partial` gives files the benefit of the doubt: what they leave out may exist in the cluster."""
    if files:
        reading = new_reading(ClusterState(version or DEFAULT_VERSION, partial=partial))
        read_files(
            reading,
            files,
            namespace=namespace,
            default_namespace=default_namespace,
            keep_version=bool(version),
        )
    else:
        reading = _read_cluster(new_reading, kubeconfig, context, version, namespace)
    reading.cluster.state_karpenter_settings(parse_settings(karpenter_settings or ()))
    if karpenter_metrics:
        from poolfit.sources.karpenter_metrics import live_prices

        reading.cluster.set_live_prices(prices := asyncio.run(live_prices(karpenter_metrics)))
        reading.notes += [prices] if isinstance(prices, str) else []
    for note in reading.notes:
        diagnose("note", note)
    return reading


def _read_cluster(
    new_reading: Callable[[ClusterState], R],
    kubeconfig: str | None,
    context: str | None,
    version: str | None,
    namespace: str | None,
) -> R:
    from poolfit.kube.credentials import AccessError, Target
    from poolfit.sources.live import read_cluster

    collect_for_listing()
    # The client logs the errors that it also raises.
    logging.getLogger("kubernetes_asyncio").setLevel(logging.CRITICAL)
    try:
        with reading_progress() as on_page:
            target = Target(kubeconfig, context)
            return asyncio.run(read_cluster(new_reading, target, namespace, version, on_page))
    except AccessError as error:
        fail(error)


def select_pools(
    reading: PoolReading, wanted: str | None, *, required: bool
) -> tuple[list[str], tuple[InputError, ...]]:
    """One pool or all, and the faults in the input that bear on them, which this prints."""
    known = sorted(reading.cluster.pools)
    unrelated = {f"{NODE_POOL.title}/{name}" for name in known if wanted not in (None, name)}
    errors = tuple(error for error in reading.errors if error.object not in unrelated)
    for error in errors:
        diagnose("error", error)
    if not known:
        absence = (
            "the input holds no NodePool, of poolfit or of Karpenter, and no Node of a managed node group"
        )
        if required:
            fail(absence)
        diagnose("note", absence)
    if wanted and wanted not in known:
        fail(f"there is no NodePool {wanted!r}; there are {listed(known, most=20)}")
    return [wanted] if wanted else known, errors


def analysis_of(reading: PoolReading) -> tuple[ClusterView, Analysis]:
    cluster = reading.cluster
    view = cluster.view(with_usage=True)
    analysis = Analyzer().analyze(view)
    if cluster.policies.partial and not cluster.records(DAEMON_SET):
        analysis = replace(analysis, findings=(*analysis.findings, no_daemons_in_input()))
    return view, analysis
