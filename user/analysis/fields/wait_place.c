// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/fields/wait_place.h"

#include "base/macros.h"
#include "base/text.h"

/* A lock's own code is never deeper. */
#define FRAMES_OF_A_LOCK 10

static const char *const libraries[] = { "libc.so*",   "libc-2*", "libpthread*", "ld-musl*",
					 "libstdc++*", "libc++*", "\\[vdso]",	 NULL };

/* For programs that are linked statically, and languages that have their own. */
static const char *const waiting[] = {
	"*futex*",
	"*lll_lock*",
	"*pthread_*",
	"*sem_*wait*",
	"syscall",
	"*syscall_cancel*",
	"__lock",
	"__timedwait*",
	"std::sys::*",
	"std::sync::*",
	"std::*mutex*",
	"std::*_lock<*",
	"std::lock_guard<*",
	"__gthread_*",
	"parking_lot*",
	"runtime.lock*",
	"runtime.note*",
	"Platform*::*",
	"ObjectMonitor::*",
	"jdk.internal.misc.Unsafe.park",
	"java.util.concurrent.locks.*",
	"java.lang.Object.wait*",
	"java.lang.Thread.sleep*",
	"\\[cut]",
	NULL,
};

/* The first that is in the stack counts, since a monitor, for one, is built on a condition. */
static const struct {
	struct futex_kind kind;
	const char *const functions[5];
} futex_kinds[] = {
	{ { "monitor", true }, { "ObjectMonitor::[eE]nter*" } },
	{ { "mutex", true },
	  { "*pthread_mutex_*lock*", "*lll_lock_wait*", "*Mutex::lock_*", "runtime.lock2" } },
	{ { "rwlock", true }, { "*pthread_rwlock_*", "*RwLock::*_contended" } },
	{ { "condition", false }, { "*pthread_cond_*", "*Condvar::*", "runtime.note*sleep*" } },
	{ { "semaphore", false }, { "*sem_*wait*" } },
	{ { "barrier", false }, { "*pthread_barrier_*" } },
	{ { "join", false }, { "*pthread_*join*" } },
};

static const struct function *function_at(const struct stack_entry *stack, size_t index)
{
	return stack[index].frame->function;
}

static size_t first_in_user_code(const struct stack_entry *stack, size_t depth)
{
	size_t first = 0;

	while (first < depth && function_at(stack, first)->object->kind == CODE_KERNEL)
		first++;
	return first;
}

const struct futex_kind *wait_futex_kind(const struct stack_entry *stack, size_t depth)
{
	static const struct futex_kind gil = { "GIL", true };
	size_t first = first_in_user_code(stack, depth), end = MIN(depth, first + FRAMES_OF_A_LOCK);

	for (size_t i = 0; i < end; i++)
		if (function_at(stack, i)->is_gil_wait)
			return &gil;
	for (size_t kind = 0; kind < ARRAY_SIZE(futex_kinds); kind++)
		for (size_t i = first; i < end; i++)
			if (text_matches_any(function_at(stack, i)->name,
					     futex_kinds[kind].functions))
				return &futex_kinds[kind].kind;
	return NULL;
}

static bool is_own(const struct function *function)
{
	return !function->is_gil_wait && function->object->kind != CODE_UNKNOWN &&
	       !text_matches_any(function->object->name, libraries) &&
	       !text_matches_any(function->name, waiting);
}

size_t wait_asker(const struct stack_entry *stack, size_t depth)
{
	size_t first = first_in_user_code(stack, depth), at = 0;

	for (size_t i = first; i < depth; i++)
		if (code_kind_is_runtime(function_at(stack, i)->object->kind) &&
		    is_own(function_at(stack, i)))
			return i;
	for (size_t i = first; i < depth; i++)
		if (is_own(function_at(stack, i)))
			return i;
	if (first < depth && function_at(stack, first)->is_named &&
	    function_at(stack, first)->object->kind != CODE_UNKNOWN)
		return first;
	while (at + 1 < first && wait_is_kernel_plumbing(function_at(stack, at)))
		at++;
	return at;
}

bool wait_is_kernel_plumbing(const struct function *function)
{
	static const char *const plumbing[] = {
		"bpf_*",
		"__bpf_*",
		"__traceiter_*",
		"perf_trace_*",
		"__schedule*",
		"schedule",
		"schedule_hrtimeout*",
		"schedule_timeout*",
		"__switch_to*",
		"try_to_wake_up*",
		"ttwu_*",
		"__wake_up*",
		"wake_up_q",
		"wake_up_process",
		"wake_up_state",
		"*_wake_function",
		"do_syscall_*",
		"entry_SYSCALL_*",
		"x64_sys_call*",
		"invoke_syscall*",
		"do_el0_svc*",
		"el0_svc*",
		"el0t_64_sync*",
		NULL,
	};

	return function->object->kind == CODE_KERNEL && text_matches_any(function->name, plumbing);
}

bool wait_passes_through(const struct stack_entry *stack, size_t depth, const char *const *globs)
{
	for (size_t i = first_in_user_code(stack, depth); i--;)
		if (text_matches_any(function_at(stack, i)->name, globs))
			return true;
	return false;
}
