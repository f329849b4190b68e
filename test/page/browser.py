"""Drives a headless Firefox through geckodriver, with the few WebDriver commands needed."""

import base64
import http.client
import json
import os
import re
import signal
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
ENTER, ESCAPE, BACKSPACE = "\ue007", "\ue00c", "\ue003"

_PRESS, _RELEASE = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
# Firefox's own traffic: updates, telemetry, remote settings, probes and name look-ups.
_SWITCHED_OFF = """
    app.normandy.enabled app.update.auto browser.newtabpage.enabled browser.region.update.enabled
    browser.safebrowsing.malware.enabled browser.safebrowsing.phishing.enabled
    browser.search.update datareporting.healthreport.uploadEnabled
    datareporting.policy.dataSubmissionEnabled datareporting.usage.uploadEnabled
    dom.push.connection.enabled extensions.getAddons.cache.enabled
    extensions.systemAddon.update.enabled extensions.update.enabled media.gmp-manager.updateEnabled
    network.captive-portal-service.enabled network.connectivity-service.enabled
    network.proxy.allow_bypass network.proxy.failover_direct toolkit.telemetry.enabled
    toolkit.telemetry.unified
""".split()  # noqa: SIM905


class Recorder(socketserver.ThreadingTCPServer):
    """The browser's proxy for every address. It notes each request, and passes none on."""

    daemon_threads = True

    def __init__(self):
        self.requests = []
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request, _):
        if line := request.recv(4096).partition(b"\r\n")[0]:
            self.requests.append(line.decode(errors="replace"))
            request.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")


class Browser:
    def __init__(self, port, firefox, recorder):
        self.recorder = recorder
        self._port = port
        self._session = "/session"
        preferences = dict.fromkeys(_SWITCHED_OFF, False) | {
            "network.proxy.allow_hijacking_localhost": True,
            "network.trr.mode": 5,
            "services.settings.server": "data:,#remote-settings-dummy/v1",
        }
        options = {"binary": str(firefox), "args": ["-headless"], "prefs": preferences}
        proxy = {"proxyType": "manual", "httpProxy": recorder.address, "sslProxy": recorder.address}
        wanted = {"moz:firefoxOptions": options, "proxy": proxy}
        started = self.call("", {"capabilities": {"alwaysMatch": wanted}})
        self._session += "/" + started["sessionId"]
        self.call("/window/rect", {"width": 1400, "height": 950})

    def call(self, path, body=None, method=None):
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=180)
        method = method or ("GET" if body is None else "POST")
        connection.request(method, self._session + path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value["message"]
        return value

    def run(self, script, *arguments):
        return self.call("/execute/sync", {"script": script, "args": arguments})

    def open(self, path):
        """Returns the seconds from the start of loading until the first graph was painted."""
        self.call("/url", {"url": Path(path).resolve().as_uri()})
        script = """new PerformanceObserver((it) => arguments[0](it.getEntries()[0].startTime))
            .observe({type: "mark", buffered: true})"""
        return self.call("/execute/async", {"script": script, "args": []}) / 1000

    def texts(self, selector):
        """Of the elements that are displayed."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((it) => it.checkVisibility()).map((it) => it.textContent)"""
        return self.run(script, selector)

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def _find(self, selector, holding):
        script = """return [...document.querySelectorAll(arguments[0])]
            .find((it) => it.textContent.includes(arguments[1]))"""
        element = self.run(script, selector, holding)
        assert element, f"no {selector} holds {holding!r}"
        return element

    def _mouse(self, *actions):
        self.call("/actions", {"actions": [{"type": "pointer", "id": "mouse", "actions": actions}]})

    def click(self, selector, holding="", times=1):
        """With the mouse, in the middle of the first such element that holds the text."""
        element = self._find(selector, holding)
        self.run("arguments[0].scrollIntoView({block: 'nearest'})", element)
        move = {"type": "pointerMove", "origin": element, "x": 0, "y": 0}
        self._mouse(move, *[_PRESS, _RELEASE] * times)
        self.call("/actions", method="DELETE")  # The next click is no double click.

    def press(self, keys):
        actions = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self.call("/actions", {"actions": [{"type": "key", "id": "keys", "actions": actions}]})

    def drag(self, start, end):
        moves = [{"type": "pointerMove", "x": x, "y": y} for x, y in (start, end)]
        self._mouse(moves[0], _PRESS, moves[1], _RELEASE)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("/screenshot")))

    def take_complaints(self):
        """What the console has said of local files: scripts' errors and refusals of the policy."""
        self.call("/moz/context", {"context": "chrome"})
        messages = self.run("""const all = Services.console.getMessageArray().map(String);
            Services.console.reset();
            return all""")
        self.call("/moz/context", {"context": "content"})
        return [it for it in messages if re.search("file://|Content-Security-Policy", it)]


def _install():
    script = """cache=${MXC_CACHE:-$HOME/.cache/mxc}; source tools/dev/environments.sh
        ensure_environment browser test/page/environment.yml"""
    return Path(subprocess.check_output(["bash", "-c", script], cwd=ROOT, text=True).strip())


@contextmanager
def start_browser(folder):
    programs = _install() / "bin"
    log = folder / "geckodriver.log"
    command = [programs / "geckodriver", "--port=0", "--websocket-port=0", "--allow-system-access"]
    variables = {"HOME": str(folder), "TMPDIR": str(folder), "PATH": os.defpath}
    variables["LD_LIBRARY_PATH"] = str(programs.parent / "lib")
    variables |= {"MOZ_CRASHREPORTER_DISABLE": "1", "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with Recorder() as recorder, log.open("w") as out:
        threading.Thread(target=recorder.serve_forever, daemon=True).start()
        driver = subprocess.Popen(command, stdout=out, stderr=out, env=variables, process_group=0)
        try:
            while not (port := re.search(r"Listening on [\d.]+:(\d+)\n", log.read_text())):
                assert driver.poll() is None, log.read_text()
                time.sleep(0.05)
            browser = Browser(int(port[1]), programs / "FirefoxApp/firefox", recorder)
            yield browser
            browser.call("", method="DELETE")
        finally:
            os.killpg(driver.pid, signal.SIGTERM)
            driver.wait()
            recorder.shutdown()
