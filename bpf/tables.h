/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an address of the current task to its rule for unwinding. */
#pragma once

#include "hytrace/unwind_table.h"
#include "mapping.h"
#include "notify.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct hy_directory);
} directory SEC(".maps");

/* Entering a map in another waits for RCU, so the first slab is not in one. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} first_slab SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
	__uint(max_entries, HY_MAX_SLABS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} slabs SEC(".maps");

enum span_kind {
	SPAN_NO_CODE,
	SPAN_TABLE,
	SPAN_NO_TABLE, /* not yet, or it was refused */
	SPAN_GENERATED,
	SPAN_KERNELS, /* code that the kernel has put there */
};

/* An executable mapping. */
struct span {
	__u64 start, end;
	__u64 bias; /* its address less its offset in the file */
	__u64 key;
	__u32 kind;
	__u32 slab, at;
	__u16 is_vdso;
	__u16 runtime; /* the number of the one that its file holds, or 0 */
};

static __always_inline struct hy_directory *the_directory(void)
{
	return bpf_map_lookup_elem(&directory, &(__u32){ 0 });
}

/* Fills in the span's kind and table, or asks for the table. */
GLOBAL int look_up_file(struct span *span, __u64 key, __u32 tid)
{
	struct hy_directory *all;
	struct hy_wish *wish;

	if (!can_find_mappings() || !span || !(all = the_directory()))
		return 0;
	span->key = key;
	span->kind = SPAN_NO_TABLE;
#pragma nounroll
	for (__u32 way = 0; way < HY_DIRECTORY_WAYS; way++) {
		struct hy_file *file = &all->files[at_most((key + way) % HY_DIRECTORY_SIZE,
							   HY_DIRECTORY_SIZE - 1)];

		if (ONCE(file->key) != key)
			continue;
		if (!file->was_used)
			file->was_used = true;
		span->slab = file->slab;
		span->at = file->at;
		span->runtime = file->runtime;
		if (file->state == HY_FILE_PENDING)
			break;
		if (file->state != HY_FILE_REFUSED)
			span->kind = file->state == HY_FILE_HAS_TABLE ? SPAN_TABLE : SPAN_GENERATED;
		return 0;
	}
	wish = &all->wishes[at_most(key % HY_WISHES, HY_WISHES - 1)];
	if (wish->key == key && wish->tid == tid)
		return 0;
	*wish = (struct hy_wish){ .key = key, .start = span->start, .end = span->end, .tid = tid };
	if (!ONCE(all->has_wishes)) {
		ONCE(all->has_wishes) = true;
		call_recorder();
	}
	return 0;
}

static __always_inline const char *slab_of(__u32 number)
{
	__u32 zero = 0;
	void *slab;

	if (!number)
		return bpf_map_lookup_elem(&first_slab, &zero);
	slab = bpf_map_lookup_elem(&slabs, &number);
	return slab ? bpf_map_lookup_elem(slab, &zero) : NULL;
}

/* No part of a table is larger than its header. */
static __always_inline const void *in_slab(const char *slab, __u64 at)
{
	return slab + at_most(at, config.slab_size - sizeof(struct hy_table));
}

/*
 * To get huge pages, some programs copy their code to anonymous memory at its own address. Makes a
 * span of generated code that of the program's file, if it lies there. The file is taken from the
 * mapping of its data, since under overlayfs exe_file has another key.
 */
static __always_inline void recognise_moved_code(struct span *span, struct maple_cursor *cursor,
						 struct mm_struct *mm, __u64 address, __u32 tid)
{
	__u64 start = span->start, end = span->end;
	const struct hy_table *table;
	struct vm_area_struct *data;
	struct file *file;
	const char *slab;

	if (address < mm->start_code || address >= mm->end_code)
		return;
	data = find_mapping(cursor, mm->start_data);
	file = BPF_CORE_READ(data, vm_file);
	if (!file)
		return;
	/* For the recorder to find the file by, should it have no table yet. */
	span->start = BPF_CORE_READ(data, vm_start);
	span->end = BPF_CORE_READ(data, vm_end);
	look_up_file(span, key_of(file), tid);
	span->start = start;
	span->end = end;
	if (span->kind != SPAN_TABLE || !(slab = slab_of(span->slab)))
		return;
	table = in_slab(slab, span->at);
	span->bias = mm->start_code - table->code_offset;
	if (table->code_offset == HY_NO_CODE_OFFSET)
		span->kind = SPAN_GENERATED;
}

/* `tid` is the current task's, as the recorder knows it. Returns the span's kind. */
GLOBAL int find_span(struct span *span, struct maple_cursor *cursor, __u64 address, __u32 tid)
{
	struct vm_area_struct *mapping;
	struct mm_struct *mm;
	struct file *file;
	__u64 vdso;

	if (!can_find_mappings() || !span || !cursor)
		return SPAN_NO_CODE;
	*span = (struct span){ 0 };
	mapping = find_mapping(cursor, address);
	if (!mapping || !(BPF_CORE_READ(mapping, vm_flags) & VM_EXEC))
		return SPAN_NO_CODE;
	span->bias = span->start = BPF_CORE_READ(mapping, vm_start);
	span->end = BPF_CORE_READ(mapping, vm_end);
	if (address < span->start || address >= span->end) {
		span->end = 0;
		return SPAN_NO_CODE;
	}
	file = BPF_CORE_READ(mapping, vm_file);
	mm = bpf_get_current_task_btf()->mm;
	if (file) {
		span->bias -= BPF_CORE_READ(mapping, vm_pgoff) << config.page_bits;
		look_up_file(span, key_of(file), tid);
	} else {
		bpf_core_read(&vdso, sizeof(vdso), &mm->context.vdso);
		span->is_vdso = span->start == vdso;
		span->kind = BPF_CORE_READ(mapping, vm_ops) ? SPAN_KERNELS : SPAN_GENERATED;
		/* A 32-bit process has another one. */
		if (span->is_vdso && span->start >> 32)
			look_up_file(span, HY_VDSO_KEY, tid);
	}
	if (span->kind == SPAN_GENERATED)
		recognise_moved_code(span, cursor, mm, address, tid);
	return span->kind;
}

/* For an address in a span that has a table. Returns the size of the file's words, or 0. */
GLOBAL int find_rule(const struct span *span, __u64 address, struct hy_rule *out)
{
	__u64 offset, page, row, end, rows_at;
	const struct hy_table *table;
	const struct hy_row *found;
	const __u32 *index;
	const char *slab;

	if (!can_find_mappings() || !span || !out || !(slab = slab_of(span->slab)))
		return 0;
	table = in_slab(slab, span->at);
	offset = address - span->bias;
	page = (offset >> HY_TABLE_PAGE_BITS) - table->first_page;
	if (page >= table->page_count)
		return 0;
	index = in_slab(slab, span->at + sizeof(*table) + page * sizeof(*index));
	rows_at = (__u64)span->at + table->rows_at;
	offset %= 1 << HY_TABLE_PAGE_BITS;
	end = index[1];
	/* The last row at or before the offset; the one before the page if none on it is. */
	row = (__u32)(index[0] - 1);
#pragma nounroll
	for (__u64 step = 1 << HY_TABLE_PAGE_BITS; step; step /= 2) {
		if (row + step >= end)
			continue;
		found = in_slab(slab, rows_at + (row + step) * sizeof(*found));
		/* With no branch, which the CPU would mispredict and the verifier have to follow.
		 */
		row += step * one_if_negative(found->offset - offset - 1);
	}
	found = in_slab(slab, rows_at + row * sizeof(*found));
	*out = *(const struct hy_rule *)in_slab(slab, (__u64)span->at + table->rules_at +
							      found->rule * sizeof(*out));
	return table->word_size;
}

/* The recorder runs this on a mapping of its own, to learn the key of the very file that it reads.
 */
SEC("raw_tp")
int hytrace_identify(__u64 *ctx)
{
	struct hy_directory *all = the_directory();
	struct vm_area_struct *mapping;
	struct maple_cursor cursor = { 0 };

	if (!can_find_mappings() || !all)
		return 0;
	mapping = find_mapping(&cursor, ctx[0]);
	all->identified = mapping && BPF_CORE_READ(mapping, vm_start) == ctx[0]
				  ? key_of(BPF_CORE_READ(mapping, vm_file))
				  : 0;
	return 1;
}
