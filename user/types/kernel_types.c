// SPDX-License-Identifier: GPL-2.0-or-later
#include "types/kernel_types.h"

#include <bpf/btf.h>
#include <string.h>

struct kernel_btf {
	char *module;		 /* empty for the kernel */
	struct btf *btf;	 /* NULL if it has none */
	struct intern functions; /* the id of each one's prototype */
};

void kernel_types_deinit(struct kernel_types *types)
{
	vec_for_each(part, &types->parts) {
		free(part->module);
		btf__free(part->btf);
		intern_deinit(&part->functions);
	}
	vec_deinit(&types->parts);
}

static void index_functions(struct kernel_btf *part, uint32_t first_id)
{
	for (uint32_t id = first_id; id < btf__type_cnt(part->btf); id++) {
		const struct btf_type *type = btf__type_by_id(part->btf, id);
		const char *name = btf__name_by_offset(part->btf, type->name_off);
		struct intern_entry *entry =
			btf_is_func(type) ? intern_add(&part->functions, name, strlen(name)) : NULL;

		if (entry)
			memcpy(entry->value, &type->type, sizeof(type->type));
	}
}

static const struct kernel_btf *part_for(struct kernel_types *types, const char *module)
{
	const struct kernel_btf *kernel = *module ? part_for(types, "") : NULL;
	struct kernel_btf part = { .functions.value_size = sizeof(uint64_t) };
	struct btf *base = kernel ? kernel->btf : NULL;

	vec_for_each(known, &types->parts)
		if (!strcmp(known->module, module))
			return known;
	if (vec_reserve(&types->parts, types->parts.count + 1) || !(part.module = strdup(module)))
		return NULL;
	if (!*module)
		part.btf = btf__load_vmlinux_btf();
	else if (base)
		part.btf = btf__load_module_btf(module, base);
	if (part.btf)
		index_functions(&part, base ? btf__type_cnt(base) : 1);
	types->parts.items[types->parts.count] = part;
	return &types->parts.items[types->parts.count++];
}

const struct btf *kernel_types_btf(struct kernel_types *types)
{
	const struct kernel_btf *part = part_for(types, "");

	return part ? part->btf : NULL;
}

bool kernel_types_signature(struct kernel_types *types, const char *module, const char *function,
			    struct signature *out)
{
	const struct kernel_btf *part = part_for(types, module ?: "");
	const struct intern_entry *entry =
		part ? intern_find(&part->functions, function, strlen(function)) : NULL;
	struct c_type prototype;

	if (!entry)
		return false;
	prototype.btf = part->btf;
	memcpy(&prototype.id, entry->value, sizeof(prototype.id));
	signature_init(out, prototype);
	return true;
}
