#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later
# What the benchmarks share. Each takes the arguments BUILD-DIR [PATTERN], sources this file, and then
# runs in an empty directory with hytrace and the workloads on PATH. ROUNDS sets how many turns.
# shellcheck disable=SC2034 # the variables are for those scripts
set -euo pipefail

# perf mounts tracefs and leaves it mounted.
[ -n "${BENCH_HAS_NAMESPACE:-}" ] || BENCH_HAS_NAMESPACE=1 exec unshare -m "$0" "$@"

source_dir=$(realpath "$(dirname "$0")/../..")
build=$(realpath "$1")
pattern=${2:-}
rounds=${ROUNDS:-5}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PATH=$build:$build/tests/workloads:$PATH HOME=$work XDG_CACHE_HOME=$work LC_ALL=C

marks=(-e syscalls:sys_enter_lseek)
clock=(-e cpu-clock -F 999 -g)
perf_record=(perf record -B -N --no-bpf-event -o perf.data)

# Figures go to files named *.runs, a line for each turn. `stopwatch FILE COMMAND...` adds these columns.
WALL_MS=1 CPU_MS=2 RSS_MIB=3

# usage: wanted NAME. Whether to run that row; if so, the figures of the last one are cleared.
wanted() { [[ $1 =~ $pattern ]] && rm -f ./*.runs; }

sorted() { [ ! -e "$1" ] || awk -v column="${2:-1}" '{ print $column }' "$1" | sort -g; }

# usage: median FILE [COLUMN]. Prints - if there is no figure.
median() { sorted "$@" | awk '{ v[NR] = $1 } END { print NR ? (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 : "-" }'; }

# usage: spread FILE [COLUMN]. Prints the median and the range.
spread() {
	sorted "$@" | awk -v median="$(median "$@")" '{ v[NR] = $1 }
		END { if (NR) printf "%.0f (%.0f-%.0f)\n", median, v[1], v[NR]; else print "-" }'
}

# usage: ratio A B [BASE]. Prints (A - BASE) / (B - BASE).
ratio() {
	awk -v a="$1" -v b="$2" -v base="${3:-0}" \
		'BEGIN { if (a != "-" && b + 0 > base + 0) printf "%.2f\n", (a - base) / (b - base); else print "-" }'
}

# usage: row CELL...
row() { printf '| %s ' "$@" && echo '|'; }

# usage: table TITLE HEADING...
table() {
	printf '\n%s\n\n' "$1"
	shift
	row "$@"
	printf '|---%.0s' "$@" && echo '|'
}

# These print how many events the last recording kept and lost, and delete it.
perf_events() {
	perf report --stats -i perf.data 2>/dev/null |
		awk '$2 == "events:" && !seen[$1]++ { n[$1] = $3 } END { print n["SAMPLE"] + 0, n["LOST"] + n["LOST_SAMPLES"] }'
	rm -r perf.data
}

hytrace_events() {
	hytrace info --json | jq -r '"\(.samples) \(.lost)"'
	rm -r hytrace.data
}

# usage: keep TRACER FIGURE. Adds the figure to TRACER.runs, unless its last recording lost events.
keep() {
	local counts
	counts=$("$1_events")
	echo "$counts" >>"$1.events.runs"
	[ "${counts#* }" -ne 0 ] || echo "$2" >>"$1.runs"
}

# usage: events NAME. Prints the median of the events kept, and how many turns lost some.
events() {
	awk -v kept="$(median "$1.events.runs")" '$2 { turns++ }
		END { printf "%.0f / %s\n", kept, turns ? "in " turns " of " NR " turns" : 0 }' "$1.events.runs"
}
