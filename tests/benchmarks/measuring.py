"""Time, CPU and memory of other processes, from /proc."""

import os
import re
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

_HTTP = httpx.Client(trust_env=False, timeout=120)


def megabytes(pid, field="VmHWM"):
    """The peak by default. Zero for a process that has ended."""
    match = re.search(rf"{field}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 / 1e6 if match else 0


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def seconds(*command):
    start = time.monotonic()
    result = subprocess.run([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert result.returncode == 0 or (result.returncode == 1 and not result.stderr), result  # a drill fails
    return time.monotonic() - start


def seconds_and_peak(*command):
    """getrusage would count this process's own memory from before the exec."""
    start, peak = time.monotonic(), 0
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        peak = max(peak, megabytes(process.pid))
        time.sleep(0.02)
    assert process.returncode == 0, command
    return time.monotonic() - start, peak


@contextmanager
def repeating(action, period):
    """Runs an action in the background. What it raises is raised at the end."""
    stop, failures = threading.Event(), []

    def loop():
        due = time.monotonic()
        while not stop.wait(max(due - time.monotonic(), 0)):
            due = max(due + period, time.monotonic())
            try:
                action()
            except Exception as error:
                failures.append(error)
                return

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    if failures:
        raise failures[0]


def answers(url):
    with suppress(httpx.ConnectError):
        return _HTTP.get(url).is_success


class Probes:
    """The slowest answers of an operator while it works."""

    def __init__(self, url):
        self._url, self._slowest = url, {"/healthz": 0, "/metrics": 0}

    def running(self):
        return repeating(self._probe, 0.5)

    def _probe(self):
        for path, slowest in self._slowest.items():
            start = time.monotonic()
            if answers(self._url + path):
                self._slowest[path] = max(slowest, time.monotonic() - start)

    def __str__(self):
        return f"slowest answers: {', '.join(f'{path} {s:.2f} s' for path, s in self._slowest.items())}"
