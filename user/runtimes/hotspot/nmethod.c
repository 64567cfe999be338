// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/hotspot/nmethod.h"

#include "base/hash.h"
#include "runtimes/hotspot/landmarks.h"
#include "runtimes/hotspot/method.h"

#define LARGEST_PART (2 * MIB) /* HotSpot gives up on a method well before that */
#define MOST_NULL_CHECKS 4096
#define SCOPE_SIZE 30 /* at most: six numbers */
#define NO_POSITION UINT32_MAX

/* Addresses, but for compile_id. */
struct nmethod {
	uint64_t compile_id, method, metadata, scopes;
	uint64_t pc_descs, pc_descs_end, null_checks, null_checks_end;
	uint64_t code, code_end, frame_complete;
};

/* Innermost first. A function is the address of a Method, until it has been named. */
struct chain {
	struct name_call calls[NAMES_MAX_DEPTH];
	size_t count;
	bool has_values; /* it tells where variables are, so it is of a call or a poll */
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
	size_t table_offset_size = layout->has_addresses ? 4 : 2;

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
	out->null_checks = immutable + field(header, layout->null_checks, table_offset_size);
	out->null_checks_end =
		immutable + field(header, layout->null_checks_end, table_offset_size);
	out->code_end = address + field(header, layout->blob_data, 4);
	out->frame_complete = out->code + (int16_t)field(header, layout->frame_complete, 2);
	return true;
}

/* For the caller to free. NULL if it is empty or cannot be read. */
static void *read_part(const struct hy_jvm *jvm, uint64_t start, uint64_t end)
{
	AUTO_FREE void *part =
		end > start && end - start <= LARGEST_PART ? malloc(end - start) : NULL;

	return part && jvm_read(jvm, start, part, end - start) ? TAKE(part) : NULL;
}

/* Returns whether it is a chain of the nmethod's. If not, it is left empty. */
static bool read_chain(const struct hy_jvm *jvm, const struct nmethod *nmethod, uint32_t scope,
		       struct chain *out)
{
	size_t count = 0;

	out->count = 0;
	out->has_values = false;
	for (; scope; count++) {
		char bytes[SCOPE_SIZE];
		struct cursor in = cursor_over(bytes, sizeof(bytes));
		uint32_t method_number, position;

		if (count == NAMES_MAX_DEPTH ||
		    !jvm_read(jvm, nmethod->scopes + scope, bytes, sizeof(bytes)))
			return false;
		scope = jvm_unpack(jvm, &in); /* the caller's */
		/* Both are one too high: position 0 is a method's entry, before its bytecode. */
		method_number = jvm_unpack(jvm, &in);
		position = jvm_unpack(jvm, &in);
		out->calls[count] = (struct name_call){
			.function =
				jvm_number(jvm, nmethod->metadata + 8ULL * (method_number - 1), 8),
			.position = position ? position - 1 : 0,
		};
		/* Its locals, its expressions and its monitors. */
		for (int i = 0; i < 3; i++)
			out->has_values |= jvm_unpack(jvm, &in) != 0;
	}
	if (count && out->calls[count - 1].function == nmethod->method)
		out->count = count;
	return out->count;
}

/* Leaves in the chain the calls that the other is in as well. */
static void keep_common(struct chain *chain, const struct chain *other)
{
	size_t common = MIN(chain->count, 1);

	for (; common < MIN(chain->count, other->count); common++) {
		const struct name_call *ours = &chain->calls[chain->count - common];
		const struct name_call *theirs = &other->calls[other->count - common];

		if (ours[0].position != theirs[0].position ||
		    ours[-1].function != theirs[-1].function)
			break;
	}
	memmove(chain->calls, chain->calls + chain->count - common, common * sizeof(*chain->calls));
	chain->count = common;
}

/* A method that has no landmark on both sides of the place counts as its caller. */
static void estimate_chain(const struct hy_jvm *jvm, const struct nmethod *nmethod,
			   struct compiled_code code, uint32_t offset, struct chain *out)
{
	AUTO_FREE uint8_t *bytes = read_part(jvm, nmethod->code, nmethod->code_end);
	AUTO_FREE uint32_t *checks = read_part(jvm, nmethod->null_checks, nmethod->null_checks_end);
	size_t checks_size = nmethod->null_checks_end - nmethod->null_checks;
	struct landmarks around;
	struct chain before;

	code.bytes = bytes;
	code.size = bytes ? nmethod->code_end - nmethod->code : 0;
	/* Their number comes first. */
	if (checks && checks_size >= sizeof(*checks)) {
		code.checks = (const void *)(checks + 1);
		code.check_count = MIN(MIN(checks[0], MOST_NULL_CHECKS),
				       (checks_size - sizeof(*checks)) / sizeof(*code.checks));
	}
	around = landmarks_around(&code, offset);
	read_chain(jvm, nmethod, around.after ?: around.before, out);
	read_chain(jvm, nmethod, around.after ? around.before : 0, &before);
	keep_common(out, &before);
}

/* Leaves it empty if only the outermost method is known. */
static void find_chain(const struct hy_jvm *jvm, const struct nmethod *nmethod,
		       const struct hy_jvm_message *place, struct chain *out)
{
	AUTO_FREE struct pc_desc *descs = read_part(jvm, nmethod->pc_descs, nmethod->pc_descs_end);
	struct compiled_code code = { .descs = descs };
	const struct pc_desc *next;

	out->count = 0;
	if (!descs)
		return;
	code.desc_count = (nmethod->pc_descs_end - nmethod->pc_descs) / sizeof(*descs);
	next = landmarks_next_desc(&code, place->offset);
	/* With -XX:+DebugNonSafepoints, each stretch of code ends with a note that has no values.
	 */
	if (next && read_chain(jvm, nmethod, next->scope, out) &&
	    (next->offset == (int64_t)place->offset || !out->has_values))
		return;
	estimate_chain(jvm, nmethod, code, place->offset, out);
}

/* Names one of an nmethod's methods. Returns its id, or 0. */
static uint64_t identify(const struct hy_jvm *jvm, uint64_t compile_id, uint64_t method,
			 struct inlined_ids *known, struct names *names)
{
	uint64_t key = hash_mix(hash_mix(jvm->seed, compile_id), method);
	struct inlined_id *recent = &known->recent[key % ARRAY_SIZE(known->recent)];
	struct hy_method_marks marks;

	if (recent->key == key && names_has(names, recent->id))
		return recent->id;
	if (!method_read_marks(jvm, method, &marks))
		return 0;
	*recent = (struct inlined_id){ key, hy_method_id(jvm->seed, method, &marks) };
	if (!names_has(names, recent->id))
		method_name(jvm, method, &marks, recent->id, names);
	return recent->id;
}

void nmethod_name_place(const struct hy_jvm *jvm, const struct hy_jvm_message *place, uint64_t id,
			struct inlined_ids *known, struct names *names)
{
	struct chain chain = { .count = 0 };
	struct nmethod nmethod, after;
	bool has_begun;

	if (!read_nmethod(jvm, place->address, &nmethod) || nmethod.compile_id != place->compile_id)
		return;
	has_begun = nmethod.code + place->offset >= nmethod.frame_complete;
	if (has_begun)
		find_chain(jvm, &nmethod, place, &chain);
	if (!chain.count)
		chain.calls[chain.count++] =
			(struct name_call){ .function = nmethod.method,
					    .position = has_begun ? NO_POSITION : 0 };
	for (size_t i = 0; i < chain.count; i++) {
		struct name_call *call = &chain.calls[i];

		call->function = identify(jvm, nmethod.compile_id, call->function, known, names);
		if (!call->function)
			return;
	}
	if (read_nmethod(jvm, place->address, &after) && !memcmp(&nmethod, &after, sizeof(after)))
		names_add_place(names, id, HY_JAVA, chain.calls, chain.count);
}
