"""Real Chromium, and the text of a PDF."""

import subprocess
from contextlib import contextmanager

from tests.programs import require


@contextmanager
def opened(path, width=1280, **context):
    """The page, with lists of what it requested and what it complained of."""
    chromium = require("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": width, "height": 900}, **context)
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(path.as_uri())
        yield page, requests, complaints
        browser.close()


def pdf_text(path, *options):
    command = [require("pdftotext"), *options, str(path), "-"]
    return " ".join(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
