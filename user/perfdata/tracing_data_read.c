// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/tracing_data_read.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/cursor.h"

#define MAGIC "\027\010\104tracing"
#define TRIAL_CPU_SECONDS 5

static void parse_formats(struct cursor *in, const char *system, struct tep_handle *tep)
{
	for (uint32_t count = cursor_u32(in); count && !in->failed; count--) {
		uint64_t size = cursor_u64(in);
		const char *text = cursor_bytes(in, size);

		/* A format that the library cannot print still gives its fields. */
		if (text && size <= TRACING_DATA_MAX_FORMAT_SIZE)
			tep_parse_event(tep, text, size, system);
	}
}

/* Lines such as: 0xffffffff82a1b2c3 : "text" */
static void parse_kernel_strings(struct cursor *in, struct tep_handle *tep)
{
	uint32_t size = cursor_u32(in);
	const char *bytes = cursor_bytes(in, size);
	AUTO_FREE char *text = bytes && size ? strndup(bytes, size) : NULL;

	if (text)
		tep_parse_printk_formats(tep, text);
}

static void parse_all(struct cursor *in, struct tep_handle *tep)
{
	const char *magic = cursor_bytes(in, strlen(MAGIC));

	if (!magic || memcmp(magic, MAGIC, strlen(MAGIC))) {
		*in = (struct cursor){ .failed = true };
		return;
	}
	cursor_text(in);     /* the version */
	cursor_bytes(in, 6); /* byte order, size of a long, page size */
	tep_set_long_size(tep, sizeof(long));
	tep_set_file_bigendian(tep, tep_is_bigendian());
	tep_set_local_bigendian(tep, tep_is_bigendian());
	for (int i = 0; i < 2; i++) { /* header_page and header_event */
		cursor_text(in);
		cursor_bytes(in, cursor_u64(in));
	}
	parse_formats(in, "ftrace", tep);
	for (uint32_t count = cursor_u32(in); count && !in->failed; count--)
		parse_formats(in, cursor_text(in), tep);
	cursor_bytes(in, cursor_u32(in)); /* kallsyms */
	parse_kernel_strings(in, tep);
}

static _Noreturn void run_trial(struct cursor in, struct tep_handle *tep, int done_fd)
{
	struct rlimit cpu = { TRIAL_CPU_SECONDS, TRIAL_CPU_SECONDS };

	/* If it crashes, it leaves no message and no core. */
	close(STDERR_FILENO);
	prctl(PR_SET_DUMPABLE, 0);
	setrlimit(RLIMIT_CPU, &cpu);
	parse_all(&in, tep);
	tep_free(tep);
	_exit(write(done_fd, "", 1) != 1);
}

/* Returns 1 if parsing comes to an end, or 0 if not. A pipe tells, since SIGCHLD may be ignored. */
static int survives_trial(struct cursor in, struct tep_handle *tep)
{
	int ends[2], ret;
	pid_t child;
	char byte;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	child = fork();
	if (!child)
		run_trial(in, tep, ends[1]);
	ret = child < 0 ? -errno : 0;
	close(ends[1]);
	if (child > 0) {
		ret = TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) == 1;
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	}
	close(ends[0]);
	return ret;
}

int tracing_data_parse(const void *data, size_t size, bool is_trusted, struct tep_handle **out,
		       struct error *err)
{
	struct cursor in = cursor_over(data, size);
	struct tep_handle *tep = tep_alloc();
	int ret;

	if (!tep)
		return error_no_memory(err);
	tep_set_loglevel(TEP_LOG_NONE);
	ret = is_trusted ? 1 : survives_trial(in, tep);
	if (ret > 0)
		parse_all(&in, tep);
	if (ret > 0 && !in.failed) {
		*out = tep;
		return 0;
	}
	tep_free(tep);
	if (ret < 0)
		return error_sys(err, ret,
				 "cannot start a process to check the tracepoint formats");
	if (!ret)
		return error_set(err, -EBADMSG, "a tracepoint format is corrupt");
	return error_set(err, -EBADMSG, "the tracepoint formats are corrupt at their byte %zu",
			 in.at);
}
