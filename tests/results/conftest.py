import json
import os
import shutil
import subprocess
import sys

import pytest

# Chromium takes commands on file descriptors 3 and 4, which needs no port and no driver.
ON_PIPES = "import os, sys; os.dup2(0, 3); os.dup2(1, 4); os.dup2(2, 1); os.execv(sys.argv[1], sys.argv[1:])"
FLAGS = "--headless --remote-debugging-pipe --no-first-run --disable-background-networking --disable-component-update"
FLAGS += " --disable-sync --disable-quic --enable-unsafe-swiftshader --use-angle=swiftshader --no-proxy-server"
PAINTED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


class Browser:
    """Headless Chromium with one tab, driven through the DevTools protocol. It can look up no host."""

    def __init__(self, program, profile):
        flags = [*FLAGS.split(), f"--user-data-dir={profile}", "--host-resolver-rules=MAP * ~NOTFOUND"]
        self.process = subprocess.Popen(
            [sys.executable, "-c", ON_PIPES, program, *flags, *["--no-sandbox"] * (os.geteuid() == 0)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.session, self.count, self.unread, self.events = {}, 0, b"", []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize(860, 480)

    def call(self, method, **params):
        self.count += 1
        self._send({"id": self.count, "method": method, "params": params})
        while (message := self._receive()).get("id") != self.count:
            pass
        assert "error" not in message, message
        return message["result"]

    def wait_for(self, method, **params):
        while not any(e["method"] == method and params.items() <= e["params"].items() for e in self.events):
            self._receive()

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def open(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        self.wait_for("Page.loadEventFired")
        self.run(PAINTED)

    def run(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, selector):
        return self.run(f"document.querySelector({json.dumps(selector)}).textContent")

    def press(self, label, within="body"):
        """Click the first button whose text or title contains `label`."""
        buttons = f"[...document.querySelectorAll({json.dumps(within + ' button')})]"
        self.run(f"{buttons}.find((b) => (b.textContent + b.title).includes({json.dumps(label)})).click(); {PAINTED}")

    def set(self, selector, value):
        control = f"document.querySelector({json.dumps(selector)})"
        events = "for (const kind of ['input', 'change']) control.dispatchEvent(new Event(kind, {bubbles: true}))"
        self.run(f"{{ const control = {control}; control.value = {json.dumps(value)}; {events} }} {PAINTED}")

    def drag(self, start, end=None):
        """Move the mouse between two places on the 3D view with its button down, or click at one."""
        left, top = self.run("(({x, y}) => [x, y])(document.getElementById('view').getBoundingClientRect())")
        for kind, (x, y) in ("mousePressed", start), ("mouseMoved", end or start), ("mouseReleased", end or start):
            self.call("Input.dispatchMouseEvent", type=kind, x=left + x, y=top + y, button="left", clickCount=1)
        self.run(PAINTED)

    def complaints(self):
        """Exceptions, refusals and WebGL errors since the page was opened, and whatever it tried to fetch."""
        found = [e["params"] for e in self.events if e["method"] in ("Runtime.exceptionThrown", "Log.entryAdded")]
        urls = [e["params"]["request"]["url"] for e in self.events if e["method"] == "Network.requestWillBeSent"]
        fetched = [url for url in urls[1:] if not url.startswith(("data:", "blob:"))]
        return [one for one in found if "GPU stall" not in str(one)] + fetched

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()

    def _send(self, message):
        self.process.stdin.write(json.dumps(message | self.session).encode() + b"\0")
        self.process.stdin.flush()

    def _receive(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1(1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        if message.get("method") == "Page.javascriptDialogOpening":
            self._send({"id": 0, "method": "Page.handleJavaScriptDialog", "params": {"accept": True}})
        return message


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program or os.name != "posix":
        pytest.skip("needs Chromium on the PATH")
    browser = Browser(program, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert not chromium.complaints()
