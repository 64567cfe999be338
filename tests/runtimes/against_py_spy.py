# SPDX-License-Identifier: GPL-2.0-or-later
"""usage: against_py_spy.py HYTRACE PY-SPY PYTHON

Both profile one run of Python's own tokenizer and pretty-printer. Fails unless each line's share of
the stacks agrees within 3 points, beyond what chance gives.
"""
import collections
import json
import math
import os
import re
import subprocess
import sys
import tempfile

WORK = """
import argparse, difflib, pprint, sys, time, tokenize
def work():
    while time.thread_time() < 6:
        tokens = [t.string for t in tokenize.generate_tokens(open(argparse.__file__).readline)]
        pprint.pformat(tokens[:4000])
        difflib.SequenceMatcher(None, tokens[:900], tokens[500:1400]).ratio()
work()
"""

hytrace, py_spy, python = sys.argv[1:]


def shares(stacks):
    stacks = [stack for stack in stacks if any(function == "work" for function, _, _ in stack)]
    counts = collections.Counter(place for stack in stacks for place in set(stack))
    return {place: count / len(stacks) for place, count in counts.items()}, len(stacks)


def own_stacks():
    for line in subprocess.check_output([hytrace, "script", "--json"], stderr=subprocess.DEVNULL).splitlines():
        yield [(frame["symbol"].split(" (")[0].split(".")[-1], os.path.basename(frame["dso"]), frame.get("line", 0))
               for frame in json.loads(line).get("stack", []) if frame["kind"] == "python"]


def peers_stacks():
    for line in open("peer"):
        stack, count = line.rsplit(" ", 1)
        places = [(function, os.path.basename(path), int(number))
                  for function, path, number in re.findall(r"([^;]+) \(([^;]*):(\d+)\)", stack)]
        yield from [places] * int(count)


with tempfile.TemporaryDirectory() as directory:
    os.chdir(directory)
    subprocess.run([hytrace, "-q", "--", py_spy, "record", "-r", "250", "-f", "raw", "-o", "peer", "--", python, "-c", WORK],
                   stdout=subprocess.DEVNULL)
    (own, own_count), (peers, peers_count) = shares(own_stacks()), shares(peers_stacks())


def difference(place):
    return abs(own.get(place, 0) - peers.get(place, 0))


def chance(place):
    share = own.get(place, 0)
    return 3 * math.sqrt(share * (1 - share) / peers_count)


worst = max(own.keys() | peers.keys(), key=lambda place: difference(place) - chance(place))
print(f"py-spy: {len(peers)} lines in {peers_count} stacks, against {len(own)} in {own_count}; "
      f"{worst} differs most, by {100 * difference(worst):.1f} points")
sys.exit(difference(worst) - chance(worst) > 0.03)
