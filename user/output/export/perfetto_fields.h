/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Field numbers and constants of Perfetto's messages, from protos/perfetto in google/perfetto. */
#pragma once

/* Trace, TracePacket and TracePacketDefaults */
enum {
	TRACE_PACKET = 1
};
enum {
	PACKET_CLOCK_SNAPSHOT = 6,
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_DEFAULTS = 59,
	PACKET_TRACK = 60,
	PACKET_PERF_SAMPLE = 66,
};
enum {
	FLAG_STATE_CLEARED = 1,
	FLAG_NEEDS_STATE = 2
};
enum {
	DEFAULTS_PERF_SAMPLE = 12,
	DEFAULTS_CLOCK = 58
};

/* ClockSnapshot */
enum {
	SNAPSHOT_CLOCK = 1,
	SNAPSHOT_PRIMARY = 2
};
enum {
	READING_CLOCK = 1,
	READING_TIME = 2
};
enum {
	BUILTIN_REALTIME = 1,
	BUILTIN_MONOTONIC = 3
};

/* TrackDescriptor, ProcessDescriptor and ThreadDescriptor */
enum {
	TRACK_UUID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5
};
enum {
	PROCESS_PID = 1,
	PROCESS_CMDLINE = 2,
	PROCESS_NAME = 6,
	PROCESS_LABEL = 8
};
enum {
	THREAD_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5
};

/* TrackEvent and DebugAnnotation */
enum {
	EVENT_CATEGORY = 3,
	EVENT_ANNOTATION = 4,
	EVENT_TYPE = 9,
	EVENT_NAME = 10,
	EVENT_TRACK = 11,
	EVENT_STARTS_FLOW = 47,
	EVENT_ENDS_FLOW = 48,
	EVENT_CALLSTACK = 56,
};
enum perfetto_event_type {
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_INSTANT = 3
};
enum {
	ANNOTATION_NAME = 1,
	ANNOTATION_BOOL = 2,
	ANNOTATION_UNSIGNED = 3,
	ANNOTATION_SIGNED = 4,
	ANNOTATION_TEXT = 6,
	ANNOTATION_POINTER = 7,
	ANNOTATION_ELEMENT = 12,
};

/* PerfSample, PerfSampleDefaults and PerfEvents.Timebase */
enum {
	PERF_CPU = 1,
	PERF_PID = 2,
	PERF_TID = 3,
	PERF_CALLSTACK = 4,
	PERF_MODE = 5,
	PERF_COUNT = 6,
};
enum {
	MODE_UNKNOWN = 0,
	MODE_KERNEL = 1,
	MODE_USER = 2
};
enum {
	PERF_DEFAULTS_TIMEBASE = 1
};
enum {
	TIMEBASE_PERIOD = 1,
	TIMEBASE_FREQUENCY = 2,
	TIMEBASE_NAME = 10
};

/* InternedData: its tables. Every entry starts with its id, and one of text has that next. */
enum perfetto_table {
	TABLE_CATEGORIES = 1,
	TABLE_EVENT_NAMES = 2,
	TABLE_ANNOTATION_NAMES = 3,
	TABLE_FUNCTION_NAMES = 5,
	TABLE_FRAMES = 6,
	TABLE_CALLSTACKS = 7,
	TABLE_BUILD_IDS = 16,
	TABLE_PATHS = 17,
	TABLE_MAPPINGS = 19,
};
enum {
	ENTRY_ID = 1,
	ENTRY_TEXT = 2
};
enum {
	MAPPING_BUILD_ID = 2,
	MAPPING_PATH_PART = 7
};
enum {
	FRAME_NAME = 2,
	FRAME_MAPPING = 3,
	FRAME_OFFSET = 4
};
enum {
	CALLSTACK_FRAME = 2
};
