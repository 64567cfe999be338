// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/forge_perf.h"

#include "base/buf.h"
#include "perfdata/format.h"

#define USUAL (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define TASK(tid) ((uint64_t)(tid) << 32 | 7)
#define DEFERRED ((uint64_t)-640)
#define IN_KERNEL PERF_CONTEXT_KERNEL, FOREIGN_KERNEL
#define WORDS(...) (const uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ })
#define SAMPLE(...) add(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, WORDS(__VA_ARGS__))
#define APP ('a' | 'p' << 8 | 'p' << 16)

static struct buf stream;

static void add_header(uint32_t type, uint16_t misc, size_t size)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size };

	buf_add(&stream, &header, sizeof(header));
}

static void add(uint32_t type, uint16_t misc, const void *body, size_t size)
{
	add_header(type, misc, size);
	buf_add(&stream, body, size);
}

static void add_event(uint64_t id, const char *name, struct perf_event_attr attr)
{
	struct {
		uint64_t kind, id;
		char name[24];
	} update = { 2, id, "" };

	if (!stream.size)
		buf_add(&stream, WORDS(PERF_FILE_MAGIC, PERF_PIPE_HEADER_SIZE));
	attr.type = PERF_TYPE_SOFTWARE;
	attr.size = PERF_FILE_ATTR_SIZE;
	attr.sample_type |= USUAL;
	attr.sample_id_all = 1;
	add_header(PERF_RECORD_HEADER_ATTR, 0, PERF_FILE_ATTR_SIZE + sizeof(id));
	buf_add(&stream, &attr, PERF_FILE_ATTR_SIZE);
	buf_add_u64(&stream, id);
	snprintf(update.name, sizeof(update.name), "%s", name);
	add(PERF_RECORD_EVENT_UPDATE, 0, &update, sizeof(update));
}

static void finish(const char *path)
{
	add(PERF_RECORD_COMM, 0, WORDS(TASK(7), APP, TASK(7), 1, 1));
	assert_false(stream.failed);
	test_write_file(path, stream.data, stream.size);
	buf_deinit(&stream);
}

static void add_reading(uint32_t tid, uint64_t time, uint64_t clock, uint64_t faults)
{
	/* Two counters, the time for which they were enabled, their totals and ids; then a chain.
	 */
	SAMPLE(1, FOREIGN_KERNEL, TASK(tid), time, 2, time, clock, 1, faults, 2, 2, IN_KERNEL);
}

void forge_perf_group(const char *path, bool overwrites)
{
	struct perf_event_attr attr = {
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN,
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED,
		.sample_period = 900,
		.inherit = 1,
		.write_backward = overwrites,
	};

	add_event(1, "cpu-clock", attr);
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.sample_period = 0;
	add_event(2, "page-faults", attr);
	add_reading(7, 50, 3000, 30);
	add_reading(8, 40, 2000, 500);
	add_reading(7, 30, 2000, 10);
	add_reading(8, 20, 1000, 100);
	add_reading(7, 10, 1000, 10);
	finish(path);
}

static void add_promise(uint32_t tid, uint64_t time, uint64_t period, uint64_t cookie)
{
	SAMPLE(1, FOREIGN_KERNEL, TASK(tid), time, period, 4, IN_KERNEL, DEFERRED, cookie);
}

static void add_frames(uint32_t tid, uint64_t time, uint64_t period, uint64_t cookie)
{
	add(22, PERF_RECORD_MISC_USER, WORDS(cookie, 2, period << 12, 0x1000, TASK(tid), time, 1));
}

void forge_perf_deferred(const char *path)
{
	struct perf_event_attr attr = { .sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN };

	/* defer_callchain, in the word of flags. */
	(&attr.read_format)[1] = 1ULL << 38;
	add_event(1, "cpu-clock", attr);
	/* From another CPU's ring, which was drained first. */
	add_frames(7, 30, 2, 101);
	add_promise(7, 10, 2, 101);
	add_promise(8, 11, 3, 101);
	add_promise(7, 20, 2, 101);
	add_frames(8, 21, 3, 101);
	/* On the way out. */
	add_promise(7, 31, 2, 101);
	/* Its frames are lost. */
	add_promise(7, 40, 90, 102);
	add_promise(7, 50, 4, 103);
	add_frames(7, 51, 4, 103);
	/* In an exec, before the new program. */
	add_promise(7, 60, 91, 104);
	add(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, WORDS(TASK(7), APP, TASK(7), 61, 1));
	add_frames(7, 62, 91, 104);
	/* It never returns. */
	add_promise(8, 70, 92, 105);
	finish(path);
}

/* The record itself is of the thread that gives up the CPU. */
static void add_wait(uint64_t time, const uint64_t *inside, size_t size)
{
	add_header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 6 * sizeof(uint64_t) + size);
	buf_add(&stream, WORDS(1, FOREIGN_KERNEL, 0, time, 1));
	buf_add_u32(&stream, size + sizeof(uint32_t));
	buf_add(&stream, inside, size);
	buf_add_u32(&stream, 0);
}

void forge_perf_off_cpu(const char *path)
{
	add_event(1, "offcpu-time",
		  (struct perf_event_attr){ .config = PERF_COUNT_SW_BPF_OUTPUT,
					    .sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW });
	add_wait(700000000, WORDS(TASK(8), 600000000, 3, PERF_CONTEXT_USER, 0x2000, 0x1000, 0));
	add_wait(~0ULL << 32, WORDS(TASK(8), 5000000, 2, PERF_CONTEXT_USER, 0x3000, 0));
	finish(path);
}

void forge_perf_calls(const char *path, unsigned int depth)
{
	add_event(1, "cycles",
		  (struct perf_event_attr){ .sample_type = PERF_SAMPLE_CALLCHAIN |
							   PERF_SAMPLE_BRANCH_STACK,
					    .branch_sample_type = PERF_SAMPLE_BRANCH_USER |
								  PERF_SAMPLE_BRANCH_CALL_STACK |
								  PERF_SAMPLE_BRANCH_HW_INDEX });
	add(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER,
	    WORDS(TASK(7), 0, 1ULL << 40, 0, '/' | APP << 8, TASK(7), 2, 1));
	for (uint64_t time = 10; time < 30; time++) {
		add_header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL,
			   (12 + 3 * depth) * sizeof(uint64_t));
		/* The kernel has followed a register that is no frame pointer, to 0xbad. */
		buf_add(&stream, WORDS(1, FOREIGN_KERNEL, TASK(7), time, 5, IN_KERNEL,
				       PERF_CONTEXT_USER, 0x9000, 0xbad, depth, 0));
		for (unsigned int i = 0; i < depth; i++)
			buf_add(&stream, WORDS(0x1000 + i, 0x8000, 0));
	}
	finish(path);
}

void forge_perf_strangers(const char *path)
{
	const uint32_t types[] = { 40, 200, SIMPLEPERF_RECORD_FIRST + 1, 1000 };
	const uint64_t trace_size = 1000;

	add_event(1, "cpu-clock", (struct perf_event_attr){ 0 });
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		SAMPLE(1, FOREIGN_KERNEL, TASK(7), 10 + i);
		add(types[i], 0, WORDS(0, TASK(7), 10 + i, 1));
	}
	add(PERF_RECORD_AUXTRACE, 0, WORDS(trace_size, 0, 0, 0, 0));
	buf_add_zeros(&stream, trace_size);
	SAMPLE(1, FOREIGN_KERNEL, TASK(7), 20);
	finish(path);
}
