"""Pages in headless Chromium and Firefox."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


PROGRAMS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox", "firefox-esr")}
# For what Playwright cannot emulate in Firefox.
only_in_chromium = pytest.mark.parametrize("browser", ["chromium"], indirect=True)


@contextmanager
def launched(name="chromium"):
    program = os.environ.get(name.upper()) or next(filter(None, map(shutil.which, PROGRAMS[name])), None)
    assert program, f"install {name}, or name it in the variable {name.upper()}"
    with sync_playwright() as playwright:
        # This channel drives the system's own Firefox, through WebDriver BiDi.
        options = {"channel": "moz-firefox"} if name == "firefox" else {}
        browser = getattr(playwright, name).launch(executable_path=program, **options)
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, fragment="", **options):
    """The page, which must have no error and load nothing else."""
    page, faults = browser.new_page(**options), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: faults.append(error))  # it marks its handlers
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.goto(path.as_uri() + fragment)
    yield page
    page.close()
    assert faults == []
