// SPDX-License-Identifier: GPL-2.0-or-later
#include "types/c_type.h"

#include <bpf/btf.h>
#include <string.h>

/* A program's types are hostile, and can refer to each other in a circle. */
#define MAX_DEPTH 32
#define MAX_MEMBERS_VISITED 65536

static const struct btf_type *described(struct c_type type)
{
	static const struct btf_type nothing;

	return (type.btf ? btf__type_by_id(type.btf, type.id) : NULL) ?: &nothing;
}

static const struct btf_type *resolved(struct c_type type)
{
	const struct btf_type *found = described(type);

	for (int i = 0; i < MAX_DEPTH && (btf_is_mod(found) || btf_is_typedef(found)); i++)
		found = described((struct c_type){ type.btf, found->type });
	return found;
}

static const char *name_at(struct c_type type, uint32_t offset)
{
	return (type.btf ? btf__name_by_offset(type.btf, offset) : NULL) ?: "";
}

enum c_kind c_type_kind(struct c_type type)
{
	const struct btf_type *found = resolved(type);

	if (btf_is_int(found))
		return btf_int_encoding(found) & BTF_INT_SIGNED ? C_SIGNED : C_UNSIGNED;
	if (btf_is_any_enum(found))
		return btf_kflag(found) ? C_SIGNED : C_UNSIGNED;
	if (btf_is_composite(found))
		return C_STRUCT;
	if (btf_is_array(found))
		return C_ARRAY;
	return btf_is_ptr(found) ? C_POINTER : btf_is_float(found) ? C_FLOAT : C_VOID;
}

uint64_t c_type_size(struct c_type type)
{
	int64_t size = type.btf ? btf__resolve_size(type.btf, type.id) : 0;

	return MAX(size, 0);
}

struct c_type c_type_target(struct c_type type)
{
	const struct btf_type *found = resolved(type);

	type.id = btf_is_array(found) ? btf_array(found)->type
		  : btf_is_ptr(found) ? found->type
				      : 0;
	return type;
}

bool c_type_is_text(struct c_type type)
{
	const struct btf_type *element = resolved(c_type_target(type));

	return btf_is_int(element) && !strcmp(name_at(type, element->name_off), "char");
}

struct member_walk {
	bool (*visit)(const struct c_member *, void *);
	void *context;
	unsigned int visited;
};

static bool walk_members(struct member_walk *walk, struct c_type type, uint64_t base, int depth)
{
	const struct btf_type *found = resolved(type);

	if (!btf_is_composite(found) || depth > MAX_DEPTH)
		return false;
	for (int i = 0; i < btf_vlen(found) && walk->visited++ < MAX_MEMBERS_VISITED; i++) {
		struct c_member member = {
			.name = name_at(type, btf_members(found)[i].name_off),
			.type = { type.btf, btf_members(found)[i].type },
			.bit_offset = base + btf_member_bit_offset(found, i),
			.bits = btf_member_bitfield_size(found, i),
		};

		if (*member.name ? walk->visit(&member, walk->context)
				 : walk_members(walk, member.type, member.bit_offset, depth + 1))
			return true;
	}
	return false;
}

bool c_type_each_member(struct c_type type, bool (*visit)(const struct c_member *, void *),
			void *context)
{
	return walk_members(&(struct member_walk){ .visit = visit, .context = context }, type, 0,
			    0);
}

static bool take_if_named(const struct c_member *member, void *context)
{
	struct c_member *wanted = context;

	if (strcmp(member->name, wanted->name))
		return false;
	*wanted = *member;
	return true;
}

bool c_type_member(struct c_type type, const char *name, struct c_member *out)
{
	out->name = name;
	return c_type_each_member(type, take_if_named, out);
}

static void add_word(struct buf *out, const char *word)
{
	if (*word && out->size && !strchr(" *(", out->data[out->size - 1]))
		buf_add_text(out, " ");
	buf_add_text(out, word);
}

/* What a function takes is left out: libbpf's own printer writes it, and lines grow unreadable. */
static void add_type(struct c_type type, int depth, struct buf *out)
{
	const struct btf_type *found = described(type);
	struct c_type inner = { type.btf, depth < MAX_DEPTH ? found->type : 0 };
	const char *name = name_at(type, found->name_off);

	if (btf_is_ptr(found) || btf_is_mod(found)) {
		if (btf_is_const(found) && !btf_is_ptr(described(inner)))
			add_word(out, "const");
		add_type(inner, depth + 1, out);
		add_word(out, btf_is_ptr(found) ? "*" : "");
	} else if (btf_is_array(found)) {
		add_type(depth < MAX_DEPTH ? c_type_target(type) : inner, depth + 1, out);
		buf_printf(out, "[%u]", btf_array(found)->nelems);
	} else if (btf_is_composite(found) || btf_is_fwd(found) || btf_is_any_enum(found)) {
		add_word(out, btf_is_any_enum(found) ? "enum"
			      : btf_is_union(found)  ? "union"
						     : "struct");
		add_word(out, name);
	} else {
		add_word(out, btf_is_func_proto(found) ? "function" : *name ? name : "void");
	}
}

void c_type_declare(struct c_type type, const char *name, struct buf *out)
{
	add_type(type, 0, out);
	add_word(out, name);
}
