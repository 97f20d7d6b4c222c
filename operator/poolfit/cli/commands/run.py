"""`poolfit run`."""

import ssl
from pathlib import Path
from typing import Annotated, Literal

import typer

from poolfit.cli.options import Context, KarpenterMetrics, KarpenterSetting, Kubeconfig, Region
from poolfit.cluster.records.karpenter import parse_settings
from poolfit.controller.settings import AdmissionSettings, LeaseSettings, Settings


def run(
    listen: Annotated[
        str,
        typer.Option(
            envvar="POOLFIT_LISTEN",
            metavar="HOST:PORT",
            help="Where to serve /metrics, /healthz and /readyz.",
        ),
    ] = "127.0.0.1:8080",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    log_format: Annotated[
        Literal["text", "json"],
        typer.Option(envvar="POOLFIT_LOG_FORMAT", help="json writes one object per line."),
    ] = "text",
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"],
        typer.Option(envvar="POOLFIT_LOG_LEVEL", case_sensitive=False, help="The least level to log."),
    ] = "info",
    usage_interval: Annotated[
        float,
        typer.Option(
            envvar="POOLFIT_USAGE_INTERVAL",
            metavar="SECONDS",
            min=0,
            help="The least time between status writes that change only usage.",
        ),
    ] = 10,
    resync_interval: Annotated[
        float,
        typer.Option(
            envvar="POOLFIT_RESYNC_INTERVAL",
            metavar="SECONDS",
            min=1,
            help="The time between full lists, which repair anything that a watch missed.",
        ),
    ] = 600,
    max_watch_lag: Annotated[
        float,
        typer.Option(
            envvar="POOLFIT_MAX_WATCH_LAG",
            metavar="SECONDS",
            min=3,
            help="How far a watch may fall behind before readiness fails and each status says Stale.",
        ),
    ] = 30,
    consolidation_interval: Annotated[
        float,
        typer.Option(
            envvar="POOLFIT_CONSOLIDATION_INTERVAL",
            metavar="SECONDS",
            min=1,
            help="The time between searches for nodes that Karpenter cannot consolidate.",
        ),
    ] = 60,
    all_instance_type_metrics: Annotated[
        bool,
        typer.Option(
            "--all-instance-type-metrics",
            envvar="POOLFIT_ALL_INSTANCE_TYPE_METRICS",
            help="Export series for every matching type, not only those that run or that the pool names.",
        ),
    ] = False,
    status_capacity_rows: Annotated[
        int,
        typer.Option(
            envvar="POOLFIT_STATUS_CAPACITY_ROWS",
            metavar="N",
            min=0,
            max=64,
            help="How many types a status lists. 0 lists those that run or that a finding names.",
        ),
    ] = 0,
    discovery: Annotated[
        bool,
        typer.Option(
            envvar="POOLFIT_DISCOVERY",
            help="Create a poolfit NodePool for each Karpenter NodePool and each EKS, GKE or AKS node group.",
        ),
    ] = True,
    region: Region = None,
    karpenter_setting: KarpenterSetting = None,
    karpenter_metrics: KarpenterMetrics = None,
    karpenter_metrics_interval: Annotated[
        float,
        typer.Option(
            envvar="POOLFIT_KARPENTER_METRICS_INTERVAL",
            metavar="SECONDS",
            min=1,
            help="The time between readings of Karpenter's metrics.",
        ),
    ] = 120,
    request_timeout: Annotated[
        float,
        typer.Option(
            envvar="POOLFIT_REQUEST_TIMEOUT",
            metavar="SECONDS",
            min=1,
            help="How long to wait for one answer from the API.",
        ),
    ] = 30,
    leader_elect: Annotated[
        bool,
        typer.Option(
            envvar="POOLFIT_LEADER_ELECT",
            help="Write only while holding a Lease, so that several replicas can run.",
        ),
    ] = False,
    lease_namespace: Annotated[
        str, typer.Option(envvar="POOLFIT_LEASE_NAMESPACE", help="The Lease's namespace.")
    ] = "poolfit",
    lease_name: Annotated[
        str, typer.Option(envvar="POOLFIT_LEASE_NAME", help="The Lease's name.")
    ] = "poolfit",
    lease_duration: Annotated[
        int,
        typer.Option(
            envvar="POOLFIT_LEASE_DURATION",
            metavar="SECONDS",
            min=3,
            help="How long a standby waits for a silent leader.",
        ),
    ] = 15,
    admission_certificates: Annotated[
        Path | None,
        typer.Option(
            envvar="POOLFIT_ADMISSION_CERTIFICATES",
            metavar="FOLDER",
            help="Serve the webhook that warns at `kubectl apply`, with the tls.crt and tls.key in here.",
        ),
    ] = None,
    admission_listen: Annotated[
        str,
        typer.Option(
            envvar="POOLFIT_ADMISSION_LISTEN", metavar="HOST:PORT", help="Where to serve the webhook."
        ),
    ] = "127.0.0.1:9443",
) -> None:
    host, port = _address(listen, "--listen")
    settings = Settings(
        host=host,
        port=port,
        usage_interval_seconds=usage_interval,
        resync_interval_seconds=resync_interval,
        max_watch_lag_seconds=max_watch_lag,
        all_instance_type_metrics=all_instance_type_metrics,
        status_capacity_rows=status_capacity_rows,
        discovery=discovery,
        request_timeout_seconds=request_timeout,
        lease=LeaseSettings(lease_namespace, lease_name, lease_duration) if leader_elect else None,
        consolidation_interval_seconds=consolidation_interval,
        region=region,
        karpenter_settings=parse_settings(karpenter_setting or ()),
        karpenter_metrics=karpenter_metrics,
        karpenter_metrics_interval_seconds=karpenter_metrics_interval,
        admission=_admission(admission_listen, admission_certificates) if admission_certificates else None,
    )

    from poolfit.controller.logs import configure_logging
    from poolfit.controller.process import run_operator
    from poolfit.kube.kubeconfig import Target

    configure_logging(log_level, as_json=log_format == "json")
    raise typer.Exit(run_operator(Target(kubeconfig, context), settings))


def _address(text: str, option: str) -> tuple[str, int]:
    host, colon, port = text.rpartition(":")
    if not colon or not (port.isascii() and port.isdigit() and len(port) <= 5 and int(port) <= 65535):
        raise typer.BadParameter(f"{text!r} is not HOST:PORT, such as 127.0.0.1:8080", param_hint=option)
    return host.strip("[]"), int(port)


def _admission(listen: str, folder: Path) -> AdmissionSettings:
    settings = AdmissionSettings(
        *_address(listen, "--admission-listen"), folder / "tls.crt", folder / "tls.key"
    )
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.certificate, settings.key)
    except OSError as error:
        message = f"{folder} holds no matching tls.crt and tls.key: {error}"
        raise typer.BadParameter(message, param_hint="--admission-certificates") from error
    return settings
