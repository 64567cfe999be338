// SPDX-License-Identifier: GPL-2.0-or-later
/* A libjvm that describes only its version, 11, and that it has started. Preload it. */
#include <stddef.h>
#include <stdint.h>

struct field {
	const char *type_name, *name, *type;
	int32_t is_static;
	uint64_t offset;
	const void *address;
};

static const int major_version = 11, security_version = 20;
static const void *const interpreter = &interpreter;
static const uint64_t no_types[5];

static const struct field fields[] = {
	{ "AbstractInterpreter", "_code", .is_static = 1, .address = &interpreter },
	{ "Abstract_VM_Version", "_vm_major_version", .is_static = 1, .address = &major_version },
	{ "Abstract_VM_Version", "_vm_security_version", .is_static = 1,
	  .address = &security_version },
	{ NULL },
};

const void *gHotSpotVMStructs = fields, *gHotSpotVMTypes = no_types;
