"""Starts a stock headless Firefox and sends it WebDriver commands over its own protocol, Marionette.

Playwright needs its patched build of Firefox, or commands that the extended-support release lacks.
"""

import contextlib
import json
import os
import socket
import subprocess
import time

STARTUP_SECONDS = 120

PREFERENCES = {
    # Firefox chooses a free port, and writes it to its profile.
    "marionette.port": 0,
    # It then reaches no host, not even for updates.
    "network.dns.disabled": True,
    "browser.download.folderList": 2,
    "browser.download.always_ask_before_handling_new_types": False,
    "browser.download.alwaysOpenPanel": False,
    "general.smoothScroll": False,
    # As for a user: each file on disk is an origin of its own. Automation would turn that off.
    "security.fileuri.strict_origin_policy": True,
}


class Marionette:
    def __init__(self, program, folder):
        profile, self.downloads = folder / "profile", folder / "downloads"
        profile.mkdir()
        self.downloads.mkdir()
        preferences = {**PREFERENCES, "browser.download.dir": str(self.downloads)}
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
        (profile / "user.js").write_text("".join(lines))
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
        environment = {**os.environ, "HOME": str(folder), "MOZ_REMOTE_ALLOW_SYSTEM_ACCESS": "1"}
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            self.stream = socket.create_connection(("127.0.0.1", self._port(profile))).makefile("rwb")
            self._receive()
            self.send("WebDriver:NewSession")
        except BaseException:
            self.process.kill()
            raise

    def _port(self, profile):
        file, deadline = profile / "MarionetteActivePort", time.monotonic() + STARTUP_SECONDS
        while not (file.exists() and file.read_text().strip()):
            assert self.process.poll() is None and time.monotonic() < deadline, (profile.parent / "log").read_text()
            time.sleep(0.05)
        return int(file.read_text())

    def _receive(self):
        """A message is its length, a colon, and JSON."""
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has ended"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 0, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert error is None, f"{command}: {error['error']}: {error['message']}"
        return result.get("value") if isinstance(result, dict) else result

    def in_browser(self, script, *arguments):
        """Runs a script in the browser's own window, and not in the page."""
        self.send("Marionette:SetContext", value="chrome")
        try:
            return self.send("WebDriver:ExecuteScript", script=script, args=arguments)
        finally:
            self.send("Marionette:SetContext", value="content")

    def close(self):
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        self.process.kill()
