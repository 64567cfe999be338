// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

/* The C library keeps the first few for itself, and so has another SIGRTMIN. */
#define FIRST_REAL_TIME 32
#define SIGNALS 64
/* It hides this one too. */
#define SA_RESTORER 0x04000000

const struct constant mask_operations[] = {
	NAMED(SIG_BLOCK), NAMED(SIG_UNBLOCK), NAMED(SIG_SETMASK), { 0 }
};

static void put_short_name(const struct arg *arg, int number)
{
	if (number == FIRST_REAL_TIME)
		put_text(arg, "RTMIN");
	else if (number > FIRST_REAL_TIME)
		buf_printf(arg->out, "RT_%d", number - FIRST_REAL_TIME);
	else
		put_text(arg, number == SIGIO ? "IO" : sigabbrev_np(number));
}

void put_signal(const struct arg *arg, int number)
{
	if (number < 1 || number > SIGNALS) {
		put_signed(arg, number);
		return;
	}
	put_text(arg, "SIG");
	put_short_name(arg, number);
}

void print_signal(const struct arg *arg)
{
	put_signal(arg, arg->value);
}

void print_returned_signal(const struct arg *arg)
{
	print_size(arg);
	put_text(arg, " (");
	print_signal(arg);
	put_text(arg, ")");
}

/* A set that has most signals is written as those that it lacks. */
static void put_signal_set(const struct arg *arg, uint64_t set)
{
	bool is_inverted = __builtin_popcountll(set) >= SIGNALS * 2 / 3;

	put_text(arg, is_inverted ? "~[" : "[");
	for (uint64_t left = is_inverted ? ~set : set; left;) {
		put_short_name(arg, __builtin_ctzll(left) + 1);
		left &= left - 1;
		put_text(arg, left ? " " : "");
	}
	put_text(arg, "]");
}

void print_signal_set(const struct arg *arg)
{
	put_signal_set(arg, piece_unsigned(arg->data, 0, SIGSET_SIZE));
}

void print_signal_set_holder(const struct arg *arg)
{
	struct piece set = arg_bytes(arg, arg_word_at(arg, 0));

	put_text(arg, "{sigmask=");
	if (set.data)
		put_signal_set(arg, piece_unsigned(set, 0, SIGSET_SIZE));
	else
		put_address(arg, arg_word_at(arg, 0));
	buf_printf(arg->out, ", sigsetsize=%" PRIu64 "}", arg_word_at(arg, 1));
}

void print_signal_frame(const struct arg *arg)
{
	struct piece set = pieces_find(arg->call->at_entry, HY_PIECE_BYTES, arg->tag, ANY_ADDRESS);

	if (!set.data)
		return;
	put_text(arg, "{mask=");
	put_signal_set(arg, piece_unsigned(set, 0, SIGSET_SIZE));
	put_text(arg, "}");
}

/* The kernel's struct: the handler, the flags, the restorer and the mask. */
void print_signal_action(const struct arg *arg)
{
	static const struct constant flags[] = { NAMED(SA_RESTORER),  NAMED(SA_ONSTACK),
						 NAMED(SA_RESTART),   NAMED(SA_INTERRUPT),
						 NAMED(SA_NODEFER),   NAMED(SA_RESETHAND),
						 NAMED(SA_SIGINFO),   NAMED(SA_NOCLDSTOP),
						 NAMED(SA_NOCLDWAIT), { 0 } };
	uint64_t handler = arg_word_at(arg, 0);

	put_text(arg, "{sa_handler=");
	if (handler == (uintptr_t)SIG_DFL || handler == (uintptr_t)SIG_IGN)
		put_text(arg, handler == (uintptr_t)SIG_DFL ? "SIG_DFL" : "SIG_IGN");
	else
		put_hex(arg, handler);
	put_text(arg, ", sa_mask=");
	put_signal_set(arg, piece_unsigned(arg->data, 3UL * arg->word, SIGSET_SIZE));
	put_text(arg, ", sa_flags=");
	put_flags(arg, flags, arg_word_at(arg, 1));
	if (arg_word_at(arg, 1) & SA_RESTORER) {
		put_text(arg, ", sa_restorer=");
		put_address(arg, arg_word_at(arg, 2));
	}
	put_text(arg, "}");
}

void print_signal_stack(const struct arg *arg)
{
	static const struct constant flags[] = { NAMED(SS_ONSTACK), NAMED(SS_DISABLE), { 0 } };

	put_text(arg, "{ss_sp=");
	put_address(arg, arg_word_at(arg, 0));
	put_text(arg, ", ss_flags=");
	put_flags(arg, flags, (uint32_t)arg_word_at(arg, 1));
	buf_printf(arg->out, ", ss_size=%" PRIu64 "}", arg_word_at(arg, 2));
}

static const struct constant senders[] = { NAMED(SI_USER),  NAMED(SI_KERNEL), NAMED(SI_QUEUE),
					   NAMED(SI_TIMER), NAMED(SI_MESGQ),  NAMED(SI_ASYNCIO),
					   NAMED(SI_SIGIO), NAMED(SI_TKILL),  { 0 } };

/* The codes with which the kernel tells why it sent the signal; NULL if that has none. */
static const struct constant *causes_of(int signal)
{
	static const struct constant child[] = { NAMED(CLD_EXITED),
						 NAMED(CLD_KILLED),
						 NAMED(CLD_DUMPED),
						 NAMED(CLD_TRAPPED),
						 NAMED(CLD_STOPPED),
						 NAMED(CLD_CONTINUED),
						 { 0 } };
	static const struct constant access[] = {
		NAMED(SEGV_MAPERR), NAMED(SEGV_ACCERR), NAMED(SEGV_PKUERR), { 0 }
	};
	static const struct constant bus[] = {
		NAMED(BUS_ADRALN), NAMED(BUS_ADRERR), NAMED(BUS_OBJERR), { 0 }
	};
	static const struct constant instruction[] = {
		NAMED(ILL_ILLOPC), NAMED(ILL_ILLOPN), NAMED(ILL_PRVOPC), { 0 }
	};
	static const struct constant arithmetic[] = { NAMED(FPE_INTDIV), NAMED(FPE_INTOVF),
						      NAMED(FPE_FLTDIV), NAMED(FPE_FLTOVF),
						      NAMED(FPE_FLTINV), { 0 } };
	static const struct constant trap[] = { NAMED(TRAP_BRKPT), NAMED(TRAP_TRACE), { 0 } };
	static const struct constant *const causes[] = {
		[SIGCHLD] = child,	[SIGSEGV] = access,    [SIGBUS] = bus,
		[SIGILL] = instruction, [SIGFPE] = arithmetic, [SIGTRAP] = trap,
	};

	return (size_t)signal < ARRAY_SIZE(causes) ? causes[signal] : NULL;
}

/* `details` is the union of a siginfo_t. */
static void put_child_details(const struct arg *details, int code)
{
	int status = piece_signed(details->data, 8, 4);
	size_t times = ALIGN_UP(12, details->word) / details->word;

	put_text(details, ", si_status=");
	if (code == CLD_EXITED)
		put_signed(details, status);
	else
		put_signal(details, status);
	for (size_t i = 0; i < 2; i++) {
		uint64_t ticks = arg_word_at(details, times + i);

		buf_printf(details->out, ", si_%ctime=%" PRIu64, "us"[i], ticks);
		if (ticks)
			buf_printf(details->out, " /* %" PRIu64 ".%02" PRIu64 " s */", ticks / 100,
				   ticks % 100);
	}
}

void print_signal_info(const struct arg *arg)
{
	int signal = piece_signed(arg->data, 0, 4), code = piece_signed(arg->data, 8, 4);
	const struct constant *causes = code > 0 && code != SI_KERNEL ? causes_of(signal) : NULL;
	size_t start = ALIGN_UP(12, arg->word);
	struct arg details = *arg;

	if (!signal) {
		put_text(arg, "{}");
		return;
	}
	details.data = piece_part(arg->data, start, arg->data.size - start);
	put_text(arg, "{si_signo=");
	put_signal(arg, signal);
	put_text(arg, ", si_code=");
	put_choice(arg, causes ?: senders, code);
	if (code == SI_TIMER)
		buf_printf(arg->out, ", si_timerid=%" PRId64 ", si_overrun=%" PRId64,
			   piece_signed(details.data, 0, 4), piece_signed(details.data, 4, 4));
	else if ((code <= 0 && code != SI_SIGIO) || (causes && signal == SIGCHLD))
		buf_printf(arg->out, ", si_pid=%" PRId64 ", si_uid=%" PRIu64,
			   piece_signed(details.data, 0, 4), piece_unsigned(details.data, 4, 4));
	if (causes && signal == SIGCHLD) {
		put_child_details(&details, code);
	} else if (causes) {
		put_text(arg, ", si_addr=");
		put_address(arg, arg_word_at(&details, 0));
	} else if (code == SI_QUEUE || code == SI_TIMER) {
		buf_printf(arg->out,
			   ", si_int=%" PRId64 ", si_ptr=", piece_signed(details.data, 8, 4));
		put_address(arg, piece_unsigned(details.data, 8, arg->word));
	} else if (signal == SIGSYS && code > 0 && code != SI_KERNEL) {
		buf_printf(arg->out, ", si_syscall=%" PRId64,
			   piece_signed(details.data, arg->word, 4));
	}
	put_text(arg, "}");
}
