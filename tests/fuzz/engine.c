// SPDX-License-Identifier: GPL-2.0-or-later
/* A target under libFuzzer, until it has used $FUZZ_SECONDS of CPU time. */
#include <pthread.h>
#include <sanitizer/common_interface_defs.h>
#include <signal.h>
#include <sys/times.h>

#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static long budget_seconds;

static long cpu_seconds(void)
{
	struct tms used;

	times(&used);
	return (used.tms_utime + used.tms_stime + used.tms_cutime + used.tms_cstime) /
	       sysconf(_SC_CLK_TCK);
}

/* hytrace tries tracepoint formats in a child, whose crash is an answer and not a finding. */
static void leave_child_unwatched(void)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };

	__sanitizer_set_death_callback(NULL);
	__sanitizer_set_report_fd((void *)STDERR_FILENO);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		signal(fatal[i], SIG_DFL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!budget_seconds) {
		budget_seconds = MAX(atol(getenv("FUZZ_SECONDS") ?: "600"), 1);
		pthread_atfork(NULL, NULL, leave_child_unwatched);
		fuzz_begin();
	}
	fuzz_one(data, size);
	/* At this signal libFuzzer prints its totals, and exits before the next input. */
	if (cpu_seconds() >= budget_seconds)
		raise(SIGUSR1);
	return 0;
}
