// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/aggregate/annotation.h"

#include "symbols/instruction.h"

#define LARGEST_FUNCTION (4 * MIB)

void annotations_deinit(struct annotations *annotations)
{
	vec_for_each(annotation, &annotations->all) {
		vec_deinit(&annotation->lines);
		vec_deinit(&annotation->spots);
		vec_deinit(&annotation->instructions);
		arena_deinit(&annotation->texts);
	}
	vec_deinit(&annotations->all);
}

/* One place in one stack. */
struct sighting {
	const struct profile_stack *stack;
	size_t number; /* of the stack, from 1 */
	const struct frame *inner, *holder;
	bool is_self;
};

static void warm(struct heat *heat, const struct sighting *sighting)
{
	if (sighting->is_self)
		share_add(&heat->self, sighting->stack);
	if (heat->last_stack != sighting->number)
		share_add(&heat->total, sighting->stack);
	heat->last_stack = sighting->number;
}

/* The last item of the vector that meets the condition, or else a new one. NULL when out of memory.
 */
#define FIND_OR_ADD(vec, item, condition, ...)                                                 \
	({                                                                                     \
		__typeof__((vec)->items) found_ = NULL;                                        \
		vec_for_each(item, vec)                                                        \
			found_ = (condition) ? (item) : found_;                                \
		found_ ?: vec_push(vec, __VA_ARGS__) ? NULL : &(vec)->items[(vec)->count - 1]; \
	})

static int add_sighting(struct annotations *annotations, const struct sighting *sighting)
{
	const struct frame *holder = sighting->holder;
	struct annotation *annotation =
		FIND_OR_ADD(&annotations->all, known, known->function == holder->function,
			    (struct annotation){ .function = holder->function });
	struct annotated_spot *spot =
		annotation ? FIND_OR_ADD(&annotation->spots, known, known->frame == sighting->inner,
					 (struct annotated_spot){ .frame = sighting->inner })
			   : NULL;
	struct annotated_line *line;

	if (!spot)
		return -ENOMEM;
	warm(&annotation->heat, sighting);
	warm(&spot->heat, sighting);
	if (!holder->file || !holder->line)
		return 0;
	line = FIND_OR_ADD(&annotation->lines, known,
			   known->line == holder->line && known->file == holder->file,
			   (struct annotated_line){ .file = holder->file, .line = holder->line });
	if (line)
		warm(&line->heat, sighting);
	return line ? 0 : -ENOMEM;
}

/* The native code beneath a frame of Python or Java is that line's own work. */
static int add_stack(struct annotations *annotations, const struct profile_stack *stack,
		     size_t number, const char *name)
{
	size_t depth = profile_stack_depth(stack);
	bool has_runtime_frame = false;

	for (size_t first = 0, last; first < depth; first = last + 1) {
		bool is_runtime =
			code_kind_is_runtime(stack->frames[first]->function->object->kind);
		bool is_named = false;

		for (last = first; !is_runtime && last + 1 < depth && stack->frames[last]->outer;
		     last++)
			is_named |= annotations->is_only_inlined &&
				    function_answers_to(stack->frames[last]->function, name);
		if ((is_named || function_answers_to(stack->frames[last]->function, name)) &&
		    add_sighting(annotations,
				 &(struct sighting){ stack, number, stack->frames[first],
						     stack->frames[last],
						     is_runtime ? !has_runtime_frame : !first }))
			return -ENOMEM;
		has_runtime_frame |= is_runtime;
	}
	return 0;
}

struct listing {
	struct annotation *annotation;
	struct code_table *table;
	struct code_source *source;
	struct function_code code;
	uint64_t start;	  /* of the function, as a frame's offset */
	size_t next_spot; /* the first that no instruction has taken */
};

/* A sample is at the start of an instruction. */
static size_t next_sampled(void *context, size_t at)
{
	const struct listing *listing = context;

	for (size_t i = listing->next_spot; i < listing->annotation->spots.count; i++) {
		const struct annotated_spot *spot = &listing->annotation->spots.items[i];

		if (spot->heat.self.samples && spot->frame->offset - listing->start > at)
			return MIN(spot->frame->offset - listing->start, listing->code.size);
	}
	return listing->code.size;
}

static const struct frame *frame_at(const struct listing *listing, uint64_t address,
				    unsigned int wants)
{
	struct code_place place;

	return code_table_find(listing->table, listing->source,
			       listing->start + (address - listing->code.address), wants, &place)
		       ? NULL
		       : place.frame;
}

static int add_instruction(void *context, const struct instruction_text *found)
{
	struct listing *listing = context;
	struct annotation *annotation = listing->annotation;
	struct annotated_instruction instruction = {
		.address = listing->code.address + found->start,
		.text = arena_copy(&annotation->texts, found->text, strlen(found->text)),
		.frame = frame_at(listing, listing->code.address + found->start,
				  PLACE_INLINES | PLACE_LINES),
		.target = found->target ? frame_at(listing, found->target, 0) : NULL,
	};

	for (; listing->next_spot < annotation->spots.count; listing->next_spot++) {
		const struct annotated_spot *spot = &annotation->spots.items[listing->next_spot];

		if (spot->frame->offset - listing->start >= found->end)
			break;
		share_merge(&instruction.heat.self, spot->heat.self);
		share_merge(&instruction.heat.total, spot->heat.total);
	}
	return instruction.text ? vec_push(&annotation->instructions, instruction) : -ENOMEM;
}

static int list_instructions(struct annotation *annotation, struct code_table *table)
{
	const struct frame *first = annotation->spots.items[0].frame;
	struct listing listing = { annotation, table, code_table_source_of_frame(table, first),
				   .start = first->offset - first->symbol_offset };

	if (!code_table_function_code(table, first, &listing.code) ||
	    listing.code.size > LARGEST_FUNCTION ||
	    annotation->spots.items[annotation->spots.count - 1].frame->offset - listing.start >=
		    listing.code.size)
		return -ENOENT;
	return instruction_list(listing.code.machine, listing.code.bytes, listing.code.size,
				listing.code.address, next_sampled, add_instruction, &listing);
}

static int compare_annotations(const void *left, const void *right)
{
	const struct annotation *a = left, *b = right;

	return COMPARE(b->heat.self.period, a->heat.self.period)
		       ?: COMPARE(b->heat.total.period, a->heat.total.period);
}

static int compare_lines(const void *left, const void *right)
{
	const struct annotated_line *a = left, *b = right;

	return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line);
}

static int compare_spots(const void *left, const void *right)
{
	const struct annotated_spot *a = left, *b = right;

	return COMPARE(a->frame->offset, b->frame->offset);
}

int annotations_build(struct annotations *out, const struct analysis *analysis,
		      const struct profile *profile, const char *name)
{
	*out = (struct annotations){ 0 };
	for (size_t i = 0; i < profile_count(profile); i++)
		share_add(&out->event, profile_at(profile, i));
	for (int pass = 0; pass < 2 && !out->all.count; pass++) {
		out->is_only_inlined = pass;
		for (size_t i = 0; i < profile_count(profile); i++)
			if (add_stack(out, profile_at(profile, i), i + 1, name))
				return -ENOMEM;
	}
	vec_sort(&out->all, compare_annotations);
	vec_for_each(annotation, &out->all) {
		vec_sort(&annotation->lines, compare_lines);
		vec_sort(&annotation->spots, compare_spots);
		annotation->code_error =
			list_instructions(annotation, machine_code(analysis->machine));
		if (annotation->code_error == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}
