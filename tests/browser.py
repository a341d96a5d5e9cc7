"""The system's Chromium, headless and offline."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium(program):
    # Playwright itself turns off background networking, updates and sync.
    flags = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)
