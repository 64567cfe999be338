// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/nmethod.h"

#include "runtimes/hotspot/method.h"

#define MOST_PC_DESCS 65536
#define SCOPE_SIZE 15 /* at most, of the three numbers that it starts with */
#define NO_POSITION UINT32_MAX

/* The compiler leaves one at each safepoint, and after each call. They are in order. */
struct pc_desc {
	int32_t offset; /* in the code */
	uint32_t scope; /* an offset in the scopes, or 0 */
	uint32_t objects, flags;
};

/* Addresses, but for compile_id. */
struct nmethod {
	uint64_t compile_id, method, metadata, scopes;
	uint64_t pc_descs, pc_descs_end;
	uint64_t code, code_end, frame_complete;
};

static uint64_t field(const char *header, size_t offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, header + offset, size);
	return value;
}

static bool read_nmethod(const struct hy_jvm *jvm, uint64_t address, struct nmethod *out)
{
	const struct hy_jvm_layout *layout = &jvm->layout;
	char header[HY_BLOB_HEADER_SIZE] = { 0 };
	uint64_t immutable = address, mutable = address;

	if (!jvm_number(jvm, address - layout->heap_block_size + layout->block_used, 1) ||
	    !jvm_read(jvm, address, header, layout->nmethod_header_size) ||
	    field(header, layout->header_size, 2) != layout->nmethod_header_size)
		return false;
	if (layout->has_addresses) {
		out->scopes = field(header, layout->scopes, 8);
		out->code = field(header, layout->code_begin, 8);
	} else {
		immutable = field(header, layout->immutable_data, 8);
		mutable = field(header, layout->mutable_data, 8);
		out->scopes = immutable + field(header, layout->scopes, 4);
		out->code = address + field(header, layout->code_begin, 4);
	}
	out->compile_id = field(header, layout->compile_id, 4);
	out->method = field(header, layout->method, 8);
	out->metadata = mutable + field(header, layout->metadata, 4);
	out->pc_descs = immutable + field(header, layout->pc_descs, 4);
	out->pc_descs_end = immutable + field(header, layout->pc_descs_end, 4);
	out->code_end = address + field(header, layout->blob_data, 4);
	out->frame_complete = out->code + (int16_t)field(header, layout->frame_complete, 2);
	return true;
}

/* Returns 0 if only the outermost method is known. */
static uint32_t find_scope(const struct hy_jvm *jvm, const struct nmethod *nmethod,
			   const struct hy_jvm_message *place)
{
	size_t count = (nmethod->pc_descs_end - nmethod->pc_descs) / sizeof(struct pc_desc);
	AUTO_FREE struct pc_desc *descs = NULL;

	if (!count || count > MOST_PC_DESCS || !(descs = calloc(count, sizeof(*descs))) ||
	    !jvm_read(jvm, nmethod->pc_descs, descs, count * sizeof(*descs)))
		return 0;
	for (size_t i = 0; i < count; i++)
		if (descs[i].offset >= (int64_t)place->offset)
			return descs[i].scope;
	return 0;
}

/* Fills in calls, with a Method's address for each function. Returns how many, or 0. */
static size_t read_scopes(const struct hy_jvm *jvm, const struct nmethod *nmethod, uint32_t scope,
			  struct name_call calls[NAMES_MAX_DEPTH])
{
	size_t count = 0;

	for (; scope; count++) {
		char bytes[SCOPE_SIZE];
		struct cursor in = cursor_over(bytes, sizeof(bytes));
		uint32_t method_number, position;

		if (count == NAMES_MAX_DEPTH ||
		    !jvm_read(jvm, nmethod->scopes + scope, bytes, sizeof(bytes)))
			return 0;
		scope = jvm_unpack(jvm, &in); /* the caller's */
		/* Both are one too high: position 0 is a method's entry, before its bytecode. */
		method_number = jvm_unpack(jvm, &in);
		position = jvm_unpack(jvm, &in);
		calls[count] = (struct name_call){
			.function =
				jvm_number(jvm, nmethod->metadata + 8ULL * (method_number - 1), 8),
			.position = position ? position - 1 : 0,
		};
	}
	return count && calls[count - 1].function == nmethod->method ? count : 0;
}

void nmethod_name_place(const struct hy_jvm *jvm, const struct hy_jvm_message *place, uint64_t id,
			struct names *names)
{
	struct name_call calls[NAMES_MAX_DEPTH];
	struct nmethod nmethod, after;
	size_t count = 1;

	if (!read_nmethod(jvm, place->address, &nmethod) || nmethod.compile_id != place->compile_id)
		return;
	calls[0] = (struct name_call){ .function = nmethod.method };
	if (nmethod.code + place->offset >= nmethod.frame_complete)
		count = read_scopes(jvm, &nmethod, find_scope(jvm, &nmethod, place), calls);
	if (!count)
		calls[count++] =
			(struct name_call){ .function = nmethod.method, .position = NO_POSITION };
	for (size_t i = 0; i < count; i++) {
		uint64_t method = calls[i].function;
		struct hy_method_marks marks;

		if (!method_read_marks(jvm, method, &marks))
			return;
		calls[i].function = hy_method_id(jvm->seed, method, &marks);
		if (!names_has(names, calls[i].function))
			method_name(jvm, method, &marks, calls[i].function, names);
	}
	if (read_nmethod(jvm, place->address, &after) && !memcmp(&nmethod, &after, sizeof(after)))
		names_add_place(names, id, HY_JAVA, calls, count);
}
