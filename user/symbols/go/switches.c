// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/go/switches.h"

#define LONGEST_FUNCTION KIB
#define PUSHED_FRAME_SIZE 8

/* A search through one function's code. */
struct scan {
	struct cursor code;
	uint64_t start;
	uint8_t frame_size; /* from Go 1.21 on, some push the frame pointer */
};

static uint64_t here(const struct scan *scan)
{
	return scan->start + scan->code.at;
}

/* Steps over the next place that has them. */
static bool seek(struct scan *scan, const char *bytes)
{
	while (!cursor_skip(&scan->code, bytes))
		if (!cursor_bytes(&scan->code, 1))
			return false;
	return true;
}

static uint8_t take_byte(struct scan *scan)
{
	uint8_t byte;

	cursor_copy(&scan->code, &byte, sizeof(byte));
	return byte;
}

static struct scan scan_of(const struct go_table *table, const struct go_function *function)
{
	struct scan scan = { .start = function->start };

	scan.code = elf_image_read(table->image, function->start,
				   MIN(function->end - function->start, LONGEST_FUNCTION));
	scan.frame_size = cursor_skip(&scan.code, "\x55") ? PUSHED_FRAME_SIZE : 0;
	return scan;
}

/* how is NULL for code that runs on the stack that it was called on. */
static void add(struct go_switches *out, uint64_t start, uint64_t end,
		const struct hy_go_switch *how)
{
	if (out->count < ARRAY_SIZE(out->pieces))
		out->pieces[out->count++] =
			(struct go_piece){ .start = start,
					   .end = end,
					   .has_switched = how,
					   .how = how ? *how : (struct hy_go_switch){ 0 } };
}

/* Its way back, after the call, shows where the current g and curg are. */
static bool read_systemstack(struct scan scan, struct hy_go_switch *saved, struct go_switches *out)
{
	struct scan to_switch = scan;

	if (!seek(&scan, "\x48\x8b\x3f\xff\xd7")) /* mov (%rdi), %rdi; call *%rdi */
		return false;
	if (cursor_skip(&scan.code, "\x64\x48\x8b\x04\x25")) { /* mov %fs:offset, %rax */
		saved->current_at = (int32_t)cursor_u32(&scan.code);
	} else if (cursor_skip(&scan.code,
			       "\x48\xc7\xc1")) { /* mov $offset, %rcx; mov %fs:(%rcx), %rax */
		saved->current_at = (int32_t)cursor_u32(&scan.code);
		cursor_skip(&scan.code, "\x64\x48\x8b\x01");
	}
	if (!cursor_skip(
		    &scan.code,
		    "\x48\x8b\x58\x30\x48\x8b\x83")) /* mov m(%rax), %rbx; mov curg(%rbx), %rax */
		return false;
	saved->curg_at = cursor_u32(&scan.code);
	if (!seek(&scan, "\x48\x8b\x60\x38")) /* mov saved_sp(%rax), %rsp */
		return false;
	/* With a frame pointer, that serves. Else it switches by mov %rbx, %rsp. */
	if (!scan.frame_size && seek(&to_switch, "\x48\x89\xdc")) {
		add(out, scan.start, here(&to_switch), NULL);
		add(out, here(&to_switch), here(&scan), saved);
		add(out, here(&scan), scan.start + scan.code.size, NULL);
	}
	return true;
}

/* It never returns: the goroutine is started again from what is saved here. */
static void read_morestack(struct scan scan, struct hy_go_switch saved, struct go_switches *out)
{
	uint64_t switched;

	/* mov (%rsp), %rax; mov %rax, saved_pc(g); and later, mov saved_sp(%rbx), %rsp */
	if (scan.frame_size || !seek(&scan, "\x48\x8b\x04\x24\x48\x89") || !take_byte(&scan) ||
	    take_byte(&scan) != HY_GO_SAVED_PC || !seek(&scan, "\x48\x8b\x63\x38"))
		return;
	switched = here(&scan);
	saved.way = HY_GO_BY_SAVED_CALLER;
	add(out, scan.start, switched, NULL);
	add(out, switched, scan.start + scan.code.size, &saved);
}

/* The end of an instruction on %rsi and a slot of the stack. Gives the slot's offset. */
static bool take_slot(struct scan *scan, uint8_t *offset)
{
	*offset = 0;
	if (cursor_skip(&scan->code, "\x34\x24"))
		return true;
	if (!cursor_skip(&scan->code, "\x74\x24"))
		return false;
	*offset = take_byte(scan);
	return true;
}

/* saved is NULL if it is not known. A callback can move the goroutine's stack, and so its frame. */
static void read_asmcgocall(struct scan scan, struct hy_go_switch *saved, struct go_switches *out)
{
	static const char leave[] = "\x48\x89\xf4";	 /* mov %rsi, %rsp */
	static const char load_g[] = "\x48\x8b\x7c\x24"; /* mov g_at(%rsp), %rdi */
	struct hy_go_switch how = { .way = HY_GO_BY_DEPTH, .frame_size = scan.frame_size };
	uint64_t switched, in_call;
	uint8_t depth_at;

	if (!seek(&scan, "\x48\x8b\x66\x38")) /* mov saved_sp(%rsi), %rsp */
		return;
	switched = here(&scan);
	if (!seek(&scan, load_g))
		return;
	in_call = here(&scan) - strlen(load_g) - 1;
	how.g_at = take_byte(&scan);
	/* mov stack_end(%rdi), %rsi; sub depth_at(%rsp), %rsi */
	if (!cursor_skip(&scan.code, "\x48\x8b\x77\x08\x48\x2b") ||
	    !take_slot(&scan, &how.depth_at) || !seek(&scan, leave))
		return;
	if (!scan.frame_size)
		add(out, scan.start, switched, NULL);
	if (!scan.frame_size && saved)
		add(out, switched, in_call, saved);
	add(out, in_call, here(&scan), &how);
	/* The same again for a caller that is on the thread's stack: mov depth_at(%rsp), %rsi */
	while (seek(&scan, "\x48\x8b")) {
		in_call = here(&scan) - 3;
		if (take_slot(&scan, &depth_at) && depth_at == how.depth_at &&
		    cursor_skip(&scan.code, leave))
			add(out, in_call, here(&scan), &how);
	}
}

static struct scan scan_named(const struct go_table *table, const char *name)
{
	struct go_function function;

	for (uint64_t i = 0; i < table->count; i++)
		if (go_table_function(table, i, &function) && function.flags & GO_WRITES_SP &&
		    !strcmp(function.name, name))
			return scan_of(table, &function);
	return (struct scan){ .code.failed = true };
}

void go_switches_find(const struct go_table *table, struct go_switches *out)
{
	struct hy_go_switch saved = { .way = HY_GO_BY_SAVED_FRAME };
	bool knows_curg;

	*out = (struct go_switches){ 0 };
	if (table->image->abi->machine != EM_X86_64)
		return;
	knows_curg = read_systemstack(scan_named(table, "runtime.systemstack"), &saved, out);
	if (knows_curg)
		read_morestack(scan_named(table, "runtime.morestack"), saved, out);
	read_asmcgocall(scan_named(table, "runtime.asmcgocall"), knows_curg ? &saved : NULL, out);
}
