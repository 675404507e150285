"""Headless Chromium, on one farm's page."""

import contextlib
import json
import shutil

from selenium import webdriver
from selenium.webdriver.common.by import By

from tests.harness import wait_until

# Each is a theme, and a window's width.
LOOKS = [("light", 1200), ("dark", 1200), ("light", 390)]


def installed(program):
    path = shutil.which(program)
    assert path, f"{program} is missing: run the tests with `./dev system`"
    return path


class Browser(contextlib.AbstractContextManager):
    def __init__(self, pictures):
        self.pictures = pictures
        options = webdriver.ChromeOptions()
        options.binary_location = installed("chromium")
        options.accept_insecure_certs = True  # The farm's authority is its own.
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        for flag in [
            "--headless",
            "--no-sandbox",  # It refuses root otherwise.
            "--disable-dev-shm-usage",
            "--hide-scrollbars",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]:
            options.add_argument(flag)
        self.driver = webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver")))
        self.run = self.driver.execute_script

    def __exit__(self, *_):
        self.driver.quit()

    def open(self, url, token=None):
        """As a visitor who has not been there."""
        self.driver.get("about:blank")
        self.look(*LOOKS[0])
        self.complaints(), self.requests()
        self.url = url
        self.driver.get(url)
        if token:
            self.sign_in(token)
            self.await_text("Sign out")

    def close_page(self):
        self.run("if (location.host) sessionStorage.clear()")
        self.driver.get("about:blank")

    def sign_in(self, token):
        self.await_text("Your token")
        field = self.driver.find_element(By.ID, "token")
        field.clear()
        field.send_keys(token + "\n")

    def go(self, fragment):
        self.run("location.hash = arguments[0]", fragment)

    def click(self, text):
        """The first link or button that reads so."""
        find = """return [...document.querySelectorAll("a[href], button")]
            .find((one) => one.textContent === arguments[0])"""
        element = wait_until(lambda: self.run(find, text), f"a link '{text}'")
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(one => one.textContent)"
        return self.run(script, selector)

    def await_text(self, *texts):
        try:
            wait_until(lambda: all(text in self.texts("body")[0] for text in texts), texts)
        except TimeoutError as error:
            error.add_note(f"{self.texts('body')[0]}\n{self.complaints()}")
            raise

    def look(self, theme, width, height=800):
        media = {"features": [{"name": "prefers-color-scheme", "value": theme}]}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)
        window = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", window)

    def photograph(self, path, theme, width):
        """The whole page, up to a few screens."""
        self.look(theme, width)
        self.look(theme, width, min(max(self.run("return document.body.offsetHeight"), 480), 2000))
        self.run("scrollTo(0, 0)")
        assert self.driver.save_screenshot(path)

    def inspect(self, name):
        """Checks what holds for every view, in every look, and leaves a picture of each."""
        for theme, width in LOOKS:
            self.photograph(self.pictures / f"{name}-{theme}-{width}.png", theme, width)
            red = self.run(
                "return getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
            )
            assert (int(red) < 128) == (theme == "dark")
            assert self.run("return document.documentElement.scrollWidth") <= width, name
        self.look(*LOOKS[0])
        # What users' words would have become as markup.
        assert self.texts("body script, main img, iframe, b") == []
        for slip in ("undefined", "NaN", "[object", "false"):
            assert slip not in self.texts("body")[0]
        assert self.complaints() == []
        assert [url for url in self.requests() if not url.startswith(self.url)] == []

    def complaints(self):
        """What has reached the console since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def requests(self):
        """The addresses asked for since the last call."""
        events = [
            json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")
        ]
        return [
            one["params"]["request"]["url"]
            for one in events
            if one["method"] == "Network.requestWillBeSent"
        ]
