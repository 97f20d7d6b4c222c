"""poolfit beside kube-scheduler, kubectl and bare kopf, on one real control plane that grows."""

import argparse
import itertools
import re
import sys
import time
from contextlib import contextmanager, suppress
from statistics import median

import httpx

from devtools.control_plane import ADMIN, ControlPlane
from devtools.operator_process import POOLFIT, Operator
from devtools.processes import LOOPBACK, Process, free_port, wait_for
from tests.benchmarks.fleet import POOLS, Fleet
from tests.benchmarks.measuring import cpu_seconds, megabytes, repeating, seconds_and_peak
from tests.e2e.api import LEASE

EVENTS_PER_SECOND, EVENTS, SOAK_SECONDS = 300, 6000, 600
PATIENCE = 1800


class Bench:
    def __init__(self, plane):
        self.plane, self.fleet, self.missed = plane, Fleet(plane), []
        self._http = httpx.Client(trust_env=False, timeout=120)
        self._sizes = itertools.count(101)
        self._slowest = {"/healthz": 0, "/metrics": 0}

    def judge(self, title, ours, theirs, unit, most):
        ratio = ours / theirs
        self.missed += [title] * (ratio > most)
        print(
            f"{'MISSED' if ratio > most else 'ok':6} {title}: {ours:.4g} / {theirs:.4g} {unit} = {ratio:.2f} "
            f"(at most {most})"
        )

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
            with self.probing(running):
                wait_for("/readyz", lambda: self._answers(f"{running.url}/readyz"), PATIENCE)
                running.start_seconds = time.monotonic() - start
            usages = [pool["status"]["usage"] for pool in self.fleet.api.list("NodePool")]
            counted = sum(
                int(usage[kind]["pods"])
                for usage in usages
                for kind in ("daemonRequests", "workloadRequests")
            )
            assert (len(usages), counted) == (POOLS, self.fleet.pods)
            yield running

    def probing(self, operator):
        def probe():
            for path, slowest in self._slowest.items():
                start = time.monotonic()
                if self._answers(operator.url + path):
                    self._slowest[path] = max(slowest, time.monotonic() - start)

        return repeating(probe, 0.5)

    def _answers(self, url):
        with suppress(httpx.ConnectError):
            return self._http.get(url).is_success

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
                "kopf", lambda: self._answers(url) and self.sample(url, "events_total") >= self.fleet.pods
            )
            return self.microseconds_per_event(peer.popen.pid, lambda: self.sample(url, "events_total"))
        finally:
            peer.kill()

    def seconds_to_new_status(self, operator):
        """From a DaemonSet's change until all pools show it, under churn."""
        api = self.fleet.api

        def once():
            memory = f"{next(self._sizes)}Mi"
            stored = api.get("DaemonSet", "secrets-store-csi")
            stored["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = memory
            start = time.monotonic()
            api.replace_spec(stored)
            # The last is likely to be written last, and the others are then asked only once.
            for name in (f"pool-{index}" for index in reversed(range(POOLS))):
                wait_for(name, lambda name=name: shows(api.get("NodePool", name), memory), PATIENCE)
            seconds = time.monotonic() - start
            time.sleep(1)
            return seconds

        with self.churning(), self.probing(operator):
            return median(once() for _ in range(5))

    def report_probes(self):
        print(
            "       slowest answers so far: "
            f"{', '.join(f'{path} {s:.2f} s' for path, s in self._slowest.items())}"
        )


def shows(pool, memory):
    rows = pool["status"]["daemonSetOverhead"]["daemonSets"]
    return any(row["name"] == "secrets-store-csi" and row["requests"]["memory"] == memory for row in rows)


def series_count(operator):
    return sum(line.startswith("poolfit_") for line in operator.get("/metrics").text.splitlines())


def at_20_000(bench):
    plane = bench.plane
    bench.grow(200, 10)
    with bench.operator() as operator:
        small_latency = bench.seconds_to_new_status(operator)
        print(
            f"       peak memory {megabytes(operator.popen.pid):.0f} MB, start {operator.start_seconds:.1f} s"
        )

    bench.grow(15_000, 500)
    with bench.operator() as operator:
        medium = operator.start_seconds, bench.our_event_cost(operator), series_count(operator)

    bench.grow(20_000, 700)
    their_start, their_peak = bench.scheduler()
    with bench.operator() as operator:
        event_cost, latency = bench.our_event_cost(operator), bench.seconds_to_new_status(operator)
        bench.judge("peak memory / kube-scheduler's", megabytes(operator.popen.pid), their_peak, "MB", 0.35)
        bench.judge(
            "start to every status / kube-scheduler's to ready", operator.start_seconds, their_start, "s", 3
        )
        bench.judge("DaemonSet change to status / at 200 pods", latency, small_latency, "s", 1.5)
        bench.judge("series / at 15,000 pods", series_count(operator), medium[2], "", 1)
    bench.judge(
        "CPU per pod event / a counting kopf handler's", event_cost, bench.kopfs_event_cost(), "us", 1.3
    )
    access = ("--kubeconfig", plane.admin_kubeconfig)
    ours = seconds_and_peak(POOLFIT, "report", *access)
    theirs = seconds_and_peak(
        plane.bin / "kubectl", "get", "pods", "-A", "-o", "json", "--cache-dir", plane.folder, *access
    )
    bench.judge("report's time / kubectl's", ours[0], theirs[0], "s", 0.25)
    bench.judge("report's memory / kubectl's", ours[1], theirs[1], "MB", 0.1)
    bench.report_probes()
    return medium


def soak(bench):
    """With a relist every two minutes."""
    with bench.operator("--resync-interval", "120") as operator:
        samples = []
        with bench.churning(), bench.probing(operator):
            for _ in range(SOAK_SECONDS // 10):
                time.sleep(10)
                samples.append(megabytes(operator.popen.pid, "VmRSS"))
                if len(samples) % 6 == 1:
                    print(f"       {samples[-1]:.0f} MB after {len(samples) * 10} s")
        bench.judge("memory over ten minutes of churn, most / least", max(samples), min(samples), "MB", 1.1)
        time.sleep(75)  # for the last usage and consolidation verdicts
        writes = operator.metric("poolfit_status_writes_total")
        time.sleep(75)
        bench.judge(
            "status writes after a quiet while / before it",
            operator.metric("poolfit_status_writes_total"),
            writes,
            "",
            1,
        )
    bench.report_probes()


def at_150_000(bench, medium):
    bench.grow(150_000, 5000)
    their_start, their_peak = bench.scheduler()
    with bench.operator() as operator:
        event_cost, latency = bench.our_event_cost(operator), bench.seconds_to_new_status(operator)
        bench.judge("peak memory / kube-scheduler's", megabytes(operator.popen.pid), their_peak, "MB", 0.2)
        bench.judge("start / at 15,000 pods", operator.start_seconds, medium[0], "s", 12)
        bench.judge("CPU per pod event / at 15,000 pods", event_cost, medium[1], "us", 1.3)
        bench.judge("series / at 15,000 pods", series_count(operator), medium[2], "", 1)
    print(f"       DaemonSet change to status {latency:.1f} s; kube-scheduler ready in {their_start:.1f} s")
    bench.report_probes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", action="append", choices=["soak", "large"], default=[])
    skipped = parser.parse_args().skip
    sys.stdout.reconfigure(line_buffering=True)
    with ControlPlane() as plane:
        bench = Bench(plane)
        medium = at_20_000(bench)
        if "soak" not in skipped:
            soak(bench)
        if "large" not in skipped:
            at_150_000(bench, medium)
    return bool(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
