"""Drives headless Chromium through its DevTools pipe, with real mouse and key events and no network."""

import contextlib
import json
import os
import shutil
import subprocess

from support import started

CHROMIUM = shutil.which("chromium-headless-shell") or shutil.which("chromium")
FLAGS = ["--headless", "--no-sandbox", "--no-zygote", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars",
         "--disable-background-networking", "--disable-component-update", "--no-first-run",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]


class Browser:
    def __init__(self, process):
        self.process, self.unread, self.events, self.session, self.count = process, b"", [], {}, 0
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.ask(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def ask(self, method, **params):
        self.count += 1
        self.process.stdin.write(json.dumps({"id": self.count, "method": method, "params": params,
                                             **self.session}).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.count:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, width=1200, height=900):
        self.ask("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.events.clear()
        self.ask("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def value(self, script):
        answer = self.ask("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"Array.from(document.querySelectorAll({json.dumps(selector)}), one => one.textContent)")

    def click(self, selector, text="", at=(0.5, 0.5)):
        """Clicks the first match whose text begins with 'text'. A one-character icon goes by its next sibling."""
        box = self.value(f"""{{
            const found = Array.from(document.querySelectorAll({json.dumps(selector)})).find(one =>
                (one.textContent.length === 1 ? one.nextSibling : one).textContent.startsWith({json.dumps(text)}));
            found.scrollIntoView({{block: "center"}});
            found.getBoundingClientRect().toJSON();
        }}""")
        for kind in "mousePressed", "mouseReleased":
            self.ask("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1,
                     x=box["x"] + at[0] * box["width"], y=box["y"] + at[1] * box["height"])

    def press(self, key, code):
        for kind in "rawKeyDown", "keyUp":
            self.ask("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def faults(self):
        """Errors, dialogs, and requests for anything but the page itself."""
        requests = [one for one in self.seen("Network.requestWillBeSent")[1:]
                    if not one["request"]["url"].startswith("data:")]
        return requests + self.seen("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")


@contextlib.contextmanager
def browser(folder):
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", CHROMIUM, *FLAGS, f"--user-data-dir={folder}"]
    with started(command, {"HOME": folder, "TMPDIR": folder}, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL,
                 text=False) as process:
        yield Browser(process)
