// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/code/code_table.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "analysis/code/code_warnings.h"
#include "analysis/code/known_names.h"
#include "analysis/code/map_record.h"
#include "analysis/code/this_machine.h"
#include "base/intern.h"
#include "base/text.h"
#include "runtimes/runtime.h"
#include "symbols/demangle.h"

/* A few bytes can demangle to a great many, so past this sum only short results are taken. */
#define NAMES_BUDGET (256 * MIB)
#define SHORT_NAME_SIZE (8 * KIB)
#define GROWN_PLACES 65536
#define GROWN_BINARIES 64

struct place {
	struct frame plain;
	const struct frame *detailed;
	const struct unwind_rule *rule;
	bool has_lines, has_rule;
};

/* Keys are compared as bytes, so they have no padding. */
struct source_key {
	const char *path, *detail; /* the build id, or the name of a KSYMBOL */
	uint64_t kind, number;	   /* the inode, or the pid of a JIT */
};

struct function_key {
	const char *name;
	const struct code_object *object;
	uint64_t is_inlined;
};

struct code_table {
	pthread_mutex_t lock;
	struct code_context context;
	struct intern texts, sources, functions;
	struct arena places;
	size_t place_count, names_size;
	struct buf demangled;
	struct code_source *kernel;
	const struct function *unknown;
	struct build_id vdso_id;
	bool has_sought_vdso;
};

static struct code_source *add_source(struct code_table *table, enum source_kind kind,
				      const char *path, const char *detail, uint64_t number)
{
	static const enum code_kind kinds[] = {
		[SOURCE_NONE] = CODE_UNKNOWN,	[SOURCE_FILE] = CODE_USER,
		[SOURCE_JIT_MAP] = CODE_JIT,	[SOURCE_KALLSYMS] = CODE_KERNEL,
		[SOURCE_KSYMBOL] = CODE_KERNEL,
	};
	struct source_key key = { intern_text(&table->texts, path),
				  intern_text(&table->texts, detail), kind, number };
	const char *name = intern_text(&table->texts, *basename(path) ? basename(path) : path);
	const char *id = intern_text(&table->texts, kind == SOURCE_FILE ? detail : "");
	struct intern_entry *entry;
	struct code_source *source;

	if (!key.path || !key.detail || !name || !id)
		return NULL;
	entry = intern_add(&table->sources, &key, sizeof(key));
	if (!entry)
		return NULL;
	source = (struct code_source *)entry->value;
	if (!source->object.path)
		*source = (struct code_source){ .object = { key.path, name, id, kinds[kind], 0 },
						.kind = kind,
						.pid = number,
						.function_name = key.detail };
	return source;
}

static const char *add_name(struct code_table *table, const char *name, enum demangle_form form)
{
	size_t limit = table->names_size < NAMES_BUDGET ? DEMANGLE_MAX_SIZE : SHORT_NAME_SIZE;
	size_t count = table->texts.entries.count;

	name = intern_text(&table->texts, demangle(name, form, limit, &table->demangled));
	if (table->texts.entries.count > count)
		table->names_size += strlen(name);
	return name;
}

static const struct function *add_function(struct code_table *table,
					   const struct code_object *object, const char *name,
					   bool is_named, bool is_inlined)
{
	struct binary *binary = container_of(object, struct code_source, object)->binary;
	bool is_overloaded = binary && is_named && binary_has_overloads(binary, name);
	struct function_key key = {
		add_name(table, name, is_overloaded ? DEMANGLE_WITH_PARAMETERS : DEMANGLE_BARE),
		object, is_inlined
	};
	struct intern_entry *entry =
		key.name ? intern_add(&table->functions, &key, sizeof(key)) : NULL;
	struct function *function = entry ? (struct function *)entry->value : NULL;

	if (function && !function->name)
		*function = (struct function){
			.name = key.name,
			.bare_name = is_overloaded ? add_name(table, name, DEMANGLE_BARE) : NULL,
			.object = object,
			.is_named = is_named,
			.is_inlined = is_inlined,
			.is_root = known_names_is_root(name),
			.is_interrupt =
				object->kind == CODE_KERNEL && known_names_is_interrupt(name),
			.is_loop = runtime_is_loop(name),
			.is_plumbing = runtime_is_plumbing(name),
			.whole.function = function,
		};
	return function;
}

static struct build_id listed_build_id(const struct code_table *table, const char *path)
{
	const struct recording *recording = table->context.recording;
	const struct header_build_id *listed =
		recording ? header_info_build_id(&recording->header, path) : NULL;
	struct build_id id = { 0 };

	if (listed) {
		id.size = listed->size;
		memcpy(id.bytes, listed->bytes, sizeof(id.bytes));
	}
	return id;
}

/* What an empty table starts with. */
static int add_fixtures(struct code_table *table)
{
	struct code_source *nothing;

	table->sources.value_size = sizeof(struct code_source);
	table->functions.value_size = sizeof(struct function);
	table->kernel = add_source(table, SOURCE_KALLSYMS, KERNEL_OBJECT_PATH, "", 0);
	nothing = add_source(table, SOURCE_NONE, "[unknown]", "", 0);
	if (!table->kernel || !nothing)
		return -ENOMEM;
	table->unknown = add_function(table, &nothing->object, "[unknown]", false, false);
	return table->unknown ? 0 : -ENOMEM;
}

int code_table_new(const struct recording *recording, const struct symbol_opts *opts,
		   struct code_table **out)
{
	AUTO(code_table) *table = calloc(1, sizeof(*table));

	if (!table)
		return -ENOMEM;
	pthread_mutex_init(&table->lock, NULL);
	if (code_context_init(&table->context, recording, opts))
		return -ENOMEM;
	table->context.kernel.id = listed_build_id(table, KERNEL_OBJECT_PATH);
	if (add_fixtures(table))
		return -ENOMEM;
	*out = TAKE(table);
	return 0;
}

void code_table_free(struct code_table *table)
{
	if (!table)
		return;
	vec_for_each(entry, &table->sources.entries)
		code_source_deinit((struct code_source *)(*entry)->value);
	code_context_deinit(&table->context);
	intern_deinit(&table->texts);
	intern_deinit(&table->sources);
	intern_deinit(&table->functions);
	arena_deinit(&table->places);
	buf_deinit(&table->demangled);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

struct code_source *code_table_kernel(struct code_table *table)
{
	return table->kernel;
}

static struct code_source *kernel_source(struct code_table *table,
					 const struct decoded_record *record)
{
	const struct perf_record_mmap *map = (const void *)record->header;
	struct build_id id = map_record_target(record).id;
	char module[MODULE_NAME_SIZE];

	if (text_starts_with(record->name, KERNEL_OBJECT_PATH)) {
		table->context.kernel.recorded_text_at = map->offset;
		table->context.kernel.recorded_end = map->start + map->length;
		table->context.kernel.recorded_stext = text_ends_with(record->name, "_stext");
		if (id.size)
			table->context.kernel.id = id;
		return table->kernel;
	}
	return add_source(table, SOURCE_KALLSYMS, map_record_module(record->name, module), "", 0);
}

/* The kernel's map, which may have its build id, comes before any other. */
static struct build_id assume_vdso(struct code_table *table)
{
	const struct code_context *context = &table->context;

	if (!table->has_sought_vdso)
		table->vdso_id = this_machine_vdso(context->recording, &context->kernel.id);
	table->has_sought_vdso = true;
	return table->vdso_id;
}

struct build_id code_table_assumed_vdso(const struct code_table *table)
{
	return table->vdso_id;
}

static struct code_source *user_source(struct code_table *table,
				       const struct decoded_record *record)
{
	const struct recording *recording = table->context.recording;
	const struct perf_record_mmap *map = (const void *)record->header;
	struct locate_target target = map_record_target(record);
	char text[BUILD_ID_TEXT_SIZE];
	struct code_source *source;
	uint64_t number;

	/* hytrace's targets may have different files at one path, so a path does not give an id. */
	if (!target.id.size && recording && (!recording->is_hytrace || target.path[0] == '['))
		target.id = listed_build_id(table, target.path);
	if (map_record_is_generated(&target)) {
		snprintf(text, sizeof(text), "/tmp/perf-%u.map", record->pid);
		return add_source(table, SOURCE_JIT_MAP, text, "", record->pid);
	}
	/* Only a 64-bit process maps it this high, and has the same one as this process. */
	if (!target.id.size && map->start >> 32 && !strcmp(target.path, "[vdso]"))
		target.id = assume_vdso(table);
	/* A live file without an id may be rewritten, or be another's twin, so none is shared. */
	number = table->context.opts.live
			 ? record->time ^ (uint64_t)record->pid << 40 ^ target.inode
			 : target.inode;
	source = add_source(table, SOURCE_FILE, map_record_plain_path(target.path),
			    build_id_format(&target.id, text), target.id.size ? 0 : number);
	if (source)
		source->target.origin = target.origin;
	if (source && !source->target.path) {
		source->target = target;
		source->target.path = source->object.path;
		source->object.code_offset = map->offset;
		source->mapping = (struct binary_mapping){ map->offset, map->length };
	}
	return source;
}

struct code_source *code_table_source_of(struct code_table *table,
					 const struct decoded_record *record)
{
	const struct perf_record_ksymbol *symbol = (const void *)record->header;

	if (record->header->type == PERF_RECORD_KSYMBOL)
		return add_source(table, SOURCE_KSYMBOL,
				  symbol->type == PERF_RECORD_KSYMBOL_TYPE_BPF ? "[bpf]"
									       : KERNEL_OBJECT_PATH,
				  record->name, 0);
	if ((record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return kernel_source(table, record);
	return user_source(table, record);
}

bool code_table_program_code(struct code_table *table, struct code_source *source, uint64_t offset,
			     struct binary_code *out)
{
	return code_source_program_code(&table->context, source, offset, out);
}

struct code_name code_table_variable(struct code_table *table, struct code_source *source,
				     uint64_t offset, uint64_t distance)
{
	return code_source_variable(&table->context, source, offset, distance);
}

struct code_source *code_table_source_of_frame(struct code_table *table, const struct frame *frame)
{
	const struct code_object *object = frame->function->object;

	if (object->kind == CODE_KERNEL && !strcmp(object->path, KERNEL_OBJECT_PATH))
		return code_table_kernel(table);
	return object->kind == CODE_USER ? container_of(object, struct code_source, object) : NULL;
}

bool code_table_function_code(struct code_table *table, const struct frame *frame,
			      struct function_code *out)
{
	const struct code_source *source = code_table_source_of_frame(table, frame);

	return source && code_source_function_code(&table->context, source, frame->offset, out);
}

/* Many places lie in one function, whose name need be made only once. */
static const struct function *function_at(struct code_table *table, struct code_source *source,
					  uint64_t start, const struct code_name *found)
{
	/* In a JIT map, two names can share a start. */
	bool is_settled = source->kind == SOURCE_FILE;
	uint64_t key = start << 1 | !found->name;
	const struct function *function = is_settled ? u64map_get(&source->functions, key) : NULL;
	const struct code_source *owner = source;
	char label[320];

	if (function)
		return function;
	if (found->module)
		owner = add_source(table, SOURCE_KALLSYMS, found->module, "", 0);
	/*
	 * Nothing tells where its functions start, and a row for each address would hide their sum.
	 */
	if (!found->name && source->kind == SOURCE_JIT_MAP)
		strcpy(label, JIT_NAMELESS);
	else if (!found->name)
		snprintf(label, sizeof(label), "%.255s+0x%" PRIx64, source->object.name, start);
	if (owner)
		function = add_function(table, &owner->object, found->name ?: label, found->name,
					false);
	return function && is_settled && u64map_put(&source->functions, key, (void *)function)
		       ? NULL
		       : function;
}

static struct place *add_place(struct code_table *table, struct code_source *source, uint64_t key,
			       uint64_t offset, struct code_name found)
{
	struct place *place = arena_zeros(&table->places, sizeof(*place));

	if (!place)
		return NULL;
	table->place_count++;
	place->plain = (struct frame){
		.function = function_at(table, source, offset - found.symbol_offset, &found),
		.offset = offset,
		.symbol_offset = found.symbol_offset,
	};
	return place->plain.function && !u64map_put(&source->places, key, place) ? place : NULL;
}

static const struct frame *add_details(struct code_table *table, struct code_source *source,
				       const struct frame *plain, bool with_lines)
{
	struct source_place found[SOURCE_MAX_DEPTH];
	unsigned int count =
		code_source_details(&table->context, source, plain->offset, with_lines, found);
	const struct frame *outer = NULL;

	if (!count)
		return plain;
	for (unsigned int i = count; i--;) {
		struct frame *frame;

		if (outer && !found[i].function)
			continue;
		frame = arena_copy(&table->places, plain, sizeof(*plain));
		if (!frame)
			return NULL;
		if (outer)
			frame->function = add_function(table, plain->function->object,
						       found[i].function, true, true);
		if (!frame->function)
			return NULL;
		frame->outer = outer;
		frame->file = found[i].file ? intern_text(&table->texts, found[i].file) : NULL;
		frame->line = found[i].line;
		outer = frame;
	}
	return outer;
}

static int find_locked(struct code_table *table, struct code_source *source, uint64_t offset,
		       unsigned int wants, struct code_place *out)
{
	struct place *place =
		u64map_get(&source->places, offset)
			?: add_place(table, source, offset, offset,
				     code_source_name(&table->context, source, offset));
	uint64_t address;

	if (!place)
		return -ENOMEM;
	if (wants & PLACE_INLINES &&
	    (!place->detailed || (wants & PLACE_LINES && !place->has_lines))) {
		place->has_lines = wants & PLACE_LINES;
		place->detailed = add_details(table, source, &place->plain, place->has_lines);
	}
	if (wants & PLACE_RULE && !place->has_rule) {
		if (source->binary && binary_address(source->binary, offset, &address))
			place->rule = binary_unwind_rule(source->binary, address);
		place->has_rule = true;
	}
	*out = (struct code_place){
		.frame = wants & PLACE_INLINES ? place->detailed : &place->plain,
		.rule = place->rule,
		.is_missing = source->kind == SOURCE_FILE && !source->binary,
		.is_root = place->plain.function->is_root,
		.is_in_libc = known_names_is_libc(source->object.name),
	};
	if (!out->frame)
		return -ENOMEM;
	out->is_inlined = out->frame->outer;
	return 0;
}

int code_table_find(struct code_table *table, struct code_source *source, uint64_t offset,
		    unsigned int wants, struct code_place *out)
{
	int ret;

	if (!source) {
		*out = (struct code_place){ .frame = &table->unknown->whole,
					    .is_missing = true,
					    .is_unknown = true };
		return 0;
	}
	pthread_mutex_lock(&table->lock);
	ret = find_locked(table, source, offset, wants, out);
	pthread_mutex_unlock(&table->lock);
	return ret;
}

/* One address may have several names, so a named place goes by its symbol and its offset in that.
 */
static struct place *generated_place(struct code_table *table, struct code_source *source,
				     uint64_t address, const struct symbol *symbol)
{
	struct code_name found = { 0 };
	uint64_t key = address << 1;

	if (symbol && address - symbol->start <= UINT32_MAX) {
		found = (struct code_name){ symbol->name, NULL, address - symbol->start };
		key = (symbol->tag << 32 | found.symbol_offset) << 1 | 1;
	}
	return u64map_get(&source->places, key) ?: add_place(table, source, key, address, found);
}

int code_table_find_generated(struct code_table *table, struct code_source *source,
			      struct jit_question question, struct jit_answer *answer,
			      struct code_place *out)
{
	const struct place *place;

	pthread_mutex_lock(&table->lock);
	*answer = code_source_jit_name(&table->context, source, question);
	place = generated_place(table, source, question.address, answer->symbol);
	pthread_mutex_unlock(&table->lock);
	if (!place)
		return -ENOMEM;
	*out = (struct code_place){ .frame = &place->plain,
				    .is_root = place->plain.function->is_root };
	return 0;
}

void code_table_explain(const struct code_table *table, struct warnings *warnings)
{
	code_warnings_add(&table->context, &table->sources, warnings);
}

bool code_table_refresh(struct code_table *table)
{
	bool has_changed = false;

	vec_for_each(entry, &table->sources.entries)
		has_changed |=
			code_source_refresh(&table->context, (struct code_source *)(*entry)->value);
	return has_changed;
}

bool code_table_has_grown(const struct code_table *table)
{
	return table->place_count > GROWN_PLACES || table->context.binaries_loaded > GROWN_BINARIES;
}

int code_table_empty(struct code_table *table, struct code_table **old)
{
	*old = malloc(sizeof(**old));
	if (!*old)
		return -ENOMEM;
	**old = (struct code_table){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .texts = table->texts,
				     .sources = table->sources,
				     .functions = table->functions,
				     .places = table->places };
	table->texts = table->sources = table->functions = (struct intern){ 0 };
	table->places = (struct arena){ 0 };
	table->place_count = table->names_size = table->context.binaries_loaded = 0;
	return add_fixtures(table);
}

struct code_source *code_table_adopt(struct code_table *table, struct code_source *old)
{
	const struct source_key *key =
		intern_key(&table->sources, container_of(old, struct intern_entry, value));
	struct code_source *source =
		add_source(table, key->kind, key->path, key->detail, key->number);
	struct code_source moved = *old;

	if (!source || source->is_loaded || source->target.path)
		return source;
	moved.object = source->object;
	moved.function_name = source->function_name;
	moved.target.path = source->object.path;
	moved.places = source->places;
	moved.functions = source->functions;
	*source = moved;
	old->binary = NULL;
	old->jit_map = (struct jit_map){ 0 };
	return source;
}
