// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/reach.h"

#include <elf.h>
#include <string.h>

#include "base/heap.h"
#include "base/text.h"
#include "base/u64map.h"
#include "graph/code_scan.h"
#include "graph/methods.h"

#if defined(__x86_64__)
#define MACHINE EM_X86_64
#else
#define MACHINE EM_AARCH64
#endif

/* What a step costs. The cheapest paths are followed first. */
#define COST_SAME_WORK 1 /* from do_tcp_setsockopt to tcp_set_window_clamp */
#define COST_OTHER_WORK 4
#define COST_METHOD 2 /* and the logarithm of the number of bodies, but for the everyday ones */

/* A method with more bodies than this takes only those that are named after it. */
#define FEW_BODIES 8
#define SHORTEST_WORD 3

/* Every task calls these all the time, and they explain nothing. */
static const char *const noise[] = {
	"__cond_resched*", "__might_*",	     "preempt_schedule*",
	"*unlock*",	   "up_read",	     "up_write",
	"*local_bh_*",	   "*free*",	     "*_put",
	"put_*",	   "*put",	     "*malloc*",
	"kmem_cache_*",	   "*alloc_pages*",  "mem[cms]*",
	"str[clns]*",	   "__check_*_size", "__list_*",
	"refcount_*",	   "*printk*",	     "*panic*",
	"__warn*",	   "dump_*",	     "__stack_chk_*",
	"__*san_*",	   "__x86_*",	     "__SCT__*",
	"trace_*",	   "__traceiter_*",  "*audit*",
	"*rcu*",	   "*_ratelimit*",   "__fentry__",
	"ktime_get*",	   "*mem_cgroup_*",  NULL,
};

/* These are worth a line, but their insides are a subject of their own. */
static const char *const leaves[] = {
	"schedule*",  "io_schedule*", "wait_for_completion*", "*wake_up*", "mutex_*",	 "down_*",
	"lock_sock*", "release_sock", "synchronize_*",	      "*capable*", "security_*", "*_work*",
	"*_timer*",   "hrtimer_*",    "__request_module",     "*notify*",  NULL,
};

/* Of the many bodies of a method, programs mostly come to these. */
static const char *const everyday[] = {
	"sock_*",   "inet_*",	"inet6_*",   "tcp_*",	"udp_*",       "udpv6_*",   "unix_*",
	"ip_*",	    "ipv6_*",	"netlink_*", "pipe_*",	"anon_pipe_*", "generic_*", "filemap_*",
	"shmem_*",  "ext4_*",	"xfs_*",     "btrfs_*", "ovl_*",       "nfs_*",	    "fuse_*",
	"blkdev_*", "kernfs_*", "seq_*",     "tty_*",	NULL,
};

struct search {
	const struct reach_opts *opts;
	struct methods methods;
	struct code_scan scan;
	struct heap queue; /* the key is the cost, and the tie the depth */
	struct u64map met;
};

static void search_deinit(struct search *search)
{
	methods_deinit(&search->methods);
	vec_deinit(&search->scan.targets);
	heap_deinit(&search->queue);
	u64map_deinit(&search->met);
}

static bool has_word_of(const char *name, const char *other)
{
	static const char empty_words[] = "_sys_x64_get_set_put_add_new_";

	for (size_t length; *other; other += length + !!other[length]) {
		length = strcspn(other, "_.");
		if (length >= SHORTEST_WORD && memmem(name, strlen(name), other, length) &&
		    !memmem(empty_words, strlen(empty_words), other, length))
			return true;
	}
	return false;
}

static bool share_a_word(const char *a, const char *b)
{
	return has_word_of(a, b) || has_word_of(b, a);
}

static int enqueue(struct search *search, const struct probe_target *target, uint64_t cost,
		   uint64_t depth)
{
	if (u64map_get(&search->met, target->address))
		return 0;
	return heap_push(&search->queue, (struct heap_item){ cost, depth, (void *)target });
}

static int follow_method(struct search *search, const struct method *method, uint64_t cost,
			 uint64_t depth)
{
	VEC(const struct probe_target *) bodies = { 0 };
	int ret = 0;

	vec_for_each(body, &search->methods.bodies)
		if (body->prototype == method->prototype)
			ret = ret ?: vec_push(&bodies, body->target);
	vec_for_each(body, &bodies) {
		const char *name = (*body)->name;
		int rarity =
			text_matches_any(name, everyday) ? 0 : 64 - __builtin_clzl(bodies.count);

		if (bodies.count <= FEW_BODIES || share_a_word(name, method->name))
			ret = ret ?: enqueue(search, *body, cost + COST_METHOD + rarity, depth);
	}
	vec_deinit(&bodies);
	return ret;
}

/* depth is that of the callees. */
static int follow_calls(struct search *search, const struct probe_target *caller, uint64_t cost,
			uint64_t depth)
{
	const struct reach_opts *opts = search->opts;
	size_t size = graph_kernel_size_at(opts->kernel, caller->address);
	const uint8_t *code = opts->code.read(opts->code.context, caller->address, &size);
	int ret;

	if (!code || depth > opts->max_depth)
		return 0;
	ret = code_scan(&search->scan, MACHINE, code, size, caller->address);
	vec_for_each(address, &search->scan.targets) {
		const struct probe_target *callee = graph_kernel_at(opts->kernel, *address);

		if (callee && !ret)
			ret = enqueue(search, callee,
				      cost + (share_a_word(callee->name, caller->name)
						      ? COST_SAME_WORK
						      : COST_OTHER_WORK),
				      depth);
	}
	vec_for_each(method, &search->methods.all) {
		if (ret || method->is_followed || method->slot >= CODE_SCAN_SLOTS ||
		    !search->scan.loads[method->slot] || !share_a_word(method->name, caller->name))
			continue;
		method->is_followed = true;
		ret = follow_method(search, method, cost, depth);
	}
	return ret;
}

/* Whoever begins at one of these wants to see the others. */
static bool is_beside_the_point(const struct search *search, const char *name,
				const char *const *globs)
{
	return text_matches_any(name, globs) && !text_matches_any(search->opts->root, globs);
}

/* Returns a verdict or a negative errno. */
static int visit(struct search *search, struct heap_item item)
{
	const struct probe_target *target = item.value;
	int verdict;

	if (u64map_get(&search->met, target->address))
		return REACH_SKIP;
	if (u64map_put(&search->met, target->address, search))
		return -ENOMEM;
	if (is_beside_the_point(search, target->name, noise) ||
	    kernel_function_is_unsafe(target->name))
		return REACH_SKIP;
	verdict = search->opts->meet(search->opts->context, target);
	if ((verdict != REACH_TAKE && verdict != REACH_PASS) ||
	    is_beside_the_point(search, target->name, leaves))
		return verdict;
	return follow_calls(search, target, item.key, item.tie + (verdict == REACH_TAKE))
		       ?: verdict;
}

int reach_search(const struct reach_opts *opts)
{
	CLEANUP(search_deinit) struct search search = { .opts = opts };
	int ret = methods_read(&search.methods, opts->kernel);

	vec_for_each(root, &opts->kernel->functions.all)
		if (!ret && !strcmp(root->name, opts->root))
			ret = u64map_put(&search.met, root->address, &search)
				      ?: follow_calls(&search, root, 0, 1);
	while (ret >= 0 && ret != REACH_STOP && search.queue.count) {
		struct heap_item cheapest = search.queue.items[0];

		heap_pop(&search.queue);
		ret = visit(&search, cheapest);
	}
	return MIN(ret, 0);
}
