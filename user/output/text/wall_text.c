// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/wait_place.h"
#include "base/text.h"
#include "base/units.h"
#include "output/encode/colour.h"
#include "output/text/wall_view.h"

#define BRIEF_THREADS 4
#define BRIEF_STACKS 3
#define SHOWN_WAKERS 3
#define WAKER_KERNEL_FUNCTIONS 3
#define SHOWN_IDLE_NAMES 5
#define MIN_WAKER_PERCENT 5
#define DEFAULT_COLUMNS 100
#define INDENT 4
#define NAME_SIZE 4096

static void paint(const struct report *report, const char *colour)
{
	colour_set(report->out, report->opts->colour, colour);
}

static void write_totals(const struct report *report)
{
	const struct wall *wall = report->wall;
	uint64_t sum = wall_total_ns(wall);

	writer_char(report->out, '\n');
	paint(report, COLOUR_BOLD);
	writer_text(report->out, "wall clock");
	paint(report, COLOUR_OFF);
	writer_printf(report->out,
		      ": %s in %s thread%s; %.1f%% running, %.1f%% runnable, %.1f%% blocked",
		      units_duration(sum).text, units_count(wall->threads.count).text,
		      units_plural(wall->threads.count), units_percent(wall->all.running_ns, sum),
		      units_percent(wall->all.runnable_ns, sum),
		      units_percent(wall->all.blocked_ns, sum));
	if (units_percent(wall->unaccounted.ns, sum) >= 0.05)
		writer_printf(report->out, ", %.1f%% unaccounted",
			      units_percent(wall->unaccounted.ns, sum));
	writer_char(report->out, '\n');
	if (wall->all.throttled_ns)
		writer_printf(report->out,
			      "%s (%.1f%%) was runnable but throttled, by a cgroup's CPU quota\n",
			      units_duration(wall->all.throttled_ns).text,
			      units_percent(wall->all.throttled_ns, sum));
	if (wall->gil_ns)
		writer_printf(report->out, "%s (%.1f%%) went on waiting for Python's GIL\n",
			      units_duration(wall->gil_ns).text, units_percent(wall->gil_ns, sum));
}

static void write_thread(struct writer *out, const struct wall_thread *thread,
			 bool shows_unaccounted)
{
	struct wall_times times = thread->times;

	writer_printf(out, "%9s %9s%c %8s %9s ",
		      thread->life_ns ? units_duration(thread->life_ns).text : "?",
		      units_duration(times.running_ns).text, thread->is_exact ? ' ' : '~',
		      units_duration(times.runnable_ns).text,
		      units_duration(times.blocked_ns).text);
	if (shows_unaccounted)
		writer_printf(out, "%12s ",
			      thread->unaccounted.ns ? units_duration(thread->unaccounted.ns).text
						     : "-");
	if (thread->life_ns)
		writer_printf(out, "%7.1f%%",
			      units_percent(wall_times_sum(times), thread->life_ns));
	else
		writer_printf(out, "%8s", "?");
	writer_printf(out, " %8d  ", (int32_t)thread->tid);
	writer_untrusted(out, "", thread->comm);
	writer_char(out, '\n');
}

/* Names that differ only in their numbers are a pool's, and the first stands for all. */
static void write_idle_threads(const struct report *report)
{
	const struct wall *wall = report->wall;
	const char *names[SHOWN_IDLE_NAMES];
	uint64_t waited_ns = 0;
	size_t count = 0;
	bool has_more = false;

	for (size_t i = wall->threads.count - wall->idle_threads; i < wall->threads.count; i++) {
		const char *comm = wall->threads.items[i]->comm;
		size_t known = 0;

		waited_ns += wall_times_sum(wall->threads.items[i]->times);
		while (known < count &&
		       strncmp(names[known], comm, MAX(strcspn(comm, "0123456789"), 3)))
			known++;
		has_more |= known == SHOWN_IDLE_NAMES;
		if (known == count && count < SHOWN_IDLE_NAMES)
			names[count++] = comm;
	}
	writer_printf(report->out,
		      "  and %s idle throughout, for %s:", units_count(wall->idle_threads).text,
		      units_duration(waited_ns).text);
	for (size_t i = 0; i < count; i++) {
		writer_untrusted(report->out, i ? ", " : " ", names[i]);
	}
	writer_printf(report->out, "%s; --idle shows %s\n", has_more ? ", .." : "",
		      wall->idle_threads == 1 ? "it" : "them");
}

static void write_threads(const struct report *report, size_t shown)
{
	size_t idle = report->opts->shows_idle ? 0 : report->wall->idle_threads;
	size_t rest = report->wall->threads.count - idle - shown;
	bool shows_unaccounted = report->wall->unaccounted.ns;

	paint(report, COLOUR_DIM);
	writer_printf(report->out,
		      "     life   running  runnable   blocked%s  of life      tid  comm",
		      shows_unaccounted ? "  unaccounted" : "");
	paint(report, COLOUR_OFF);
	writer_char(report->out, '\n');
	for (size_t i = 0; i < shown; i++)
		write_thread(report->out, report->wall->threads.items[i], shows_unaccounted);
	if (rest)
		writer_printf(report->out, "  and %s more thread%s\n", units_count(rest).text,
			      units_plural(rest));
	if (idle)
		write_idle_threads(report);
}

enum stack_form {
	STACK_WHOLE,
	STACK_PLAIN,	/* without plumbing */
	STACK_BRIEF,	/* one line: the first function in the kernel, and then user code that has
			   names, or only that of Python or Java */
	STACK_OF_WAKER, /* the same with more of the kernel, which tells what was given up */
};

static void write_functions(const struct report *report, const struct function_stack *stack,
			    enum stack_form form, size_t indent)
{
	size_t columns = report->opts->columns ?: DEFAULT_COLUMNS, used = indent, last_named = 0;
	bool has_user_code = false, has_runtime_code = false, is_in_gap = false;
	size_t kernel_left = form == STACK_OF_WAKER ? WAKER_KERNEL_FUNCTIONS : 1;
	bool is_brief = form >= STACK_BRIEF;
	struct writer *out = report->out;
	char name[NAME_SIZE];

	if (!stack->depth)
		return;
	for (size_t i = 0; i < stack->depth; i++) {
		last_named = stack->functions[i]->is_named ? i : last_named;
		has_user_code |= stack->functions[i]->object->kind != CODE_KERNEL;
		has_runtime_code |= code_kind_is_runtime(stack->functions[i]->object->kind);
	}
	writer_repeat(out, ' ', indent);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct function *function = stack->functions[i];
		bool is_first = used == indent, was_in_gap = is_in_gap;
		enum code_kind kind = function->object->kind;
		size_t size;

		if (form != STACK_WHOLE && wait_is_kernel_plumbing(function) &&
		    (!is_first || i + 1 < stack->depth))
			continue;
		if (is_brief && kind == CODE_KERNEL && !kernel_left &&
		    (has_user_code || has_runtime_code))
			continue;
		kernel_left -= kernel_left && kind == CODE_KERNEL;
		if (is_brief && !is_first && kind != CODE_KERNEL && !code_kind_is_runtime(kind) &&
		    has_runtime_code)
			continue;
		is_in_gap = is_brief && !is_first && !function->is_named && i < last_named;
		if (is_in_gap && was_in_gap)
			continue;
		size = strlen(text_escape(is_in_gap ? "?" : function->name, name, sizeof(name)));
		if (!is_first && used + size + strlen(" < ..") > columns) {
			if (is_brief) {
				writer_text(out, " < ..");
				break;
			}
			writer_char(out, '\n');
			writer_repeat(out, ' ', indent);
			used = indent + strlen(" < ");
		}
		writer_text(out, is_first ? "" : " < ");
		paint(report, colour_of_code(kind));
		writer_text(out, name);
		paint(report, COLOUR_OFF);
		used += size + strlen(" < ");
	}
	writer_char(out, '\n');
}

static void write_party(struct writer *out, const char *comm, const struct wall_party *party)
{
	writer_untrusted(out, "", comm);
	if (party->is_several)
		writer_text(out, " (several threads)");
	else
		writer_printf(out, " %d/%d", (int32_t)party->pid, (int32_t)party->tid);
}

static void write_waker_name(struct writer *out, const struct wall_waker *waker)
{
	writer_text(out, "woken by ");
	if (waker->key.kind == WAKER_INTERRUPT) {
		writer_text(out, "an interrupt");
		return;
	}
	write_party(out, waker->key.comm, &waker->party);
	writer_text(out, waker->key.in_target ? "" : " (not traced)");
	writer_text(out, waker->key.kind == WAKER_UNSURE ? " or an interrupt" : "");
}

/* Other than in their stacks. */
static bool has_other_wakers(const struct wall_waker *first)
{
	for (const struct wall_waker *waker = first->next; waker; waker = waker->next)
		if (waker->key.kind != first->key.kind ||
		    (waker->key.kind != WAKER_INTERRUPT && waker->party.tid != first->party.tid))
			return true;
	return false;
}

static bool is_main_waker(const struct wall_stack *stack, const struct wall_waker *waker)
{
	return units_percent(waker->blocked_ns, stack->times.blocked_ns) >= MIN_WAKER_PERCENT;
}

static void write_wakers(const struct report *report, const struct wall_stack *stack)
{
	const struct wall_waker *waker = stack->wakers;
	bool shows_all = !report->opts->row_limit;
	struct writer *out = report->out;
	uint64_t rest = 0, rest_ns = 0;

	for (size_t i = 0; waker; waker = waker->next, i++) {
		if (i && !shows_all && (i >= SHOWN_WAKERS || !is_main_waker(stack, waker))) {
			rest++;
			rest_ns += waker->blocked_ns;
			continue;
		}
		writer_repeat(out, ' ', INDENT);
		write_waker_name(out, waker);
		writer_printf(out, ": %s time%s, after %s\n", units_count(waker->party.count).text,
			      units_plural(waker->party.count),
			      units_duration(waker->blocked_ns).text);
		write_functions(report, waker->key.stack, shows_all ? STACK_PLAIN : STACK_OF_WAKER,
				2 * INDENT);
	}
	if (rest)
		writer_printf(out, "%*sand by %s other%s, after %s\n", INDENT, "",
			      units_count(rest).text, units_plural(rest),
			      units_duration(rest_ns).text);
}

static void write_stack(const struct report *report, const struct wall_stack *stack)
{
	uint64_t sum = wall_times_sum(stack->times), count = stack->party.count;
	enum wall_state state = stack->key.state;
	struct writer *out = report->out;

	paint(report, COLOUR_BOLD);
	writer_printf(out, "%s (%.1f%%) %s", units_duration(sum).text,
		      units_percent(sum, wall_total_ns(report->wall)), wall_state_name(state));
	writer_text(out, stack->waits_for_gil ? " on the GIL" : "");
	paint(report, COLOUR_OFF);
	writer_text(out, ": ");
	write_party(out, stack->key.comm, &stack->party);
	if (state != WALL_SHORT)
		writer_printf(out, ", %s %s%s", units_count(count).text,
			      state == WALL_RUNNING ? "sample" : "time", units_plural(count));
	if (state >= WALL_BLOCKED && report->opts->is_wall)
		writer_printf(out, ", %s of it runnable",
			      units_duration(stack->times.runnable_ns).text);
	if (state == WALL_BLOCKED && stack->times.throttled_ns)
		writer_printf(out, ", %s throttled",
			      units_duration(stack->times.throttled_ns).text);
	if (stack->inherited)
		writer_printf(out, ", %s since before the start",
			      units_count(stack->inherited).text);
	if (stack->unended)
		writer_printf(out, ", %s still waiting at the end",
			      units_count(stack->unended).text);
	if (stack->wakers && !report->opts->is_wall &&
	    (!stack->unended || is_main_waker(stack, stack->wakers))) {
		writer_text(out, has_other_wakers(stack->wakers) ? ", most " : ", ");
		write_waker_name(out, stack->wakers);
	}
	writer_char(out, '\n');
	write_functions(report, stack->key.stack,
			!report->opts->is_wall	? STACK_BRIEF
			: state == WALL_RUNNING ? STACK_WHOLE
						: STACK_PLAIN,
			INDENT);
	if (report->opts->is_wall)
		write_wakers(report, stack);
}

/* The tables before it have shown what was running. */
static void write_brief(const struct report *report)
{
	size_t shown = 0;

	write_threads(report,
		      MIN(report->wall->threads.count - report->wall->idle_threads, BRIEF_THREADS));
	vec_for_each(stack, &report->wall->stacks)
		if ((*stack)->key.state != WALL_RUNNING && !(*stack)->is_idle &&
		    shown++ < BRIEF_STACKS)
			write_stack(report, *stack);
	writer_text(
		report->out,
		"--wall shows more waits, their whole stacks, and what the wakers were doing\n");
}

void wall_view_text(const struct report *report)
{
	const struct wall *wall = report->wall;
	size_t count = wall->stacks.count - (report->opts->shows_idle ? 0 : wall->idle_stacks);
	size_t shown = wall_view_stack_count(report), rest = count - shown;
	uint64_t rest_ns = 0;

	write_totals(report);
	if (!report->opts->is_wall) {
		write_brief(report);
		return;
	}
	write_threads(report, wall_view_thread_count(report));
	for (size_t i = 0; i < count && !report->out->error; i++) {
		if (i < shown) {
			writer_char(report->out, '\n');
			write_stack(report, wall->stacks.items[i]);
		} else {
			rest_ns += wall_times_sum(wall->stacks.items[i]->times);
		}
	}
	if (rest)
		writer_printf(report->out, "\n%s in %s more stack%s%s\n",
			      units_duration(rest_ns).text, units_count(rest).text,
			      units_plural(rest),
			      shown == report->opts->row_limit ? "; --limit 0 shows all" : "");
}
