// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/forge.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "perfdata/header_write.h"
#include "perfdata/layout.h"
#include "perfdata/manifest.h"
#include "perfdata/thread_table.h"
#include "perfdata/tracing_data_write.h"
#include "symbols/elf_file.h"

#define FIELD(declaration, offset, size, is_signed) \
	"\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #is_signed ";\n"
#define FORMAT(name, id, fields, print)                                                    \
	"name: " name "\nID: " #id "\nformat:\n" FIELD("unsigned short common_type", 0, 2, \
						       0) "\n" fields "\nprint fmt: " print "\n"

/* clang-format off */
static const struct tracing_format formats[] = {
	{ "syscalls", FORMAT("sys_enter_lseek", 1,
		FIELD("int __syscall_nr", 8, 4, 1) FIELD("unsigned int fd", 16, 8, 0)
		FIELD("off_t offset", 24, 8, 0) FIELD("unsigned int whence", 32, 8, 0),
		"\"fd: 0x%08lx, offset: 0x%08lx, whence: 0x%08lx\", REC->fd, REC->offset, REC->whence") },
	{ "syscalls", FORMAT("sys_exit_lseek", 2,
		FIELD("int __syscall_nr", 8, 4, 1) FIELD("long ret", 16, 8, 1),
		"\"0x%lx\", REC->ret") },
	{ "raw_syscalls", FORMAT("sys_enter", 3,
		FIELD("long id", 8, 8, 1) FIELD("unsigned long args[6]", 16, 48, 0),
		"\"NR %ld\", REC->id") },
	{ "raw_syscalls", FORMAT("sys_exit", 4,
		FIELD("long id", 8, 8, 1) FIELD("long ret", 16, 8, 1),
		"\"NR %ld = %ld\", REC->id, REC->ret") },
	{ "hytrace", FORMAT("waker", 5,
		FIELD("u32 wakee_tid", 8, 4, 0) FIELD("u32 waker_pid", 12, 4, 0)
		FIELD("u32 waker_tid", 16, 4, 0) FIELD("u32 in_target", 20, 4, 0)
		FIELD("char waker_comm[16]", 24, 16, 0),
		"\"wakee_tid=%u\", REC->wakee_tid") },
};
/* clang-format on */

#define EVENT(event_name, kind, number, extra)                                                     \
	{                                                                                          \
		event_name,                                                                        \
		{                                                                                  \
			.type = PERF_TYPE_##kind, .size = PERF_FILE_ATTR_SIZE, .config = (number), \
			.sample_id_all = 1, .sample_type = SYNTH_SAMPLE_TYPE | (extra)             \
		}                                                                                  \
	}

#ifdef __x86_64__
#define FP_SP_AND_PC (1ULL << 6 | 1ULL << 7 | 1ULL << 8)
#else
#define FP_SP_AND_PC (1ULL << 29 | 1ULL << 31 | 1ULL << 32)
#endif

static const struct header_event events[] = {
	EVENT("cpu-clock", SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, PERF_SAMPLE_CALLCHAIN),
	EVENT("page-faults", SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 0),
	EVENT("syscalls:sys_enter_lseek", TRACEPOINT, 1, PERF_SAMPLE_RAW),
	EVENT("syscalls:sys_exit_lseek", TRACEPOINT, 2, PERF_SAMPLE_RAW),
	EVENT("raw_syscalls:sys_enter", TRACEPOINT, 3, PERF_SAMPLE_RAW),
	EVENT("raw_syscalls:sys_exit", TRACEPOINT, 4, PERF_SAMPLE_RAW),
	EVENT(OFF_CPU_EVENT_NAME, SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT,
	      PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN),
	EVENT(OFF_CPU_WAKER_EVENT_NAME, TRACEPOINT, 5, PERF_SAMPLE_RAW | PERF_SAMPLE_CALLCHAIN),
	{ "task-clock",
	  { .type = PERF_TYPE_SOFTWARE,
	    .size = PERF_FILE_ATTR_SIZE,
	    .config = PERF_COUNT_SW_TASK_CLOCK,
	    .sample_id_all = 1,
	    .sample_type = SYNTH_SAMPLE_TYPE | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			   PERF_SAMPLE_STACK_USER,
	    .sample_regs_user = FP_SP_AND_PC,
	    .sample_stack_user = FORGED_COPY_SIZE } },
};

struct buf forged;

static void write_buf(const char *name, struct buf *content)
{
	assert_false(content->failed);
	test_write_file(test_format(RECORDING_DEFAULT_PATH "/%s", name), content->data,
			content->size);
	buf_deinit(content);
	*content = (struct buf){ 0 };
}

static void begin(size_t event_count)
{
	struct tracing_content tracing = { "", "", "", formats, ARRAY_SIZE(formats) };
	struct manifest manifest = { .finished = true };
	AUTO_BUF tracing_data = { 0 };
	struct header_content content = {
		.events = events,
		.event_count = event_count,
		.tracing_data = &tracing_data,
		.command_line = (char *[]){ "forge", NULL },
	};
	AUTO_CLOSE int own_fd = -1;

	run_ok("rm -rf hytrace.data; mkdir -p hytrace.data/hytrace/jit hytrace.data/kcore_dir; "
	       "touch hytrace.data/hytrace/threads");
	own_fd = open("hytrace.data/hytrace", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	assert_int_equal(manifest_write(&manifest, own_fd), 0);
	tracing_data_write(&tracing, &tracing_data);
	forged.size = 0;
	header_write(&content, &forged);
	write_buf(RECORDING_HEADER, &forged);
	/* A record that says nothing, since readers warn of an empty track. */
	buf_add(&forged, &(struct perf_event_header){ PERF_RECORD_FINISHED_ROUND, 0, 8 }, 8);
	forge_file("track");
}

void forge_begin(bool has_off_cpu)
{
	begin(has_off_cpu ? FORGED_UNWOUND : FORGED_OFF_CPU);
}

void forge_begin_unwound(void)
{
	begin(ARRAY_SIZE(events));
}

void forge_file(const char *name)
{
	write_buf(test_format(RECORDING_DATA_PREFIX "%s", name), &forged);
}

static void add_callchain(const uint64_t *stack)
{
	size_t length_at = forged.size;
	uint64_t context = 0, length;

	buf_add_u64(&forged, 0);
	for (; stack && *stack; stack++) {
		uint64_t wanted = *stack >= FORGED_KERNEL ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (context != wanted)
			buf_add_u64(&forged, wanted);
		context = wanted;
		buf_add_u64(&forged, *stack);
	}
	length = (forged.size - length_at) / sizeof(length) - 1;
	memcpy(forged.data + length_at, &length, sizeof(length));
}

static void add_user_state(const struct forged_sample *sample)
{
	buf_add_u64(&forged, sample->pc ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_NONE);
	if (sample->pc) {
		buf_add_u64(&forged, sample->fp);
		buf_add_u64(&forged, sample->sp);
		buf_add_u64(&forged, sample->pc);
	}
	buf_add_u64(&forged, sample->copy_size);
	if (sample->copy_size) {
		buf_add(&forged, sample->copy, sample->copy_size);
		buf_add_u64(&forged, sample->copy_size);
	}
}

void forge_sample(struct forged_sample sample)
{
	uint64_t type = events[sample.event].attr.sample_type,
		 ip = sample.stack ? *sample.stack : sample.pc;
	struct perf_event_header header = {
		.type = PERF_RECORD_SAMPLE,
		.misc = ip >= FORGED_KERNEL ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
	};
	size_t start = forged.size;

	header.misc |= sample.end << HY_STACK_END_SHIFT;
	buf_add(&forged, &header, sizeof(header));
	buf_add_u64(&forged, sample.event + 1);
	buf_add_u64(&forged, ip);
	buf_add_u32(&forged, sample.pid);
	buf_add_u32(&forged, sample.tid ?: sample.pid);
	buf_add_u64(&forged, sample.time);
	if (type & PERF_SAMPLE_ADDR)
		buf_add_u64(&forged, sample.address);
	buf_add_u64(&forged, sample.cpu);
	buf_add_u64(&forged, sample.period ?: 1);
	if (type & PERF_SAMPLE_CALLCHAIN)
		add_callchain(sample.stack);
	if (type & PERF_SAMPLE_RAW) {
		buf_add_u32(&forged, sample.raw_size + 4);
		buf_add(&forged, sample.raw, sample.raw_size);
		buf_add_u32(&forged, 0);
	}
	if (type & PERF_SAMPLE_STACK_USER)
		add_user_state(&sample);
	header.size = forged.size - start;
	memcpy(forged.data + start, &header, sizeof(header));
}

struct synth_trailer *forge_at(uint32_t pid, uint32_t tid, uint64_t time)
{
	static struct synth_trailer trailer;

	trailer = (struct synth_trailer){ .pid = pid, .tid = tid, .time_ns = time };
	return &trailer;
}

void forge_map(uint32_t pid, uint64_t time, uint64_t start, const char *path,
	       const char *build_id_of)
{
	struct perf_record_mmap2 map = {
		.header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0 },
		.pid = pid,
		.tid = pid,
		.start = start,
		.length = 256 * MIB,
	};
	AUTO(elf_file) *file = NULL;

	if (build_id_of) {
		assert_int_equal(elf_file_open(build_id_of, &file), 0);
		map.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		map.build_id_size = file->id.size;
		memcpy(map.build_id, file->id.bytes, sizeof(map.build_id));
	}
	synth_record(&forged, &map, sizeof(map), path, forge_at(pid, pid, time));
}

void forge_process(uint32_t pid, const char *comm, const char *const *names)
{
	struct buf text = { 0 };

	synth_comm(&forged, comm, 0, forge_at(pid, pid, 0));
	forge_map(pid, 0, FORGED_CODE, "//anon", NULL);
	for (size_t i = 0; names[i]; i++)
		buf_printf(&text, "%llx 100 %s\n", USER(i) - 8, names[i]);
	write_buf(test_format("hytrace/jit/perf-%u.map", pid), &text);
}

void forge_kernel(const char *const *names)
{
	struct buf text = { 0 };

	for (size_t i = 0; names[i]; i++)
		buf_printf(&text, "%llx T %s\n", KERNEL(i) - 8, names[i]);
	write_buf("kcore_dir/kallsyms", &text);
}

void forge_life(uint32_t pid, uint32_t tid, const char *comm, uint64_t start, uint64_t end,
		uint64_t cpu_ns)
{
	AUTO_FCLOSE FILE *table = fopen("hytrace.data/hytrace/threads", "ae");
	struct thread_row row = {
		.serial = start + tid,
		.start_ns = start,
		.end_ns = end,
		.cpu_ns = cpu_ns,
		.voluntary_switches = 100,
		.pid = pid,
		.tid = tid,
		.flags = THREAD_ROW_FINAL,
	};

	snprintf(row.comm, sizeof(row.comm), "%s", comm);
	assert_non_null(table);
	assert_int_equal(fwrite(&row, sizeof(row), 1, table), 1);
}

char *json_query(const char *command, const char *expression)
{
	const char *program = test_format(
		"import json\n"
		"it = [json.loads(line) for line in open('query.json', encoding='utf-8')]\n"
		"print(%s, end='')\n",
		expression);

	test_write_file("query.py", program, strlen(program));
	return run_ok("%s >query.json && /usr/bin/python3 -IS query.py", command);
}
