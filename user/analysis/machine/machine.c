// SPDX-License-Identifier: GPL-2.0-or-later
#include "analysis/machine/machine.h"

#include "analysis/code/map_record.h"

struct machine {
	struct code_table *code;
	struct runtime_code *runtime_code;
	struct task_table table; /* each source is a struct code_source */
	struct address_space kernel;
	uint32_t generation;
	uint64_t task_generation;
};

int machine_new(const struct recording *recording, const struct symbol_opts *opts,
		struct machine **out)
{
	AUTO(machine) *machine = calloc(1, sizeof(*machine));

	if (!machine || code_table_new(recording, opts, &machine->code) ||
	    runtime_code_new(recording, opts, &machine->runtime_code))
		return -ENOMEM;
	task_table_init(&machine->table);
	*out = TAKE(machine);
	return 0;
}

void machine_free(struct machine *machine)
{
	if (!machine)
		return;
	task_table_deinit(&machine->table);
	address_space_deinit(&machine->kernel);
	code_table_free(machine->code);
	runtime_code_free(machine->runtime_code);
	free(machine);
}

/*
 * To get huge pages, some programs copy their code to anonymous memory at its own address. Gives
 * the part of `memory` that stands for a program's code, if any. It is not so with a library, which
 * may have been unloaded to leave room for a JIT.
 */
static bool find_moved_code(struct machine *machine, uint32_t pid, const struct mapping *memory,
			    struct mapping *out)
{
	/* A flight recorder keeps only those parts of the file's mapping that were left beside it.
	 */
	const uint64_t probes[] = { memory->start, memory->end - 1, memory->start - 1,
				    memory->end };
	const struct address_space *space =
		machine_describe_task(machine, pid, pid, memory->time).space;

	for (size_t i = 0; space && i < ARRAY_SIZE(probes); i++) {
		const struct mapping *file =
			address_space_find(space, probes[i], memory->time).mapping;
		struct binary_code code;
		uint64_t anchor, start;

		if (!file || !file->source)
			continue;
		/* After attaching, all that is known may be where the file starts. */
		anchor = file->start + file->bias ? probes[i] : file->start;
		if (!code_table_program_code(machine->code, file->source, anchor + file->bias,
					     &code))
			continue;
		start = anchor + code.distance;
		*out = (struct mapping){ .time = memory->time,
					 .start = MAX(memory->start, start),
					 .end = MIN(memory->end, start + code.size),
					 .bias = code.offset - start,
					 .source = file->source };
		return out->start < out->end;
	}
	return false;
}

static int apply_mapping(struct machine *machine, const struct decoded_record *record)
{
	const struct perf_record_mmap *map = (const void *)record->header;
	struct code_source *source = code_table_source_of(machine->code, record);
	struct mapping mapping = { record->time, map->start, map->start + map->length, 0, source };
	struct locate_target target = map_record_target(record);
	struct mapping moved;

	if (!source)
		return -ENOMEM;
	machine->generation++;
	if (source->object.kind == CODE_KERNEL)
		return source == code_table_kernel(machine->code)
			       ? 0
			       : address_space_map(&machine->kernel, mapping);
	if (source->kind == SOURCE_FILE)
		mapping.bias = (record->name[0] == '[' ? 0 : map->offset) - map->start;
	if (map_record_may_hold_moved_code(&target) &&
	    find_moved_code(machine, record->pid, &mapping, &moved))
		return task_table_map(&machine->table, record->pid, mapping)
			       ?: task_table_map(&machine->table, record->pid, moved);
	return task_table_map(&machine->table, record->pid, mapping);
}

static int apply_ksymbol(struct machine *machine, const struct decoded_record *record)
{
	const struct perf_record_ksymbol *symbol = (const void *)record->header;
	struct mapping mapping = { record->time, symbol->address, symbol->address + symbol->length,
				   -symbol->address, NULL };

	/* Once it is gone, its mapping has no source and hides the one that it had. */
	if (!(symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)) {
		mapping.source = code_table_source_of(machine->code, record);
		if (!mapping.source)
			return -ENOMEM;
	}
	machine->generation++;
	return address_space_map(&machine->kernel, mapping);
}

bool machine_wants(const struct perf_event_header *header)
{
	unsigned int mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (header->type == PERF_RECORD_MMAP || header->type == PERF_RECORD_MMAP2)
		return !(header->misc & PERF_RECORD_MISC_MMAP_DATA) &&
		       mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER;
	return header->type == PERF_RECORD_COMM || header->type == PERF_RECORD_FORK ||
	       header->type == PERF_RECORD_EXIT || header->type == PERF_RECORD_KSYMBOL ||
	       header->type == PERF_RECORD_ITRACE_START;
}

int machine_apply(struct machine *machine, const struct decoded_record *record)
{
	const struct perf_event_header *header = record->header;

	if (!machine_wants(header))
		return 0;
	machine->task_generation++;
	switch (header->type) {
	case PERF_RECORD_FORK: {
		const struct perf_record_task *birth = (const void *)header;

		/* Only a new process inherits maps. */
		machine->generation += birth->pid == birth->tid;
		return task_table_fork(&machine->table, birth, record->time);
	}
	case PERF_RECORD_COMM:
		return task_table_name(&machine->table, record->pid, record->tid, record->name,
				       header->misc & PERF_RECORD_MISC_COMM_EXEC, record->time);
	case PERF_RECORD_ITRACE_START:
		return task_table_command(&machine->table, header, record->pid, record->time);
	case PERF_RECORD_KSYMBOL:
		return apply_ksymbol(machine, record);
	case PERF_RECORD_EXIT:
		task_table_exit(&machine->table, record->pid, record->tid, record->time);
		return 0;
	default:
		return apply_mapping(machine, record);
	}
}

int machine_unmap(struct machine *machine, const struct gap_record *gap, uint64_t time)
{
	machine->generation++;
	return task_table_unmap(&machine->table, gap, time);
}

bool machine_has_long_lines(const struct machine *machine)
{
	return machine->table.copies.fell_short;
}

/* Moves the space's sources from the old code table to the new. */
static int adopt_sources(struct machine *machine, struct address_space *space, size_t *kept)
{
	vec_for_each(mapping, &space->mappings) {
		mapping->source = code_table_adopt(machine->code, mapping->source);
		if (!mapping->source)
			return -ENOMEM;
	}
	*kept += space->mappings.count;
	return 0;
}

int machine_prune(struct machine *machine, uint64_t ended_ns, size_t *kept)
{
	AUTO(machine) *old = malloc(sizeof(*old));

	if (!old)
		return -ENOMEM;
	*old = *machine;
	/* Both generations go on counting, or a cache could take a freed task for a current one. */
	*machine = (struct machine){ .code = old->code,
				     .runtime_code = TAKE(old->runtime_code),
				     .generation = old->generation + 1,
				     .task_generation = old->task_generation + 1 };
	task_table_init(&machine->table);
	runtime_code_empty(machine->runtime_code);
	if (code_table_empty(machine->code, &old->code) ||
	    task_table_copy_present(&machine->table, &old->table, ended_ns) ||
	    address_space_copy_latest(&machine->kernel, &old->kernel))
		return -ENOMEM;
	*kept = machine->table.tasks.count;
	vec_for_each(task, &machine->table.tasks)
		vec_for_each(image, &(*task)->images)
			if (adopt_sources(machine, image->space, kept))
				return -ENOMEM;
	return adopt_sources(machine, &machine->kernel, kept);
}

void machine_refresh(struct machine *machine)
{
	machine->generation += code_table_refresh(machine->code);
}

const struct machine_task *machine_find_task(const struct machine *machine, uint32_t pid,
					     uint32_t tid, uint64_t time)
{
	return task_table_find(&machine->table, pid, tid, time);
}

struct task_answer machine_describe_task(const struct machine *machine, uint32_t pid, uint32_t tid,
					 uint64_t time)
{
	return task_table_describe(&machine->table, pid, tid, time);
}

uint64_t machine_task_generation(const struct machine *machine)
{
	return machine->task_generation;
}

const struct machine_task *machine_task_at(const struct machine *machine, size_t index)
{
	return index < machine->table.tasks.count ? machine->table.tasks.items[index] : NULL;
}

const struct task_table *machine_tasks(const struct machine *machine)
{
	return &machine->table;
}

const struct address_space *machine_kernel_space(const struct machine *machine)
{
	return &machine->kernel;
}

struct code_table *machine_code(const struct machine *machine)
{
	return machine->code;
}

struct runtime_code *machine_runtime_code(const struct machine *machine)
{
	return machine->runtime_code;
}

uint32_t machine_generation(const struct machine *machine)
{
	return machine->generation;
}
