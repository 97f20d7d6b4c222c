"""The operator beside kube-scheduler, kubectl and bare kopf, on control planes that grow."""

import itertools
import re
import sys
import time
from contextlib import contextmanager
from statistics import median

import httpx

from devtools.control_plane import ADMIN, ControlPlane
from devtools.operator_process import POOLFIT, Operator
from devtools.processes import LOOPBACK, Process, free_port, wait_for
from tests.benchmarks.fleet import POOLS, Fleet
from tests.benchmarks.measuring import Probes, answers, cpu_seconds, megabytes, repeating, seconds_and_peak
from tests.benchmarks.pools import seconds_to_grow
from tests.e2e.api import LEASE

EVENTS_PER_SECOND, EVENTS = 300, 6000
SOAK_MINUTES = 5, 30
PATIENCE = 1800


class Bench:
    def __init__(self, plane, *, ownerless):
        self.plane, self.fleet = plane, Fleet(plane, ownerless=ownerless)
        self._http = httpx.Client(trust_env=False, timeout=120)
        self._sizes = itertools.count(101)

    def grow(self, pods, nodes):
        self.fleet.grow(pods, nodes)
        print(f"\n{pods} pods of {self.fleet.pod_bytes} bytes on {nodes} nodes")

    def sample(self, url, series):
        found = re.findall(
            rf"^{re.escape(series)} (\S+)$", self._http.get(f"{url}/metrics").text, re.MULTILINE
        )
        return float(found[0]) if found else 0

    @contextmanager
    def operator(self, *flags):
        """With `start_seconds`: until every pool has its status."""
        self.fleet.reset_pools()
        self.plane.http.delete(LEASE)
        start = time.monotonic()
        with Operator(self.plane, *flags) as running:
            running.probes = Probes(running.url)
            with running.probes.running():
                wait_for("/readyz", lambda: answers(f"{running.url}/readyz"), PATIENCE)
                running.start_seconds = time.monotonic() - start
            usages = [pool["status"]["usage"] for pool in self.fleet.api.list("NodePool")]
            counted = sum(
                int(usage[kind]["pods"])
                for usage in usages
                for kind in ("daemonRequests", "workloadRequests")
            )
            assert (len(usages), counted) == (POOLS, self.fleet.pods)
            yield running
            peak = megabytes(running.popen.pid)
        print(f"peak memory {peak:.0f} MB, start {running.start_seconds:.1f} s; {running.probes}")

    def scheduler(self):
        """Seconds to ready, and peak memory."""
        start = time.monotonic()
        process = self.plane.start_scheduler(seconds=PATIENCE)
        seconds = time.monotonic() - start
        time.sleep(5)
        peak = megabytes(process.popen.pid)
        process.kill()
        return seconds, peak

    def churning(self):
        return repeating(lambda: self.fleet.apply_churn(5), 15 / EVENTS_PER_SECOND)

    def microseconds_per_event(self, pid, count):
        with self.churning():
            time.sleep(3)
            first, before = count(), cpu_seconds(pid)
            time.sleep(EVENTS / EVENTS_PER_SECOND)
            after, last = cpu_seconds(pid), count()
        return (after - before) / (last - first) * 1e6

    def our_event_cost(self, operator):
        return self.microseconds_per_event(
            operator.popen.pid, lambda: self.sample(operator.url, 'poolfit_events_total{kind="Pod"}')
        )

    def kopfs_event_cost(self):
        plane, port = self.plane, free_port()
        url = f"http://{LOOPBACK}:{port}"
        command = [
            sys.executable,
            "-m",
            "tests.benchmarks.counting_handler",
            plane.url,
            plane.certificate,
            plane.tokens[ADMIN],
            port,
        ]
        peer = Process(command, plane.folder / "kopf.log")
        try:
            peer.wait_until(
                "kopf", lambda: answers(url) and self.sample(url, "events_total") >= self.fleet.pods
            )
            return self.microseconds_per_event(peer.popen.pid, lambda: self.sample(url, "events_total"))
        finally:
            peer.kill()

    def seconds_to_new_status(self, operator):
        """From a DaemonSet's change until all pools show it, under churn."""
        with self.churning(), operator.probes.running():
            return median(
                time.sleep(1) or seconds_to_grow(self.fleet.api, f"{next(self._sizes)}Mi") for _ in range(3)
            )

    def beside_the_scheduler(self, rounds):
        """The medians of our start, theirs, our peak and theirs. They take turns."""
        found = []
        for _ in range(rounds):
            their_start, their_peak = self.scheduler()
            with self.operator() as operator:
                time.sleep(5)
                found.append((operator.start_seconds, their_start, megabytes(operator.popen.pid), their_peak))
        return [*map(median, zip(*found, strict=True))]


def series_count(operator):
    return sum(line.startswith("poolfit_") for line in operator.get("/metrics").text.splitlines())


def ownerless(verdicts, *, large):
    with ControlPlane() as plane:
        bench, judge = Bench(plane, ownerless=True), verdicts.judge
        bench.grow(15_000, 500)
        with bench.operator() as operator:
            start, event_cost, series = (
                operator.start_seconds,
                bench.our_event_cost(operator),
                series_count(operator),
            )
        bench.grow(20_000, 700)
        figures = bench.beside_the_scheduler(3)
        judge("Time to ready at 20,000 ownerless pods, against kube-scheduler", *figures[:2], "s", 2)
        judge("Peak memory there", *figures[2:], "MB", 0.3)
        if not large:
            return
        bench.grow(150_000, 5000)
        their_start, their_peak = bench.scheduler()
        print(f"kube-scheduler is ready in {their_start:.1f} s")
        with bench.operator() as operator:
            judge(
                "At 150,000 ownerless pods: time to ready, against 15,000",
                operator.start_seconds,
                start,
                "s",
                12,
            )
            judge(
                "CPU per pod event there, against 15,000",
                bench.our_event_cost(operator),
                event_cost,
                "us",
                1.3,
            )
            judge("Series there, against 15,000", series_count(operator), series, "", 1)
            judge(
                "Peak memory there, against kube-scheduler",
                megabytes(operator.popen.pid),
                their_peak,
                "MB",
                0.1,
            )


def replicas(verdicts, *, soak):
    with ControlPlane() as plane:
        bench, judge = Bench(plane, ownerless=False), verdicts.judge
        bench.grow(200, 10)
        with bench.operator() as operator:
            small_latency = bench.seconds_to_new_status(operator)
        bench.grow(20_000, 700)
        figures = bench.beside_the_scheduler(3)
        judge("Time to ready at 20,000 replicas, against kube-scheduler", *figures[:2], "s", 3)
        judge("Peak memory there", *figures[2:], "MB", 0.35)
        with bench.operator() as operator:
            event_cost, latency = bench.our_event_cost(operator), bench.seconds_to_new_status(operator)
        judge(
            "A DaemonSet edit to every status under churn, against 200 pods", latency, small_latency, "s", 1.5
        )
        judge(
            "CPU per pod event, against a kopf handler that only counts",
            event_cost,
            bench.kopfs_event_cost(),
            "us",
            1.3,
        )
        access = ("--kubeconfig", plane.admin_kubeconfig)
        ours = seconds_and_peak(POOLFIT, "report", *access)
        theirs = seconds_and_peak(
            plane.bin / "kubectl", "get", "pods", "-A", "-o", "json", "--cache-dir", plane.folder, *access
        )
        judge("`poolfit report`, against `kubectl get pods -A -o json`: time", ours[0], theirs[0], "s", 0.25)
        judge("The same: memory", ours[1], theirs[1], "MB", 0.1)
        if soak:
            judge("Memory after 30 minutes of churn, against after 5", *reversed(soaked(bench)), "MB", 1.05)


def soaked(bench):
    """With a relist every two minutes. Each figure is the median of the minute before it."""
    with bench.operator("--resync-interval", "120") as operator:
        minutes = []
        with bench.churning(), operator.probes.running():
            for _ in range(max(SOAK_MINUTES)):
                minutes.append(
                    median(time.sleep(5) or megabytes(operator.popen.pid, "VmRSS") for _ in range(12))
                )
        print(f"MB by the minute: {' '.join(f'{figure:.0f}' for figure in minutes)}")
        time.sleep(75)  # for the last usage and consolidation verdicts
        writes = operator.metric("poolfit_status_writes_total")
        time.sleep(65)
        assert operator.metric("poolfit_status_writes_total") == writes, "a quiet cluster is written to"
    return [minutes[minute - 1] for minute in SOAK_MINUTES]
