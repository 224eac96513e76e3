"""A Chromium with nothing listening in but a pointer.

Playwright has the browser copy every WebSocket message to it as text, which costs about as much
as rendering the frame. A user's browser does no such thing.
"""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
from websockets.sync.client import ClientConnection, connect


class BareTab:
    """It is its own `mouse`, and has the few methods of Playwright's page that a drag needs."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket, self._ids = socket, count(1)
        self._pointer: dict[str, object] = {"button": "none"}
        self.mouse = self

    def call(self, method: str, **parameters: object) -> Any:
        self._socket.send(
            json.dumps({"id": next(self._ids), "method": method, "params": parameters})
        )
        return json.loads(self._socket.recv())["result"]

    def evaluate(self, expression: str) -> Any:
        options = {"awaitPromise": True, "returnByValue": True}
        return self.call("Runtime.evaluate", expression=expression, **options)["result"].get(
            "value"
        )

    def move(self, x: float, y: float) -> None:
        self._send("mouseMoved", x=x, y=y)

    def down(self) -> None:
        self._send("mousePressed", button="left")

    def up(self) -> None:
        self._send("mouseReleased")
        self._pointer["button"] = "none"

    def _send(self, kind: str, **changes: object) -> None:
        self._pointer |= changes
        self.call("Input.dispatchMouseEvent", type=kind, **self._pointer)


@contextmanager
def bare_tab(executable: str, url: str, width: int, height: int) -> Iterator[BareTab]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = ["--headless", "--no-sandbox", "--disable-background-networking"]
        command = [executable, *flags, "--remote-debugging-port=0", f"--user-data-dir={profile}"]
        with subprocess.Popen([*command, "about:blank"], stderr=subprocess.DEVNULL) as browser:
            try:
                with connect(_address_of_a_tab(Path(profile, "DevToolsActivePort"))) as socket:
                    tab, size = BareTab(socket), {"width": width, "height": height}
                    scale = {"deviceScaleFactor": 1, "mobile": False}
                    tab.call("Emulation.setDeviceMetricsOverride", **size, **scale)
                    tab.call("Page.navigate", url=url)
                    yield tab
            finally:
                browser.terminate()


def _address_of_a_tab(port_file: Path) -> str:
    while not (port_file.exists() and port_file.read_text()):
        time.sleep(0.1)
    port = port_file.read_text().split()[0]
    tab = httpx.put(f"http://127.0.0.1:{port}/json/new", trust_env=False).json()
    return tab["webSocketDebuggerUrl"]
