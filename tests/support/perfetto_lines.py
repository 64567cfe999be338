# SPDX-License-Identifier: GPL-2.0-or-later
"""Decodes the Perfetto trace on stdin with protoc, checks Perfetto's rules, and prints it as:

process PID NAME LABEL...
sample EVENT TID STACK
instant [TRACK] CATEGORY NAME TIME DETAIL...
slice [TRACK] CATEGORY NAME TIME+LENGTH DETAIL...
flow [TRACK] -> [TRACK] NAME
samples COUNT
"""

import ast
import collections
import os
import subprocess
import sys

STATE_CLEARED, NEEDS_STATE = 1, 2
BEGIN, END, INSTANT = 1, 2, 3


class Message(collections.defaultdict):
    """Each field is a list; an attribute is its first value."""

    def __init__(self):
        super().__init__(list)

    def __getattr__(self, field):
        return self[field][0] if self[field] else None


def decode():
    here = os.path.dirname(os.path.abspath(__file__))
    command = ["protoc", "--decode=Trace", "-I", here, "perfetto_subset.proto"]
    nest = [Message()]
    for line in subprocess.check_output(command, text=True).splitlines():
        field, _, value = line.strip().partition(" ")
        assert not field[0].isdigit(), f"unknown field: {line}"
        if field == "}":
            nest.pop()
        elif value == "{":
            nest.append(Message())
            nest[-2][field].append(nest[-1])
        elif value[0] == '"':
            nest[-1][field[:-1]].append(ast.literal_eval("b" + value).decode(errors="replace"))
        else:
            nest[-1][field[:-1]].append(value if value == "true" else int(value))
    return nest[0]["packet"]


class Sequence:
    """What a sequence has defined so far. Using anything else raises KeyError."""

    def __init__(self, defaults):
        self.defaults = defaults
        self.entries = {}

    def define(self, interned):
        for table, entries in interned.items():
            for entry in entries:
                assert entry.id and (table, entry.id) not in self.entries
                self.entries[table, entry.id] = entry

    def text(self, table, number):
        return self.entries[table, number].text if number else "-"

    def stack(self, number):
        frames = [self.entries["frame", n] for n in self.entries["stack", number]["frame"]]
        for frame in frames:
            mapping = self.entries["mapping", frame.mapping]
            assert self.entries["build_id", mapping.build_id]
            assert all(self.text("part", part) for part in mapping["part"])
        return ";".join(self.text("function", frame.name) for frame in frames)

    def details(self, event):
        words = []
        for note in event["annotation"]:
            values = [e.unsigned for e in note["element"]]
            for kind in "truth", "unsigned", "signed", "text", "pointer":
                values += note[kind]
            words.append(self.text("annotation_name", note.name) + "=" + ",".join(map(str, values)))
        return words + ["stack=" + self.stack(number) for number in event["stack"]]


def add_track(tracks, track):
    assert track.uuid not in tracks and (not track.parent or track.parent in tracks)
    tracks[track.uuid] = f"{track.thread.name} {track.thread.tid}" if track.thread else track.name
    if track.process:
        print("process", track.process.pid, track.process.name, *track.process["label"])


def print_events(events):
    """Returns how many of them stand for a sample."""
    begun, flows, samples = {}, {}, 0
    for time, track, event, category, name, details in sorted(events, key=lambda e: e[0]):
        samples += category not in ("-", "task")
        if event.type == BEGIN:
            assert event.track not in begun, f"slices overlap at {time}"
            begun[event.track] = time, category, name, details
        elif event.type == END:
            assert category == name == "-"
            samples += any(word.startswith("ret=") for word in details)
            start, category, name, first = begun.pop(event.track)
            print(f"slice [{track}]", category, name, f"{start}+{time - start}", *first, *details)
        else:
            assert event.type == INSTANT
            print(f"instant [{track}]", category, name, time, *details)
        flows.update((flow, track) for flow in event["starts_flow"])
        for flow in event["ends_flow"]:
            print(f"flow [{flows.pop(flow)}] -> [{track}]", name)
    assert not begun
    return samples


def main():
    sequences, tracks, events, samples = {}, {}, [], 0
    for packet in decode():
        if packet.clocks:
            assert not sequences
            continue
        if packet.flags == STATE_CLEARED:
            sequences[packet.sequence] = Sequence(packet.defaults)
            continue
        assert packet.sequence and packet.flags == NEEDS_STATE
        sequence, event, sample = sequences[packet.sequence], packet.event, packet.sample
        sequence.define(packet.interned or {})
        if packet.track:
            add_track(tracks, packet.track)
        elif sample:
            samples += 1
            name = sequence.defaults.samples.timebase.name
            print("sample", name, sample.tid, sequence.stack(sample.stack))
        else:
            names = sequence.text("category", event.category), sequence.text("event_name", event.name)
            events.append((packet.time, tracks[event.track], event, *names, sequence.details(event)))
    print("samples", samples + print_events(events))


main()
