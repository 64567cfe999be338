/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reading the current thread's Python frames, once its native stack has been walked. The thread is
 * not running meanwhile, so they can be torn only where it was interrupted.
 */
#pragma once

#include "python_code.h"

/* As in unwind.h, long loops go in rounds. */
#define PYTHON_ROUND 32
#define PYTHON_MOST_THREADS 2048
/* The frames that evaluation loops keep for themselves are steps too. */
#define PYTHON_MOST_STEPS (2 * HY_MAX_RUNTIME_FRAMES)

#define FUTEX_OPERATION_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_WAIT_BITSET 9

/* Returns whether python->thread_state is this thread's and has a frame, and starts from that. */
GLOBAL int try_python_thread(struct python_walk *python)
{
	const struct hy_python *layout;

	if (!can_find_mappings() || !python)
		return false;
	layout = &python->layout;
	if (python->thread_pointer - word_at(python->thread_state + layout->thread_id) >
	    THREAD_POINTER_LEAD)
		return false;
	python->frame = word_at(python->thread_state + layout->thread_frame);
	if (layout->minor_version == 11 || layout->minor_version == 12) {
		python->loop = python->frame;
		python->frame = word_at(python->loop + (layout->minor_version == 11 ? 8 : 0));
	}
	return !!python->frame;
}

/* Steps through the threads of every interpreter. Returns whether the search is over. */
GLOBAL int search_python_threads(struct python_walk *python)
{
	if (!can_find_mappings() || !python)
		return true;
#pragma nounroll
	for (int i = 0; i < PYTHON_ROUND; i++) {
		if (python->thread_state) {
			if (try_python_thread(python))
				return true;
			python->thread_state =
				word_at(python->thread_state + HY_PYTHON_NEXT_THREAD_AT);
		} else if (python->interpreter) {
			python->thread_state =
				word_at(python->interpreter + python->layout.first_thread);
			python->interpreter =
				word_at(python->interpreter + python->layout.next_interpreter);
		} else {
			return true;
		}
	}
	return false;
}

/* Sets python->frame to the thread's innermost one, or to 0. */
static __always_inline void find_python_thread(struct python_walk *python,
					       struct sighting *sighting)
{
	python->frame = 0;
	python->thread_pointer = thread_pointer_of(bpf_get_current_task_btf());
	python->thread_state = sighting->thread_state;
	if (python->thread_state && try_python_thread(python))
		return;
	python->thread_state = 0;
	python->interpreter =
		word_at(sighting->base + python->layout.state + python->layout.first_interpreter);
#pragma nounroll
	for (int i = 0; i < PYTHON_MOST_THREADS / PYTHON_ROUND; i++)
		if (search_python_threads(python))
			break;
	sighting->thread_state = python->frame ? python->thread_state : 0;
}

/* The index of the native frame that holds a stack address. */
GLOBAL int find_host(struct walk *walk, __u64 address)
{
	__u64 index = 0;

	if (!can_find_mappings() || !walk)
		return HY_HOST_UNKNOWN;
#pragma nounroll
	for (__u64 step = HY_MAX_USER_FRAMES / 2; step; step /= 2) {
		__u64 is_past_end = (__s64)(walk->frames - 1 - index - step) >> 63;
		__u64 is_beyond = (__s64)(address - *frame_start(walk, index + step)) >> 63;

		index += step & ~(is_past_end | is_beyond);
	}
	return index < walk->frames && *frame_start(walk, index) <= address &&
			       address < *frame_start(walk, index + 1)
		       ? index
		       : HY_HOST_UNKNOWN;
}

/*
 * The frames since the last call are one loop's, which has a variable at that stack address. Only
 * a run's last frame is given the host.
 */
static __always_inline void end_python_run(struct walk *walk, struct python_walk *python,
					   __u64 address)
{
	struct hy_runtime_frame *last = last_runtime_frame(walk);

	if (walk->runtime_frame_count == python->first_of_run)
		return;
	python->first_of_run = walk->runtime_frame_count;
	last->flags |= HY_FRAME_ENDS_RUN;
	last->host = address ? find_host(walk, address) : HY_HOST_UNKNOWN;
}

static __always_inline void look_at_outer_loop(struct python_walk *python)
{
	python->outer_loop = word_at(python->loop + 16);
	python->outer_frame = word_at(python->outer_loop + 8);
}

static __always_inline __u32 python_position(const struct python_walk *python)
{
	const struct hy_python *layout = &python->layout;
	__s64 position = FIELD(__s64, python->frame_bytes, layout->frame_instruction);

	if (layout->minor_version >= 11)
		position -= python->code + layout->code_bytecode;
	else
		position = (__s64)(__s32)position << (layout->minor_version - 9);
	/* Before its first instruction. */
	return position < 0 ? 0 : position;
}

/* Takes python->frame, and steps to its caller. Returns 0, or how the stack ends. */
GLOBAL int take_python_frame(struct walk *walk, struct python_walk *python)
{
	const struct hy_python *layout;
	struct hy_runtime_frame *taken;
	__u64 frame;

	if (!can_find_mappings() || !walk || !python)
		return HY_STACK_UNREADABLE;
	layout = &python->layout;
	frame = python->frame;
	if (bpf_probe_read_user(python->frame_bytes,
				at_most(layout->frame_locals, HY_PYTHON_FRAME_SIZE), (void *)frame))
		return HY_STACK_UNREADABLE;
	python->frame = FIELD(__u64, python->frame_bytes, layout->frame_previous);
	if (layout->minor_version >= 12 &&
	    FIELD(__u8, python->frame_bytes, layout->frame_owner) >= HY_PYTHON_OWNED_BY_LOOP) {
		end_python_run(walk, python, frame);
		return python->frame ? 0 : HY_STACK_WHOLE;
	}
	/* From 3.14 on, the low bits say how it is counted. */
	python->code = FIELD(__u64, python->frame_bytes, layout->frame_code) & ~3ULL;
	if (!recall_python_code(walk, python))
		return HY_STACK_UNREADABLE;
	if (python->code_id) {
		taken = add_runtime_frame(walk);
		if (!taken)
			return HY_STACK_TOO_DEEP;
		python->outermost = frame;
		*taken = (struct hy_runtime_frame){ .id = python->code_id,
						    .position = python_position(python),
						    .host = HY_HOST_UNKNOWN,
						    .language = HY_PYTHON };
	}
	if (layout->minor_version < 11) {
		end_python_run(walk, python, 0);
	} else if (layout->minor_version == 11 && python->frame == python->outer_frame) {
		end_python_run(walk, python, python->loop);
		python->loop = python->outer_loop;
		look_at_outer_loop(python);
	}
	if (python->frame)
		return 0;
	return walk->runtime_frame_count == python->first_of_run ? HY_STACK_WHOLE
								 : HY_STACK_UNREADABLE;
}

GLOBAL int take_python_round(struct walk *walk, struct python_walk *python)
{
	int end = 0;

	if (!can_find_mappings())
		return HY_STACK_UNREADABLE;
#pragma nounroll
	for (int i = 0; !end && i < PYTHON_ROUND; i++)
		end = take_python_frame(walk, python);
	return end;
}

/* The GIL's are the only futexes that lie inside _PyRuntime. */
static __always_inline bool waits_for_gil(const struct hy_python *layout, __u64 base)
{
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
	__u32 operation = REGS_SECOND_ARGUMENT(regs) & FUTEX_OPERATION_MASK;

	return REGS_SYSCALL(regs) == SYSCALL_FUTEX &&
	       (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
	       REGS_FIRST_ARGUMENT(regs) - base - layout->state < layout->state_size;
}

/*
 * A thread of the threading module starts in a method of its Thread. From 3.14 on, Python tells the
 * kernel the name itself.
 */
GLOBAL int ask_python_thread_name(struct walk *walk, const struct python_walk *python)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct member *member = member_of(task);
	struct scratch *scratch;
	struct {
		struct hy_message head;
		struct hy_thread_question question;
	} message;
	char leaders_comm[16] __attribute__((aligned(8)));
	__u64 mark;

	if (!can_find_mappings() || !walk || !python || !member ||
	    !(scratch = scratch_of(walk->room)))
		return 0;
	mark = member->serial + (scratch->sample.time_ns >> 30 << HY_SERIAL_TID_BITS);
	if (walk->sightings[HY_PYTHON].name_asked == mark)
		return 0;
	walk->sightings[HY_PYTHON].name_asked = mark;
	start_message(&message.head, walk, HY_PYTHON, HY_MESSAGE_THREAD, 0);
	message.question = (struct hy_thread_question){
		.serial = member->serial,
		.time_ns = scratch->sample.time_ns,
		.object = word_at(python->outermost + python->layout.frame_locals),
		.inner_tid = member->inner_tid,
	};
	read_comm(task, message.question.comm);
	read_comm(task->group_leader, leaders_comm);
	/* Otherwise the program has given it a name that the kernel knows. */
	if (*(__u64 *)message.question.comm == *(__u64 *)leaders_comm)
		bpf_ringbuf_output(&messages, &message, sizeof(message), 0);
	return 0;
}

/* Returns 0, or why they are cut. */
GLOBAL int take_python_frames(struct walk *walk)
{
	struct python_walk *python;
	struct hy_runtime_frame *taken;
	const struct hy_runtime *runtime;
	struct sighting *sighting;
	int end = 0;

	if (!can_find_mappings() || !walk)
		return 0;
	sighting = &walk->sightings[HY_PYTHON];
	if (!(runtime = runtime_numbered(sighting->runtime)) ||
	    !(python = room_in(&python_walks, walk)))
		return 0;
	python->layout = runtime->python;
	if (waits_for_gil(&python->layout, sighting->base) && (taken = add_runtime_frame(walk)))
		*taken = (struct hy_runtime_frame){ .id = HY_ID_GIL_WAIT, .language = HY_PYTHON };
	find_python_thread(python, sighting);
	if (!python->frame)
		return 0;
	if (python->layout.minor_version == 11)
		look_at_outer_loop(python);
	python->first_of_run = walk->runtime_frame_count;
	python->serial++;
#pragma unroll
	for (int i = 0; i < HY_PYTHON_PARTS; i++)
		python->parts[i].copy.object = 1;
#pragma nounroll
	for (int i = 0; !end && i < PYTHON_MOST_STEPS / PYTHON_ROUND; i++)
		end = take_python_round(walk, python);
	if (end == HY_STACK_WHOLE && walk->tid != walk->pid && python->layout.minor_version < 14)
		ask_python_thread_name(walk, python);
	if (end == HY_STACK_WHOLE)
		return 0;
	if ((taken = add_runtime_frame(walk)))
		*taken =
			(struct hy_runtime_frame){ .host = HY_HOST_UNKNOWN, .language = HY_PYTHON };
	last_runtime_frame(walk)->flags |= HY_FRAME_ENDS_RUN | HY_FRAME_LACKS_CALLERS;
	return end ?: HY_STACK_TOO_DEEP;
}
