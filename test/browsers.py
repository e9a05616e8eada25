"""Real browsers that are already installed, headless, through Selenium. Nothing is downloaded."""

import os
import shutil

import pytest

PROGRAMS = {
    "chromium": ("chromedriver", ("chromium", "chromium-browser", "google-chrome")),
    "firefox": ("geckodriver", ("firefox-esr", "firefox")),
}
QUIET = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"
)


def start(name):
    webdriver = pytest.importorskip("selenium.webdriver")
    driver, programs = PROGRAMS[name]
    program = next(filter(None, map(shutil.which, programs)), None)
    if not (program and shutil.which(driver)):
        pytest.skip(f"needs {name} and {driver}")
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.binary_location = program
        options.add_argument("-headless")
        return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which(driver)))
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in QUIET.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    return webdriver.Chrome(options, webdriver.ChromeService(shutil.which(driver)))
