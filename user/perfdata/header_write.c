// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/header_write.h"

#include <string.h>
#include <sys/utsname.h>
#include <time.h>

#define NAME_ALIGNMENT 64
#define COMPRESSION_ZSTD 1

static void add_padded(struct buf *out, const char *text)
{
	size_t length = strlen(text);

	buf_add(out, text, length);
	buf_add_zeros(out, ALIGN_UP(length + 1, NAME_ALIGNMENT) - length);
}

static void add_string(struct buf *out, const char *text)
{
	buf_add_u32(out, ALIGN_UP(strlen(text) + 1, NAME_ALIGNMENT));
	add_padded(out, text);
}

static void add_attr(struct buf *out, const struct perf_event_attr *original)
{
	struct perf_event_attr attr = *original;

	attr.size = PERF_FILE_ATTR_SIZE;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	buf_add(out, &attr, PERF_FILE_ATTR_SIZE);
}

static void add_kernel_build_id(const struct header_content *content, struct buf *out)
{
	struct perf_record_build_id entry = {
		.header = { 0, PERF_BUILD_ID_HAS_SIZE | PERF_RECORD_MISC_KERNEL,
			    sizeof(entry) + NAME_ALIGNMENT },
		.pid = -1,
		.size = content->kernel_build_id_size,
	};

	memcpy(entry.bytes, content->kernel_build_id, entry.size);
	buf_add(out, &entry, sizeof(entry));
	add_padded(out, "[kernel.kallsyms]");
}

static void add_command_line(char *const *words, struct buf *out)
{
	uint32_t count = 0;

	while (words[count])
		count++;
	buf_add_u32(out, count);
	for (; *words; words++)
		add_string(out, *words);
}

static void add_event_descriptions(const struct header_content *content, struct buf *out)
{
	buf_add_u32(out, content->event_count);
	buf_add_u32(out, PERF_FILE_ATTR_SIZE);
	for (size_t i = 0; i < content->event_count; i++) {
		add_attr(out, &content->events[i].attr);
		buf_add_u32(out, 1);
		add_string(out, content->events[i].name);
		buf_add_u64(out, i + 1);
	}
}

/* Adds nothing for a feature that the recording does not have. */
static void add_feature(const struct header_content *content, const struct utsname *machine,
			int feature, struct buf *out)
{
	switch (feature) {
	case PERF_FEATURE_TRACING_DATA:
		buf_add(out, content->tracing_data->data, content->tracing_data->size);
		break;
	case PERF_FEATURE_BUILD_ID:
		if (content->kernel_build_id_size)
			add_kernel_build_id(content, out);
		break;
	case PERF_FEATURE_HOSTNAME:
		add_string(out, machine->nodename);
		break;
	case PERF_FEATURE_OSRELEASE:
		add_string(out, machine->release);
		break;
	case PERF_FEATURE_ARCH:
		add_string(out, machine->machine);
		break;
	case PERF_FEATURE_NRCPUS:
		buf_add_u32(out, sysconf(_SC_NPROCESSORS_CONF));
		buf_add_u32(out, sysconf(_SC_NPROCESSORS_ONLN));
		break;
	case PERF_FEATURE_CMDLINE:
		add_command_line(content->command_line, out);
		break;
	case PERF_FEATURE_EVENT_DESC:
		add_event_descriptions(content, out);
		break;
	case PERF_FEATURE_SAMPLE_TIME:
		if (content->end_ns)
			buf_add(out, (uint64_t[]){ content->start_ns, content->end_ns }, 16);
		break;
	case PERF_FEATURE_CLOCKID: /* the clock's resolution in ns */
	case PERF_FEATURE_DIR_FORMAT:
		buf_add_u64(out, 1);
		break;
	case PERF_FEATURE_COMPRESSED:
		if (content->compression_level)
			buf_add(out,
				(uint32_t[]){ 0, COMPRESSION_ZSTD, content->compression_level, 1,
					      content->compression_chunk },
				20);
		break;
	case PERF_FEATURE_CLOCK_DATA:
		buf_add(out, (uint32_t[]){ 1, CLOCK_MONOTONIC }, 8);
		buf_add(out, (uint64_t[]){ content->wall_start_ns, content->start_ns }, 16);
		break;
	default:
		break;
	}
}

static void add_features(const struct header_content *content, struct perf_file_header *header,
			 struct buf *out)
{
	struct perf_file_section sections[64];
	AUTO_BUF payloads = { 0 };
	struct utsname machine;
	size_t count = 0;

	uname(&machine);
	for (int feature = 0; feature < 64; feature++) {
		size_t start = payloads.size;

		add_feature(content, &machine, feature, &payloads);
		if (payloads.size == start)
			continue;
		header->features[0] |= 1ULL << feature;
		sections[count++] = (struct perf_file_section){ start, payloads.size - start };
	}
	for (size_t i = 0; i < count; i++)
		sections[i].offset += out->size + count * sizeof(*sections);
	buf_add(out, sections, count * sizeof(*sections));
	buf_add(out, payloads.data, payloads.size);
	out->failed |= payloads.failed;
}

void header_write(const struct header_content *content, struct buf *out)
{
	/* With an empty data section, perf takes the recording for a broken one. */
	const struct perf_event_header only_record = { PERF_RECORD_FINISHED_INIT, 0,
						       sizeof(only_record) };
	struct perf_file_header header = {
		.magic = PERF_FILE_MAGIC,
		.size = sizeof(header),
		.attr_entry_size = PERF_FILE_ATTR_SIZE + sizeof(struct perf_file_section),
	};

	buf_add_zeros(out, sizeof(header));
	for (size_t i = 0; i < content->event_count; i++)
		buf_add_u64(out, i + 1);
	header.attrs = (struct perf_file_section){ out->size,
						   content->event_count * header.attr_entry_size };
	for (size_t i = 0; i < content->event_count; i++) {
		add_attr(out, &content->events[i].attr);
		buf_add_u64(out, sizeof(header) + i * sizeof(uint64_t));
		buf_add_u64(out, sizeof(uint64_t));
	}
	header.data = (struct perf_file_section){ out->size, sizeof(only_record) };
	buf_add(out, &only_record, sizeof(only_record));
	add_features(content, &header, out);
	if (!out->failed)
		memcpy(out->data, &header, sizeof(header));
}
