// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind_table.h"

#include <dwarf.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/intern.h"
#include "symbols/elf_file.h"
#include "symbols/frame_expression.h"
#include "symbols/unwind_info.h"

#define PAGE_MASK ((1U << HY_TABLE_PAGE_BITS) - 1)
#define PART_ALIGNMENT 16
/* Of this thread's own time, so that a busy machine fails no file. */
#define TIME_LIMIT_NS (5 * NS_PER_SEC)
#define RULES_PER_CLOCK_READ 16384
#define NO_RULE 0 /* the number of HY_RULE_NONE */
#define SHAPE_BITS 11

struct builder {
	const struct frame_abi *abi;
	size_t size_limit;
	uint64_t deadline_ns, visits;
	uint64_t to_offset; /* what to add to an address in the segment at hand */
	uint64_t end;	    /* the offset at which the last rule ended */
	uint64_t first_page;
	uint32_t code_offset;
	VEC(uint32_t) pages;
	VEC(struct hy_row) rows;
	struct intern rules; /* each with its number */
	struct recent_shape {
		uint64_t shape;
		int number;
	} recent[1 << SHAPE_BITS];
};

static void builder_deinit(struct builder *builder)
{
	vec_deinit(&builder->pages);
	vec_deinit(&builder->rows);
	intern_deinit(&builder->rules);
}

static bool fits_16(int64_t value)
{
	return value == (int16_t)value;
}

static bool reduce_cfa(const struct frame_abi *abi, const struct frame_value *cfa,
		       struct hy_rule *out)
{
	struct frame_op ops[3] = { { .operand = cfa->offset, .base = cfa->base } };
	size_t count = 1;

	if (cfa->how == FRAME_IS_EXPRESSION) {
		count = frame_expression_decode(abi, cfa, ops, ARRAY_SIZE(ops));
		if (!count || ops[0].code != DW_OP_bregx ||
		    (count > 1 && ops[1].code != DW_OP_deref) ||
		    (count > 2 && ops[2].code != DW_OP_plus_uconst))
			return false;
	}
	out->kind = count > 1 ? HY_RULE_LOADED : HY_RULE_PLAIN;
	out->cfa_register = ops[0].base;
	out->cfa_offset = (int32_t)ops[0].operand;
	out->loaded_offset = (int16_t)ops[2].operand;
	return ops[0].base < FRAME_REGISTERS && out->cfa_offset == (int64_t)ops[0].operand &&
	       fits_16((int64_t)ops[2].operand) &&
	       !(abi->calls_push && ops[0].base >= abi->return_column);
}

static bool reduce_register(const struct frame_abi *abi, const struct frame_rule *rule,
			    unsigned int number, enum hy_tracked tracked, struct hy_rule *out)
{
	const struct frame_value *value = &rule->registers[number];
	int64_t offset = 0;
	struct frame_op op;

	switch (value->how) {
	case FRAME_UNDEFINED:
		out->saved[tracked] = HY_SAVED_LOST;
		break;
	case FRAME_SAME:
	case FRAME_IS_REGISTER:
		out->saved[tracked] = HY_SAVED_IN_REGISTER;
		offset = value->how == FRAME_SAME ? number : value->base;
		if (offset >= (abi->calls_push ? abi->return_column : FRAME_REGISTERS))
			return false;
		break;
	case FRAME_AT_CFA:
		out->saved[tracked] = HY_SAVED_AT_CFA;
		offset = value->offset;
		break;
	case FRAME_AT_EXPRESSION:
		if (!frame_expression_decode(abi, value, &op, 1) || op.code != DW_OP_bregx ||
		    op.base != abi->fp)
			return false;
		out->saved[tracked] = HY_SAVED_AT_FP;
		offset = (int64_t)op.operand;
		break;
	default:
		return false;
	}
	out->offsets[tracked] = (int16_t)offset;
	return fits_16(offset);
}

static struct hy_rule reduce(const struct frame_abi *abi, const struct frame_rule *rule)
{
	const struct frame_value *sp = &rule->registers[abi->sp];
	struct hy_rule out = { 0 };

	if (rule->kind == FRAME_ROOT)
		out.kind = HY_RULE_ROOT;
	else if (rule->kind == FRAME_BY_POINTER)
		out.kind = HY_RULE_FRAME_POINTER;
	else if (rule->kind == FRAME_KERNEL_SIGNAL)
		out.kind = HY_RULE_SIGNAL;
	if (rule->kind == FRAME_GO_SWITCH) {
		memcpy(&out, &rule->go, sizeof(rule->go));
		out.kind = HY_RULE_GO_SWITCH;
	}
	if (rule->kind != FRAME_DESCRIBED)
		return out;
	if (!rule->is_signal && !rule->is_root_in_child &&
	    (sp->how == FRAME_SAME || (sp->how == FRAME_IS_CFA && !sp->offset)) &&
	    reduce_cfa(abi, &rule->cfa, &out) &&
	    reduce_register(abi, rule, rule->return_column, HY_TRACKED_RETURN, &out) &&
	    reduce_register(abi, rule, abi->fp, HY_TRACKED_FP, &out) &&
	    reduce_register(abi, rule, abi->base, HY_TRACKED_BASE, &out))
		return out;
	return (struct hy_rule){ .kind = HY_RULE_COMPLEX };
}

/* Returns its number, or a negative errno. */
static int add_rule(struct builder *builder, const struct hy_rule *rule)
{
	size_t count = builder->rules.entries.count;
	struct intern_entry *entry = intern_add(&builder->rules, rule, sizeof(*rule));

	if (!entry)
		return -ENOMEM;
	if (builder->rules.entries.count > count)
		memcpy(entry->value, &count, sizeof(count));
	memcpy(&count, entry->value, sizeof(count));
	return count <= UINT16_MAX ? (int)count : -EFBIG;
}

/*
 * All that reduce() reads of an everyday rule, in one word, or 0 for any other rule. A large file
 * has a million such rules, of a few thousand shapes.
 */
static uint64_t shape_of(const struct frame_abi *abi, const struct frame_rule *rule)
{
	const uint8_t tracked[] = { abi->return_column, abi->fp, abi->base };
	uint64_t shape = rule->cfa.offset, excess = shape >> 19;

	if (rule->kind != FRAME_DESCRIBED || rule->is_signal || rule->is_root_in_child ||
	    rule->return_column != abi->return_column || rule->cfa.how != FRAME_IS_REGISTER ||
	    rule->registers[abi->sp].how != FRAME_SAME)
		return 0;
#pragma GCC unroll 3
	for (size_t i = 0; i < ARRAY_SIZE(tracked); i++) {
		const struct frame_value *value = &rule->registers[tracked[i]];
		uint64_t depth = -(uint64_t)value->offset;

		excess |= depth >> 10 | (value->how > FRAME_AT_CFA);
		shape = shape << 12 | depth << 2 | value->how;
	}
	return excess ? 0 : shape << 9 | rule->cfa.base << 1 | 1;
}

/* The same, for a rule that is yet to be reduced. */
static int add_frame_rule(struct builder *builder, const struct frame_rule *rule)
{
	uint64_t shape = shape_of(builder->abi, rule);
	struct recent_shape *recent = &builder->recent[hash_mix(0, shape) >> (64 - SHAPE_BITS)];

	if (!shape || recent->shape != shape) {
		struct hy_rule reduced = reduce(builder->abi, rule);

		*recent = (struct recent_shape){ shape, add_rule(builder, &reduced) };
	}
	return recent->number;
}

static int add_row(struct builder *builder, uint64_t offset, uint16_t rule)
{
	uint64_t page = offset >> HY_TABLE_PAGE_BITS, page_count;

	if (builder->rows.items[builder->rows.count - 1].rule == rule)
		return 0;
	if (!builder->pages.count)
		builder->first_page = page;
	page_count = page - builder->first_page + 1;
	if (page >= UINT32_MAX ||
	    page_count * sizeof(uint32_t) + builder->rows.count * sizeof(struct hy_row) >
		    builder->size_limit)
		return -EFBIG;
	while (builder->pages.count < page_count)
		if (vec_push(&builder->pages, builder->rows.count))
			return -ENOMEM;
	return vec_push(&builder->rows,
			(struct hy_row){ .offset = offset & PAGE_MASK, .rule = rule });
}

static int add_range(void *context, uint64_t start, uint64_t end, const struct frame_rule *rule)
{
	struct builder *builder = context;
	int number = add_frame_rule(builder, rule), ret = MIN(number, 0);

	if (++builder->visits % RULES_PER_CLOCK_READ == 0 &&
	    clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > builder->deadline_ns)
		return -EFBIG;
	start += builder->to_offset;
	if (!ret && start > builder->end)
		ret = add_row(builder, builder->end, NO_RULE);
	builder->end = end + builder->to_offset;
	return ret ?: add_row(builder, start, number);
}

static int compare_offsets(const void *left, const void *right)
{
	const GElf_Phdr *a = left, *b = right;

	return COMPARE(a->p_offset, b->p_offset);
}

static int add_segments(struct builder *builder, struct unwind_info *info)
{
	struct elf_image image = *unwind_info_image(info);
	int ret = 0;

	qsort(image.segments, image.segment_count, sizeof(*image.segments), compare_offsets);
	for (size_t i = 0; i < image.segment_count && !ret; i++) {
		const GElf_Phdr *segment = &image.segments[i];
		struct frame_walk walk = { .start = segment->p_vaddr,
					   .end = segment->p_vaddr + segment->p_filesz,
					   .visit = add_range,
					   .context = builder };

		builder->to_offset = segment->p_offset - segment->p_vaddr;
		if (segment->p_flags & PF_X && segment->p_offset >= builder->end)
			ret = unwind_info_walk(info, &walk);
	}
	return ret ?: add_row(builder, builder->end, NO_RULE);
}

/* A packed program has no sections, and puts other code where its own was. */
static uint32_t find_code_offset(const struct elf_image *image)
{
	GElf_Shdr header;

	for (size_t i = 0; i < image->segment_count; i++)
		if (image->segments[i].p_flags & PF_X && elf_image_section(image, ".text", &header))
			return MIN(image->segments[i].p_offset, HY_NO_CODE_OFFSET);
	return HY_NO_CODE_OFFSET;
}

static int write_table(const struct builder *builder, struct buf *out)
{
	size_t page_bytes = builder->pages.count * sizeof(uint32_t);
	size_t row_bytes = builder->rows.count * sizeof(struct hy_row);
	size_t rows_at =
		ALIGN_UP(sizeof(struct hy_table) + page_bytes + sizeof(uint32_t), PART_ALIGNMENT);
	size_t rules_at = ALIGN_UP(rows_at + row_bytes, PART_ALIGNMENT);
	size_t size = rules_at + builder->rules.entries.count * sizeof(struct hy_rule);
	struct hy_table table = { .first_page = builder->first_page,
				  .page_count = builder->pages.count,
				  .rows_at = rows_at,
				  .rules_at = rules_at,
				  .word_size = builder->abi->word_size,
				  .code_offset = builder->code_offset,
				  .size = size };

	if (size > builder->size_limit)
		return -EFBIG;
	if (!buf_reserve(out, size))
		return -ENOMEM;
	buf_add(out, &table, sizeof(table));
	if (page_bytes)
		buf_add(out, builder->pages.items, page_bytes);
	buf_add_u32(out, builder->rows.count);
	buf_add_zeros(out, rows_at - out->size);
	buf_add(out, builder->rows.items, row_bytes);
	buf_add_zeros(out, rules_at - out->size);
	vec_for_each(entry, &builder->rules.entries)
		buf_add(out, intern_key(&builder->rules, *entry), sizeof(struct hy_rule));
	return 0;
}

int unwind_table_compile_elf(Elf *elf, size_t size_limit, struct buf *out)
{
	CLEANUP(builder_deinit)
	struct builder builder = {
		.size_limit = MIN(size_limit, UINT32_MAX),
		.deadline_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + TIME_LIMIT_NS,
		.rules.value_size = sizeof(size_t),
	};
	AUTO(unwind_info) *info = NULL;
	int ret = unwind_info_new(elf, &info);

	if (ret)
		return ret;
	builder.abi = unwind_info_image(info)->abi;
	builder.code_offset = find_code_offset(unwind_info_image(info));
	if (add_rule(&builder, &(struct hy_rule){ .kind = HY_RULE_NONE }) != NO_RULE ||
	    vec_push(&builder.rows, (struct hy_row){ .rule = NO_RULE }))
		return -ENOMEM;
	return add_segments(&builder, info) ?: write_table(&builder, out);
}

int unwind_table_compile(int fd, size_t size_limit, struct buf *out)
{
	Elf *elf = NULL;
	int ret = elf_image_begin(fd, &elf) ?: unwind_table_compile_elf(elf, size_limit, out);

	elf_end(elf);
	return ret;
}

int unwind_table_compile_vdso(size_t size_limit, struct buf *out)
{
	AUTO(elf_file) *vdso = NULL;

	return elf_file_open_own_vdso(&vdso)
		       ?: unwind_table_compile_elf(vdso->elf, size_limit, out);
}
