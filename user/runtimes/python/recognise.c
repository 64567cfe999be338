// SPDX-License-Identifier: GPL-2.0-or-later
/* Knowing a build of CPython by its symbols, which stripping leaves since extensions need them. */
#include "runtimes/python/python.h"

#define OLDEST_MINOR 9
#define NEWEST_MINOR 14
#define RELEASE_CANDIDATE 0xc

enum symbol {
	GET_VERSION,
	STATE,
	CODE_TYPE,
	VERSION,
	SINCE_3_9,
	SINCE_3_10,
	FREE_THREADED,
	TRACES_REFERENCES,
	PYPY,
	SYMBOL_COUNT,
};

static const char *const symbol_names[SYMBOL_COUNT] = {
	[GET_VERSION] = "Py_GetVersion",      [STATE] = "_PyRuntime",
	[CODE_TYPE] = "PyCode_Type",	      [VERSION] = "Py_Version",
	[SINCE_3_9] = "PyCMethod_New",	      [SINCE_3_10] = "Py_NewRef",
	[FREE_THREADED] = "_Py_DecRefShared", [TRACES_REFERENCES] = "PyModule_Create2TraceRefs",
	[PYPY] = "pypy_main_startup",
};

/* How _PyRuntime starts from 3.13 on. What follows differs between versions. */
struct debug_offsets {
	char cookie[8];
	uint64_t version, is_free_threaded;
	uint64_t state_size, finalizing, first_interpreter;
	uint64_t interpreter_size, interpreter_id, next_interpreter, first_thread;
};

/* Each version starts as the one before it. The figures are those of its headers. */
static struct hy_python layout_of(unsigned int minor)
{
	struct hy_python layout = {
		.minor_version = minor,
		.first_interpreter = 32,
		.next_interpreter = 0,
		.first_thread = 8,
		.thread_id = 176,
		.thread_frame = 24,
		.frame_previous = 24,
		.frame_code = 32,
		.frame_instruction = 104,
		.frame_locals = 360,
		.code_first_line = 40,
		.code_parts = { [HY_PYTHON_NAME] = 112,
				[HY_PYTHON_FILE] = 104,
				[HY_PYTHON_LINES] = 120 },
		.ascii_text = 48,
		.wide_text = 72,
	};

	if (minor >= 10) {
		layout.frame_instruction = 96;
		layout.frame_locals = 352;
	}
	if (minor >= 11) {
		layout.first_interpreter = 40;
		layout.first_thread = 16;
		layout.thread_id = 152;
		layout.thread_frame = 56;
		layout.frame_previous = 48;
		layout.frame_instruction = 56;
		layout.frame_locals = 72;
		layout.code_first_line = 72;
		layout.code_parts[HY_PYTHON_NAME] = 128; /* the qualified one */
		layout.code_parts[HY_PYTHON_FILE] = 112;
		layout.code_parts[HY_PYTHON_LINES] = 136;
		layout.code_bytecode = 184;
	}
	if (minor >= 12) {
		layout.first_thread = 72;
		layout.thread_id = 136;
		layout.frame_previous = 8;
		layout.frame_code = 0;
		layout.frame_owner = 70;
		layout.code_first_line = 68;
		layout.code_bytecode = 192;
		layout.ascii_text = 40;
		layout.wide_text = 56;
	}
	if (minor >= 13) {
		layout.thread_id = 152;
		layout.thread_frame = 72;
		layout.code_bytecode = 200;
	}
	if (minor >= 14) {
		layout.frame_owner = 74;
		layout.frame_locals = 80;
		layout.code_bytecode = 208;
	}
	return layout;
}

/* The structures that hold these are large, and change within a version too. */
static bool read_debug_offsets(struct elf_image *image, struct hy_python *layout)
{
	struct debug_offsets offsets;
	struct cursor in = elf_image_read(image, layout->state, sizeof(offsets));

	cursor_copy(&in, &offsets, sizeof(offsets));
	layout->first_interpreter = offsets.first_interpreter;
	layout->next_interpreter = offsets.next_interpreter;
	layout->first_thread = offsets.first_thread;
	return !memcmp(offsets.cookie, "xdebugpy", sizeof(offsets.cookie)) &&
	       !offsets.is_free_threaded;
}

/* As PY_VERSION_HEX, with 0 for the minor version if it is older than any that is supported. */
static uint32_t version_of(struct elf_image *image, const GElf_Sym *symbols)
{
	struct cursor in = elf_image_read(image, symbols[VERSION].st_value, sizeof(uint32_t));
	unsigned int minor = symbols[SINCE_3_10].st_value  ? 10
			     : symbols[SINCE_3_9].st_value ? 9
							   : 0;

	return symbols[VERSION].st_value ? cursor_u32(&in) : 3 << 24 | minor << 16 | 0xf0;
}

static bool refuse(struct runtime_finding *out, const char *what, const char *advice)
{
	snprintf(out->note, sizeof(out->note),
		 "the target runs %s, so its stacks are native only: %s", what, advice);
	return true;
}

#define USE_SUPPORTED "hytrace reads the frames of CPython 3.9 to 3.14"
#define USE_PERF_SUPPORT "for its functions, run it with `-X perf`"

bool python_recognise(struct elf_image *image, struct runtime_finding *out)
{
	struct hy_python *layout = &out->description.python;
	GElf_Sym symbols[SYMBOL_COUNT];
	uint32_t version, minor;
	char name[48];

	elf_image_find_exports(image, symbol_names, SYMBOL_COUNT, symbols);
	if (symbols[PYPY].st_value)
		return refuse(out, "PyPy", USE_SUPPORTED);
	if (!symbols[GET_VERSION].st_value || !symbols[CODE_TYPE].st_value)
		return false;
	if (image->abi->word_size != sizeof(uint64_t))
		return refuse(out, "a 32-bit Python", USE_SUPPORTED ", as 64-bit programs");
	version = version_of(image, symbols);
	minor = version >> 16 & 0xff;
	if (minor < OLDEST_MINOR || !symbols[STATE].st_value)
		return refuse(out, "a Python older than 3.9", USE_SUPPORTED);
	if (symbols[FREE_THREADED].st_value)
		return refuse(out, "a free-threaded Python", USE_PERF_SUPPORT);
	snprintf(name, sizeof(name), "%sPython %u.%u",
		 (version >> 4 & 0xf) < RELEASE_CANDIDATE ? "a prerelease of " : "", version >> 24,
		 minor);
	if (version >> 24 != 3 || minor > NEWEST_MINOR || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return refuse(out, name, minor >= 12 ? USE_PERF_SUPPORT : USE_SUPPORTED);
	*layout = layout_of(minor);
	layout->state = symbols[STATE].st_value;
	layout->state_size = symbols[STATE].st_size;
	layout->code_type = symbols[CODE_TYPE].st_value;
	if (symbols[TRACES_REFERENCES].st_value ||
	    (minor >= 13 && !read_debug_offsets(image, layout)))
		return refuse(out, "a Python whose objects are laid out unusually", USE_SUPPORTED);
	out->is_supported = true;
	return true;
}
