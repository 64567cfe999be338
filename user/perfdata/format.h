/* SPDX-License-Identifier: GPL-2.0-or-later */
/* perf.data as it lies on disk. Native-endian. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#define PERF_FILE_MAGIC 0x32454c4946524550ULL /* "PERFILE2" */
/* The largest attr that perf 6.1 accepts. */
#define PERF_FILE_ATTR_SIZE 128
#define PERF_BUILD_ID_SIZE 20
/* In the misc field of a BUILD_ID feature entry: its length byte is set. */
#define PERF_BUILD_ID_HAS_SIZE 0x8000

/* The whole header of the pipe format: the magic, and this size. */
#define PERF_PIPE_HEADER_SIZE 16
#define PERF_FEATURE_BITS 256

struct perf_file_section {
	uint64_t offset, size;
};

struct perf_file_header {
	uint64_t magic;
	uint64_t size;
	uint64_t attr_entry_size;
	struct perf_file_section attrs, data, unused;
	uint64_t features[4];
};

enum perf_feature {
	PERF_FEATURE_TRACING_DATA = 1,
	PERF_FEATURE_BUILD_ID = 2,
	PERF_FEATURE_HOSTNAME = 3,
	PERF_FEATURE_OSRELEASE = 4,
	PERF_FEATURE_ARCH = 6,
	PERF_FEATURE_NRCPUS = 7,
	PERF_FEATURE_CMDLINE = 11,
	PERF_FEATURE_EVENT_DESC = 12,
	PERF_FEATURE_SAMPLE_TIME = 21,
	PERF_FEATURE_CLOCKID = 23,
	PERF_FEATURE_DIR_FORMAT = 24,
	PERF_FEATURE_COMPRESSED = 27,
	PERF_FEATURE_CLOCK_DATA = 29,
};

/* Record types that perf adds to the kernel's. */
enum perf_user_record {
	PERF_RECORD_HEADER_ATTR = 64,
	PERF_RECORD_HEADER_EVENT_TYPE = 65,
	PERF_RECORD_HEADER_TRACING_DATA = 66, /* followed by bytes that its size does not count */
	PERF_RECORD_HEADER_BUILD_ID = 67,
	PERF_RECORD_FINISHED_ROUND = 68,
	PERF_RECORD_AUXTRACE = 71, /* followed by such bytes too */
	PERF_RECORD_EVENT_UPDATE = 78,
	PERF_RECORD_HEADER_FEATURE = 80,
	PERF_RECORD_COMPRESSED = 81,
	PERF_RECORD_FINISHED_INIT = 82,
	PERF_RECORD_COMPRESSED2 = 83, /* a length, then padded zstd bytes */
	/* Android's simpleperf numbers its own from here on. */
	SIMPLEPERF_RECORD_FIRST = 32768,
	SIMPLEPERF_RECORD_EVENT_ID = 32774,
};

/* An entry of the BUILD_ID feature. Its path follows. */
struct perf_record_build_id {
	struct perf_event_header header;
	int32_t pid;
	uint8_t bytes[PERF_BUILD_ID_SIZE], size, reserved[3];
};

struct perf_record_mmap {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	char path[];
};

struct perf_record_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct { /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
			uint8_t build_id_size, reserved[3];
			uint8_t build_id[PERF_BUILD_ID_SIZE];
		};
	};
	uint32_t prot, flags;
	char path[];
};

struct perf_record_comm {
	struct perf_event_header header;
	uint32_t pid, tid;
	char comm[];
};

/* FORK and EXIT. */
struct perf_record_task {
	struct perf_event_header header;
	uint32_t pid, ppid, tid, ptid;
	uint64_t time;
};

struct perf_record_ksymbol {
	struct perf_event_header header;
	uint64_t address;
	uint32_t length;
	uint16_t type, flags;
	char name[];
};

/* hytrace's mark on a LOST record that counts maps and names, not samples. perf's have misc 0. */
#define LOST_MISC_TRACK PERF_RECORD_MISC_KERNEL

struct perf_record_lost {
	struct perf_event_header header;
	uint64_t id, count;
};

/* THROTTLE and UNTHROTTLE. */
struct perf_record_throttle {
	struct perf_event_header header;
	uint64_t time, id, stream_id;
};

/* In a live stream only, and with no trailer: the cgroup of the thread whose records follow. */
#define RECORD_PLACE 62

struct place_record {
	struct perf_event_header header;
	uint64_t cgroup_id;
};
