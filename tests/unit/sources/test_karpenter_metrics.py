import asyncio
import gzip
import os
import socket
import subprocess
import sys
import threading
import traceback
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from poolfit.instances.prices import price_of
from poolfit.sources import metrics_page
from poolfit.sources.karpenter_metrics import AVAILABLE, PRICE, PricesUnavailable, parse_series, read_metrics


def series(metric, value, capacity_type="spot", zone="a", name="m5.large"):
    return f'{metric}{{capacity_type="{capacity_type}",instance_type="{name}",zone="{zone}"}} {value}\n'


PAGE = "".join(
    [
        f"# HELP {PRICE} Instance type offering estimated hourly price\n# TYPE {PRICE} gauge\n",
        series(PRICE, "0.096", "on-demand"),
        series(PRICE, "0.096", "on-demand", "b"),
        series(PRICE, "0.0417"),
        series(PRICE, "0", zone="b"),
        series(PRICE + "_other", "7", zone="c"),
        'another_metric{that_is="broken é\n',
        series(AVAILABLE, "1"),
        series(AVAILABLE, "0", zone="b"),
    ]
)


def read(location):
    return asyncio.run(read_metrics(str(location)))


def refusal(location):
    with pytest.raises(PricesUnavailable) as caught:
        read(location)
    assert "\n" not in str(caught.value)
    assert "SECRET" not in "".join(traceback.format_exception(caught.value, limit=0))
    return str(caught.value)


@pytest.fixture
def serve():
    """Gives the URL, with secrets in it, of a server that answers with these bytes."""
    answer, done = {}, threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(answer["bytes"])
            if answer["hang"]:
                done.wait(30)

    def start(body, head="HTTP/1.0 200 OK", hang=False):
        answer.update(bytes=f"{head}\r\n\r\n".encode() + body, hang=hang)
        return f"http://me:SECRET@127.0.0.1:{server.server_port}/metrics?token=SECRET"

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield start
        done.set()
        server.shutdown()


def parse_metrics(text, as_of):
    return parse_series((line for line in text.splitlines() if line.startswith((PRICE, AVAILABLE))), as_of)


def test_a_page_gives_exact_prices_and_what_is_unavailable():
    found = parse_metrics(PAGE, "2026-01-02")
    prices = found.types["m5.large"]
    assert (found.as_of, list(found.types), prices.source) == ("2026-01-02", ["m5.large"], "Karpenter")
    assert prices.by_offering == {
        ("a", "on-demand"): price_of("0.096"),
        ("b", "on-demand"): price_of("0.096"),
        ("a", "spot"): price_of("0.0417"),
    }
    assert prices.by_offering["a", "on-demand"] is prices.by_offering["b", "on-demand"]
    assert found.unavailable == {("m5.large", "b", "spot")}


@pytest.mark.parametrize(
    ("printed", "price"),
    [("9.600000000000001e-09", "0.0000000096"), ("0.30000000000000004", "0.3"), ("3", "3"), ("2 1700", "2")],
)
def test_a_price_is_the_decimal_that_was_printed(printed, price):
    found = parse_metrics(series(PRICE, printed), None)
    assert found.types["m5.large"].by_offering == {("a", "spot"): price_of(price)}


@pytest.mark.parametrize("value", ["NaN", "+Inf", "-Inf", "-1", "0", "1e-20"])
def test_what_is_no_price_is_ignored(value):
    assert list(parse_metrics(PAGE + series(PRICE, value, name="other"), None).types) == ["m5.large"]


def test_a_series_with_no_zone_holds_for_all_and_one_with_no_type_for_nothing():
    found = parse_metrics(series(PRICE, 1, zone="") + f"{PRICE} 2\n", None)
    assert {name: prices.by_offering for name, prices in found.types.items()} == {
        "m5.large": {(None, "spot"): price_of("1")}
    }


def test_of_repeated_series_the_better_counts():
    lines = [series(PRICE, 1), series(PRICE, 2), series(AVAILABLE, 1), series(AVAILABLE, 0)]
    found = parse_metrics("".join(lines), None)
    assert parse_metrics("".join(reversed(lines)), None) == found
    assert (found.types["m5.large"].by_offering, found.unavailable) == ({("a", "spot"): price_of("1")}, set())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, monkeypatch, encoding, line_end):
    monkeypatch.setattr(metrics_page, "_CHUNK", 3)
    text = series(PRICE, 1, name="first") + PAGE.rstrip()
    file = tmp_path / "metrics.txt"
    file.write_text(text, encoding=encoding, newline=line_end)
    os.utime(file, (0, datetime(2026, 3, 4, 23, 59, tzinfo=UTC).timestamp()))
    assert read(file) == parse_metrics(text, "2026-03-04")
    assert read(file) == parse_metrics(text, "2026-03-04")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "has no price"),
        (b"<html>Sign in</html>", "has no price"),
        (series(AVAILABLE, 1).encode(), "has no price"),
        (gzip.compress(PAGE.encode(), mtime=0), "not valid text"),
        (series(PRICE, "cheap").encode(), "text format"),
        (f'{PAGE}{PRICE}{{zone="a'.encode(), "text format"),
        (series(PRICE, 1, zone="a" * 200_000).encode(), "limit of 4,096 characters"),
    ],
    ids=["empty", "html", "no-prices", "binary", "value", "cut", "long"],
)
def test_a_file_that_is_no_such_page_is_refused(tmp_path, content, reason):
    (tmp_path / "page").write_bytes(content)
    message = refusal(tmp_path / "page")
    assert reason in message
    assert str(tmp_path / "page") in message


def test_a_file_that_cannot_be_read_is_refused(tmp_path):
    assert "No such file" in refusal(tmp_path / "ab\nsent")
    assert "Is a directory" in refusal(tmp_path)
    assert "not a valid path" in refusal("a\0b")
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(metrics_page.MAX_BYTES + 1)
    assert "limit of 256 MiB" in refusal(tmp_path / "huge")


def test_a_url_gives_the_prices_of_today(serve):
    before = datetime.now(UTC).date().isoformat()
    found = read(serve(gzip.compress(PAGE.encode()), "HTTP/1.0 200 OK\r\nContent-Encoding: gzip"))
    assert found == parse_metrics(PAGE, found.as_of)
    assert before <= found.as_of <= datetime.now(UTC).date().isoformat()


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        ("HTTP/1.0 403 SECRET", "HTTP status 403"),
        ("HTTP/1.0 302 Found\r\nLocation: /SECRET", "HTTP status 302"),
        ("HTTP/1.0 200 OK\r\nContent-Length: 99999", "cut short"),
        ("SECRET", "not HTTP"),
    ],
)
def test_a_bad_answer_is_refused(serve, head, reason):
    message = refusal(serve(PAGE.encode(), head))
    assert reason in message
    assert message.startswith("no prices from http://127.0.0.1:")


def test_a_large_answer_is_refused_before_it_ends(serve, monkeypatch):
    monkeypatch.setattr(metrics_page, "MAX_BYTES", 2**20)
    packed = gzip.compress(b"#" * 2**21)
    for body, header in [(b"", "Content-Length: 9999999"), (packed, "Content-Encoding: gzip")]:
        assert "limit of 1 MiB" in refusal(serve(body, f"HTTP/1.0 200 OK\r\n{header}", hang=True))


def test_an_answer_that_never_ends_is_given_up(serve, monkeypatch):
    monkeypatch.setattr(metrics_page, "TIMEOUT_SECONDS", 0.2)
    assert "takes longer" in refusal(serve(PAGE.encode(), hang=True))


def test_a_server_that_cannot_be_reached_is_refused():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "refused" in refusal(f"http://me:SECRET@127.0.0.1:{closed.getsockname()[1]}/?SECRET")


@pytest.mark.parametrize("url", ["http://", "http://me:SECRET@[/", "http://me:SECRET@127.0.0.1:port/?SECRET"])
def test_a_broken_url_is_refused(url):
    assert "not a valid" in refusal(url)


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("https://me:SECRET@host:1/metrics?SECRET#SECRET", "https://host:1/metrics"),
        ("http://me:SEC/R@ET@host/metrics", "http://host/metrics"),
        ("http://me:SEC?RET@host/metrics", "http://..."),
        ("http://host/metrics?user=me@SECRET", "http://..."),
        ("htp://me:SECRET@host/metrics", "htp://host/metrics"),
        ("me:SECRET@host/metrics?SECRET", "host/metrics"),
        ("/home/me@work/metrics.txt", "/home/me@work/metrics.txt"),
    ],
)
def test_a_location_is_shown_without_its_secrets(location, shown):
    assert metrics_page.without_secrets(location) == shown


def test_a_file_is_read_without_aiohttp(tmp_path):
    (tmp_path / "page").write_text(PAGE, encoding="utf-8")
    code = (
        "import asyncio, sys; from poolfit.sources.karpenter_metrics import read_metrics; "
        "asyncio.run(read_metrics(sys.argv[1])); sys.exit('aiohttp' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "page"], check=True)
