#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""A stand-in for Pyroscope's POST /ingest, which refuses whatever Pyroscope would by default.

usage: store.py DIR [--token TOKEN] [--tls PEM] [--port N] [--count-only]

It prints its port, and then a line for each request. A body that it takes goes to DIR/N.pb.gz, and
its arguments to DIR/N.json. The file DIR/mood changes its answer: "hang", or a status and then the
seconds of a Retry-After.
"""
import argparse
import base64
import gzip
import http.server
import json
import pathlib
import re
import ssl
import threading
import time
import urllib.parse

MOST_BYTES, MOST_SAMPLES, MOST_LABELS, OLDEST, NEWEST = 4 << 20, 16000, 30, 3600, 600
PAIR = r"[A-Za-z_][\w.]*=[^,{}]+"
NAME = re.compile(rf"[\w.-]+\{{(?:{PAIR}(?:,{PAIR})*)?\}}", re.ASCII)


def varint(data, at):
    value = shift = 0
    while True:
        value |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return value, at


def fields(data):
    found, at = {}, 0
    while at < len(data):
        key, at = varint(data, at)
        value, at = varint(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        found.setdefault(key >> 3, []).append(value)
    return found


def numbers(data):
    at = 0
    while at < len(data):
        value, at = varint(data, at)
        yield value


def judge(query, body):
    assert query["format"] == "pprof", "not pprof"
    assert NAME.fullmatch(query["name"]), "bad name"
    assert query["name"].count("=") + 3 <= MOST_LABELS, "too many labels"
    assert int(query["from"]) <= int(query["until"]), "ends before it starts"
    plain = gzip.decompress(body)
    assert len(plain) <= MOST_BYTES, "too large"
    profile = fields(plain)
    strings = [text.decode() for text in profile[6]]
    assert strings[0] == "", "bad string table"
    assert len(profile[2]) <= MOST_SAMPLES, "too many samples"
    assert -NEWEST < time.time() - profile[9][0] / 1e9 < OLDEST, "outside the window"
    types = [strings[fields(column)[1][0]] for column in profile[1]]
    locations = {fields(location)[1][0] for location in profile[4]}
    total = 0
    for sample in map(fields, profile[2]):
        values = list(numbers(sample[2][0]))
        assert len(values) == len(types), "values do not fit the types"
        assert set(numbers(sample[1][0])) <= locations, "no such location"
        total += values[-1]
    return {**query, "type": types[-1], "ns": total, "stacks": len(profile[2]), "time": profile[9][0]}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    lock = threading.Lock()
    taken = 0

    def answer(self, status, text="", retry=None):
        self.send_response(status)
        if retry:
            self.send_header("Retry-After", retry)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())
        print(f"answered {status} at {time.monotonic_ns()} {text}", flush=True)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        url = urllib.parse.urlsplit(self.path)
        mood = options.dir / "mood"
        words = mood.read_text().split() if mood.exists() else []
        basic = base64.b64encode(f"me:{options.token}".encode()).decode()
        if words == ["hang"]:
            print("hanging", flush=True)
            threading.Event().wait()
        if words:
            return self.answer(int(words[0]), "not now", *words[1:])
        if url.path != "/ingest":
            return self.answer(404)
        if options.token and self.headers["Authorization"] not in (f"Bearer {options.token}", f"Basic {basic}"):
            return self.answer(401, "no token")
        try:
            facts = judge(dict(urllib.parse.parse_qsl(url.query, strict_parsing=True)), body)
        except (AssertionError, LookupError, OSError, ValueError) as error:
            return self.answer(400, repr(error))
        with self.lock:
            Handler.taken += 1
            if not options.count_only:
                (options.dir / f"{self.taken}.pb.gz").write_bytes(body)
            (options.dir / f"{self.taken}.json").write_text(
                json.dumps({**facts, "tenant": self.headers["X-Scope-OrgID"], "bytes": len(body)}))
        self.answer(200)

    def log_message(self, *_):
        pass


parser = argparse.ArgumentParser()
parser.add_argument("dir", type=pathlib.Path)
parser.add_argument("--token")
parser.add_argument("--tls")
parser.add_argument("--port", type=int, default=0)
parser.add_argument("--count-only", action="store_true")
options = parser.parse_args()
options.dir.mkdir(exist_ok=True)
Handler.taken = len(list(options.dir.glob("*.json")))
server = http.server.ThreadingHTTPServer(("127.0.0.1", options.port), Handler)
if options.tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(options.tls)
    server.socket = context.wrap_socket(server.socket, server_side=True)
print("port", server.server_port, flush=True)
server.serve_forever()
