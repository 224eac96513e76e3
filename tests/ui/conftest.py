import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.ui.tab import Tab

expect.set_options(timeout=60_000)


@contextmanager
def serving(*arguments, **environment):
    """Runs the real command, and gives its address."""
    with subprocess.Popen(
        [sys.executable, "-m", "perturber", "--port", "0", *arguments],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as server:
        try:
            greeting = server.stdout.readline()
            assert greeting.startswith("Perturber is at"), server.stderr.read()
            yield greeting.split()[3]
        finally:
            server.send_signal(signal.SIGINT)
        assert "Traceback" not in server.communicate(timeout=30)[1]


@pytest.fixture(scope="session")
def start_server():
    return serving


@pytest.fixture(scope="package")
def address(inception, resnet):
    with serving() as found:
        yield found


@pytest.fixture
def open_tab(browser, address):
    """Fails the test if a page logs an error or contacts another host."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", lambda line: line.type == "error" and faults.append(line.text))
        context.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield lambda link="", at=address: Tab(context.new_page(), f"{at}/#{link}")
    assert not faults


@pytest.fixture
def tab(open_tab):
    return open_tab()
