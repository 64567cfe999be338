// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/side_load.h"

#include <bpf/bpf.h>
#include <pthread.h>

#include "base/buf.h"
#include "base/macros.h"

struct side_load {
	const struct bpf_program *program;
	/* Copies, since libbpf frees its own when it pleases. */
	struct bpf_prog_load_opts opts;
	struct buf code, functions, lines;
	pthread_t thread;
	bool has_started;
	int result; /* a descriptor, or a negative errno */
};

/* libbpf's handlers are global, and are given no context. */
static __thread struct side_load *current;

static void *verify(void *context)
{
	struct side_load *load = context;

	load->result = bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, bpf_program__name(load->program),
				     "GPL", (const struct bpf_insn *)load->code.data,
				     load->code.size / sizeof(struct bpf_insn), &load->opts);
	return NULL;
}

static bool start(struct side_load *load, const struct bpf_prog_load_opts *opts)
{
	buf_add(&load->code, bpf_program__insns(load->program),
		bpf_program__insn_cnt(load->program) * sizeof(struct bpf_insn));
	buf_add(&load->functions, opts->func_info,
		(size_t)opts->func_info_cnt * opts->func_info_rec_size);
	buf_add(&load->lines, opts->line_info,
		(size_t)opts->line_info_cnt * opts->line_info_rec_size);
	load->opts = *opts;
	load->opts.sz = sizeof(load->opts); /* the library may be newer than its header */
	load->opts.func_info = load->functions.data;
	load->opts.line_info = load->lines.data;
	load->has_started = !load->code.failed && !load->functions.failed && !load->lines.failed &&
			    !pthread_create(&load->thread, NULL, verify, load);
	return load->has_started;
}

/* libbpf calls this once the program is relocated, just before it would load it. */
static int take_program(struct bpf_program *program, struct bpf_prog_load_opts *opts,
			UNUSED long cookie)
{
	struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
				      { .code = BPF_JMP | BPF_EXIT } };

	if (!current || program != current->program || !opts->func_info || !opts->line_info ||
	    opts->fd_array || !start(current, opts))
		return 0;
	opts->func_info = opts->line_info = NULL;
	opts->func_info_cnt = opts->line_info_cnt = 0;
	return bpf_program__set_insns(program, nothing, ARRAY_SIZE(nothing));
}

static void register_handler(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, opts, .prog_prepare_load_fn = take_program);

	libbpf_register_prog_handler("perf_event", BPF_PROG_TYPE_PERF_EVENT, 0, &opts);
}

void side_load_prepare(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_handler);
}

int side_load_object(struct bpf_object_skeleton *skeleton, const struct bpf_program *program,
		     int *fd)
{
	struct side_load load = { .program = program };
	int ret;

	current = &load;
	ret = bpf_object__load_skeleton(skeleton);
	current = NULL;
	*fd = -1;
	if (load.has_started) {
		pthread_join(load.thread, NULL);
		*fd = MAX(load.result, -1);
		ret = ret ?: MIN(load.result, 0);
	}
	buf_deinit(&load.code);
	buf_deinit(&load.functions);
	buf_deinit(&load.lines);
	return ret;
}
