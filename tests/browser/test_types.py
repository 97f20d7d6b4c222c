"""The list of a pool's types: filters, orders and breakdowns."""

from fnmatch import fnmatchcase

import pytest
from playwright.sync_api import expect

from tests.browser.browsers import PHONE, only_in_chromium
from tests.browser.reports import OBJECTS, figures, names, section
from tests.commands import output_of


def widths(locator):
    return locator.evaluate_all("parts => parts.map(part => part.getBoundingClientRect().width)")


def numbers(part, title):
    cells = part.locator(f"tr.type td[data-title='{title}']").all_inner_texts()
    return [float(cell.strip("~$%Mim").replace(",", "")) if cell != "-" else None for cell in cells]


@pytest.fixture(scope="module")
def catalog():
    return [row["instanceType"] for row in output_of("report", OBJECTS, "broad")["pools"][0]["capacity"]]


def test_bars_are_drawn_to_scale(visit):
    broken = section(visit(), "z-broken")
    for name, sizes in {"m5.large": [615, 674, 4224, 2679, 0], "c5.large": [308, 674, 3114, 0, 1110]}.items():
        parts = widths(broken.locator("tr.type", has_text=name).locator(".bar").first.locator("i"))
        assert [part / sum(parts) * sum(sizes) for part in parts] == pytest.approx(sizes, abs=20)
    (filled,), (whole,) = widths(broken.locator(".gauge.unmet i")), widths(broken.locator(".gauge"))
    assert filled / whole == pytest.approx(2 / 3, abs=0.02)


def test_the_filter_takes_the_patterns_of_the_command(visit, catalog):
    broad = section(visit("#pool-broad"), "broad")
    for pattern in ("m7*", "c[67]g.?xlarge", "t[!3]*.nano", "*.metal-48xl"):
        broad.get_by_role("searchbox").fill(pattern)
        expected = [name for name in catalog if fnmatchcase(name, pattern)]
        expect(broad.locator("output")).to_contain_text(f"{len(expected)} of {len(catalog)} types")
        expect(names(broad)).to_have_text(expected[:20])
    for nothing in ("m7[", "[9-0]", "(", "\\", "[]"):
        broad.get_by_role("searchbox").fill(nothing)
        expect(broad.locator("output")).to_contain_text("none matches")
    broad.get_by_role("searchbox").fill("T3., t2.nan")
    broad.get_by_label("Show").select_option("Unusable")
    assert {*names(broad).all_inner_texts()} == {"t2.nano", "t3.nano", "t3.micro", "t3.small", "t3.medium"}


def test_a_long_list_grows_on_request(visit, catalog):
    page = visit("#pool-broad")
    broad = section(page, "broad")
    expect(names(broad)).to_have_count(20)
    broad.get_by_role("button", name="Show 100 more").click()
    expect(names(broad)).to_have_count(120)
    expect(page.locator(":focus")).to_have_text(catalog[20])
    broad.locator("button[name=all]").click()
    assert names(broad).all_text_contents() == catalog


def test_each_order_says_what_it_sorts_by(visit):
    broad = section(visit("#pool-broad?type=m6i.*"), "broad")
    for title, said in {
        "Memory not available": "share of memory not available",
        "cpu not available": "share of cpu not available",
        "Available memory": "available memory",
        "Spot a month": "spot price",
    }.items():
        for direction, is_reversed in (("lowest", False), ("highest", True)):
            broad.get_by_role("button", name=title).click()
            expect(broad.locator("output")).to_contain_text(f"by {said}, {direction} first")
            found = [number for number in numbers(broad, title) if number is not None]
            assert len(set(found)) > 1
            assert found == sorted(found, reverse=is_reversed)
        expect(broad.locator("[aria-sort=descending]")).to_have_text(title)


def test_the_price_per_gib_orders_as_the_command_does(visit):
    broad = section(visit("#pool-broad?type=r5*&sort=price-per-gib"), "broad")
    (ranked,) = output_of("report", OBJECTS, "broad", "--type", "r5*", "--sort", "price-per-gib")["pools"]
    assert names(broad).all_inner_texts() == [row["instanceType"] for row in ranked["capacity"]][:20]
    expect(broad.locator("tr.type").first).to_contain_text(" a GiB")


def test_a_column_has_one_unit(visit):
    broad = section(visit("#pool-broad?type=t3.*,m5.*"), "broad")
    cells = broad.locator("td[data-title='Available memory']").all_inner_texts()
    assert {cell[-2:] for cell in cells} == {"Mi"}
    assert ("2679Mi" in cells, max(map(len, cells)) >= len("100,000Mi")) == (True, True)


def test_the_keyboard_reaches_a_breakdown_with_the_true_figures(visit):
    page = visit()
    broken = section(page, "z-broken")

    def tab_to(target):
        for _ in range(30):
            page.keyboard.press("Tab")
            if target.evaluate("target => target === document.activeElement"):
                return
        pytest.fail("Tab does not reach it")

    tab_to(page.locator("#overview").get_by_role("link", name="z-broken"))
    page.keyboard.press("Enter")
    tab_to(opener := broken.get_by_role("button", name="c5.large"))
    page.keyboard.press("Enter")
    expect(opener).to_have_attribute("aria-expanded", "true")
    assert [figures(broken, line)[1] for line in ("Allocatable", "DaemonSets", "Available")] == [
        "3114Mi",
        "4224Mi",
        "-1110Mi",
    ]
    expect(broken.locator(".breakdown")).to_contain_text("Shortfall: 1110Mi memory")
    page.keyboard.press("Space")
    expect(broken.locator(".breakdown")).to_have_count(0)
    expect(opener).to_be_focused()


@only_in_chromium
def test_a_tap_on_a_bar_opens_the_believed_and_the_real_node(visit):
    general = section(visit("#pool-general?only=overestimated&type=m5.large", **PHONE), "general")
    expect(general.locator("tr.type")).to_contain_text("Karpenter overestimates by 903Mi memory")
    general.locator(".bar").first.tap()
    lines = ("Believed available", "Real available", "Real less believed")
    assert [figures(general, line)[1] for line in lines] == ["2679Mi", "1776Mi", "-903Mi"]
    expect(general.locator(".breakdown")).to_contain_text("$70.08 a month on-demand")


def test_an_open_row_does_not_make_a_new_order_draw_more_rows(visit):
    broad = section(visit("#pool-broad"), "broad")
    broad.locator("tr.type button").first.click()
    for _ in range(2):
        broad.get_by_role("button", name="Available memory").click()
        expect(names(broad)).to_have_count(20)
    expect(names(section(visit("#pool-broad?open=r5.24xlarge"), "broad"))).to_have_count(21)


def test_a_spot_pool_is_ordered_by_the_price_that_it_pays(visit):
    spot = section(visit("#pool-spot?sort=price-per-core"), "spot")
    (ranked,) = output_of("report", OBJECTS, "spot", "--sort", "price-per-core")["pools"]
    expect(names(spot)).to_have_text([row["instanceType"] for row in ranked["capacity"]][:20])
    expect(spot.locator("td[data-title='Spot a month']").first).to_contain_text(" a core")


def test_a_nodes_bar_shows_how_full_it_is_beside_its_price_and_cause(visit):
    row = visit("#nodes").locator("#nodes tr", has_text="held")
    used, free = widths(row.locator(".bar").first.locator("i"))
    assert used / (used + free) == pytest.approx(1 / 3.9, abs=0.02)
    expect(row).to_contain_text("Stays: DoNotDisrupt")
    expect(row).to_contain_text("$140.16")
    expect(visit("#savings").locator("#savings li").first).to_contain_text(
        "Remove do-not-disrupt from Node/held"
    )
