"""Real Chromium, started once for a module. CROPSTAND_SCREENSHOTS names a folder for pictures."""

import os
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import program

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "device_scale_factor": 2}
MARKUP = "<img src=x onerror=alert(1)>"
MIN_LETTER_PX = 12
SMALLEST_LETTER = """() => Math.min(...[...document.querySelectorAll(".label, svg text")]
    .filter((node) => node.getClientRects().length && !node.closest("#skeletons"))
    .map((node) => node.getBoundingClientRect().height), 99)"""
expect.set_options(timeout=45_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        yield browser
        browser.close()


@contextmanager
def phone(browser):
    """A script's error, a dialog or a request to anywhere else fails the test."""
    with browser.new_context(**PHONE, timezone_id="UTC", locale="en-GB") as context:
        page, problems, local = context.new_page(), [], ("http://127.0.0.1:", "file:", "data:")
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda sent: sent.url.startswith(local) or problems.append(sent.url))
        yield page
    assert problems == []


def assert_fits_phone_and_desktop(page, name):
    for width in (1300, 390):
        page.set_viewport_size({"width": width, "height": 844})
        page.evaluate(
            "scrollTo(0, 0) ?? new Promise((f) => requestAnimationFrame(() => setTimeout(f)))"
        )
        if folder := os.environ.get("CROPSTAND_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{name}-{width}.png", full_page=True, scale="css")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(SMALLEST_LETTER) >= MIN_LETTER_PX
    assert page.locator("img[src=x]").count() == 0
