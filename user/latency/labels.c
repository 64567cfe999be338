// SPDX-License-Identifier: GPL-2.0-or-later
#include "latency/labels.h"

#include <inttypes.h>

#include "base/buf.h"
#include "base/text.h"

#define MOST_YOUNG_LABELS 200000
/* A lock's own code is never deeper. */
#define FRAMES_OF_A_LOCK 10

static const char *const kernel_locking[] = {
	"*spin_lock*",
	"_raw_*",
	"queued_*",
	"*rwsem_*",
	"down",
	"down_*",
	"__down*",
	"*mutex_lock*",
	"*rt_mutex_*",
	"*percpu_down_*",
	"rt_*_lock*",
	"*rwbase_*",
	"*_slowlock*",
	"__traceiter_*",
	"*bpf_trace_*",
	"bpf_prog_*",
	"trace_contention*",
	"*rq_lock*",
	"mmap_*_lock*",
	"*_lock_irq*",
	NULL,
};

static const char *const lock_libraries[] = { "libc.so*",   "libc-2*", "libpthread*", "ld-musl*",
					      "libstdc++*", "libc++*", "[vdso]",      NULL };

/* For programs that are linked statically, and languages with locks of their own. */
static const char *const user_locking[] = {
	"*futex*",	     "*lll_lock*",	 "*pthread_*",	     "*sem_*wait*",
	"syscall",	     "*syscall_cancel*", "__lock",	     "__timedwait*",
	"std::sys::*",	     "std::sync::*",	 "std::*mutex*",     "std::*_lock<*",
	"std::lock_guard<*", "__gthread_*",	 "parking_lot*",     "runtime.lock*",
	"runtime.note*",     "Platform*::*",	 "ObjectMonitor::*", NULL,
};

/* The first that is in the stack counts, since a monitor, for one, is built on a condition. */
static const struct futex_kind {
	const char *name;
	bool is_lock;
	const char *const functions[6];
} futex_kinds[] = {
	{ "monitor", true, { "ObjectMonitor::[eE]nter*" } },
	{ "mutex",
	  true,
	  { "*pthread_mutex_*lock*", "*lll_lock_wait*", "*Mutex::lock_*", "runtime.lock2" } },
	{ "rwlock", true, { "*pthread_rwlock_*", "*RwLock::*_contended" } },
	{ "condition", false, { "*pthread_cond_*", "*Condvar::*", "runtime.note*sleep*" } },
	{ "semaphore", false, { "*sem_*wait*" } },
	{ "barrier", false, { "*pthread_barrier_*" } },
	{ "join", false, { "*pthread_*join*" } },
};

static void generation_deinit(struct label_generation *generation)
{
	u64map_deinit(&generation->by_number);
	arena_deinit(&generation->memory);
	intern_deinit(&generation->texts);
}

void labels_deinit(struct labels *labels)
{
	generation_deinit(&labels->young);
	generation_deinit(&labels->old);
}

size_t label_stack_size(const char *stack)
{
	const char *end = stack;

	while (*end)
		end += strlen(end) + 1;
	return end + 1 - stack;
}

static const struct function *function_at(const struct trace_event *event, size_t index)
{
	return event->stack[index].frame->function;
}

static void classify(struct label *label, const struct trace_event *event, size_t first_user)
{
	size_t end = MIN(event->depth, first_user + FRAMES_OF_A_LOCK);

	for (size_t i = 0; i < end; i++)
		if (function_at(event, i)->is_gil_wait) {
			label->futex_kind = "GIL";
			label->is_lock = true;
		}
	for (size_t kind = 0; !label->futex_kind && kind < ARRAY_SIZE(futex_kinds); kind++)
		for (size_t i = first_user; i < end; i++)
			if (text_matches_any(function_at(event, i)->name,
					     futex_kinds[kind].functions)) {
				label->futex_kind = futex_kinds[kind].name;
				label->is_lock = futex_kinds[kind].is_lock;
			}
}

/* A native mutex is native code's affair. Any other wait is the interpreted program's, if there is
 * one. */
static const char *find_user_caller(const struct label *label, const struct trace_event *event,
				    size_t first)
{
	bool is_native =
		label->futex_kind &&
		text_matches_any(label->futex_kind, (const char *[]){ "mutex", "rwlock", NULL });

	for (size_t i = first; !is_native && i < event->depth; i++)
		if (code_kind_is_runtime(function_at(event, i)->object->kind) &&
		    !function_at(event, i)->is_gil_wait)
			return function_at(event, i)->name;
	for (size_t i = first; i < event->depth; i++)
		if (!text_matches_any(function_at(event, i)->object->name, lock_libraries) &&
		    !text_matches_any(function_at(event, i)->name, user_locking))
			return function_at(event, i)->name;
	return NULL;
}

/* Returns false when out of memory. */
static bool keep(struct label_generation *generation, const char **text)
{
	return !*text || (*text = intern_text(&generation->texts, *text));
}

int labels_add(struct labels *labels, struct resolver *resolver, struct trace_event *event)
{
	struct label_generation *young = &labels->young;
	struct label label = { .pid = event->record->pid };
	struct code_name variable = { 0 };
	struct intern_entry *entry;
	AUTO_BUF stack = { 0 };
	AUTO_BUF futex = { 0 };
	size_t first_user = 0;
	struct label *copy;

	if (u64map_get(&young->by_number, event->record->period))
		return 0;
	for (size_t i = 0; i < event->depth; i++) {
		const struct function *function = function_at(event, i);

		buf_add(&stack, *function->name ? function->name : "?",
			MAX(strlen(function->name), 1) + 1);
		if (function->object->kind != CODE_KERNEL)
			continue;
		first_user = i + 1;
		if (!label.kernel_caller && !text_matches_any(function->name, kernel_locking))
			label.kernel_caller = function->name;
	}
	if (event->record->address) {
		classify(&label, event, first_user);
		label.user_caller = find_user_caller(&label, event, first_user);
		variable = resolver_variable(resolver, event, event->record->address);
	}
	if (variable.name) {
		buf_add_text(&futex, variable.name);
		if (variable.symbol_offset)
			buf_printf(&futex, "+0x%" PRIx64, variable.symbol_offset);
		label.futex = buf_text(&futex);
	}
	entry = intern_add(&young->texts, buf_text(&stack), stack.size);
	if (stack.failed || futex.failed || !entry || !keep(young, &label.kernel_caller) ||
	    !keep(young, &label.user_caller) || !keep(young, &label.futex))
		return -ENOMEM;
	label.stack = intern_key(&young->texts, entry);
	copy = arena_copy(&young->memory, &label, sizeof(label));
	return copy ? u64map_put(&young->by_number, event->record->period, copy) : -ENOMEM;
}

const struct label *labels_find(const struct labels *labels, uint64_t number)
{
	return u64map_get(&labels->young.by_number, number)
		       ?: u64map_get(&labels->old.by_number, number);
}

bool labels_age(struct labels *labels)
{
	if (labels->young.by_number.count < MOST_YOUNG_LABELS)
		return false;
	generation_deinit(&labels->old);
	labels->old = labels->young;
	labels->young = (struct label_generation){ 0 };
	return true;
}
