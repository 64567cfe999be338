// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/overview.h"

#include <sys/wait.h>
#include <time.h>

#include "analysis/machine/deaths.h"
#include "analysis/aggregate/process_tree.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/units.h"
#include "output/encode/json.h"
#include "output/text/ending_view.h"
#include "perfdata/layout.h"

#define DEEPEST_INDENT 24U
#define SHORT_CONTAINER_ID 12

static const char *fate_of(const struct thread_row *row)
{
	if (row->flags & THREAD_ROW_EXITED)
		return WIFSIGNALED(row->wait_status) ? "killed" : "exited";
	if (!thread_row_has_usage(row))
		return "unknown";
	if (row->flags & THREAD_ROW_RENUMBERED)
		return "exec";
	return row->flags & THREAD_ROW_LEFT ? "left" : "running";
}

/* Without BPF, /proc has forgotten a thread by the time that its exit is known. */
static bool has_exact_end(const struct thread_row *row)
{
	return !(row->flags & THREAD_ROW_ROUGH) ||
	       !(row->flags & (THREAD_ROW_EXITED | THREAD_ROW_RENUMBERED | THREAD_ROW_LEFT));
}

static void print_text(struct writer *out, const char *before, const char *text, const char *after)
{
	writer_untrusted(out, before, text);
	writer_text(out, after);
}

static void print_losses(const struct summary *summary, struct writer *out)
{
	const struct manifest *manifest = &summary->manifest;

	if (summary->lost)
		print_text(out, "hint       ", manifest_remedy_for_samples(manifest), "\n");
	if (manifest->missed_threads && manifest->without_bpf)
		writer_printf(out, "missed     %s of those threads altogether\n",
			      units_count(manifest->missed_threads).text);
	else if (manifest->missed_threads)
		writer_printf(out, "missed     %s threads, and with them %s of the lost samples\n",
			      units_count(manifest->missed_threads).text,
			      units_count(manifest->lost_unplaced).text);
	if (manifest->lost_notices)
		writer_printf(out, "lost       %s notices of births, execs and exits\n",
			      units_count(manifest->lost_notices).text);
	if (manifest->missed_threads || manifest->lost_notices)
		print_text(out, "hint       ", remedy_for_missed_threads(manifest->without_bpf),
			   "\n");
	if (manifest->lost_track)
		writer_printf(
			out,
			"lost       %s records of maps, names and births\nhint       " REMEDY_FOR_TRACK
			"\n",
			units_count(manifest->lost_track).text);
}

static void print_heading(const struct summary *summary, size_t processes, struct writer *out)
{
	const struct manifest *manifest = &summary->manifest;
	time_t started = manifest->wall_start_ns / NS_PER_SEC;
	char date[64] = "";
	struct tm local;

	if (localtime_r(&started, &local))
		strftime(date, sizeof(date), "%F %T %Z", &local);
	print_text(out, "recording  ", summary->path, "");
	writer_printf(out, ", %s, %s\n", date,
		      manifest->finished
			      ? units_duration(manifest->end_ns - manifest->start_ns).text
			      : "unfinished");
	print_text(out, "target     ", manifest->target, "\n");
	writer_printf(out, "threads    %s in %s process%s, with %s%s of CPU time\n",
		      units_count(summary->table.rows.count).text, units_count(processes).text,
		      processes == 1 ? "" : "es", manifest->without_bpf ? "about " : "",
		      units_duration(summary->cpu_ns).text);
	writer_printf(out, "samples    %s (%s by the bridge), %s lost\n",
		      units_count(summary->samples).text, units_count(summary->bridged).text,
		      units_count(summary->lost).text);
	if (manifest->window.start_ns)
		writer_printf(out,
			      "window     the last %s, and %s earlier sample%s of quiet threads\n",
			      units_duration(manifest_window_ns(manifest)).text,
			      units_count(manifest->window.samples_before).text,
			      units_plural(manifest->window.samples_before));
	ending_view_text(summary_endings(summary), "stacks     ", out);
	print_losses(summary, out);
	if (!manifest->finished)
		writer_text(
			out,
			"note       its recorder is still running, or was killed; if so, `hytrace repair` finishes it\n");
	vec_for_each(note, &manifest->notes)
		print_text(out, "note       ", *note, "\n");
}

static void print_foreign_heading(const struct summary *summary, size_t processes,
				  struct writer *out)
{
	const struct header_info *header = summary->foreign;
	const struct record_totals *totals = &summary->analysis->index->totals;

	print_text(out, "recording  ", summary->path, ", a perf.data");
	writer_printf(out, " with samples over %s\n",
		      units_duration(totals->last_ns - totals->first_ns).text);
	if (header->command_line)
		print_text(out, "command    ", header->command_line, "\n");
	if (header->os_release) {
		print_text(out, "machine    ", header->hostname ?: "",
			   header->hostname ? ", " : "");
		print_text(out, "Linux ", header->os_release, header->arch ? " on " : "");
		print_text(out, "", header->arch ?: "", "\n");
	}
	writer_printf(out, "threads    %s in %s process%s\n",
		      units_count(summary->table.rows.count).text, units_count(processes).text,
		      processes == 1 ? "" : "es");
	writer_printf(out, "samples    %s, %s lost\n", units_count(summary->samples).text,
		      units_count(summary->lost).text);
	vec_for_each(event, &header->events.entries) {
		uint64_t samples = totals->samples_by_event[(*event)->index];

		if (attr_entry_is_dummy(*event))
			continue;
		print_text(out, "event      ", (*event)->name, "");
		writer_printf(out, ", %s sample%s\n", units_count(samples).text,
			      units_plural(samples));
	}
	vec_for_each(note, &summary->manifest.notes)
		print_text(out, "note       ", *note, "\n");
}

static void print_fate(const struct thread_row *row, struct writer *out)
{
	int signal = WTERMSIG(row->wait_status);
	char text[24];

	if (!(row->flags & THREAD_ROW_EXITED) || !has_exact_end(row))
		snprintf(text, sizeof(text), "%s", fate_of(row));
	else if (!WIFSIGNALED(row->wait_status))
		snprintf(text, sizeof(text), "exit %u", WEXITSTATUS(row->wait_status));
	else
		snprintf(text, sizeof(text), "%s", deaths_signal_name(signal).text);
	writer_printf(out, "  %-8s", text);
}

static const struct task_image *image_of(const struct summary *summary,
					 const struct thread_row *row)
{
	return task_table_last_image(&summary->commands.replay.table, row);
}

static void print_line(const struct summary *summary, const struct process_tree_line *line,
		       struct writer *out)
{
	const struct thread_row *row = line->row;
	const char *container = manifest_container_of(&summary->manifest, row->cgroup_id);
	uint64_t since_ns = row->start_ns - MIN(row->start_ns, summary->manifest.start_ns);
	char file[THREAD_FILE_NAME_SIZE], start[24] = "before", cpu[40] = "?";

	if (!(row->flags & THREAD_ROW_PREEXISTING))
		snprintf(start, sizeof(start), "%.3f s", (double)since_ns / NS_PER_SEC);
	if (thread_row_has_usage(row) && !(row->flags & THREAD_ROW_MISSED) && !summary->foreign)
		snprintf(cpu, sizeof(cpu), "%s%s", row->flags & THREAD_ROW_ROUGH ? "~" : "",
			 units_duration(row->cpu_ns).text);
	writer_printf(
		out, "%7u %7u %9s %8s %8s %9s %6s", row->pid, row->tid, start,
		thread_row_has_usage(row) ? units_duration(row->end_ns - row->start_ns).text : "?",
		cpu, row->flags & THREAD_ROW_MISSED ? "missed" : units_count(row->samples).text,
		summary->foreign ? "?" : units_count(row->lost).text);
	print_fate(row, out);
	writer_printf(out, " %-13s ", *thread_row_file(row, file) ? file : "-");
	writer_repeat(out, ' ', 2 * MIN(line->depth + !line->starts_process, DEEPEST_INDENT));
	print_text(out, line->starts_process ? "" : "{", row->comm,
		   line->starts_process ? "" : "}");
	if (row->inner_tid != row->tid)
		writer_printf(out, "  inner id %u", row->inner_tid);
	if (container && line->starts_process) {
		writer_text(out, "  container ");
		writer_escaped(out, container,
			       strlen(container) == 64 ? SHORT_CONTAINER_ID : strlen(container));
	}
	writer_char(out, '\n');
}

static void print_commands(const struct summary *summary, const struct process_tree *tree,
			   struct writer *out)
{
	const char *heading = "\n    PID  COMMAND LINE\n";
	char text[ARGV_LINE_SIZE];

	vec_for_each(line, &tree->lines) {
		const struct argv *argv = task_image_command(image_of(summary, line->row));

		if (!line->starts_process || !argv)
			continue;
		writer_printf(out, "%s%7u  ", heading, line->row->pid);
		writer_repeat(out, ' ', 2 * MIN(line->depth, DEEPEST_INDENT));
		print_text(out, "", argv_line(argv, text, sizeof(text)), "\n");
		heading = "";
	}
}

int overview_print(const struct summary *summary, struct writer *out)
{
	CLEANUP(process_tree_deinit) struct process_tree tree = { 0 };
	int ret = process_tree_init(&tree, &summary->table);

	if (ret)
		return ret;
	if (summary->foreign)
		print_foreign_heading(summary, tree.processes, out);
	else
		print_heading(summary, tree.processes, out);
	writer_printf(out, "\n%7s %7s %9s %8s %8s %9s %6s  %-8s %-13s %s\n", "PID", "TID", "START",
		      "LIFE", "CPU", "SAMPLES", "LOST", "END", "FILE", "COMMAND");
	vec_for_each(line, &tree.lines)
		print_line(summary, line, out);
	print_commands(summary, &tree, out);
	return 0;
}

static void json_if(struct json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_unsigned(json, key, value);
	else
		json_string(json, key, NULL);
}

static void print_json_commands(const struct task_image *image, struct json *json)
{
	json_argv(json, "argv", task_image_command(image));
	if (image && image->title)
		json_argv(json, "first_argv", image->argv);
}

static void print_json_row(const struct summary *summary, const struct thread_row *row,
			   struct json *json)
{
	bool is_known = has_exact_end(row) && !summary->foreign,
	     exited = row->flags & THREAD_ROW_EXITED && is_known;
	char file[THREAD_FILE_NAME_SIZE];

	json_begin_object(json, NULL);
	json_unsigned(json, "pid", row->pid);
	json_unsigned(json, "tid", row->tid);
	json_unsigned(json, "ppid", row->ppid);
	json_unsigned(json, "inner_pid", row->inner_pid);
	json_unsigned(json, "inner_tid", row->inner_tid);
	json_string(json, "comm", row->comm);
	if (row->pid == row->tid)
		print_json_commands(image_of(summary, row), json);
	json_string(json, "container", manifest_container_of(&summary->manifest, row->cgroup_id));
	json_string(json, "file", *thread_row_file(row, file) ? file : NULL);
	json_bool(json, "preexisting", row->flags & THREAD_ROW_PREEXISTING);
	json_unsigned(json, "start_ns", row->start_ns);
	json_if(json, "end_ns", thread_row_has_usage(row), row->end_ns);
	json_string(json, "end", fate_of(row));
	json_if(json, "exit_status", exited && !WIFSIGNALED(row->wait_status),
		WEXITSTATUS(row->wait_status));
	json_if(json, "signal", exited && WIFSIGNALED(row->wait_status),
		WTERMSIG(row->wait_status));
	json_if(json, "cpu_ns", !summary->foreign, row->cpu_ns);
	json_bool(json, "cpu_estimated", row->flags & THREAD_ROW_ROUGH && !summary->foreign);
	json_bool(json, "missed", row->flags & THREAD_ROW_MISSED);
	json_if(json, "run_delay_ns", is_known, row->run_delay_ns);
	json_if(json, "voluntary_switches", is_known, row->voluntary_switches);
	json_if(json, "involuntary_switches", is_known, row->involuntary_switches);
	json_if(json, "minor_faults", is_known, row->minor_faults);
	json_if(json, "major_faults", is_known, row->major_faults);
	json_unsigned(json, "samples", row->samples);
	json_unsigned(json, "bridged", row->bridged);
	json_if(json, "lost", !summary->foreign, row->lost);
	json_end_object(json);
}

static void print_json_header(const struct summary *summary, struct json *json)
{
	const struct header_info *header = summary->foreign;

	json_string(json, "hostname", header->hostname);
	json_string(json, "os_release", header->os_release);
	json_string(json, "arch", header->arch);
	json_begin_array(json, "events");
	vec_for_each(event, &header->events.entries) {
		if (attr_entry_is_dummy(*event))
			continue;
		json_begin_object(json, NULL);
		json_string(json, "name", (*event)->name);
		json_unsigned(json, "samples",
			      summary->analysis->index->totals.samples_by_event[(*event)->index]);
		json_end_object(json);
	}
	json_end_array(json);
}

int overview_print_json(const struct summary *summary, struct writer *out)
{
	const struct manifest *manifest = &summary->manifest;
	struct json json = { .out = out };

	json_begin_object(&json, NULL);
	json_if(&json, "format", !summary->foreign, RECORDING_FORMAT_VERSION);
	json_bool(&json, "finished", manifest->finished);
	json_bool(&json, "without_bpf", manifest->without_bpf);
	json_string(&json, "target",
		    summary->foreign ? summary->foreign->command_line : manifest->target);
	if (summary->foreign)
		print_json_header(summary, &json);
	json_unsigned(&json, "start_ns", manifest->start_ns);
	json_if(&json, "end_ns", manifest->end_ns, manifest->end_ns);
	if (manifest->window.start_ns)
		json_unsigned(&json, "window_start_ns", manifest->window.start_ns);
	json_if(&json, "cpu_ns", !summary->foreign, summary->cpu_ns);
	json_unsigned(&json, "samples", summary->samples);
	json_unsigned(&json, "bridged", summary->bridged);
	json_unsigned(&json, "lost", summary->lost);
	json_unsigned(&json, "lost_track", manifest->lost_track);
	json_unsigned(&json, "lost_notices", manifest->lost_notices);
	json_unsigned(&json, "missed_threads", manifest->missed_threads);
	ending_view_json(summary_endings(summary), &json);
	json_begin_array(&json, "notes");
	vec_for_each(note, &manifest->notes)
		json_string(&json, NULL, *note);
	json_end_array(&json);
	json_begin_array(&json, "threads");
	vec_for_each(row, &summary->table.rows)
		print_json_row(summary, row, &json);
	json_end_array(&json);
	json_end_object(&json);
	json_end_line(&json);
	return 0;
}
