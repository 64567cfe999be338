#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Drives headless Firefox through Marionette, with real input events.

usage: firefox.py STEP...

A step is open:FILE, keys:TEXT, drag:X,Y,X,Y, shot:FILE, or an expression whose value is printed.
"""
import base64
import itertools
import json
import os
import socket
import subprocess
import sys
import time

PREFERENCES = {
    "marionette.port": 0,
    # It is to fetch nothing.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,",
}
DRAWN = "const done = arguments[0]; requestAnimationFrame(() => setTimeout(() => done(String(%s))));"


class Firefox:
    def __init__(self, profile):
        port = f"{profile}/MarionetteActivePort"
        while not (os.path.exists(port) and os.path.getsize(port)):
            time.sleep(0.05)
        with open(port, encoding="ascii") as file:
            self.stream = socket.create_connection(("127.0.0.1", int(file.read()))).makefile("rwb")
        self.receive()
        self.call("NewSession")
        self.call("SetWindowRect", width=1280, height=900)

    def receive(self):
        size = b"".join(itertools.takewhile(lambda byte: byte not in b":", iter(lambda: self.stream.read(1), None)))
        return json.loads(self.stream.read(int(size)))

    def call(self, name, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{name}", arguments]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        if error:
            sys.exit(f"{name}: {error['message']}")
        return result.get("value") if result else None

    def evaluate(self, expression):
        return self.call("ExecuteAsyncScript", script=DRAWN % expression, args=[])

    def act(self, kind, actions):
        self.call("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def take(self, step):
        verb, _, rest = step.partition(":")
        if verb == "open":
            self.call("Navigate", url=f"file://{os.getcwd()}/{rest}")
            while self.evaluate("document.documentElement.matches('.ready')") != "true":
                pass
        elif verb == "keys":
            self.act("key", [{"type": move, "value": key} for key in rest for move in ("keyDown", "keyUp")])
        elif verb == "drag":
            x, y, to_x, to_y = (round(float(number)) for number in rest.split(","))
            self.act("pointer", [{"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0},
                                 {"type": "pointerMove", "x": to_x, "y": to_y}, {"type": "pointerUp", "button": 0}])
        elif verb == "shot":
            with open(rest, "wb") as file:
                file.write(base64.b64decode(self.call("TakeScreenshot", full=False)))
        else:
            print(self.evaluate(step))


def main():
    profile = os.path.abspath(f"firefox.{os.getpid()}")
    os.mkdir(profile)
    with open(f"{profile}/user.js", "w", encoding="ascii") as file:
        file.writelines(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    command = [os.environ.get("FIREFOX", "firefox-esr"), "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                          env=dict(os.environ, HOME=profile)) as process:
        try:
            firefox = Firefox(profile)
            for step in sys.argv[1:]:
                firefox.take(step)
        finally:
            process.kill()


main()
