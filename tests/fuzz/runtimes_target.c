// SPDX-License-Identifier: GPL-2.0-or-later
/* What comes from a Python process or a JVM, and a recording's names and runtime frames. */
#include <fcntl.h>
#include <sys/uio.h>

#include "analysis/machine/weave.h"
#include "fuzz/fuzz.h"
#include "runtimes/hotspot/landmarks.h"
#include "runtimes/hotspot/nmethod.h"
#include "runtimes/runtime.h"

#define NATIVES 16

static int require_function(UNUSED void *context, const struct name_function *function,
			    UNUSED uint32_t line)
{
	REQUIRE(!function || (function->language < HY_LANGUAGES &&
			      strlen(function->name) + strlen(function->file) < NAMES_FILE_LIMIT));
	return 0;
}

/* The first byte picks the version, and the rest is each part of a code object. */
static void name_code(const char *data, size_t size)
{
	struct hy_runtime description = { .python.minor_version = 9 + (uint8_t)*data % 6 };
	struct hy_python_code code = { .first_line = (int)*data * (1 << 24) };
	struct hy_message message = { .id = HY_ID_OF(0) };
	AUTO(names) *names = names_new();
	AUTO_BUF body = { 0 };

	for (size_t i = 0; i < HY_PYTHON_PARTS; i++)
		code.parts[i] = (struct hy_python_copy){ .size = MIN(size, HY_PYTHON_SMALL_ROOM(i)),
							 .width = 1 + (uint8_t)*data % 7 };
	buf_add(&body, &code, sizeof(code));
	for (size_t i = 0; i < HY_PYTHON_PARTS; i++) {
		buf_add(&body, data, code.parts[i].size);
		buf_add_zeros(&body, HY_PYTHON_SMALL_ROOM(i) - code.parts[i].size);
	}
	runtime_of(HY_PYTHON)->name_code(&(struct runtime_request){
		.message = &message,
		.body = cursor_over(body.data, body.size),
		.description = &description,
		.names = names,
	});
	REQUIRE(names_has(names, message.id));
	names_look_up(names, message.id, size, require_function, NULL);
}

static struct cursor memory;

/* Each address is somewhere in the input, so that any pointer leads on. */
WRAP(ssize_t, process_vm_readv, UNUSED pid_t pid, const struct iovec *here,
     UNUSED unsigned long here_count, const struct iovec *there, UNUSED unsigned long there_count,
     UNUSED unsigned long flags)
{
	size_t at = (uintptr_t)there->iov_base % memory.size;

	if (there->iov_len > memory.size - at)
		return -1;
	memcpy(here->iov_base, (const char *)memory.data + at, there->iov_len);
	return there->iov_len;
}

/* The bytes are a JVM's memory. They start with the offset of a sample, and that one's nmethod. */
static void name_place(const char *data, size_t size)
{
	const struct hy_jvm jvm = {
		.version = *data & 1 ? 17 : 21,
		.layout = { .has_addresses = true,
			    .nmethod_header_size = 64,
			    .header_size = 2,
			    .block_used = 2,
			    .compile_id = 4,
			    .code_begin = 8,
			    .scopes = 16,
			    .method = 24,
			    .metadata = 32,
			    .pc_descs = 36,
			    .pc_descs_end = 40,
			    .null_checks = 44,
			    .null_checks_end = 48,
			    .blob_data = 52,
			    .frame_complete = 56,
			    .const_method_size = 16,
			    .constants = 8,
			    .code_size = 2,
			    .method_words = 4,
			    .pool_size = 8 },
	};
	AUTO(names) *names = names_new();

	memory = cursor_over(data, size);
	nmethod_name_place(&jvm, &(struct hy_jvm_message){ .offset = (uint8_t)*data }, HY_ID_OF(0),
			   &(struct inlined_ids){ 0 }, names);
	names_look_up(names, HY_ID_OF(0), 0, require_function, NULL);
}

/* The bytes are compiled code, and also its notes and its null checks. */
static void follow_code(const char *data, size_t size)
{
	AUTO_FREE void *copy = malloc(size);

	memcpy(copy, data, size);
	landmarks_around(&(struct compiled_code){ .bytes = copy,
						  .size = size,
						  .descs = copy,
						  .desc_count = size / sizeof(struct pc_desc),
						  .checks = copy,
						  .check_count = size / sizeof(struct null_check) },
			 (uint8_t)data[size - 1]);
}

/* The bytes are the names, the sample's frames, and what kind each native frame is. */
static void weave_sample(const char *data, size_t size)
{
	static const struct code_object object = { .path = "/app", .name = "app" };
	CLEANUP(weave_deinit) struct weave weave = { .shows_interpreter = *data & 1 };
	struct trace_event event = { .ending = *data & 2 ? ENDING_WHOLE : ENDING_NO_RULE };
	struct function functions[NATIVES];
	AUTO(names) *names = names_new();
	struct decoded_record record = { 0 };
	AUTO_BUF content = { 0 };
	AUTO_BUF frames = { 0 };
	struct stack stack = { 0 };

	buf_add(&content, data, size);
	buf_add(&frames, data, size);
	names_load(names, &content);
	for (size_t i = 0; i < MIN(size, NATIVES); i++) {
		functions[i] = (struct function){ .object = &object,
						  .is_named = data[i] & 4,
						  .is_loop = data[i] & 8,
						  .whole.function = &functions[i] };
		REQUIRE(!vec_push(&stack,
				  (struct stack_entry){ .frame = &functions[i].whole,
							.address = data[i] & 16 ? -1 : 1 }));
	}
	record.runtime_frames = (const void *)frames.data;
	record.runtime_frame_count = size / sizeof(*record.runtime_frames);
	event.record = &record;
	REQUIRE(!runtime_code_new(NULL, &(struct symbol_opts){ .live_names = names }, &weave.code));
	REQUIRE(!weave_stack(&weave, 0, &event, &stack));
	/* Views take a leaf for granted. */
	REQUIRE(stack.count);
	vec_for_each(entry, &stack)
		REQUIRE(entry->frame->function->object->name);
	vec_deinit(&stack);
	runtime_code_free(weave.code);
}

static void recognise(const char *data, size_t size)
{
	struct runtime_finding finding;
	AUTO_CLOSE int fd = -1;

	fuzz_write("app", data, size);
	fd = open("app", O_RDONLY | O_CLOEXEC);
	runtime_recognise(fd, &finding);
	REQUIRE(!finding.is_supported || !finding.note[0]);
}

void target_prepare(void)
{
}

void target_run(char mode, char *data, size_t size)
{
	if (size && mode == 'c')
		name_code(data, size);
	else if (size && mode == 'w')
		weave_sample(data, size);
	else if (size && mode == 'j')
		name_place(data, size);
	else if (size && mode == 'l')
		follow_code(data, size);
	else if (mode == 'e')
		recognise(data, size);
}
