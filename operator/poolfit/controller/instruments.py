"""The operator's metrics about itself."""

import platform
from importlib.metadata import version

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector


class Instruments:
    """The counters and gauges that the operator's parts update, and their registry."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        build = Info("poolfit_build", "The running version.", registry=registry)
        build.info({"version": version("poolfit"), "python_version": platform.python_version()})
        self.objects = Gauge(
            "poolfit_objects_tracked", "Objects that the operator holds.", ["kind"], registry=registry
        )
        self.unreadable = Gauge(
            "poolfit_objects_unreadable",
            "Objects left out because they cannot be read.",
            ["kind"],
            registry=registry,
        )
        self.watch_lag = Gauge(
            "poolfit_watch_lag_seconds",
            "How long the kind's watch has been behind the cluster.",
            ["kind"],
            registry=registry,
        )
        self.events = Counter("poolfit_events", "Watch events received.", ["kind"], registry=registry)
        self.status_writes = Counter("poolfit_status_writes", "Statuses written.", registry=registry)
        self.reconcile_duration = Histogram(
            "poolfit_reconcile_duration_seconds",
            "Time to recompute and publish what has changed.",
            registry=registry,
        )
        self.reconcile_errors = Counter(
            "poolfit_reconcile_errors", "Failures to recompute or publish a pool.", registry=registry
        )
        self.errors = Counter(
            "poolfit_errors",
            "Other failures, such as in writing an Event, renewing the Lease or serving the webhook.",
            ["stage"],
            registry=registry,
        )
        for stage in ("read", "event", "record", "discover", "lease", "prices", "admission"):
            self.errors.labels(stage)
        self.admissions = Counter(
            "poolfit_admission_requests",
            "Requests to the webhook: warned, passed, skipped, stale, busy or failed.",
            ["result"],
            registry=registry,
        )
        for result in ("warned", "passed", "skipped", "stale", "busy", "failed"):
            self.admissions.labels(result)
        self.last_sync = Gauge(
            "poolfit_last_sync_timestamp_seconds",
            "When every kind was last known to be listed and watched; 0 before the first time.",
            registry=registry,
        )
        self.leader = Gauge("poolfit_leader", "1 while this replica may write, else 0.", registry=registry)
