"""Links, the address and Back."""

from playwright.sync_api import expect

from tests.browser.reports import LONG_NAME, ODD_NAME, names, section


def test_the_broken_pools_are_in_sight_among_26(visit):
    links = visit().locator("#overview tbody th a")
    expect(links).to_have_count(26)
    expect(links.filter(has_text="z-broken")).to_be_in_viewport()


def test_any_name_stays_text_and_can_be_linked_to(visit):
    page = visit()
    for name in (ODD_NAME, LONG_NAME):
        page.locator("#overview").get_by_role("link", name=name).click()
        part = section(page, name)
        expect(part.get_by_role("heading", name=name, exact=True)).to_be_in_viewport()
        part.get_by_role("searchbox").fill("r5.large")
        again = section(visit(page.evaluate("location.hash")), name)
        expect(names(again)).to_have_text(["r5.large"])
        expect(again.get_by_role("searchbox")).to_be_in_viewport()
    assert page.locator("img").count() == 0


def test_after_back_the_controls_and_the_rows_agree(visit, browser):
    page = visit("#pool-broad")
    broad = section(page, "broad")

    def expect_shown(pattern, state, first):
        expect(broad.get_by_role("searchbox")).to_have_value(pattern)
        expect(broad.get_by_label("Show")).to_have_value(state)
        expect(names(broad).first).to_have_text(first)

    unfiltered = names(broad).first.inner_text()
    broad.get_by_role("searchbox").press_sequentially("t3.*")
    broad.get_by_label("Show").select_option("usable")
    assert page.evaluate("location.hash") == "#pool-broad?type=t3.*&only=usable"

    if (
        browser.browser_type.name == "chromium"
    ):  # Playwright loses a page that Firefox restores from its cache
        page.goto("about:blank")
        page.go_back()
    expect_shown("t3.*", "usable", "t3.large")
    broad.get_by_role("link", name="All pools").click()
    expect(page.get_by_role("heading", name="Pools, the worst first")).to_be_in_viewport()
    expect_shown("t3.*", "usable", "t3.large")
    page.go_back()
    expect_shown("t3.*", "usable", "t3.large")
    expect(broad.get_by_role("searchbox")).to_be_in_viewport()
    page.go_back()
    expect_shown("t3.*", "", "t3.nano")
    page.go_back()
    expect_shown("", "", unfiltered)
    page.go_forward()
    page.reload()
    expect_shown("t3.*", "", "t3.nano")


def test_the_choices_of_two_pools_are_both_kept(visit):
    page = visit(f"#pool-{LONG_NAME}?sort=memory&reverse=1")
    section(page, "z-broken").get_by_role("button", name="c5.large").click()
    page.reload()
    expect(names(section(page, LONG_NAME))).to_have_text(["r5.xlarge", "r5.large"])
    expect(section(page, "z-broken").locator(".breakdown")).to_contain_text("c5.large")


def test_an_address_that_makes_no_sense_is_passed_over(visit):
    page = visit("#pool-z-broken?sort=constructor&only=%&rows=x&open=gone&pool-gone.type=a&__proto__=1")
    expect(names(section(page, "z-broken"))).to_have_count(3)
    expect(names(section(visit("#%E0%A4%A"), "z-broken"))).to_have_count(3)


def test_a_link_opens_a_type_far_down_the_list_and_says_if_its_pool_is_gone(visit):
    page = visit("#pool-broad?open=r5.4xlarge")
    expect(section(page, "broad").locator('[data-type="r5.4xlarge"]')).to_have_attribute(
        "aria-expanded", "true"
    )
    expect(page.locator("#no-such-pool")).to_be_hidden()
    expect(visit("#pool-gone").locator("#no-such-pool")).to_be_visible()


def test_a_shared_link_shows_the_pools_name_and_tab_goes_on_from_there(visit):
    page = visit("#pool-broad?type=m7*")
    page.keyboard.press("Tab")
    search = section(page, "broad").get_by_role("searchbox")
    expect(search).to_be_focused()
    expect(search).to_be_in_viewport()
    expect(page.get_by_role("heading", name="Instance types of broad")).to_be_in_viewport()


def test_the_filter_and_the_order_outlast_links_inside_the_page(visit):
    page = visit("#pool-broad?type=m7*&sort=memory")
    first = names(section(page, "broad")).first.inner_text()
    section(page, "broad").get_by_role("link", name="All pools").click()
    page.locator("#overview").get_by_role("link", name="z-broken").click()
    section(page, "z-broken").get_by_role("link", name="All pools").click()
    page.locator("#overview").get_by_role("link", name="broad", exact=True).click()
    expect(section(page, "broad").get_by_role("searchbox")).to_have_value("m7*")
    expect(section(page, "broad").get_by_label("Sort by")).to_have_value("memory")
    expect(names(section(page, "broad")).first).to_have_text(first)


def test_a_blocked_workload_is_in_the_summary_and_linked_from_its_pool(visit):
    page = visit()
    expect(page.locator("#overview p").first).to_contain_text("1 blocked workload")
    pool = page.locator("#blocked a").first.inner_text()
    expect(page.locator("#overview tr", has_text="Nearest to 1 blocked workload")).to_contain_text(pool)
    section(page, pool).get_by_role("link", name="Pod/default/").click()
    expect(page.get_by_role("heading", name="Blocked workloads")).to_be_in_viewport()
