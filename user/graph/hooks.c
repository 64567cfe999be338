// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/hooks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <signal.h>
#include <string.h>

#include "base/log.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "base/units.h"
#include "hytrace/control.h"
#include "sys/bpf_ring.h"
#include "types/preempt_count.h"

#include <graph.skel.h>

/* Calls, of all tasks together, whose returns an fprobe is to follow at once. */
#define RETURNS_FOLLOWED 8192
#define RECORDS_PER_RELEASE 1024

struct hooks {
	struct graph_kernel *kernel;
	struct graph_bpf *skeleton;
	struct bpf_ring ring;
	VEC(struct bpf_link *) links;
	struct progress progress;
	bool pools_returns;
};

DEFINE_AUTO(hooks)

static struct hy_graph_config configure(const struct hooks *hooks, const struct hooks_opts *opts)
{
	static const char *const trampolines[] = { "arch_rethook_trampoline", "return_to_handler",
						   "__kretprobe_trampoline",
						   "kretprobe_trampoline" };
	struct hy_graph_config config = {
		.preemption = preempt_count_locate(),
		.max_depth = opts->max_depth,
		.returns_have_sp = !opts->kernel->has_fprobes || hooks->pools_returns,
		.whole_machine = opts->whole_machine,
	};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(trampolines) && count < HY_GRAPH_TRAMPOLINES; i++) {
		const struct probe_target *found =
			kernel_functions_find(&opts->kernel->functions, trampolines[i]);

		if (found)
			config.trampolines[count++] = found->address;
	}
	return config;
}

static int load(struct hooks *hooks, const struct hooks_opts *opts)
{
	struct graph_bpf *skeleton = hooks->skeleton;
	struct bpf_map *map;

	skeleton->rodata->graph_config = configure(hooks, opts);
	/* bpf/state.h brings the session's other maps too. */
	bpf_object__for_each_map(map, skeleton->obj) bpf_map__set_autocreate(
		map, bpf_map__is_internal(map) || map == skeleton->maps.members ||
			     map == skeleton->maps.graph_owners ||
			     map == skeleton->maps.graph_records);
	if (opts->kernel->has_fprobes) {
		bpf_program__set_expected_attach_type(skeleton->progs.hytrace_graph_entry,
						      BPF_TRACE_KPROBE_MULTI);
		bpf_program__set_expected_attach_type(skeleton->progs.hytrace_graph_return,
						      BPF_TRACE_KPROBE_MULTI);
	}
	return bpf_ring_init(&hooks->ring, HY_GRAPH_RING_SIZE)
		       ?: bpf_map__reuse_fd(skeleton->maps.graph_records, hooks->ring.fd)
		       ?: bpf_map__reuse_fd(skeleton->maps.members, opts->members_fd)
		       ?: graph_bpf__load(skeleton)
		       ?: graph_bpf__attach(skeleton);
}

int hooks_new(const struct hooks_opts *opts, struct hooks **out, struct error *err)
{
	AUTO(hooks) *hooks = calloc(1, sizeof(*hooks));
	int ret;

	if (!hooks)
		return error_no_memory(err);
	hooks->kernel = opts->kernel;
	/* From Linux 6.14 on, each thread has a stack of its own for them instead. */
	hooks->pools_returns =
		kernel_functions_find(&opts->kernel->functions, "fprobe_exit_handler");
	hooks->skeleton = graph_bpf__open();
	ret = hooks->skeleton ? load(hooks, opts) : -errno;
	if (ret) {
		ret = error_sys(err, ret, "cannot load the BPF programs");
		error_hint(err, "--verbose shows what the kernel said");
		return ret;
	}
	*out = TAKE(hooks);
	return 0;
}

static int remove_link(void *context, UNUSED unsigned int worker, size_t index,
		       UNUSED struct error *err)
{
	struct hooks *hooks = context;

	bpf_link__destroy(hooks->links.items[index]);
	progress_add(&hooks->progress, 1);
	return 0;
}

void hooks_free(struct hooks *hooks)
{
	struct error ignored;

	if (!hooks)
		return;
	/* Each waits for RCU several times, and some of those waits can overlap. */
	progress_init(&hooks->progress, "removing the hooks", hooks->links.count);
	parallel_run(PARALLEL_MAX_WORKERS, hooks->links.count, remove_link, hooks, &ignored);
	progress_deinit(&hooks->progress);
	vec_deinit(&hooks->links);
	graph_bpf__destroy(hooks->skeleton);
	bpf_ring_deinit(&hooks->ring);
	free(hooks);
}

static const uint8_t *read_code(void *context, uint64_t address, size_t *size)
{
	struct graph_bpf *skeleton = context;
	uint64_t request[] = { address, *size = MIN(*size, HY_GRAPH_CODE_SIZE) };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = request, .ctx_size_in = sizeof(request));

	if (bpf_prog_test_run_opts(bpf_program__fd(skeleton->progs.hytrace_graph_read), &run))
		return NULL;
	return run.retval ? skeleton->bss->kernel_code : NULL;
}

struct code_reader hooks_code_reader(struct hooks *hooks)
{
	return (struct code_reader){ read_code, hooks->skeleton };
}

static uint64_t cookie_of(const graph_functions *functions, size_t index)
{
	return index | (functions->items[index].is_root ? HY_GRAPH_IS_ROOT : 0) |
	       (functions->items[index].is_preemption ? HY_GRAPH_IS_OPAQUE : 0);
}

/* There is room for it. */
static int keep_link(struct hooks *hooks, struct bpf_link *link)
{
	return link ? vec_push(&hooks->links, link) : -errno;
}

/*
 * Here and with kprobes, the return is hooked first: the newest hook runs first, and BPF has to see
 * the return address before it is replaced.
 */
static int attach_fprobes(struct hooks *hooks, const graph_functions *functions)
{
	/* The pool has two returns a CPU for each address that is given, even the same one. */
	size_t pool = RETURNS_FOLLOWED / 2 / MAX(libbpf_num_possible_cpus(), 1);
	size_t count = MAX(functions->count, hooks->pools_returns ? MAX(pool, 1) : 1);
	AUTO_FREE unsigned long *addresses = calloc(count, sizeof(*addresses));
	AUTO_FREE __u64 *cookies = calloc(count, sizeof(*cookies));
	LIBBPF_OPTS(bpf_kprobe_multi_opts, opts, .addrs = addresses, .cookies = cookies,
		    .cnt = count, .retprobe = true);
	int ret;

	if (!addresses || !cookies)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		addresses[i] = functions->items[i % functions->count].address;
		cookies[i] = cookie_of(functions, i % functions->count);
	}
	log_status("hytrace: hooking %s functions", units_count(functions->count).text);
	ret = keep_link(hooks, bpf_program__attach_kprobe_multi_opts(
				       hooks->skeleton->progs.hytrace_graph_return, NULL, &opts));
	opts.cnt = functions->count;
	opts.retprobe = false;
	return ret
		       ?: keep_link(hooks, bpf_program__attach_kprobe_multi_opts(
						   hooks->skeleton->progs.hytrace_graph_entry, NULL,
						   &opts));
}

static int attach_kprobe(struct hooks *hooks, const graph_functions *functions, size_t index,
			 bool is_return)
{
	struct bpf_program *program = is_return ? hooks->skeleton->progs.hytrace_graph_return
						: hooks->skeleton->progs.hytrace_graph_entry;
	LIBBPF_OPTS(bpf_kprobe_opts, opts, .bpf_cookie = cookie_of(functions, index),
		    .offset = functions->items[index].address, .retprobe = is_return);

	return keep_link(hooks, bpf_program__attach_kprobe_opts(program, NULL, &opts));
}

static bool is_asked_to_stop(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static int attach_kprobes(struct hooks *hooks, const graph_functions *functions)
{
	size_t refused = 0;
	int ret = 0;

	progress_init(&hooks->progress, "setting kprobes", functions->count);
	for (size_t i = 0; !ret && i < functions->count; i++) {
		ret = is_asked_to_stop() ? -EINTR
					 : attach_kprobe(hooks, functions, i, true)
						   ?: attach_kprobe(hooks, functions, i, false);
		/* kprobes have a blacklist of their own. */
		if (ret == -EINVAL && !functions->items[i].is_root) {
			log_debug("%s takes no kprobe", functions->items[i].name);
			refused++;
			ret = 0;
		}
		progress_add(&hooks->progress, 1);
	}
	if (refused && !ret)
		log_info("%s of the functions take%s no kprobe; --verbose names them",
			 units_count(refused).text, refused == 1 ? "s" : "");
	return ret;
}

int hooks_attach(struct hooks *hooks, const graph_functions *functions, struct error *err)
{
	int ret = vec_reserve(&hooks->links, 2 * functions->count);

	ret = ret
		      ?: (hooks->kernel->has_fprobes ? attach_fprobes : attach_kprobes)(hooks,
											functions);
	log_status_clear();
	__atomic_store_n(&hooks->skeleton->bss->graph_control.is_on, !ret, __ATOMIC_RELEASE);
	if (!ret)
		return 0;
	if (ret == -EINTR)
		return error_set(err, ret, "stopped before tracing began");
	ret = error_sys(err, ret, "cannot hook %s%s", functions->items->name,
			hooks->links.count || hooks->kernel->has_fprobes ? " and its callees" : "");
	if (ret == -EMFILE)
		error_hint(err, "each function takes four descriptors: raise `ulimit -n`");
	else if (ret == -EPERM || ret == -EACCES)
		error_hint(err,
			   "it takes CAP_SYS_ADMIN; lockdown or a security module can forbid it");
	else if (ret == -ENODEV)
		error_hint(err, "ftrace has to be on: see kernel.ftrace_enabled");
	else if (ret == -EINVAL && !hooks->kernel->has_fprobes)
		error_hint(err, "the kernel allows no kprobe there; try its caller");
	return ret;
}

void hooks_stop(struct hooks *hooks)
{
	__atomic_store_n(&hooks->skeleton->bss->graph_control.is_on, 0, __ATOMIC_RELEASE);
}

int hooks_drain(struct hooks *hooks, struct tree_builder *builder)
{
	struct bpf_ring *ring = &hooks->ring;
	int count = 0, ret = 0;

	bpf_ring_refresh(ring);
	while (!ret && bpf_ring_fill(ring)) {
		uint32_t size;

		ret = tree_builder_add(builder, bpf_ring_await(ring, &size));
		bpf_ring_skip(ring, size);
		if (++count % RECORDS_PER_RELEASE == 0)
			bpf_ring_release(ring);
	}
	bpf_ring_release(ring);
	return ret ?: count;
}

struct hy_graph_control hooks_losses(const struct hooks *hooks)
{
	return hooks->skeleton->bss->graph_control;
}
