"""Headless Chromium, against the real server."""

import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers.browser import VOLUME
from tests.helpers.commands import run, serving
from tests.helpers.mock_services import MockServices

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=120_000)


# Playwright keeps an event loop running, which must end before another module's tests start theirs.
@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a server's page. Nothing may come from elsewhere, and no script may fail."""
    faults, contexts = [], []

    def visit(client, view="", **options):
        contexts.append(context := browser.new_context(permissions=["clipboard-read", "clipboard-write"], **options))
        page, url = context.new_page(), str(client.base_url.join("/"))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((url, "blob:")) or faults.append(request.url))
        page.goto(url + view)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def relaying(upstream, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "icml.jsonl").write_text("\n".join(map(json.dumps, VOLUME)))
    added = run("citeprobe", "catalog", "add", folder / "icml.jsonl", "--complete", "--catalog", folder / "index")
    assert added.returncode == 0
    with serving("--upstream", upstream.url, "--catalog", folder / "index") as client:
        yield client


@pytest.fixture(scope="module")
def stalled(upstream, tmp_path_factory):
    """A server with a key, whose online services never answer."""
    with MockServices() as services:
        services.answering.clear()
        options = ["--upstream", upstream.url, "--api-key", "secret", "--deadline", 100]
        with serving(*options, "--cache", tmp_path_factory.mktemp("page") / "cache", services=services) as client:
            yield client
            services.answering.set()
        services.shutdown()
