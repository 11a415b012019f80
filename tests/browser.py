"""Real Chromium and Firefox, and the text of a PDF."""

import json
import socket
import subprocess
import time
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


def anchor(page):
    """The end of the page's address, from its "#". Playwright's own `page.url` hears of a change a moment late."""
    return page.evaluate("location.hash")


@contextmanager
def firefox(profile, **preferences):
    """A function that sends Firefox a WebDriver command. Playwright cannot drive Debian's build."""
    preferences |= {"marionette.port": 0, "network.dns.disabled": True, "network.connectivity-service.enabled": False}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [require("firefox-esr"), "--headless", "--marionette", "--offline", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as browser:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 180
            while not (port.exists() and port.read_text()):
                assert browser.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with (
                socket.create_connection(("127.0.0.1", int(port.read_text())), 180) as line,
                line.makefile("rb") as said,
            ):

                def answer():
                    size = b"".join(iter(lambda: said.read(1) or b":", b":"))
                    return json.loads(said.read(int(size)))

                def send(name, **arguments):
                    message = json.dumps([0, 0, f"WebDriver:{name}", arguments])
                    line.sendall(f"{len(message)}:{message}".encode())
                    _, _, error, result = answer()
                    assert not error, error
                    return result.get("value", result)

                answer()
                send("NewSession")
                yield send
        finally:
            browser.terminate()


def barriers(tab):
    """What axe-core finds on the page in the light and the dark theme, and whether it is wider than a phone."""
    from axe_playwright_python.sync_playwright import Axe

    found, size = [], tab.viewport_size
    for scheme, options in ("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]}):
        tab.emulate_media(color_scheme=scheme)
        violations = Axe().run(tab, options={"resultTypes": ["violations"]} | options).response["violations"]
        found += [(scheme, one["id"], node["html"][:90]) for one in violations for node in one["nodes"]]
    tab.set_viewport_size({"width": 360, "height": 800})
    found += ["wider than a phone"] * tab.evaluate("document.documentElement.scrollWidth > 360")
    tab.set_viewport_size(size)
    return found


def pdf_text(path, *options):
    command = [require("pdftotext"), *options, str(path), "-"]
    return " ".join(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
