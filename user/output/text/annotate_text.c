// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/annotate_view.h"

#include <inttypes.h>

#include "base/units.h"
#include "output/encode/colour.h"

/* Around a line or an instruction that has samples. */
#define CONTEXT 3
/* A function is shown whole up to so many instructions. */
#define FEW_INSTRUCTIONS 60
#define HOT_PERCENT 5.0
#define TAB_WIDTH 8
#define LONGEST_LINE 400

static void write_share(struct writer *out, struct share part, struct share all)
{
	if (part.samples)
		writer_printf(out, "%6.2f%% ", share_percent(part, all));
	else
		writer_repeat(out, ' ', strlen("100.00% "));
}

/* heat may be NULL. */
static void write_heat(const struct annotate_view *view, const struct annotation *annotation,
		       const struct heat *heat)
{
	static const struct heat cold;

	heat = heat ?: &cold;
	colour_set(view->out, view->colour,
		   share_percent(heat->self, annotation->heat.self) >= HOT_PERCENT ? COLOUR_RED
										   : "");
	write_share(view->out, heat->self, annotation->heat.self);
	colour_set(view->out, view->colour, COLOUR_OFF);
	write_share(view->out, heat->total, annotation->heat.total);
}

static void write_source_line(struct writer *out, const struct source_text *source, uint32_t line)
{
	size_t size = 0, column = 0;
	const char *text = source_text_line(source, line, &size);

	writer_printf(out, "%8" PRIu32 "  ", line);
	for (size = MIN(size, LONGEST_LINE); size;) {
		const char *tab = memchr(text, '\t', size);
		size_t length = tab ? (size_t)(tab - text) : size;

		writer_escaped(out, text, length);
		column += length;
		writer_repeat(out, ' ', tab ? TAB_WIDTH - column % TAB_WIDTH : 0);
		column += TAB_WIDTH - column % TAB_WIDTH;
		text += length + !!tab;
		size -= length + !!tab;
	}
	writer_char(out, '\n');
}

static void write_gap(struct writer *out)
{
	writer_printf(out, "%24s\n", "...");
}

/* The lines from `first` on that are in its file. Returns the one after them. */
static const struct annotated_line *write_file(const struct annotate_view *view,
					       const struct annotation *annotation,
					       const struct annotated_line *first)
{
	const struct annotated_line *hot = first,
				    *end = annotation->lines.items + annotation->lines.count;
	CLEANUP(source_text_deinit) struct source_text source;
	uint32_t written = 0;

	annotate_find_source(view, first->file, &source);
	writer_untrusted(view->out, "\n   self   total     line  ", first->file);
	writer_char(view->out, '\n');
	for (; hot < end && hot->file == first->file; hot++) {
		uint32_t context = source.starts.count ? CONTEXT : 0;
		uint32_t line = MAX(written + 1, view->shows_all && written && context
							 ? 0
							 : hot->line - MIN(hot->line, context));
		uint32_t next =
			hot + 1 < end && hot[1].file == hot->file ? hot[1].line : UINT32_MAX;

		if (written && context && line > written + 1)
			write_gap(view->out);
		for (; line < next && line <= hot->line + context &&
		       (line == hot->line || line <= source.starts.count);
		     written = line++) {
			write_heat(view, annotation, line == hot->line ? &hot->heat : NULL);
			write_source_line(view->out, &source, line);
		}
	}
	return hot;
}

static bool is_near_samples(const struct annotation *annotation, size_t index)
{
	for (size_t i = index - MIN(index, CONTEXT);
	     i <= index + CONTEXT && i < annotation->instructions.count; i++)
		if (annotation->instructions.items[i].heat.total.samples)
			return true;
	return false;
}

static void write_instruction(const struct annotate_view *view, const struct annotation *annotation,
			      const struct annotated_instruction *instruction,
			      const struct frame *previous)
{
	const struct frame *frame = instruction->frame, *target = instruction->target;
	struct writer *out = view->out;

	if (frame && frame->file &&
	    (!previous || previous->file != frame->file || previous->line != frame->line)) {
		colour_set(out, view->colour, COLOUR_DIM);
		writer_repeat(out, ' ', strlen("   self   total  address  "));
		writer_untrusted(out, "# ", basename(frame->file));
		writer_printf(out, ":%" PRIu32, frame->line);
		if (frame->outer)
			writer_untrusted(out, ", in ", frame->function->name);
		colour_set(out, view->colour, COLOUR_OFF);
		writer_char(out, '\n');
	}
	write_heat(view, annotation, &instruction->heat);
	writer_printf(out, "%8" PRIx64 "  %s", instruction->address, instruction->text);
	if (target && target->function != annotation->function && target->function->is_named) {
		writer_untrusted(out, " <", target->function->name);
		writer_printf(out, target->symbol_offset ? "+0x%" PRIx64 ">" : ">",
			      target->symbol_offset);
	}
	writer_char(out, '\n');
}

static void write_instructions(const struct annotate_view *view,
			       const struct annotation *annotation)
{
	bool shows_all = view->shows_all || annotation->instructions.count <= FEW_INSTRUCTIONS,
	     is_in_gap = false;
	const struct frame *previous = NULL;

	writer_text(view->out, "\n   self   total  address  instruction\n");
	for (size_t i = 0; i < annotation->instructions.count; i++) {
		bool was_in_gap = is_in_gap;

		is_in_gap = !shows_all && !is_near_samples(annotation, i);
		if (!is_in_gap)
			write_instruction(view, annotation, &annotation->instructions.items[i],
					  previous);
		else if (!was_in_gap)
			write_gap(view->out);
		previous = is_in_gap ? NULL : annotation->instructions.items[i].frame;
	}
}

static void write_spots(const struct annotate_view *view, const struct annotation *annotation)
{
	writer_text(view->out, "\n   self   total   offset\n");
	vec_for_each(spot, &annotation->spots) {
		write_heat(view, annotation, &spot->heat);
		writer_printf(view->out, "%8" PRIx64 "\n", spot->frame->symbol_offset);
	}
}

void annotate_write_text(const struct annotate_view *view)
{
	struct writer *out = view->out;

	vec_for_each(annotation, &view->annotations->all) {
		const struct annotated_line *line = annotation->lines.items;

		colour_set(out, view->colour, COLOUR_BOLD);
		writer_untrusted(out, annotation == view->annotations->all.items ? "" : "\n",
				 annotation->function->name);
		colour_set(out, view->colour, COLOUR_OFF);
		writer_untrusted(out, " in ", annotation->function->object->name);
		writer_printf(out, ": %s sample%s in itself (%.1f%% of ",
			      units_count(annotation->heat.self.samples).text,
			      units_plural(annotation->heat.self.samples),
			      share_percent(annotation->heat.self, view->annotations->event));
		writer_untrusted(out, "", view->event);
		writer_printf(out, "), and %s with what it calls\n",
			      units_count(annotation->heat.total.samples).text);
		while (line && line < annotation->lines.items + annotation->lines.count)
			line = write_file(view, annotation, line);
		if (annotation->instructions.count)
			write_instructions(view, annotation);
		else if (!code_kind_is_runtime(annotation->function->object->kind))
			write_spots(view, annotation);
		annotate_explain(view, annotation);
	}
}
