"""Widths, colours and accessibility."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.browsers import DESKTOP, PHONE, only_in_chromium
from tests.browser.reports import LONG_NAME, section

OPEN = (
    f"#pool-broad?open=t3.nano&type=t3.nano,u7in-32tb*&pool-general.open=m5.large&pool-{LONG_NAME}.sort=name"
)
CUT_OFF = """() => [...document.body.querySelectorAll(":not(input, select, option)")].filter((part) =>
    part.checkVisibility()
    && (getComputedStyle(part).overflow !== "visible"
        || part.getBoundingClientRect().right > document.documentElement.clientWidth)
).map((part) => part.outerHTML.slice(0, 80))"""


@pytest.mark.parametrize("has_script", [True, False])
def test_nothing_scrolls_but_the_page_and_that_only_down(visit, has_script):
    page = visit(OPEN, java_script_enabled=has_script)
    for width in (320, 390, 768, 1060, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@only_in_chromium
def test_on_a_phone_each_figure_has_its_title(visit):
    cell = section(visit(**PHONE), "z-broken").locator("tr.type td", has_text="2679Mi")
    assert cell.evaluate("cell => getComputedStyle(cell, '::before').content") == '"Available memory"'


@only_in_chromium
def test_without_a_script_a_small_pool_still_has_its_rows(visit):
    broken = section(visit(java_script_enabled=False), "z-broken")
    expect(broken.get_by_text("short of 1110Mi memory")).to_be_visible()
    expect(broken.get_by_role("searchbox")).to_have_count(0)


@only_in_chromium
@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("device", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_axe_finds_nothing_serious(visit, device, scheme):
    page = visit(OPEN, color_scheme=scheme, **device)
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")
    page.evaluate("for (const fold of document.querySelectorAll('[open] details')) fold.open = true")
    options = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
    violations = Axe().run(page, options=options).response["violations"]
    serious = (entry for entry in violations if entry["impact"] in ("serious", "critical"))
    assert [(entry["id"], entry["nodes"][0]["html"]) for entry in serious] == []


@only_in_chromium
def test_in_print_no_name_is_broken_and_a_list_says_what_it_leaves_out(visit):
    page = visit("#pool-broad")
    note = section(page, "broad").get_by_text("These are 20 of")
    expect(note).to_be_hidden()
    page.set_viewport_size({"width": 720, "height": 800})
    page.emulate_media(media="print")
    expect(note).to_be_visible()
    lines = "name => { const text = new Range(); text.selectNodeContents(name); "
    lines += "return text.getClientRects().length }"
    assert {name.evaluate(lines) for name in section(page, "broad").locator("tr.type button").all()} == {1}
