# SPDX-License-Identifier: GPL-2.0-or-later
"""usage: beside_strace.py STRACE-OUTPUT HYTRACE-OUTPUT

Prints strace's number of lines, how many of them hytrace has too but for addresses and ids, and
how many calls only one of the two made. Then the lines and calls that differ."""
import collections
import re
import sys

# These differ from run to run, whoever traces.
CHANCE = [
    (r"0x[0-9a-f]{5,}", "ADDRESS"),
    (r"(socket|pipe):\[\d+\]", r"\1:ID"),
    (r'^getrandom\(".*"', "getrandom(RANDOM"),
    (r"(si_[us]time)=\d+( /\* \S+ s \*/)?", r"\1"),
    (r"(f_bfree|f_bavail|f_ffree|uptime|freeram|sharedram|bufferram|procs)=\d+", r"\1"),
    (r"loads=\[.*?\]", "loads"),
    (r"htons\(\d+\)(?=.*\[\d+( => \d+)?\]\))", "htons(PORT)"),
    (r"\s+= ", " = "),
]


def read(path):
    lines, unfinished, ids = [], {}, set()
    for line in open(path, encoding="ascii"):
        tid, text = line.rstrip("\n").split(None, 1)
        ids.add(tid)
        if text.endswith(" <unfinished ...>"):
            unfinished[tid] = text[: -len(" <unfinished ...>")]
            continue
        resumed = re.match(r"<\.\.\. \w+ resumed>", text)
        lines.append(unfinished.pop(tid, "") + text[resumed.end() :] if resumed else text)
    ids |= {line.split()[-1] for line in lines if re.match(r"getp(pid|grp)\(", line)}
    rules = CHANCE + [(r"\b(%s)\b" % "|".join(ids), "ID")]
    for pattern, replacement in rules:
        lines = [re.sub(pattern, replacement, line) for line in lines]
    return collections.Counter(lines)


def calls(lines):
    names = (re.match(r"\w+(?=\()", line) for line in lines.elements())
    return collections.Counter(name[0] for name in names if name)


theirs, ours = read(sys.argv[1]), read(sys.argv[2])
odd_calls = (calls(theirs) - calls(ours)) + (calls(ours) - calls(theirs))
print(sum(theirs.values()), sum((theirs & ours).values()), sum(odd_calls.values()))
for line in theirs - ours:
    print("strace: ", line)
for line in ours - theirs:
    print("hytrace:", line)
for name, count in odd_calls.items():
    print("calls:  ", name, count)
