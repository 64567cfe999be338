/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From an address in a JVM to the blob or the method there, and to its frame in the sample. */
#pragma once

#include "runtime.h"

/* Each goes back up to 254 segments. */
#define MOST_SEGMENT_HOPS 32
#define RECENT_BLOB_BITS 10
#define RECENT_METHOD_BITS 9
#define ERA_BITS 28 /* of nanoseconds */
#define JAVA_WINDOW_SIZE 1024
#define LARGEST_HEAP_BLOCK 16

/* An interpreted method's frame, on x86-64. The frame pointer points to caller_fp. */
struct interpreted_frame {
	__u64 monitors, bytecode, locals, cache, profile, mirror, method, last_sp;
	__u64 caller_sp, caller_fp, caller_pc;
};

/* One for each scratch room. */
struct java_walk {
	struct hy_jvm jvm;
	__u64 blob, blob_size, code_begin, frame_size;
	__u64 after_java;      /* one more than the index of the last frame that was a method's */
	__u64 code_at, popped; /* see skip_pop() */
	__u64 era;	       /* see read_marks() */
	__u64 window_start, window_size;
	struct {
		struct hy_message head;
		struct hy_jvm_message body;
	} message;
	char block[LARGEST_HEAP_BLOCK]; /* ends with the heap's own header, which the blob follows
					 */
	char header[HY_BLOB_HEADER_SIZE];
	char const_method[HY_CONST_METHOD_SIZE];
	char window[JAVA_WINDOW_SIZE + sizeof(struct interpreted_frame)]; /* on the stack */
	/* These outlast the walk: the nmethods that had an address, which may have gone since. */
	struct recent_blob {
		__u64 place, blob, compile_id;
	} recent[1 << RECENT_BLOB_BITS];
	struct recent_method {
		__u64 place;
		struct hy_method_marks marks;
	} methods[1 << RECENT_METHOD_BITS];
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct java_walk);
} java_walks SEC(".maps");

static __always_inline bool can_walk_java(void)
{
	return WALKS_JAVA && can_find_mappings();
}

#define BLOB_FIELD(type, java, name) FIELD(type, (java)->header, (java)->jvm.layout.name)

/* It changes with each collection, and several times a second. Without their count, with each walk.
 */
static __always_inline __u64 era_of(const struct hy_jvm *jvm)
{
	if (!jvm->collections)
		return mix(jvm->seed, bpf_ktime_get_ns());
	return mix(mix(jvm->seed, (__u32)word_at(jvm->collections)),
		   bpf_ktime_get_ns() >> ERA_BITS);
}

/* Returns whether the current process is a JVM that the recorder has described. */
GLOBAL int find_jvm(const struct walk *walk, struct java_walk *java)
{
	struct hy_directory *all;

	if (!can_walk_java() || !walk || !java || !(all = the_directory()))
		return false;
#pragma nounroll
	for (__u32 way = 0; way < HY_JVM_WAYS; way++) {
		const struct hy_jvm *jvm =
			&all->runtimes.jvms[at_most((walk->pid + way) % HY_JVMS, HY_JVMS - 1)];

		if (ONCE(jvm->pid) != walk->pid)
			continue;
		bpf_probe_read_kernel(&java->jvm, sizeof(*jvm), jvm);
		java->after_java = -1;
		java->window_size = 0;
		java->era = era_of(&java->jvm);
		return ONCE(jvm->pid) == walk->pid &&
		       java->jvm.stack_start == bpf_get_current_task_btf()->mm->start_stack;
	}
	return false;
}

/* One more than the index of the code heap that has the address, or 0. */
GLOBAL int code_heap_of(const struct java_walk *java, __u64 address)
{
	if (!can_walk_java() || !java)
		return 0;
#pragma unroll
	for (int i = 0; i < HY_CODE_HEAPS; i++)
		if (address >= java->jvm.heaps[i].start && address < java->jvm.heaps[i].end)
			return i + 1;
	return 0;
}

/* A field of the blob that tells of a place in it. */
static __always_inline __u64 place_in_blob(const struct java_walk *java, __u64 field)
{
	__u64 value = FIELD(__u64, java->header, field);

	return java->jvm.layout.has_addresses ? value : java->blob + (__u32)value;
}

/* Returns whether the blob is in use, and has code at the address. */
static __always_inline bool read_blob(struct java_walk *java, __u64 blob, __u64 size, __u64 address)
{
	const struct hy_jvm_layout *layout = &java->jvm.layout;
	char *block = java->block +
		      at_most(LARGEST_HEAP_BLOCK - layout->heap_block_size, LARGEST_HEAP_BLOCK);

	if (bpf_probe_read_user(block, at_most(layout->heap_block_size + size, HY_BLOB_HEADER_SIZE),
				(void *)(blob - layout->heap_block_size)))
		return false;
	java->blob = blob;
	java->blob_size = BLOB_FIELD(__u32, java, size);
	java->code_begin = place_in_blob(java, layout->code_begin);
	java->frame_size = BLOB_FIELD(__s32, java, frame_size) * sizeof(__u64);
	return block[at_most(layout->block_used, LARGEST_HEAP_BLOCK)] &&
	       address >= java->code_begin && address - blob < java->blob_size;
}

static __always_inline bool is_nmethod(const struct java_walk *java)
{
	return BLOB_FIELD(__u16, java, header_size) == java->jvm.layout.nmethod_header_size;
}

static __always_inline struct recent_blob *recent_blob_of(struct java_walk *java, __u64 place)
{
	return &java->recent[at_most(place >> (64 - RECENT_BLOB_BITS),
				     (1 << RECENT_BLOB_BITS) - 1)];
}

/* Each read is dear, and this saves those of the segment map. */
GLOBAL int recall_blob(struct java_walk *java, __u64 address)
{
	const struct recent_blob *recent;
	__u64 place;

	if (!can_walk_java() || !java)
		return false;
	place = mix(java->jvm.seed, address);
	recent = recent_blob_of(java, place);
	return recent->place == place &&
	       read_blob(java, recent->blob, java->jvm.layout.nmethod_header_size, address) &&
	       is_nmethod(java) && BLOB_FIELD(__u32, java, compile_id) == recent->compile_id;
}

/* Returns whether that heap has a blob with code at the address. */
GLOBAL int find_blob(struct java_walk *java, __u32 heap_index, __u64 address)
{
	const struct hy_jvm_layout *layout;
	const struct hy_code_heap *heap;
	__u8 hop = HY_FREE_SEGMENT;
	__u64 segment, blob, place;

	if (!can_walk_java() || !java)
		return false;
	layout = &java->jvm.layout;
	heap = &java->jvm.heaps[at_most(heap_index, HY_CODE_HEAPS - 1)];
	segment = (address - heap->start) >> heap->segment_bits;
#pragma nounroll
	for (int i = 0; hop && i < MOST_SEGMENT_HOPS; i++) {
		if (bpf_probe_read_user(&hop, 1, (void *)(heap->segment_map + segment)) ||
		    hop == HY_FREE_SEGMENT)
			return false;
		segment -= hop;
	}
	blob = heap->start + (segment << heap->segment_bits) + layout->heap_block_size;
	/* A small stub can end where the heap's memory does. */
	if (hop || !(read_blob(java, blob, layout->nmethod_header_size, address) ||
		     read_blob(java, blob, layout->blob_header_size, address)))
		return false;
	place = mix(java->jvm.seed, address);
	*recent_blob_of(java, place) = (struct recent_blob){
		.place = place, .blob = blob, .compile_id = BLOB_FIELD(__u32, java, compile_id)
	};
	return true;
}

/* Up to an interpreted frame's size. It enters no page that these bytes are not in. */
static __always_inline const void *on_stack(struct java_walk *java, __u64 address, __u64 size)
{
	if (address < java->window_start ||
	    address + size > java->window_start + java->window_size) {
		java->window_start = address;
		java->window_size = size + (-(address + size) & (HY_STACK_CHUNK - 1));
		java->window_size = at_most(java->window_size, JAVA_WINDOW_SIZE);
		if (bpf_probe_read_user(java->window, at_most(java->window_size, JAVA_WINDOW_SIZE),
					(void *)address)) {
			java->window_size = 0;
			return NULL;
		}
	}
	return &java->window[at_most(address - java->window_start, JAVA_WINDOW_SIZE)];
}

/* It takes the place of the walk's last frame. The body of java->message tells what it is. */
GLOBAL int add_java_frame(struct walk *walk, struct java_walk *java, __u32 kind, __u64 id,
			  __u32 position)
{
	struct hy_runtime_frame *frame;

	if (!can_walk_java() || !walk || !java || !(frame = add_runtime_frame(walk)))
		return 0;
	*frame = (struct hy_runtime_frame){ .id = id,
					    .position = position,
					    .host = walk->frames - 1,
					    .language = HY_JAVA,
					    .flags = HY_FRAME_ENDS_RUN };
	if (kind != HY_JVM_STUB)
		java->after_java = walk->frames;
	if (is_told(id))
		return 0;
	start_message(&java->message.head, walk, HY_JAVA, kind, id);
	java->message.body.seed = java->jvm.seed;
	if (!bpf_ringbuf_output(&messages, &java->message, sizeof(java->message), 0))
		mark_told(id);
	return 0;
}

static __always_inline void add_stub(struct walk *walk, struct java_walk *java, __u64 name)
{
	java->message.body.address = name;
	add_java_frame(walk, java, HY_JVM_STUB, HY_ID_OF(mix(java->jvm.seed, name)), 0);
}

/* For the nmethod in `java`. No other has had its compile id. */
static __always_inline void add_place(struct walk *walk, struct java_walk *java, __u64 pc)
{
	struct hy_jvm_message *body = &java->message.body;
	__u64 id;

	body->address = java->blob;
	body->compile_id = BLOB_FIELD(__u32, java, compile_id);
	body->offset = pc - java->code_begin;
	body->is_return = walk->is_return;
	id = mix(mix(java->jvm.seed, body->compile_id), pc << 1 | walk->is_return);
	add_java_frame(walk, java, HY_JVM_PLACE, HY_ID_OF(id), 0);
}

/*
 * Fills in the message's marks and java->const_method. A class that is on a stack is not unloaded
 * before another collection starts, so the names need be read only once in an era.
 */
static __always_inline void read_marks(struct java_walk *java, __u64 method)
{
	const struct hy_jvm_layout *layout = &java->jvm.layout;
	__u64 const_method = word_at(method + layout->const_method), pool, name, place;
	struct recent_method *recent;
	struct hy_method_marks *marks;

	bpf_probe_read_user(java->const_method,
			    at_most(layout->const_method_size, HY_CONST_METHOD_SIZE),
			    (void *)const_method);
	pool = FIELD(__u64, java->const_method, layout->constants);
	name = pool + layout->pool_size + 8 * FIELD(__u16, java->const_method, layout->name_index);
	place = mix(mix(mix(java->era, const_method), pool), name);
	recent = &java->methods[at_most(place >> (64 - RECENT_METHOD_BITS),
					(1 << RECENT_METHOD_BITS) - 1)];
	marks = &recent->marks;
	if (recent->place != place) {
		recent->place = place;
		marks->const_method = const_method;
		marks->name = word_at(name);
		marks->class_name =
			word_at(word_at(pool + layout->pool_holder) + layout->class_name);
		marks->name_stamp = HY_SYMBOL_STAMP(word_at(marks->name));
		marks->class_stamp = HY_SYMBOL_STAMP(word_at(marks->class_name));
	}
	java->message.body.marks = *marks;
}

/* It is at the first of these two addresses that is in its bytecode, or with 0, at its start. */
static __always_inline void add_method(struct walk *walk, struct java_walk *java, __u64 method,
				       __u64 bytecode, __u64 other_bytecode)
{
	const struct hy_jvm_layout *layout = &java->jvm.layout;
	const struct hy_method_marks *marks = &java->message.body.marks;
	__u64 start, size;

	java->message.body.address = method;
	read_marks(java, method);
	start = marks->const_method + layout->const_method_size;
	size = FIELD(__u16, java->const_method, layout->code_size);
	if (bytecode - start >= size)
		bytecode = other_bytecode;
	add_java_frame(walk, java, HY_JVM_METHOD, hy_method_id(java->jvm.seed, method, marks),
		       bytecode ? at_most(bytecode - start, size) : 0);
}
