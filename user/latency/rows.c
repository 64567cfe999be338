// SPDX-License-Identifier: GPL-2.0-or-later
#include "latency/rows.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/io.h"
#include "base/syscalls.h"
#include "calls/call.h"

/* Those after so many count as one, with no thread. */
#define MOST_ENDINGS 16
#define KERNEL_MINOR_BITS 20

void latency_rows_clear(struct latency_rows *rows)
{
	vec_for_each(row, &rows->all) {
		histogram_deinit(&(*row)->histogram);
		vec_deinit(&(*row)->endings);
	}
	vec_deinit(&rows->all);
	intern_deinit(&rows->by_key);
	intern_deinit(&rows->texts);
	rows->by_key = rows->texts = (struct intern){ 0 };
}

void latency_rows_deinit(struct latency_rows *rows)
{
	latency_rows_clear(rows);
	kernel_symbols_deinit(&rows->variables);
	buf_deinit(&rows->kallsyms);
}

static void name_call(struct buf *out, const struct hy_latency_key *key)
{
	const char *name = (key->variant ? syscall_name_32 : syscall_name)(key->subject);

	if (name)
		buf_printf(out, "syscall:%s", name);
	else
		buf_printf(out, "syscall:syscall_%d", (int)key->subject);
}

static void name_io(struct buf *out, const struct hy_latency_key *key)
{
	static const char *const operations[] = { "read", "write", "flush", "discard" };
	char path[64], target[PATH_MAX] = "";

	snprintf(path, sizeof(path), "/sys/dev/block/%u:%u",
		 (unsigned int)(key->subject >> KERNEL_MINOR_BITS),
		 (unsigned int)(key->subject & ((1 << KERNEL_MINOR_BITS) - 1)));
	buf_printf(out, "block:%s:%s",
		   basename(readlink(path, target, sizeof(target) - 1) > 0 ? target : path),
		   key->variant < ARRAY_SIZE(operations) ? operations[key->variant] : "other");
}

static const char *kind_of_kernel_lock(unsigned int flags)
{
	if (flags & HY_LOCK_MUTEX)
		return "kernel mutex";
	if (flags & HY_LOCK_SPIN)
		return flags & HY_LOCK_READ    ? "rwlock, read"
		       : flags & HY_LOCK_WRITE ? "rwlock, write"
					       : "spinlock";
	if (flags & HY_LOCK_PERCPU)
		return flags & HY_LOCK_READ ? "percpu rwsem, read" : "percpu rwsem, write";
	if (flags & (HY_LOCK_READ | HY_LOCK_WRITE))
		return flags & HY_LOCK_READ ? "rwsem, read" : "rwsem, write";
	return flags & HY_LOCK_RT ? "rt mutex" : "kernel semaphore";
}

static void name_kernel_lock(struct latency_rows *rows, struct buf *out,
			     const struct hy_latency_key *key)
{
	struct kernel_function variable;

	if (!rows->kallsyms.size &&
	    !io_read_file(AT_FDCWD, "/proc/kallsyms", KERNEL_SYMBOLS_MAX_SIZE, &rows->kallsyms))
		kernel_symbols_parse(rows->kallsyms.data, rows->kallsyms.size, &rows->variables);
	if (key->variant & HY_LOCK_MMAP) {
		buf_add_text(out, "mmap_lock");
	} else if (!kernel_symbols_find_variable(&rows->variables, key->subject, &variable)) {
		buf_printf(out, "0x%llx", key->subject);
	} else {
		buf_add_text(out, variable.name);
		if (key->subject != variable.start)
			buf_printf(out, "+0x%llx", key->subject - variable.start);
	}
}

static void name_lock(struct latency_rows *rows, struct buf *out, const struct hy_latency_key *key,
		      const struct label *label, struct row_key *named)
{
	if (!(key->variant & HY_LOCK_FUTEX)) {
		name_kernel_lock(rows, out, key);
		named->lock_kind = kind_of_kernel_lock(key->variant);
		named->caller = label->kernel_caller ?: "[unknown]";
		return;
	}
	if (label->futex)
		buf_add_text(out, label->futex);
	else if (label->pid)
		buf_printf(out, "0x%llx in %" PRIu32, key->subject, label->pid);
	else
		buf_printf(out, "0x%llx", key->subject);
	named->lock_kind = label->futex_kind ? label->futex_kind->name : "futex";
	named->caller = label->user_caller ?: "[unknown]";
	named->is_other_wait =
		label->futex_kind ? !label->futex_kind->is_lock : key->variant & HY_LOCK_BITSET;
}

static void write_field(struct buf *out, struct latency_field field, const char *value)
{
	unsigned int unused_bits = field.size ? 64 - 8 * field.size : 0;
	uint64_t number;
	int64_t with_sign;

	memcpy(&number, value, sizeof(number));
	with_sign = (int64_t)(number << unused_bits) >> unused_bits;
	if (value[HY_KEY_FIELD_SIZE - 1])
		buf_add_text(out, "?");
	else if (!field.size)
		buf_printf(out, "%s%s", value, value[HY_KEY_FIELD_SIZE - 2] ? "..." : "");
	else if (field.is_result && syscall_error_name(with_sign))
		buf_printf(out, "%" PRId64 " (%s)", with_sign, syscall_error_name(with_sign));
	else if (field.is_hex || (!field.is_signed && number >> 32))
		buf_printf(out, "0x%" PRIx64, number);
	else
		buf_printf(out, "%" PRId64, field.is_signed ? with_sign : (int64_t)number);
}

/* Empties text. Sets text->failed when out of memory. */
static const char *keep(struct latency_rows *rows, struct buf *text)
{
	struct intern_entry *entry = intern_add(&rows->texts, buf_text(text), text->size);

	text->failed |= !entry;
	buf_consume(text, text->size);
	return entry ? intern_key(&rows->texts, entry) : NULL;
}

static int name_key(struct latency_rows *rows, const struct hy_latency_key *key,
		    struct row_key *out)
{
	static const struct label unknown = { .stack = "[stack lost]\0" };
	const struct latency_what *what = &rows->plan->whats.items[key->what];
	const struct label *label = labels_find(rows->labels, key->label) ?: &unknown;
	AUTO_BUF text = { 0 };

	*out = (struct row_key){
		.what = key->what, .pid = key->pid, .tid = key->tid, .cpu = key->cpu
	};
	if (what->kind == LATENCY_CALLS)
		name_call(&text, key);
	else if (what->kind == LATENCY_BLOCK)
		name_io(&text, key);
	else if (what->kind == LATENCY_LOCKS)
		name_lock(rows, &text, key, label, out);
	else
		buf_add_text(&text, what->name);
	out->name = keep(rows, &text);
	if (out->caller) {
		buf_add_text(&text, out->caller);
		out->caller = keep(rows, &text);
	}
	if (rows->opts->parts & (HY_BY_COMM | HY_BY_PID | HY_BY_TID)) {
		buf_add(&text, key->comm, strnlen(key->comm, sizeof(key->comm)));
		out->comm = keep(rows, &text);
	}
	for (size_t i = 0; i < rows->opts->fields.count; i++) {
		write_field(&text, what->fields[i], key->fields[i]);
		out->fields[i] = keep(rows, &text);
	}
	if (rows->opts->parts & HY_BY_STACK) {
		buf_add(&text, label->stack, label_stack_size(label->stack) - 1);
		out->stack = keep(rows, &text);
	}
	return text.failed ? -ENOMEM : 0;
}

static int add_ending(struct latency_row *row, const struct hy_latency_entry *cell)
{
	struct wait_ending ending = { .how = cell->key.wait_end,
				      .pid = cell->key.waker_pid,
				      .tid = cell->key.waker_tid,
				      .count = cell->count,
				      .sum_ns = cell->sum_ns };

	memcpy(ending.comm, cell->key.waker_comm, sizeof(cell->key.waker_comm));
	for (int attempt = 0; attempt < 2; attempt++) {
		vec_for_each(known, &row->endings) {
			if (known->how != ending.how || known->tid != ending.tid ||
			    strcmp(known->comm, ending.comm))
				continue;
			known->count += ending.count;
			known->sum_ns += ending.sum_ns;
			return 0;
		}
		if (row->endings.count < MOST_ENDINGS)
			break;
		*ending.comm = (char)(ending.pid = ending.tid = 0);
	}
	return vec_push(&row->endings, ending);
}

int latency_rows_add(struct latency_rows *rows, const struct hy_latency_entry *cell)
{
	struct intern_entry *entry;
	struct latency_row *row;
	struct row_key key;

	_Static_assert(sizeof(key) == offsetof(struct row_key, unused) + sizeof(key.unused),
		       "its bytes are compared");
	if (name_key(rows, &cell->key, &key))
		return -ENOMEM;
	rows->by_key.value_size = sizeof(*row);
	if (rows->all.count == LATENCY_MOST_ROWS &&
	    !intern_find(&rows->by_key, &key, sizeof(key))) {
		rows->dropped[key.what] += cell->count;
		return 0;
	}
	entry = intern_add(&rows->by_key, &key, sizeof(key));
	row = entry ? (struct latency_row *)entry->value : NULL;
	if (!row || (!row->key && vec_push(&rows->all, row)))
		return -ENOMEM;
	row->key = intern_key(&rows->by_key, entry);
	if (key.lock_kind && add_ending(row, cell))
		return -ENOMEM;
	return histogram_add_cell(&row->histogram,
				  (struct histogram_cell){ cell->key.bucket, cell->count,
							   cell->sum_ns, cell->max_ns });
}

static int compare_rows(const void *left, const void *right)
{
	const struct latency_row *a = *(struct latency_row *const *)left;
	const struct latency_row *b = *(struct latency_row *const *)right;

	return COMPARE(a->key->what, b->key->what) ?: COMPARE(a->key->is_other_wait, b->key->is_other_wait) ?: COMPARE(b->histogram.sum_ns, a->histogram.sum_ns) ?: strcmp(a->key->name, b->key->name);
}

static int compare_endings(const void *left, const void *right)
{
	const struct wait_ending *a = left, *b = right;

	return COMPARE(b->sum_ns, a->sum_ns);
}

void latency_rows_sort(struct latency_rows *rows)
{
	vec_sort(&rows->all, compare_rows);
	vec_for_each(row, &rows->all)
		vec_sort(&(*row)->endings, compare_endings);
}
