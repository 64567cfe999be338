/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What BPF and the recorder tell each other of HotSpot, the JVM of OpenJDK. All code that it
 * generates lies in up to three code heaps, in pieces called blobs. A blob that is a compiled
 * method is an nmethod; the interpreter is one blob, and the others are stubs.
 */
#pragma once

#include "hytrace/runtime_frame.h"

#define HY_JVMS 512
#define HY_JVM_WAYS 8
#define HY_CODE_HEAPS 3
#define HY_BLOB_HEADER_SIZE 512 /* at most, an nmethod's included */
#define HY_CONST_METHOD_SIZE 64

/* Where libjvm has gHotSpotVMStructs and gHotSpotVMTypes. */
struct hy_hotspot {
	__u64 structs, types;
};

/* Offsets of fields and sizes of structures, under HotSpot's own names. */
struct hy_jvm_layout {
	__u16 heap_block_size;
	__u16 blob_header_size, nmethod_header_size;
	/* In a blob. Up to HotSpot 22 places in it are addresses, and then offsets. */
	__u16 has_addresses;
	__u16 name, size, header_size, frame_size, frame_complete, code_begin;
	/* In an nmethod. */
	__u16 compile_id, verified_entry, deopt_handler, deopt_mh_handler, orig_pc;
	/* From a Method to its name and its class's. */
	__u16 const_method, const_method_size, constants, code_size, name_index;
	__u16 pool_size, pool_holder, class_name;
	/* Only the recorder needs these. */
	__u16 block_used, blob_data, mutable_data, immutable_data;
	__u16 method, metadata, pc_descs, pc_descs_end, scopes, null_checks, null_checks_end;
	__u16 method_flags, method_words, pool_length, source_file_index;
};

struct hy_code_heap {
	__u64 start, end;
	/* A byte for each segment: 0 for a blob's first, or else how many to go back. */
	__u64 segment_map;
	__u64 segment_bits;
};

#define HY_FREE_SEGMENT 0xff

/* A JVM that has started. It is in one of HY_JVM_WAYS entries from its pid's on. */
struct hy_jvm {
	__u64 pid;	   /* as the recorder knows it; 0 while the rest changes */
	__u64 stack_start; /* tells it from a later program with that pid */
	__u64 seed;	   /* of its ids */
	struct hy_code_heap heaps[HY_CODE_HEAPS];
	__u64 interpreter_start, interpreter_end;
	__u64 entries_start, entries_end; /* the part of it that builds frames */
	__u64 call_stub_return;		  /* where Java code returns to the JVM's own */
	__u64 collections;		  /* the address of their count; 0 if there is none */
	__u32 version;			  /* such as 21 */
	struct hy_jvm_layout layout;
};

/*
 * What tells a method from any that later has its address. Names are Symbols, whose first word has
 * a random number and the length. The last four are 0 where they are not in memory.
 */
struct hy_method_marks {
	__u64 const_method;
	__u64 name, class_name;
	__u32 name_stamp, class_stamp;
};

#define HY_SYMBOL_STAMP(word) ((__u32)((word) >> 16))

enum hy_jvm_message_kind {
	HY_JVM_METHOD,
	HY_JVM_PLACE, /* in an nmethod */
	HY_JVM_STUB,
};

/* In place of the address of a stub's name. */
#define HY_STUB_INTERPRETER 1
#define HY_STUB_CALL 2

struct hy_jvm_message {
	__u64 seed;    /* the JVM's */
	__u64 address; /* of the Method, the nmethod, or the stub's name */
	__u32 compile_id;
	__u32 offset;	 /* in the nmethod's code */
	__u64 is_return; /* the offset follows a call */
	struct hy_method_marks marks;
};

static inline __attribute__((always_inline)) __u64 hy_jvm_mix(__u64 hash, __u64 value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 29;
}

static inline __attribute__((always_inline)) __u64 hy_method_id(__u64 seed, __u64 method,
								const struct hy_method_marks *marks)
{
	__u64 id = hy_jvm_mix(hy_jvm_mix(seed, method), marks->const_method);

	id = hy_jvm_mix(hy_jvm_mix(id, marks->name), marks->class_name);
	return HY_ID_OF(hy_jvm_mix(id, (__u64)marks->name_stamp << 32 | marks->class_stamp));
}
