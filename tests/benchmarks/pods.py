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
LARGEST_MB = 640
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

    def schedulers_peak(self):
        process = self.plane.start_scheduler(seconds=PATIENCE)
        time.sleep(5)
        peak = megabytes(process.popen.pid)
        process.kill()
        return peak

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

    @contextmanager
    def bare_kopf(self):
        """With `start_seconds`: until it has counted every pod."""
        plane, port, start = self.plane, free_port(), time.monotonic()
        url, module = f"http://{LOOPBACK}:{port}", "tests.benchmarks.counting_handler"
        command = [sys.executable, "-m", module, plane.url, plane.certificate, plane.tokens[ADMIN], port]
        peer = Process(command, plane.folder / "kopf.log")
        try:
            peer.count = lambda: self.sample(url, "events_total")
            wait_for("kopf", lambda: answers(url) and peer.count() >= self.fleet.pods, PATIENCE)
            peer.start_seconds = time.monotonic() - start
            yield peer
        finally:
            peer.kill()

    def seconds_to_new_status(self, operator):
        """From a DaemonSet's change until all pools show it, under churn."""
        with self.churning(), operator.probes.running():
            return median(
                time.sleep(1) or seconds_to_grow(self.fleet.api, f"{next(self._sizes)}Mi") for _ in range(3)
            )

    def beside_its_peers(self):
        """Our start, bare kopf's, our peak and kube-scheduler's."""
        with self.bare_kopf() as peer:
            pass
        with self.operator() as operator:
            time.sleep(5)
            peak = megabytes(operator.popen.pid)
        return operator.start_seconds, peer.start_seconds, peak, self.schedulers_peak()


def replicas(verdicts):
    with ControlPlane() as plane:
        bench, judge = Bench(plane, ownerless=False), verdicts.judge
        for pods, nodes in ((200, 10), (20_000, 700)):
            bench.grow(pods, nodes)
            with bench.operator() as operator:
                event_cost = bench.our_event_cost(operator)
                print(f"a DaemonSet's edit shows after {bench.seconds_to_new_status(operator):.1f} s")
        figures = [*map(median, zip(*(bench.beside_its_peers() for _ in range(3)), strict=True))]
        judge("Time to ready at 20,000 pods, against a bare kopf operator", *figures[:2], "s", 1.6)
        judge("Peak memory there, against kube-scheduler", *figures[2:], "MB", 0.45)
        with bench.bare_kopf() as peer:
            theirs = bench.microseconds_per_event(peer.popen.pid, peer.count)
        judge("CPU per pod event, against the bare kopf operator", event_cost, theirs, "us", 1.3)
        access = ("--kubeconfig", plane.admin_kubeconfig)
        ours = seconds_and_peak(POOLFIT, "report", *access)
        theirs = seconds_and_peak(
            plane.bin / "kubectl", "get", "pods", "-A", "-o", "json", "--cache-dir", plane.folder, *access
        )
        judge("`poolfit report`, against `kubectl get pods -A -o json`: time", ours[0], theirs[0], "s", 0.25)


def large(verdicts):
    with ControlPlane() as plane:
        bench = Bench(plane, ownerless=True)
        bench.grow(150_000, 5000)
        with bench.operator() as operator:
            print(f"a pod event takes {bench.our_event_cost(operator):.0f} us")
            peak = megabytes(operator.popen.pid)
        verdicts.judge("Peak memory at 150,000 pods, against its budget", peak, LARGEST_MB, "MB", 1)
