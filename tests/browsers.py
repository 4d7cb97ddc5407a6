"""A real browser, for tests that look at pages. Import `browser` into a test module to use it."""

import shutil

import pytest

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    # No name but the machine's own resolves, so neither Chromium nor a page can call out.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.*",
]


# Playwright keeps an event loop running in this thread while it is open, which breaks later tests
# that start their own, as Prefect does. So it closes with the module, not with the session.
@pytest.fixture(scope="module")
def browser():
    """The system's Chromium, headless."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("install chromium to run the browser tests")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        instance = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield instance
        instance.close()
