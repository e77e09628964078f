"""One tab of Chromium or of Firefox behind the same few methods, so that each test of the report runs in both.

Clicks and keys are real input. Elements are named by CSS selectors, and the first match counts.
"""

import functools
import os
import shutil
import time
from contextlib import contextmanager

import pytest
from marionette import Marionette
from playwright.sync_api import sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WIDTH, HEIGHT = 1280, 720
PATIENCE_SECONDS = 20


def eventually(read, expected):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (found := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert found == expected


class Tab:
    def reset(self):
        """Tests share a tab, since a new one costs more than most of them."""
        self.go_to("about:blank")
        self.resize(WIDTH)

    def open(self, site, path="index.html"):
        self.go_to(f"{site.as_uri()}/{path}")

    def each(self, selector, expression):
        """An expression of `it`, for each match."""
        return self.evaluate(f"selector => [...document.querySelectorAll(selector)].map(it => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, "it.textContent")

    def text(self, selector):
        return self.texts(selector)[0]

    def is_visible(self, selector):
        return any(self.each(selector, "it.checkVisibility()"))

    def address(self):
        """From the file's name on, once the page has loaded."""
        return self.evaluate("() => document.readyState === 'complete' ? location.href.split('/').pop() : null")

    def wait_for(self, address):
        eventually(self.address, address)

    def focus(self, selector):
        self.evaluate("selector => document.querySelector(selector).focus()", selector)

    def search(self, words):
        self.evaluate("() => document.querySelector('[name=q]').select()")
        self.focus("[name=q]")
        self.type(words)


class ChromiumTab(Tab):
    def __init__(self, browser, has_scripts):
        self.page = browser.new_context(offline=True, java_script_enabled=has_scripts).new_page()
        self.seen = []
        local = ("file:", "data:", "blob:")
        self.page.on("console", lambda message: self.seen.append(message.text))
        self.page.on("pageerror", lambda error: self.seen.append(str(error)))
        self.page.on("request", lambda request: request.url.startswith(local) or self.seen.append(request.url))
        self.go_to, self.evaluate, self.click = self.page.goto, self.page.evaluate, self.page.click
        self.back, self.forward, self.choose = self.page.go_back, self.page.go_forward, self.page.select_option
        self.type, self.press = self.page.keyboard.type, self.page.keyboard.press

    def wait_for(self, address):
        self.page.wait_for_url(lambda url: url.endswith(f"/{address}"))

    def resize(self, width):
        self.page.set_viewport_size({"width": width, "height": HEIGHT})

    def prefer(self, scheme):
        self.page.emulate_media(color_scheme=scheme)

    def download(self, selector, folder):
        with self.page.expect_download() as started:
            self.click(selector)
        started.value.save_as(folder / started.value.suggested_filename)

    def take_problems(self):
        problems, self.seen[:] = list(self.seen), []
        return problems


class FirefoxTab(Tab):
    KEYS = {"Tab": "\ue004", "Enter": "\ue007", "ArrowRight": "\ue014"}

    def __init__(self, firefox, has_scripts):
        self.firefox, self.send = firefox, firefox.send
        firefox.in_browser("Services.prefs.setBoolPref('javascript.enabled', arguments[0])", has_scripts)

    def go_to(self, url):
        self.send("WebDriver:Navigate", url=url)

    def evaluate(self, function, argument=None):
        return self.send("WebDriver:ExecuteScript", script=f"return ({function})(arguments[0])", args=[argument])

    def click(self, selector):
        [element] = self.send("WebDriver:FindElement", using="css selector", value=selector).values()
        self.send("WebDriver:ElementClick", id=element)

    def choose(self, selector, value):
        self.click(f'{selector} option[value="{value}"]')

    def back(self):
        self.send("WebDriver:Back")

    def forward(self):
        self.send("WebDriver:Forward")

    def type(self, text):
        actions = [{"type": move, "value": key} for key in text for move in ["keyDown", "keyUp"]]
        self.send("WebDriver:PerformActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def press(self, key):
        self.type(self.KEYS.get(key, key))

    def resize(self, width):
        # A window cannot be as narrow as a phone, but the page inside it can.
        script = "Object.assign(gBrowser.selectedBrowser.style, {minWidth: arguments[0], maxWidth: arguments[0]})"
        self.firefox.in_browser(script, f"{width}px")
        eventually(lambda: self.evaluate("() => innerWidth"), width)

    def prefer(self, scheme):
        self.firefox.in_browser(
            "gBrowser.selectedBrowser.browsingContext.prefersColorSchemeOverride = arguments[0]", scheme
        )
        eventually(lambda: self.evaluate("it => matchMedia(`(prefers-color-scheme: ${it})`).matches", scheme), True)

    def download(self, selector, folder):
        def is_whole():
            files = list(self.firefox.downloads.iterdir())
            # Until then there is an empty file of the final name, and one that ends in .part.
            return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size > 0

        self.click(selector)
        eventually(is_whole, True)
        shutil.move(next(self.firefox.downloads.iterdir()), folder)

    def take_problems(self):
        """The policy forbids every request, so one that is tried is among these."""
        return self.firefox.in_browser("""
            const messages = Services.console.getMessageArray();
            Services.console.reset();
            return messages
                .filter((it) => it instanceof Ci.nsIScriptError && !(it.flags & (it.warningFlag | it.infoFlag)))
                .filter((it) => it.sourceName.startsWith("file:") || it.errorMessage.includes("Content-Security"))
                .map((it) => it.errorMessage);
        """)


def program_among(*names):
    for name in names:
        if program := shutil.which(name):
            return program
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no `{names[0]}` on PATH")


@contextmanager
def chromium(_folder):
    """Gives a function that returns a tab, with scripts or without."""
    program = program_among("chromium", "chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield functools.cache(lambda has_scripts: ChromiumTab(browser, has_scripts))


@contextmanager
def firefox(folder):
    browser = Marionette(program_among("firefox-esr", "firefox"), folder)
    try:
        yield lambda has_scripts: FirefoxTab(browser, has_scripts)
    finally:
        browser.close()
