// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/vm_structs.h"

#include <errno.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/log.h"
#include "base/vec.h"

#define MOST_ENTRIES 4096
#define MOST_CODELETS 1024
#define NAME_SIZE 48

/* The entries of the two tables, which have had this form since Java 6. A null name ends each. */
struct field_entry {
	uint64_t type_name, name, type;
	uint32_t is_static, padding;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t name, superclass;
	uint32_t kinds[4];
	uint64_t size;
};

/* A field's offset, a variable's address, or the size of a type, whose `field` is "". */
struct fact {
	char type[NAME_SIZE], field[NAME_SIZE];
	uint64_t value;
};

struct facts {
	VEC(struct fact) all;
	bool lacks_some;
};

static void facts_deinit(struct facts *facts)
{
	vec_deinit(&facts->all);
}

static int read_fields(const struct hy_jvm *jvm, uint64_t at, struct facts *facts)
{
	struct field_entry entry;
	struct fact fact = { 0 };
	uint64_t type_name = 0;

	for (int i = 0; i < MOST_ENTRIES; i++, at += sizeof(entry)) {
		if (!jvm_read(jvm, at, &entry, sizeof(entry)))
			return -EAGAIN;
		if (!entry.type_name)
			break;
		if (entry.type_name != type_name)
			jvm_text(jvm, type_name = entry.type_name, fact.type, NAME_SIZE);
		jvm_text(jvm, entry.name, fact.field, NAME_SIZE);
		fact.value = entry.is_static ? entry.address : entry.offset;
		if (vec_push(&facts->all, fact))
			return -ENOMEM;
	}
	return 0;
}

static int read_types(const struct hy_jvm *jvm, uint64_t at, struct facts *facts)
{
	struct type_entry entry;
	struct fact fact = { 0 };

	for (int i = 0; i < MOST_ENTRIES; i++, at += sizeof(entry)) {
		if (!jvm_read(jvm, at, &entry, sizeof(entry)))
			return -EAGAIN;
		if (!entry.name)
			break;
		jvm_text(jvm, entry.name, fact.type, NAME_SIZE);
		fact.value = entry.size;
		if (vec_push(&facts->all, fact))
			return -ENOMEM;
	}
	return 0;
}

static uint64_t value_of(struct facts *facts, const char *type, const char *field)
{
	vec_for_each(fact, &facts->all)
		if (!strcmp(fact->type, type) && !strcmp(fact->field, field))
			return fact->value;
	log_debug("a JVM does not describe %s::%s", type, field);
	facts->lacks_some = true;
	return 0;
}

/* Of a field in a structure that is read whole, into HY_BLOB_HEADER_SIZE bytes. */
static uint16_t offset_of(struct facts *facts, const char *type, const char *field)
{
	uint64_t offset = value_of(facts, type, field);

	facts->lacks_some |= offset > HY_BLOB_HEADER_SIZE - sizeof(uint64_t);
	return offset;
}

static uint16_t size_of(struct facts *facts, const char *type)
{
	return offset_of(facts, type, "");
}

static void lay_out_methods(struct hy_jvm *jvm, struct facts *facts)
{
	struct hy_jvm_layout *layout = &jvm->layout;

	layout->const_method = offset_of(facts, "Method", "_constMethod");
	layout->const_method_size = size_of(facts, "ConstMethod");
	layout->constants = offset_of(facts, "ConstMethod", "_constants");
	layout->code_size = offset_of(facts, "ConstMethod", "_code_size");
	layout->name_index = offset_of(facts, "ConstMethod", "_name_index");
	layout->pool_size = size_of(facts, "ConstantPool");
	layout->pool_holder = offset_of(facts, "ConstantPool", "_pool_holder");
	layout->class_name = offset_of(facts, "Klass", "_name");
	layout->method_flags =
		offset_of(facts, "ConstMethod", jvm->version == 17 ? "_flags" : "_flags._flags");
	layout->method_words = offset_of(facts, "ConstMethod", "_constMethod_size");
	layout->pool_length = offset_of(facts, "ConstantPool", "_length");
	layout->source_file_index = offset_of(facts, "ConstantPool", "_source_file_name_index");
	facts->lacks_some |= layout->const_method_size > HY_CONST_METHOD_SIZE ||
			     offset_of(facts, "Symbol", "_length") != 4 ||
			     offset_of(facts, "Symbol", "_body") != 6;
}

static void lay_out_blobs(struct hy_jvm *jvm, struct facts *facts)
{
	struct hy_jvm_layout *layout = &jvm->layout;

	layout->heap_block_size = size_of(facts, "HeapBlock");
	layout->blob_header_size = size_of(facts, "CodeBlob");
	layout->nmethod_header_size = size_of(facts, "nmethod");
	layout->name = offset_of(facts, "CodeBlob", "_name");
	layout->size = offset_of(facts, "CodeBlob", "_size");
	layout->header_size = offset_of(facts, "CodeBlob", "_header_size");
	layout->frame_size = offset_of(facts, "CodeBlob", "_frame_size");
	layout->frame_complete = offset_of(facts, "CodeBlob", "_frame_complete_offset");
	layout->compile_id = offset_of(facts, "nmethod", "_compile_id");
	layout->orig_pc = offset_of(facts, "nmethod", "_orig_pc_offset");
	layout->block_used = offset_of(facts, "HeapBlock::Header", "_used");
	layout->blob_data = offset_of(facts, "CodeBlob", "_data_offset");
	layout->null_checks = offset_of(facts, "nmethod", "_nul_chk_table_offset");
	layout->pc_descs = offset_of(facts, "nmethod", "_scopes_pcs_offset");
	facts->lacks_some |= size_of(facts, "PcDesc") != 16 ||
			     offset_of(facts, "PcDesc", "_scope_decode_offset") != 4;
}

/* Up to HotSpot 22, an nmethod holds all that describes it. */
static void lay_out_old_nmethods(struct hy_jvm *jvm, struct facts *facts)
{
	struct hy_jvm_layout *layout = &jvm->layout;

	layout->has_addresses = true;
	layout->code_begin = offset_of(facts, "CodeBlob", "_code_begin");
	layout->verified_entry = offset_of(facts, "nmethod", "_verified_entry_point");
	layout->deopt_handler = offset_of(facts, "CompiledMethod", "_deopt_handler_begin");
	layout->deopt_mh_handler = offset_of(facts, "CompiledMethod", "_deopt_mh_handler_begin");
	layout->method = offset_of(facts, "CompiledMethod", "_method");
	layout->metadata = offset_of(facts, "nmethod", "_metadata_offset");
	layout->pc_descs_end = offset_of(facts, "nmethod", "_dependencies_offset");
	layout->null_checks_end = offset_of(facts, "nmethod", "_nmethod_end_offset");
	layout->scopes = offset_of(facts, "CompiledMethod", "_scopes_data_begin");
}

static void lay_out_new_nmethods(struct hy_jvm *jvm, struct facts *facts)
{
	struct hy_jvm_layout *layout = &jvm->layout;

	layout->code_begin = offset_of(facts, "CodeBlob", "_code_offset");
	layout->verified_entry = offset_of(facts, "nmethod", "_verified_entry_offset");
	layout->deopt_handler = offset_of(facts, "nmethod", "_deopt_handler_offset");
	layout->deopt_mh_handler = offset_of(facts, "nmethod", "_deopt_mh_handler_offset");
	layout->method = offset_of(facts, "nmethod", "_method");
	layout->mutable_data = offset_of(facts, "CodeBlob", "_mutable_data");
	layout->immutable_data = offset_of(facts, "nmethod", "_immutable_data");
	layout->null_checks_end = offset_of(facts, "nmethod", "_handler_table_offset");
	/* The metadata follow the relocations, and the scopes follow the PcDescs. */
	layout->metadata = offset_of(facts, "CodeBlob", "_relocation_size");
	layout->pc_descs_end = layout->scopes = offset_of(facts, "nmethod", "_scopes_data_offset");
}

/* Reads a field of the object at that address, or with 0, a static one. */
static uint64_t get(const struct hy_jvm *jvm, struct facts *facts, uint64_t object,
		    const char *type, const char *field, size_t size)
{
	return jvm_number(jvm, object + value_of(facts, type, field), size);
}

static bool find_heaps(struct hy_jvm *jvm, struct facts *facts)
{
	uint64_t array = get(jvm, facts, 0, "CodeCache", "_heaps", 8);
	uint64_t count = get(jvm, facts, array, "GrowableArrayBase", "_len", 4);
	uint64_t heaps = get(jvm, facts, array, "GrowableArray<int>", "_data", 8);

	for (size_t i = 0; i < MIN(count, HY_CODE_HEAPS); i++) {
		uint64_t heap = jvm_number(jvm, heaps + 8 * i, 8);
		uint64_t memory = heap + value_of(facts, "CodeHeap", "_memory");
		uint64_t map = heap + value_of(facts, "CodeHeap", "_segmap");

		jvm->heaps[i] = (struct hy_code_heap){
			.start = get(jvm, facts, memory, "VirtualSpace", "_low_boundary", 8),
			.end = get(jvm, facts, memory, "VirtualSpace", "_high_boundary", 8),
			.segment_map = get(jvm, facts, map, "VirtualSpace", "_low_boundary", 8),
			.segment_bits =
				get(jvm, facts, heap, "CodeHeap", "_log2_segment_size", 4) % 32,
		};
	}
	return count;
}

/* The interpreter is a run of codelets. Returns whether it has got past the method entries. */
static bool find_interpreter(struct hy_jvm *jvm, struct facts *facts)
{
	uint64_t queue = get(jvm, facts, 0, "AbstractInterpreter", "_code", 8);
	uint64_t at = get(jvm, facts, queue, "StubQueue", "_stub_buffer", 8);
	uint64_t end = at + get(jvm, facts, queue, "StubQueue", "_queue_end", 4);
	uint64_t limit = at + get(jvm, facts, queue, "StubQueue", "_buffer_limit", 4);

	jvm->interpreter_start = at;
	jvm->interpreter_end = end;
	jvm->entries_start = jvm->entries_end = 0;
	/* Once it is complete, it gives back the room that it has not used. */
	for (int i = 0; end == limit && at < end && i < MOST_CODELETS; i++) {
		uint64_t description = get(jvm, facts, at, "InterpreterCodelet", "_description", 8);
		uint64_t size = get(jvm, facts, at, "InterpreterCodelet", "_size", 4);
		char text[sizeof("method entry point")];

		if (!strcmp(jvm_text(jvm, description, text, sizeof(text)), "method entry point")) {
			jvm->entries_start = jvm->entries_start ?: at;
			jvm->entries_end = at + size;
		}
		at += size;
	}
	return jvm->entries_end;
}

bool vm_structs_knows_version(unsigned int version)
{
	return version == 17 || version == 21 || version == 25;
}

/* For a flag that is a bool. A build without the feature has no such flag. */
static bool has_flag(const struct hy_jvm *jvm, struct facts *facts, const char *wanted)
{
	uint64_t flag = get(jvm, facts, 0, "JVMFlag", "flags", 8), size = size_of(facts, "JVMFlag");
	uint64_t count = get(jvm, facts, 0, "JVMFlag", "numFlags", 8);
	uint64_t name_at = value_of(facts, "JVMFlag", "_name");
	char name[NAME_SIZE];

	for (size_t i = 0; i < MIN(count, MOST_ENTRIES); i++, flag += size)
		if (!strcmp(jvm_text(jvm, jvm_number(jvm, flag + name_at, 8), name, NAME_SIZE),
			    wanted))
			return jvm_number(jvm, get(jvm, facts, flag, "JVMFlag", "_addr", 8), 1);
	return false;
}

/* Shenandoah leaves the count as it is. */
static uint64_t find_collections(const struct hy_jvm *jvm, struct facts *facts)
{
	if (has_flag(jvm, facts, "UseShenandoahGC"))
		return 0;
	return get(jvm, facts, 0, "Universe", "_collectedHeap", 8) +
	       value_of(facts, "CollectedHeap", "_total_collections");
}

/* Returns whether all that BPF needs has been generated. */
static bool find_code(struct hy_jvm *jvm, struct facts *facts)
{
	jvm->call_stub_return = get(jvm, facts, 0, "StubRoutines", "_call_stub_return_address", 8);
	if (!jvm->call_stub_return || !find_interpreter(jvm, facts))
		return false;
	jvm->collections = find_collections(jvm, facts);
	return find_heaps(jvm, facts);
}

static int read_facts(const struct hy_jvm *jvm, const struct hy_hotspot *tables,
		      struct facts *facts)
{
	uint64_t fields;

	if (!jvm_read(jvm, tables->structs, &fields, sizeof(fields)))
		return errno == EPERM ? -EPERM : -EAGAIN;
	facts->all.count = 0;
	facts->lacks_some = false;
	return read_fields(jvm, fields, facts)
		       ?: read_types(jvm, jvm_number(jvm, tables->types, 8), facts);
}

static int describe(struct hy_jvm *jvm, struct facts *facts)
{
	bool has_started;

	jvm->version = get(jvm, facts, 0, "Abstract_VM_Version", "_vm_major_version", 4);
	/* Until Java 9, HotSpot had numbers of its own: Java 8 has 25. */
	if (!value_of(facts, "Abstract_VM_Version", "_vm_security_version"))
		jvm->version = 0;
	if (!vm_structs_knows_version(jvm->version))
		return -ENOTSUP;
	lay_out_methods(jvm, facts);
	lay_out_blobs(jvm, facts);
	if (jvm->version < 23)
		lay_out_old_nmethods(jvm, facts);
	else
		lay_out_new_nmethods(jvm, facts);
	has_started = find_code(jvm, facts);
	return facts->lacks_some ? -ENOTSUP : has_started ? 0 : -EAGAIN;
}

int vm_structs_describe(struct hy_jvm *jvm, const struct hy_hotspot *tables, uint64_t *memory)
{
	CLEANUP(facts_deinit) struct facts facts = { 0 };
	int ret;

	/* The tables are complete once the variable that points to the interpreter is set. */
	if (!*memory) {
		ret = read_facts(jvm, tables, &facts);
		if (ret)
			return ret;
		*memory = value_of(&facts, "AbstractInterpreter", "_code");
	}
	if (!jvm_number(jvm, *memory, 8))
		return -EAGAIN;
	return read_facts(jvm, tables, &facts) ?: describe(jvm, &facts);
}
