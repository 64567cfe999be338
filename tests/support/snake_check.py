# SPDX-License-Identifier: GPL-2.0-or-later
"""usage: hytrace script --json | snake_check.py marks|shares

Compares a recording of workloads/snake.py with what that has written down, and says how much.
"""
import collections
import json
import sys

samples = [event for event in map(json.loads, sys.stdin) if "stack" in event]


def python_frames(stack):
    return [[frame["symbol"].split(" (")[0], frame["dso"], frame.get("line")]
            for frame in stack if frame["kind"] == "python"]


def marks():
    stacks = {sample["fields"]["offset"]: sample["stack"] for sample in samples}
    expected = [json.loads(line) for line in open("expected")]
    for mark in expected:
        stack = stacks[mark["sequence"]]
        assert python_frames(stack) == mark["frames"], (python_frames(stack)[:9], mark["frames"][:9])
        assert "lseek" in next(frame["symbol"] for frame in stack if frame["kind"] != "kernel"), stack
        assert not any("EvalFrame" in frame["symbol"] for frame in stack), stack
        if mark["between"]:
            names = [frame["symbol"] for frame in stack]
            inner = next(i for i, name in enumerate(names) if name.endswith("compare"))
            between = stack[inner + 1:names.index("called_back")]
            assert any(mark["between"] in frame["dso"] for frame in between), stack
    print(len(expected))


def shares():
    truth = {name: float(time) for name, time in map(str.split, open("truth"))}
    counts = collections.Counter(frame["symbol"][len("share_"):] for sample in samples
                                 for frame in sample["stack"] if frame["symbol"].startswith("share_"))
    for name, time in truth.items():
        share, true_share = counts[name] / sum(counts.values()), time / sum(truth.values())
        assert abs(share - true_share) <= 0.03, (name, share, true_share)
    print(len(truth))


globals()[sys.argv[1]]()
