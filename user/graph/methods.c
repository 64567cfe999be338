// SPDX-License-Identifier: GPL-2.0-or-later
#include "graph/methods.h"

#include <bpf/btf.h>

#include "base/hash.h"

#define POINTER_BITS 64

/* BTF has each type only once, and modules use the kernel's ids. */
static uint64_t hash_prototype(const struct signature *signature)
{
	uint64_t hash = hash_mix(signature->count, signature->result.id);

	for (size_t i = 0; i < signature->count; i++)
		hash = hash_mix(hash, signature->parameters[i].type.id);
	return hash;
}

/* Returns true when out of memory. */
static bool add_if_method(const struct c_member *member, void *context)
{
	struct methods *methods = context;
	struct c_type target = c_type_target(member->type);
	struct signature signature;

	while (btf_is_typedef(btf__type_by_id(target.btf, target.id)))
		target.id = btf__type_by_id(target.btf, target.id)->type;
	if (!btf_is_func_proto(btf__type_by_id(target.btf, target.id)))
		return false;
	signature_init(&signature, target);
	return vec_push(&methods->all, (struct method){ .name = member->name,
							.slot = member->bit_offset / POINTER_BITS,
							.prototype = hash_prototype(&signature) });
}

int methods_read(struct methods *methods, struct graph_kernel *kernel)
{
	const struct btf *btf = kernel_types_btf(&kernel->types);

	for (uint32_t id = 1; btf && id < btf__type_cnt(btf); id++)
		if (btf_is_struct(btf__type_by_id(btf, id)) &&
		    c_type_each_member((struct c_type){ btf, id }, add_if_method, methods))
			return -ENOMEM;
	vec_for_each(target, &kernel->functions.all) {
		struct signature signature;

		if (target->is_traceable &&
		    kernel_types_signature(&kernel->types, target->module, target->name,
					   &signature) &&
		    vec_push(&methods->bodies,
			     (struct method_body){ hash_prototype(&signature), target }))
			return -ENOMEM;
	}
	return 0;
}

void methods_deinit(struct methods *methods)
{
	vec_deinit(&methods->all);
	vec_deinit(&methods->bodies);
}
