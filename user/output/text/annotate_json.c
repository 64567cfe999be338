// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/text/annotate_view.h"

#include "output/encode/json.h"

static void write_heat(struct json *json, const struct heat *heat, struct share self,
		       struct share total)
{
	json_unsigned(json, "self", heat->self.samples);
	json_unsigned(json, "total", heat->total.samples);
	json_double(json, "self_percent", share_percent(heat->self, self));
	json_double(json, "total_percent", share_percent(heat->total, total));
}

static void write_lines(const struct annotate_view *view, const struct annotation *annotation,
			struct json *json)
{
	CLEANUP(source_text_deinit) struct source_text source = { 0 };
	const char *file = NULL;

	json_begin_array(json, "lines");
	vec_for_each(line, &annotation->lines) {
		const char *text;
		size_t size;

		if (line->file != file) {
			source_text_deinit(&source);
			annotate_find_source(view, file = line->file, &source);
		}
		json_begin_object(json, NULL);
		json_string(json, "file", line->file);
		json_unsigned(json, "line", line->line);
		if ((text = source_text_line(&source, line->line, &size)))
			json_string_sized(json, "text", text, size);
		write_heat(json, &line->heat, annotation->heat.self, annotation->heat.total);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_instructions(const struct annotation *annotation, struct json *json)
{
	json_begin_array(json, "instructions");
	vec_for_each(instruction, &annotation->instructions) {
		json_begin_object(json, NULL);
		json_hex(json, "address", instruction->address);
		json_unsigned(json, "offset",
			      instruction->address - annotation->instructions.items->address);
		json_string(json, "text", instruction->text);
		if (instruction->frame && instruction->frame->file) {
			json_string(json, "file", instruction->frame->file);
			json_unsigned(json, "line", instruction->frame->line);
		}
		write_heat(json, &instruction->heat, annotation->heat.self, annotation->heat.total);
		json_end_object(json);
	}
	for (size_t i = 0; !annotation->instructions.count &&
			   !code_kind_is_runtime(annotation->function->object->kind) &&
			   i < annotation->spots.count;
	     i++) {
		json_begin_object(json, NULL);
		json_unsigned(json, "offset", annotation->spots.items[i].frame->symbol_offset);
		write_heat(json, &annotation->spots.items[i].heat, annotation->heat.self,
			   annotation->heat.total);
		json_end_object(json);
	}
	json_end_array(json);
}

void annotate_write_json(const struct annotate_view *view)
{
	struct json json = { .out = view->out };

	json_begin_object(&json, NULL);
	json_string(&json, "event", view->event);
	json_begin_array(&json, "functions");
	vec_for_each(annotation, &view->annotations->all) {
		json_begin_object(&json, NULL);
		json_string(&json, "symbol", annotation->function->name);
		json_string(&json, "dso", annotation->function->object->name);
		write_heat(&json, &annotation->heat, view->annotations->event,
			   view->annotations->event);
		write_lines(view, annotation, &json);
		write_instructions(annotation, &json);
		annotate_explain(view, annotation);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_end_line(&json);
}
