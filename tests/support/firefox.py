"""Drives the system's Firefox over WebDriver BiDi. Playwright needs its own build, or one newer than ESR."""

import json
import os
import subprocess
from contextlib import closing, contextmanager, suppress
from itertools import count

import pytest
import websocket

from tests.support import ROOT, until

ENTER, HOME = "\ue007", "\ue011"


class Firefox:
    """One tab. `errors` has what its scripts have thrown."""

    def __init__(self, socket, downloads):
        self._socket, self._numbers, self.downloads, self.errors = socket, count(), downloads, []
        self._send("session.new", capabilities={})
        self._send("session.subscribe", events=["log.entryAdded"])
        self._tab = self._send("browsingContext.create", type="tab")["context"]

    def open(self, address):
        self._send("browsingContext.navigate", context=self._tab, url=address, wait="complete")

    def reload(self):
        self._send("browsingContext.reload", context=self._tab, wait="complete")

    def value(self, expression):
        """The value of a JavaScript expression. For an element, that is a reference to it."""
        target = {"context": self._tab}
        reply = self._send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return reply["result"].get("sharedId", reply["result"].get("value"))

    def wait_for(self, expression):
        return until(
            lambda: self.value(expression),
            lambda: f"{expression} in: {self.value('document.body.innerText')}",
        )

    def find(self, selector, text=""):
        """Wait for an enabled element that has this text, and return the expression that gives it."""
        test = f"each => each.textContent.includes({json.dumps(text)}) && !each.disabled"
        self.wait_for(found := f"[...document.querySelectorAll({json.dumps(selector)})].find({test})")
        return found

    def click(self, selector, text=""):
        found = self.find(selector, text)
        self.value(f"{found}.scrollIntoView({{block: 'center'}}), {found}.click()")

    def press(self, keys):
        actions = [{"type": move, "value": key} for key in keys for move in ("keyDown", "keyUp")]
        keyboard = {"type": "key", "id": "keyboard", "actions": actions}
        self._send("input.performActions", context=self._tab, actions=[keyboard])

    def _send(self, method, **parameters):
        self._socket.send(
            json.dumps({"id": (number := next(self._numbers)), "method": method, "params": parameters})
        )
        while (message := json.loads(self._socket.recv())).get("id") != number:
            if message["params"]["type"] == "javascript":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextmanager
def firefox(folder):
    if not (program := ROOT / ".tools/firefox").exists():
        pytest.skip("Firefox is not installed")
    (profile := folder / "profile").mkdir()
    (downloads := folder / "downloads").mkdir()
    preferences = {
        "network.dns.disabled": True,  # So that it reaches nothing but the console.
        "network.proxy.type": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))

    def port():
        with suppress(OSError, ValueError):
            return json.loads((profile / "WebDriverBiDiServer.json").read_text())["ws_port"]

    command = [
        program.resolve(),
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port=0",
    ]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(folder)}) as process:
        try:
            address = f"ws://127.0.0.1:{until(port, 'Firefox')}/session"
            options = {"timeout": 180, "suppress_origin": True, "http_no_proxy": ["127.0.0.1"]}
            with closing(websocket.create_connection(address, **options)) as socket:
                yield (tab := Firefox(socket, downloads))
                assert tab.errors == []
        finally:
            process.terminate()
