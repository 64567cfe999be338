// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/metrics.h"

#include "base/clock.h"
#include "base/text.h"
#include "sys/procfs.h"

#define LONGEST_SILENCE_NS (60 * NS_PER_SEC)

static void add(struct buf *out, const char *family, const char *name, const char *help,
		double value)
{
	buf_printf(out, "# HELP %s_%s %s\n# TYPE %s_%s %s\n%s_%s %.15g\n", family, name, help,
		   family, name, text_ends_with(name, "total") ? "counter" : "gauge", family, name,
		   value);
}

static void add_outbox(struct buf *out, const char *family, struct outbox *outbox)
{
	struct outbox_counts counts;

	if (!outbox)
		return;
	counts = outbox_count(outbox);
	add(out, family, "made_total", "Profiles made: delivered, queued or dropped.", counts.made);
	add(out, family, "delivered_total", "Profiles delivered.", counts.delivered);
	add(out, family, "queued", "Profiles that wait to be delivered.", counts.queued);
	add(out, family, "dropped_total", "Profiles refused, too old, or beyond the queue's room.",
	    counts.dropped);
	add(out, family, "failures_total", "Attempts that failed, and are made again.",
	    counts.failures);
	add(out, family, "queued_bytes", "Memory that the queue takes.", counts.queued_bytes);
}

static void add_process(struct buf *out)
{
	AUTO_BUF status = { 0 };

	procfs_read(getpid(), "status", &status);
	add(out, "process", "resident_memory_bytes", "Resident memory.",
	    atof(procfs_status_value(buf_text(&status), "VmRSS") ?: "0") * KIB);
	add(out, "process", "cpu_seconds_total", "User and system CPU time.",
	    (double)clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SEC);
}

void metrics_write(const struct metric_sources *sources, struct buf *out)
{
	struct collector_counts counts = collector_count(sources->collector);
	struct subject_counts subjects = subjects_count(sources->subjects);
	const struct {
		const char *name, *help;
		double value;
	} rows[] = {
		{ "samples_total", "Samples of the timer.", counts.samples },
		{ "waits_total", "Samples of waits.", counts.waits },
		{ "lost_samples_total",
		  "Samples that were lost, or came too late for their profile.",
		  sources->session->lost + counts.late },
		{ "lost_maps_total", "Records of maps, births and exits that were lost.",
		  sources->session->lost_maps },
		{ "unplaced_samples_total",
		  "Samples of new cgroups that were not wanted, or had gone before they were known.",
		  counts.unplaced },
		{ "folded_samples_total", "Samples that lost their stacks, as a profile was full.",
		  counts.folded },
		{ "whole_stacks_total", "User stacks that reach their root.", counts.whole },
		{ "cut_stacks_total", "User stacks that do not.", counts.cut },
		{ "whole_stacks_ratio", "The share of whole stacks, since the start.",
		  counts.cut ? (double)counts.whole / (counts.whole + counts.cut) : 1 },
		{ "threads", "Threads that are traced.", sources->session->live_threads },
		{ "cgroups", "Cgroups that are traced.", subjects.traced },
		{ "unnamed_containers_total", "Containers that had gone before they were named.",
		  subjects.unnamed },
		{ "reattachments_total", "Times that tracing began afresh, having fallen behind.",
		  sources->session->restarts },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		add(out, "hytrace", rows[i].name, rows[i].help, rows[i].value);
	add_outbox(out, "hytrace_push", sources->pushes);
	add_outbox(out, "hytrace_out", sources->files);
	add_process(out);
}

bool metrics_are_healthy(const struct metric_sources *sources)
{
	return clock_now_ns() < collector_count(sources->collector).fed_ns + LONGEST_SILENCE_NS;
}
