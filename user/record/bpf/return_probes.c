// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/return_probes.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "base/io.h"
#include "base/log.h"
#include "record/bpf/programs.h"
#include "symbols/kernel_symbols.h"
#include "sys/kernel_functions.h"

#include <trial.skel.h>

/* It takes Linux 5.17, a function that BTF describes, and arguments that fit the registers. */
static bool takes_fexit(const char *function)
{
	struct trial_bpf *trial = trial_bpf__open();
	int ret = trial ? bpf_program__set_attach_target(trial->progs.hytrace_trial, 0, function)
			: -errno;

	ret = ret ?: trial_bpf__load(trial);
	ret = ret ?: trial_bpf__attach(trial);
	trial_bpf__destroy(trial);
	if (ret)
		log_debug("%s takes no fexit program: %s", function, strerror(-ret));
	return !ret;
}

static uint64_t find_trampoline(const char *symbols)
{
	static const char *const names[] = { "arch_rethook_trampoline", "__kretprobe_trampoline",
					     "kretprobe_trampoline" };
	uint64_t address = 0;

	for (size_t i = 0; !address && i < ARRAY_SIZE(names); i++)
		kernel_symbols_named(symbols, names[i], &address);
	return address;
}

static bool can_stand_in(const struct event *event, const char *symbols)
{
	uint64_t ignored;

	/*
	 * The kernel keeps a kretprobe's program from running inside a tracepoint's, but not an
	 * fexit program, which could then wait for a lock that its own CPU holds. Of several
	 * functions with one name, fexit would take the first without a word.
	 */
	return !event->attr.probe_offset && !kernel_function_serves_bpf(event->probe_place) &&
	       kernel_symbols_named(symbols, event->probe_place, &ignored) == 1 &&
	       takes_fexit(event->probe_place);
}

void return_probes_configure(const struct event_list *list, struct notes *notes,
			     struct hy_config *config)
{
	AUTO_BUF symbols = { 0 };

	vec_for_each(event, &list->events) {
		config->has_uretprobes |= event->kind == &event_kind_uretprobe;
		if (event->kind != &event_kind_kretprobe)
			continue;
		if (!symbols.size && !io_read_file(AT_FDCWD, "/proc/kallsyms", GIB, &symbols))
			config->return_trampoline = find_trampoline(buf_text(&symbols));
		if (config->fexits < HY_MAX_FEXITS && can_stand_in(event, buf_text(&symbols)))
			config->fexit_events[config->fexits++] = event - list->events.items;
		else if (!config->return_trampoline)
			notes_add(
				notes,
				"%s can miss returns, since the kernel follows only about two calls a CPU at once; they cannot be counted while kernel addresses are hidden",
				event->name);
	}
}

int return_probes_fexit(const struct hy_config *config, size_t index)
{
	for (uint32_t i = 0; i < config->fexits; i++)
		if (config->fexit_events[i] == index)
			return i;
	return -1;
}

void return_probes_note_limits(const struct hy_control *control, struct notes *notes)
{
	if (SHARED_LOAD(control->missed_returns[HY_KRETPROBE]))
		notes_add(
			notes,
			"a kretprobe has missed returns: the kernel follows only about two calls a CPU at once, of all tasks");
	if (SHARED_LOAD(control->missed_returns[HY_URETPROBE]))
		notes_add(
			notes,
			"a uretprobe has missed returns: the kernel follows only %d nested calls in a thread",
			HY_URETPROBE_DEPTH);
}

void return_probes_note_unjudged(const struct hy_control *control, struct notes *notes)
{
	uint64_t count = SHARED_LOAD(control->unjudged_returns);

	if (count)
		notes_add(
			notes,
			"%" PRIu64
			" missed returns are not counted as lost, since their filter might have refused them",
			count);
}
