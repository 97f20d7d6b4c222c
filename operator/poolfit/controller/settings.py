"""What can be set about the operator."""

from dataclasses import dataclass
from pathlib import Path

from poolfit.cluster.records.karpenter import KarpenterSettings


@dataclass(frozen=True, slots=True)
class LeaseSettings:
    namespace: str
    name: str
    seconds: int


@dataclass(frozen=True, slots=True)
class AdmissionSettings:
    host: str
    port: int
    certificate: Path
    key: Path


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    host: str
    port: int
    usage_interval_seconds: float
    resync_interval_seconds: float
    max_watch_lag_seconds: float
    all_instance_type_metrics: bool
    status_capacity_rows: int
    discovery: bool
    consolidation_interval_seconds: float
    request_timeout_seconds: float
    region: str | None
    karpenter_settings: KarpenterSettings
    karpenter_metrics: str | None
    karpenter_metrics_interval_seconds: float
    lease: LeaseSettings | None
    admission: AdmissionSettings | None = None
