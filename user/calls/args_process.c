// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

#include <inttypes.h>
#include <linux/sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#ifdef __x86_64__
#include <asm/prctl.h>
#endif

const struct constant clone_flags[] = { NAMED(CLONE_VM),
					NAMED(CLONE_FS),
					NAMED(CLONE_FILES),
					NAMED(CLONE_SIGHAND),
					NAMED(CLONE_PIDFD),
					NAMED(CLONE_PTRACE),
					NAMED(CLONE_VFORK),
					NAMED(CLONE_PARENT),
					NAMED(CLONE_THREAD),
					NAMED(CLONE_NEWNS),
					NAMED(CLONE_SYSVSEM),
					NAMED(CLONE_SETTLS),
					NAMED(CLONE_PARENT_SETTID),
					NAMED(CLONE_CHILD_CLEARTID),
					NAMED(CLONE_UNTRACED),
					NAMED(CLONE_CHILD_SETTID),
					NAMED(CLONE_NEWCGROUP),
					NAMED(CLONE_NEWUTS),
					NAMED(CLONE_NEWIPC),
					NAMED(CLONE_NEWUSER),
					NAMED(CLONE_NEWPID),
					NAMED(CLONE_NEWNET),
					NAMED(CLONE_IO),
					NAMED(CLONE_NEWTIME),
					NAMED(CLONE_CLEAR_SIGHAND),
					NAMED(CLONE_INTO_CGROUP),
					{ 0 } };
const struct constant wait_options[] = { NAMED(WNOHANG),    NAMED(WEXITED),	NAMED(WSTOPPED),
					 NAMED(WCONTINUED), NAMED(WNOWAIT),	NAMED(__WCLONE),
					 NAMED(__WALL),	    NAMED(__WNOTHREAD), { 0 } };
const struct constant wait_kinds[] = { NAMED(P_ALL),
				       NAMED(P_PID),
				       NAMED(P_PGID),
				       /* Newer than the oldest C library that will do. */
				       { 3, "P_PIDFD" },
				       { 0 } };
const struct constant resources[] = { NAMED(RLIMIT_CPU),
				      NAMED(RLIMIT_FSIZE),
				      NAMED(RLIMIT_DATA),
				      NAMED(RLIMIT_STACK),
				      NAMED(RLIMIT_CORE),
				      NAMED(RLIMIT_RSS),
				      NAMED(RLIMIT_NPROC),
				      NAMED(RLIMIT_NOFILE),
				      NAMED(RLIMIT_MEMLOCK),
				      NAMED(RLIMIT_AS),
				      NAMED(RLIMIT_LOCKS),
				      NAMED(RLIMIT_SIGPENDING),
				      NAMED(RLIMIT_MSGQUEUE),
				      NAMED(RLIMIT_NICE),
				      NAMED(RLIMIT_RTPRIO),
				      NAMED(RLIMIT_RTTIME),
				      { 0 } };
const struct constant usage_owners[] = {
	NAMED(RUSAGE_SELF), NAMED(RUSAGE_CHILDREN), NAMED(RUSAGE_THREAD), { 0 }
};
const struct constant priority_kinds[] = {
	NAMED(PRIO_PROCESS), NAMED(PRIO_PGRP), NAMED(PRIO_USER), { 0 }
};
const struct constant scheduling_policies[] = { { SCHED_NORMAL, "SCHED_OTHER" },
						NAMED(SCHED_FIFO),
						NAMED(SCHED_RR),
						NAMED(SCHED_BATCH),
						NAMED(SCHED_IDLE),
						NAMED(SCHED_DEADLINE),
						{ 0 } };
const struct constant prctl_options[] = { NAMED(PR_SET_PDEATHSIG),
					  NAMED(PR_GET_PDEATHSIG),
					  NAMED(PR_GET_DUMPABLE),
					  NAMED(PR_SET_DUMPABLE),
					  NAMED(PR_GET_KEEPCAPS),
					  NAMED(PR_SET_KEEPCAPS),
					  NAMED(PR_SET_NAME),
					  NAMED(PR_GET_NAME),
					  NAMED(PR_GET_SECCOMP),
					  NAMED(PR_SET_SECCOMP),
					  NAMED(PR_CAPBSET_READ),
					  NAMED(PR_CAPBSET_DROP),
					  NAMED(PR_GET_SECUREBITS),
					  NAMED(PR_SET_SECUREBITS),
					  NAMED(PR_SET_TIMERSLACK),
					  NAMED(PR_GET_TIMERSLACK),
					  NAMED(PR_SET_MM),
					  NAMED(PR_SET_PTRACER),
					  NAMED(PR_SET_CHILD_SUBREAPER),
					  NAMED(PR_GET_CHILD_SUBREAPER),
					  NAMED(PR_SET_NO_NEW_PRIVS),
					  NAMED(PR_GET_NO_NEW_PRIVS),
					  NAMED(PR_SET_THP_DISABLE),
					  NAMED(PR_GET_THP_DISABLE),
					  NAMED(PR_CAP_AMBIENT),
					  NAMED(PR_SET_VMA),
					  { 0 } };

static const struct call_variant prctl_items[] = {
	{ PR_SET_NAME, .args = { STRING } },
	{ PR_GET_NAME,
	  .args = { TYPE(print_string, .shape = SHAPE_STRING, .moments = ARG_OUTPUT) } },
	{ PR_SET_PDEATHSIG, .args = { TYPE(print_signal) } },
	{ PR_GET_PDEATHSIG, .args = { INT_OUT } },
	{ .match = PR_GET_DUMPABLE },
	{ PR_SET_DUMPABLE, .args = { SIZE } },
	{ .match = PR_GET_KEEPCAPS },
	{ PR_SET_KEEPCAPS, .args = { SIZE } },
	{ PR_CAPBSET_READ, .args = { SIZE } },
	{ PR_CAPBSET_DROP, .args = { SIZE } },
	{ PR_SET_TIMERSLACK, .args = { SIZE } },
	{ PR_SET_CHILD_SUBREAPER, .args = { SIZE } },
	{ PR_SET_NO_NEW_PRIVS, .args = { SIZE, HEX, HEX, HEX } },
};

const struct call_variants prctl_variants = VARIANTS(0, UINT32_MAX, prctl_items);

const struct constant arch_prctl_codes[] = {
#ifdef __x86_64__
	NAMED(ARCH_SET_FS),
	NAMED(ARCH_GET_FS),
	NAMED(ARCH_SET_GS),
	NAMED(ARCH_GET_GS),
#endif
	{ 0 }
};

/* What the kernel copied to the new program's stack, if some of the old one's could not be read. */
static struct piece from_new_program(const struct arg *arg, enum hy_piece_kind kind,
				     uint64_t address)
{
	if (!(arg->call->flags & HY_CALL_NEW_PROGRAM))
		return (struct piece){ 0 };
	return pieces_find(arg->call->at_exit, kind, HY_TAG_INPUT, address);
}

struct piece program_path(const struct arg *arg)
{
	return arg->data.data ? arg->data : from_new_program(arg, HY_PIECE_STRING, ANY_ADDRESS);
}

void print_program(const struct arg *arg)
{
	put_string(arg, program_path(arg), arg->value);
}

struct argv {
	struct piece pointers, count;
	unsigned int word;
};

static struct argv new_argv(const struct arg *arg)
{
	struct piece pointers = from_new_program(arg, HY_PIECE_BYTES, ANY_ADDRESS);

	/* The new program need not have the old one's size of word, but its stack's place tells. */
	return (struct argv){ pointers, from_new_program(arg, HY_PIECE_COUNT, ANY_ADDRESS),
			      pointers.address >> 32 ? 8 : 4 };
}

/* The interpreter of a script replaces the first argument with several, and keeps the rest. */
static struct piece copied_argument(const struct arg *arg, uint64_t index, uint64_t count)
{
	struct argv argv = new_argv(arg);
	uint64_t new_count = piece_unsigned(argv.count, 0, 8);

	if (new_count < count || (!index && new_count != count))
		return (struct piece){ 0 };
	return from_new_program(
		arg, HY_PIECE_STRING,
		piece_unsigned(argv.pointers, (index + new_count - count) * argv.word, argv.word));
}

void print_argv(const struct arg *arg)
{
	struct piece pointers = arg_bytes(arg, arg->value);
	struct piece counted = call_piece(arg->call, HY_PIECE_COUNT, HY_TAG_INPUT, arg->value);
	uint64_t count = piece_unsigned(counted, 0, 8), known = pointers.size / arg->word;

	if (!pointers.data && (!counted.data || count)) {
		put_address(arg, arg->value);
		return;
	}
	put_text(arg, "[");
	for (uint64_t i = 0; i < known; i++) {
		uint64_t address = piece_unsigned(pointers, i * arg->word, arg->word);
		struct piece string = call_piece(arg->call, HY_PIECE_STRING, HY_TAG_INPUT, address);

		put_text(arg, i ? ", " : "");
		put_string(arg,
			   !string.data && counted.data ? copied_argument(arg, i, count) : string,
			   address);
	}
	put_text(arg, !counted.data || count > known ? ", ...]" : "]");
}

void print_environment(const struct arg *arg)
{
	uint64_t count = piece_unsigned(arg->data, 0, 8);

	put_address(arg, arg->value);
	buf_printf(arg->out, " /* %" PRIu64 " var%s */", count, count == 1 ? "" : "s");
}

static void print_clone_request(const struct arg *arg)
{
	uint32_t flags = arg->value & ~CSIGNAL, signal = arg->value & CSIGNAL;

	if (flags || !signal)
		put_flags(arg, clone_flags, flags);
	put_text(arg, flags && signal ? "|" : "");
	if (signal)
		put_signal(arg, signal);
}

/* The kernel stores there what it also returns. */
static bool stores_parent_tid(const struct arg *arg, uint64_t flags)
{
	return flags & CLONE_PARENT_SETTID && arg->call->has_exit && call_result(arg->call) > 0;
}

static void print_parent_tid(const struct arg *arg)
{
	if (stores_parent_tid(arg, arg->call->values[0]))
		buf_printf(arg->out, "[%" PRId64 "]", call_result(arg->call));
	else
		print_address(arg);
}

static bool has_parent_tid(const struct arg *arg)
{
	return arg->call->values[0] & (CLONE_PARENT_SETTID | CLONE_PIDFD);
}

static bool has_tls(const struct arg *arg)
{
	return arg->call->values[0] & CLONE_SETTLS;
}

static bool has_child_tid(const struct arg *arg)
{
	return arg->call->values[0] & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID);
}

/* x86-64 has the last two registers the other way round. */
static void print_tls(const struct arg *arg)
{
	put_address(arg, arg->call->values[arg->call->abi == HY_ABI_X86_64 ? 4 : 3]);
}

static void print_child_tid(const struct arg *arg)
{
	put_address(arg, arg->call->values[arg->call->abi == HY_ABI_X86_64 ? 3 : 4]);
}

const struct arg_type clone_stack = { print_address, .label = "child_stack=", .place = 2 };
const struct arg_type clone_request = { print_clone_request, .label = "flags=", .place = 1 };
const struct arg_type clone_parent_tid = { print_parent_tid, has_parent_tid,
					   .label = "parent_tid=", .place = 3,
					   .prints_late = true };
const struct arg_type clone_tls = { print_tls, has_tls, .label = "tls=" };
const struct arg_type clone_child_tid = { print_child_tid, has_child_tid,
					  .label = "child_tidptr=" };

static void put_address_if(const struct arg *arg, bool applies, const char *label, uint64_t address)
{
	if (!applies)
		return;
	put_text(arg, label);
	put_address(arg, address);
}

void print_clone_arguments(const struct arg *arg)
{
	struct clone_args request = { 0 };

	if (arg->data.size)
		memcpy(&request, arg->data.data, MIN(arg->data.size, sizeof(request)));
	put_text(arg, "{flags=");
	put_flags(arg, clone_flags, request.flags);
	put_address_if(arg, request.flags & CLONE_PIDFD, ", pidfd=", request.pidfd);
	put_address_if(arg, request.flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID),
		       ", child_tid=", request.child_tid);
	put_address_if(arg, request.flags & CLONE_PARENT_SETTID,
		       ", parent_tid=", request.parent_tid);
	put_text(arg, ", exit_signal=");
	put_signal(arg, request.exit_signal);
	put_address_if(arg, true, ", stack=", request.stack);
	put_text(arg, ", stack_size=");
	put_hex(arg, request.stack_size);
	put_address_if(arg, request.flags & CLONE_SETTLS, ", tls=", request.tls);
	if (request.flags & CLONE_INTO_CGROUP)
		buf_printf(arg->out, ", cgroup=%llu", request.cgroup);
	put_text(arg, "}");
	if (stores_parent_tid(arg, request.flags))
		buf_printf(arg->out, " => {parent_tid=[%" PRId64 "]}", call_result(arg->call));
}

void print_wait_status(const struct arg *arg)
{
	int status = piece_signed(arg->data, 0, sizeof(int));

	/* With no child to tell of, the kernel leaves it alone. */
	if (!call_result(arg->call)) {
		print_address(arg);
	} else if (WIFEXITED(status)) {
		buf_printf(arg->out, "[{WIFEXITED(s) && WEXITSTATUS(s) == %d}]",
			   WEXITSTATUS(status));
	} else if (WIFCONTINUED(status)) {
		put_text(arg, "[{WIFCONTINUED(s)}]");
	} else if (WIFSTOPPED(status)) {
		put_text(arg, "[{WIFSTOPPED(s) && WSTOPSIG(s) == ");
		put_signal(arg, WSTOPSIG(status));
		put_text(arg, "}]");
	} else {
		put_text(arg, "[{WIFSIGNALED(s) && WTERMSIG(s) == ");
		put_signal(arg, WTERMSIG(status));
		put_text(arg, WCOREDUMP(status) ? " && WCOREDUMP(s)}]" : "}]");
	}
}

void print_usage(const struct arg *arg)
{
	buf_printf(arg->out,
		   "{ru_utime={tv_sec=%" PRId64 ", tv_usec=%" PRId64 "}, ru_stime={tv_sec=%" PRId64
		   ", tv_usec=%" PRId64 "}, ...}",
		   arg_long_at(arg, 0), arg_long_at(arg, 1), arg_long_at(arg, 2),
		   arg_long_at(arg, 3));
}

void print_child_usage(const struct arg *arg)
{
	if (call_result(arg->call))
		print_usage(arg);
	else
		print_address(arg);
}

void print_limit(const struct arg *arg)
{
	size_t size = arg_type_size(arg->type, arg->word) / 2;

	for (size_t i = 0; i < 2; i++) {
		uint64_t limit = piece_unsigned(arg->data, i * size, size);

		put_text(arg, i ? ", rlim_max=" : "{rlim_cur=");
		if (piece_signed(arg->data, i * size, size) == -1)
			put_text(arg, size == 8 ? "RLIM64_INFINITY" : "RLIM_INFINITY");
		else if (limit > KIB && limit % KIB == 0)
			buf_printf(arg->out, "%llu*1024", limit / KIB);
		else
			put_unsigned(arg, limit);
	}
	put_text(arg, "}");
}

void print_system_name(const struct arg *arg)
{
	const size_t size = sizeof(((struct utsname *)NULL)->sysname);

	put_text(arg, "{sysname=");
	put_string(arg, piece_part(arg->data, 0, size), 0);
	put_text(arg, ", nodename=");
	put_string(arg, piece_part(arg->data, size, size), 0);
	put_text(arg, ", ...}");
}

void print_system_info(const struct arg *arg)
{
	static const char *const amounts[] = { "totalram",  "freeram",	 "sharedram",
					       "bufferram", "totalswap", "freeswap" };

	buf_printf(arg->out, "{uptime=%" PRId64 ", loads=[%" PRIu64 ", %" PRIu64 ", %" PRIu64 "]",
		   arg_long_at(arg, 0), arg_word_at(arg, 1), arg_word_at(arg, 2),
		   arg_word_at(arg, 3));
	for (size_t i = 0; i < ARRAY_SIZE(amounts); i++)
		buf_printf(arg->out, ", %s=%" PRIu64, amounts[i], arg_word_at(arg, 4 + i));
	buf_printf(arg->out,
		   ", procs=%u, totalhigh=%" PRIu64 ", freehigh=%" PRIu64 ", mem_unit=%u}",
		   (uint16_t)arg_word_at(arg, 10), arg_word_at(arg, 11), arg_word_at(arg, 12),
		   (uint32_t)arg_word_at(arg, 13));
}

void print_cpu_set(const struct arg *arg)
{
	const char *separator = "";

	put_text(arg, "[");
	for (size_t cpu = 0; cpu < 8 * arg->data.size; cpu++) {
		if (!(arg->data.data[cpu / 8] >> cpu % 8 & 1))
			continue;
		put_text(arg, separator);
		put_unsigned(arg, cpu);
		separator = " ";
	}
	put_text(arg, "]");
}

static void print_id(const struct arg *arg)
{
	put_unsigned(arg, piece_unsigned(arg->data, 0, sizeof(gid_t)));
}

void print_ids(const struct arg *arg)
{
	put_array(arg, arg_count(arg), sizeof(gid_t), print_id);
}
