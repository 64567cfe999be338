#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the commands that pages show, and prints them as JSON for docs_test to run.

usage: doc_commands.py PAGE...

A page is Markdown, a man page (.1) or the text of --help (.help). Each line of output is
{"where": "PAGE:LINE", "script": "..."}. A script is one command, or a whole paragraph of a code block
if its lines depend on each other. Placeholders become the variables that docs_test sets.
"""
import json
import os
import re
import sys

PROGRAM = r"(?:build/)?hytrace|perf|strace|go tool|make"
# Outside a block that is marked as shell, only this is taken for a command.
COMMAND = re.compile(rf"(?:sudo )?(?:{PROGRAM})(?: |$)|sudo \S|(?:scripts|tests|\.ci)/[a-z/-]+ \S")
# In running text these name a program or a flag, rather than show how to use it.
MENTION = re.compile(r"(?:sudo )?(?:(?:build/)?hytrace|go tool \w+|(?:perf|strace)(?: [a-z]+)?(?: -\S+)*)")
NEEDS_MORE = re.compile(r"(?:sudo )?hytrace (?:record|top|stat|export|trace|graph|latency|diff|annotate|agent)(?: FUNC)?")
SHARES_STATE = re.compile(r"&$|^\w+=\S*\(|^\w+=\S*$|^(?:mkfifo|cd|export) ", re.M)

# Whatever process a page names, only the test's own may be traced.
IDS = r'\d[\d,]*|"?\$\([^)]*\)"?'
PLACEHOLDERS = [
    (r" \[[A-Z-][^]]*\]", ""),
    (r"^(sudo )?build/hytrace ", r"\1hytrace "),
    (r"\bTARGET\b", "-p PID"),
    (rf"( -[fgqv]*p ?|--pid[ =]|--attach[ =])(?:PID\b|{IDS})", r"\1$SERVICE_PID"),
    (rf"( -[fgqv]*t ?|--tid[ =])(?:TID\b|{IDS})", r"\1$SERVICE_TID"),
    (r"(-o |> ?)/(?!dev/)\S*/", r"\1"),
    (r"(--container )(?:ID\b|[a-z]+\b|'[^']*')", r"\1$CONTAINER_ID"),
    (r"(--cgroup |-G )(?:PATH|\S*/\S+)", r"\1$CONTAINER_CGROUP"),
    (r"(hytrace (?:help )?)COMMAND\b", r"\1record"),
    (r"\b(?:COMMAND|PROGRAM)\b|(?<=-- )(?:\./|swarm )[^|;&>]*[^|;&> ]", "service 5"),
    (r"(?<=probe:)(?:\./)?(?:PATH|app)\b", "$SERVICE_PATH"),
    (r"\b(?:SYMBOL|FUNCTION)\b", "parse"),
    (r"\b(?:RECORDING|DIR|BEFORE|AFTER)\b", "hytrace.data"),
    (r"\bFILE\b", "file"),
]


def is_command(text):
    """A line of a diagram may also start with the word perf."""
    return COMMAND.match(text) and text.isascii()


def paragraphs(lines):
    """Takes (number, text) pairs, and joins continued lines."""
    found, current = [], []
    for number, text in lines + [(0, "")]:
        text = text.strip()
        if current and current[-1][1].endswith("\\"):
            current[-1] = (current[-1][0], current[-1][1][:-1] + text)
        elif text and not text.startswith("#"):
            current.append((number, re.sub(r"\s+# .*", "", text)))
        elif current:
            found.append(current)
            current = []
    return found


def in_block(lines, is_shell):
    if any(text.startswith("$ ") for _, text in lines):
        lines = [(number, text[2:]) for number, text in lines if text.startswith("$ ")]
        is_shell = True
    for paragraph in paragraphs(lines):
        whole = "\n".join(text for _, text in paragraph)
        if is_shell and SHARES_STATE.search(whole):
            yield paragraph[0][0], whole
        else:
            yield from (line for line in paragraph if is_shell or is_command(line[1]))


def in_text(number, text):
    for span in re.findall(r"`([^`]+)`", text):
        span = span.replace("\\|", "|")
        is_cell = text.startswith("|") and f"| `{span}` |" in text and " " in span
        if NEEDS_MORE.fullmatch(span):
            yield number, span.removesuffix(" FUNC") + " --help"
        elif COMMAND.match(span) and (is_cell or not MENTION.fullmatch(span)):
            yield number, span


def in_markdown(lines):
    block, language, previous = None, "", ""
    for number, text in lines:
        if text.lstrip().startswith("```"):
            if block is not None:
                yield from in_block(block, language in ("sh", "bash"))
            block, language = [] if block is None else None, text.strip("` ")
        elif block is not None:
            block.append((number, text))
        elif text.startswith("    ") and COMMAND.match(text.strip()):
            yield from in_block([(number, text)], False)
        else:
            # A span may go on from the line before.
            text = previous + text
            previous = text[text.rindex("`"):] + " " if text.count("`") % 2 else ""
            yield from in_text(number, text)


def in_man_page(lines):
    block = None
    for number, text in lines:
        if text == ".EX":
            block = []
        elif text == ".EE":
            yield from in_block(block, True)
            block = None
        elif block is not None:
            for escape, character in ("\\-", "-"), ("\\(aq", "'"), ("\\(ti", "~"), ("\\e", "\\"):
                text = text.replace(escape, character)
            block.append((number, text))


def in_help(lines):
    start = [text for _, text in lines].index("Examples:")
    yield from in_block([line for line in lines[start:] if line[1].startswith("  ")], True)


def main():
    readers = {".md": in_markdown, ".1": in_man_page, ".help": in_help}
    seen = set()
    for path in sys.argv[1:]:
        with open(path, encoding="utf-8") as page:
            lines = list(enumerate(page.read().splitlines(), 1))
        for number, script in readers[os.path.splitext(path)[1]](lines):
            for pattern, replacement in PLACEHOLDERS:
                script = re.sub(pattern, replacement, script)
            key = " ".join(script.removeprefix("sudo ").split())
            if key not in seen:
                seen.add(key)
                print(json.dumps({"where": f"{os.path.basename(path)}:{number}", "script": script}))


main()
