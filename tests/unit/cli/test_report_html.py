"""The page as it is written. tests/browser has what its script does."""

import html
import re
from fractions import Fraction

import pytest
import yaml

from poolfit.api.v1alpha1.status import Finding
from poolfit.cli import remedies
from poolfit.cli.render.page import figures
from poolfit.cli.render.page.origin import live_source
from poolfit.quantities import ResourceList
from poolfit.wording import monthly
from tests.builders import (
    FAMILY,
    TYPE,
    daemon_of,
    daemon_pod,
    daemon_set,
    deployment,
    pending,
    pool,
    ready_node,
    req,
    three_families,
)
from tests.commands import pool_status, poolfit, saved

EVEN = {"cpu": "2", "memory": "8Gi"}


def page_of(*manifests, flags=()):
    return poolfit("report", "-o", "html", "-f", "-", *flags, stdin=yaml.safe_dump_all(manifests)).stdout


def text(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def section(page, name):
    return re.search(rf'<section[^>]* id="{name}">(.*?)</section>', page, re.DOTALL)[1]


def row(markup, name):
    rows = re.findall(r"<tr>(.*?)</tr>", markup, re.DOTALL)
    cells = ([*map(text, re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", entry, re.DOTALL))] for entry in rows)
    return next(rest for first, *rest in cells if first.startswith(name))


def test_names_stay_text_in_the_page_and_in_its_data(tmp_path):
    path = saved(tmp_path, three_families(name="</script><b>é\x1b"), name="<u>.yaml")
    page = poolfit("report", "-o", "html", "-f", path).stdout
    assert "&lt;/script&gt;&lt;b&gt;&#233;\\x1b" in page
    assert "&lt;u&gt;.yaml" in page
    assert (page.count("</script>"), "<u>" in page, page.isascii()) == (2, False, True)


def test_the_worst_pools_come_first_and_ids_are_their_names():
    healthy = [pool(req(TYPE, "In", "r5.large"), name=name) for name in ("a.b", "overview", "terms")]
    invalid = pool(req(TYPE, "Near", "r5.large"), name="z-invalid")
    page = page_of(*healthy, three_families(name="y-broken"), invalid, daemon_of("4Gi"))
    expected = [f"pool-{name}" for name in ("z-invalid", "y-broken", "a.b", "overview", "terms")]
    ids = re.findall(r' id="([^"]*)"', page)
    assert re.findall(r'href="#([^"]*)"', section(page, "overview")) == expected
    assert [name for name in ids if name.startswith("pool-")] == expected
    assert len(set(ids)) == len(ids)


def test_an_overfull_type_has_its_true_figures_and_its_shortfall():
    cells = row(section(page_of(three_families(), daemon_of("4224Mi")), "pool-general"), "c5.large")
    assert cells[:4] == ["Modelled, unusable, short of 1110Mi memory", "3114Mi", "4224Mi", "-1110Mi"]


def test_a_pool_with_no_nodes_does_not_read_as_full():
    page = page_of(three_families(), daemon_of("1Gi"))
    assert row(section(page, "overview"), "general") == ["OK", "3 of 3", "300m", "1024Mi", "No Nodes"]


def test_each_daemon_set_has_its_share_and_its_part_of_the_pools_cost():
    sizes = {"small": {"cpu": "100m"}, "large": {"cpu": "500m", "memory": "2Gi"}}
    objects = [
        three_families(),
        *(ready_node(name, allocatable=EVEN) for name in ("node-1", "node-2")),
        *(daemon_set(name, requests=size) for name, size in sizes.items()),
        *(daemon_pod("large", name, requests=sizes["large"]) for name in ("node-1", "node-2")),
        daemon_pod("small", requests=sizes["small"]),
    ]
    part = section(page_of(*objects), "pool-general")
    # An m5.large costs $70.08 a month, and is worth 2 * 33 + 8 * 4 = 98.
    assert row(part, "default/large") == ["500m", "2048Mi", "3", "2", "25.0%", "25.0%", "$35.04"]
    assert row(part, "default/small") == ["100m", "0Mi", "3", "1", "2.5%", "0.0%", "$2.36"]
    assert row(part, "Together")[-1] == monthly(pool_status(objects)["cost"]["daemonSets"])
    assert part.index("default/large") < part.index("default/small")


def test_daemon_sets_cost_no_more_than_their_node():
    pods = [daemon_pod(name, requests=EVEN) for name in ("one", "two")]
    part = section(page_of(three_families(), ready_node(allocatable=EVEN), *pods), "pool-general")
    assert [row(part, name)[-1] for name in ("default/one", "Together")] == ["$35.04", "$70.08"]


def test_without_nodes_share_and_cost_are_those_of_the_smallest_usable_type():
    part = section(page_of(three_families(), daemon_of("4Gi")), "pool-general")
    assert "one new m5.large at its on-demand price" in part
    assert row(part, "default/agent")[-3:] == ["15.5%", "59.3%", "$20.02"]


def test_a_blocked_workload_is_listed_with_its_cause_pool_and_fix():
    part = section(page_of(three_families(limits={"cpu": "1"}), pending(cpu="1")), "blocked")
    assert re.search(r"Error Pod/default/\S+ WorkloadBlocked, cause: Limits , in general", text(part))
    assert "Fix: In NodePool/general, raise the limit on cpu" in text(part)


def test_an_acknowledged_finding_shows_its_reason_and_is_not_folded_away(monkeypatch):
    known = Finding(
        code="Known", severity="Info", subject="NodePool/general", message="m", acknowledged="<why>"
    )

    def with_known(*arguments):
        analysis = remedies.with_all_remedies(*arguments)
        analysis.reports["general"] = analysis.reports["general"].model_copy(update={"findings": (known,)})
        return analysis

    monkeypatch.setattr("poolfit.cli.commands.report.with_all_remedies", with_known)
    part = section(page_of(three_families()), "pool-general")
    assert ("Acknowledged: <why>" in text(part), "Info finding" in part) == (True, False)


def test_it_says_when_from_what_and_by_which_version(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    page = text(page_of(three_families(), flags=("--type", "m5.*", "--sort", "cpu")))
    version = poolfit("--version").stdout.strip()
    assert f"Made on 2023-11-14 at 22:13 UTC by {version}, from standard input." in page
    assert "listed with --type m5.* --sort cpu" in page


@pytest.mark.parametrize("stated", ["yesterday", "9" * 30])
def test_a_time_that_cannot_be_read_is_bad_input(monkeypatch, tmp_path, stated):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", stated)
    result = poolfit("report", "-o", "html", "-f", saved(tmp_path, three_families()))
    assert (result.exit_code, result.stdout, "SOURCE_DATE_EPOCH" in result.stderr) == (2, "", True)


def test_a_cluster_is_named_by_its_context_alone(tmp_path):
    config = {
        "current-context": "prod",
        "contexts": [{"name": "prod", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": "https://me:secret@cluster.invalid"}}],
        "users": [{"name": "u", "user": {"token": "secret"}}],
    }
    path = str(saved(tmp_path, config))
    assert [live_source(path, name) for name in (None, "dev")] == [
        "the kube context prod",
        "the kube context dev",
    ]


def test_a_url_given_as_a_file_loses_its_credentials():
    page = page_of(three_families(), flags=("-f", "https://me:hunter2@files.invalid/a.yaml?token=hunter2"))
    assert ("files.invalid/a.yaml" in page, "hunter2" in page) == (True, False)


def test_pools_share_their_rows():
    def size(count):
        return len(page_of(*(pool(req(FAMILY, "Exists"), name=f"p{n}") for n in range(count))))

    assert size(3) - size(1) < 2 * 8_000


@pytest.mark.parametrize(
    ("kibibytes", "written"),
    [
        ([512 * 1024, 10 * 2**20, 10 * 2**20 + 1024], ["512Mi", "10,240Mi", "10,241Mi"]),
        ([7155392, 7155200], ["6987.6Mi", "6987.5Mi"]),
        ([100], ["0.09Mi"]),
    ],
)
def test_a_column_has_one_unit_and_tells_its_figures_apart(kibibytes, written):
    lists = [ResourceList.of_units({"memory": amount * 1024}) for amount in kibibytes]
    assert [*map(figures.column("memory", lists), lists)] == written


def test_a_small_share_is_not_written_as_none():
    assert [figures.percent(Fraction(n, 10_000)) for n in (0, 1, 10)] == ["0.0%", "<0.1%", "0.1%"]


def test_a_workload_whose_verdict_is_unknown_is_not_listed_as_blocked():
    page = page_of(three_families(), deployment(nodeSelector={"team": "elsewhere"}))
    assert ('id="blocked"' in page, "Deployment/default/web" in section(page, "unknown")) == (False, True)
