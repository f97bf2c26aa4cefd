"""Real Chromium, signed in to a real gateway. Any error in a page's console fails its test."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from fogward.domain.sign_in import Factors
from fogward.web.access import cookie_name
from tests.browser.support import COUNT_TAPS, LAPTOP, Network

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# Chromium logs every refusal and every failed connection, and the pages handle both.
HANDLED = (
    "Failed to load resource: the server responded with a status of 4",
    "Failed to load resource: the server responded with a status of 503",
    "Failed to load resource: net::ERR_CONNECTION_",
    "WebSocket conn",
)


# Playwright's sync API keeps an event loop running, which other tests must not inherit.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(gateway, browser):
    """Open a page on a screen of its own, signed in with a role (or not at all, with None)."""
    contexts, errors = [], []

    def note(message):
        missing_file = "/static/" in message.location["url"] and "404" in message.text
        if missing_file or (message.type == "error" and not message.text.startswith(HANDLED)):
            errors.append(message.text)

    def visit(path, role="clinician", size=LAPTOP, url=None, before=None, name=None, **options):
        url = url or gateway.url
        context = browser.new_context(base_url=url, viewport=size, **options)
        contexts.append(context)
        context.add_init_script(path=Path(__file__).with_name("speaker.js"))
        context.add_init_script(COUNT_TAPS)
        if role:
            session = _session(gateway, name or role, role)
            context.add_cookies([{"name": cookie_name(gateway.core), "value": session, "url": url}])
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(error.stack))
        if before:
            before(page)
        page.goto(path)
        if role:
            expect(page.locator("body")).to_have_attribute("data-link", "live")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def network(gateway):
    with Network(gateway.port) as network:
        yield network


def _session(gateway, name, role):
    """Sign in without a password, which is slow on purpose and has its own tests."""
    accounts = gateway.core.accounts
    if not gateway.call(accounts.named, name):
        gateway.post("/api/tokens", name=name, role=role)

    def begin():
        user, sittings = accounts.named(name), accounts.sittings
        secret = accounts.issue("session", user.id, None)
        if role == "admin" and sittings.networked():  # Likewise the second factor.
            factors = Factors(id=Factors.id_for(user.id), user_id=user.id, totp_secret="A" * 32)
            sittings.factors.put(factors, "added")
            sittings.note(
                accounts.identify(secret, "session").credential, "proved", None, proved=True
            )
        return secret

    return gateway.call(begin)
