"""Debian's Chromium, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

# Charts are drawn once their width is known, which takes a frame.
SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium")
    assert program, "this needs Chromium: apt install chromium"
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


def show(page, path):
    page.goto(path.resolve().as_uri())
    page.evaluate(SETTLED)
    return page
