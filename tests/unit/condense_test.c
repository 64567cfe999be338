// SPDX-License-Identifier: GPL-2.0-or-later
/* A condensed track must read as the whole one does, on the random life of a made-up machine. */
#include "support/dice.h"

#include <inttypes.h>

#include "maps/condense.h"
#include "maps/replay.h"

#define PAGES 24
#define PAGE 0x1000
#define MOST_THREADS 2000
#define STEP_NS (20 * NS_PER_MS)
#define STEPS_A_ROUND 400

struct thread {
	struct wanted_thread id;
	uint64_t end_ns;
	uint64_t named_from_ns;
	bool is_wanted;
};

struct world {
	struct thread threads[MOST_THREADS];
	size_t count;
	uint64_t now_ns;
	struct buf whole, condensed;
};

static bool is_taken(const struct world *world, uint32_t id)
{
	for (size_t i = 0; i < world->count; i++)
		if (!world->threads[i].end_ns && world->threads[i].id.tid == id)
			return true;
	return false;
}

static void be_born(struct world *world, const struct thread *creator, bool is_process,
		    struct buf *out)
{
	uint32_t tid = 2 + dice(40), pid = is_process ? tid : creator->id.pid;

	if (is_taken(world, tid) || world->count == MOST_THREADS)
		return;
	world->threads[world->count++] = (struct thread){
		.id = { .pid = pid, .tid = tid, .start_ns = world->now_ns },
		.is_wanted = true,
	};
	synth_task(out, PERF_RECORD_FORK, 0, creator->id.pid, creator->id.tid,
		   &(struct synth_trailer){ pid, tid, world->now_ns, .id = 1 });
}

/* A leader takes its threads with it. The first process lives for ever. */
static void end(struct world *world, const struct thread *ending, struct buf *out)
{
	struct wanted_thread id = ending->id;

	for (struct thread *thread = world->threads + world->count; --thread > world->threads;) {
		if (thread->end_ns || id.tid == 1 ||
		    (thread->id.tid != id.tid && thread->id.pid != id.tid))
			continue;
		thread->end_ns = world->now_ns;
		synth_task(out, PERF_RECORD_EXIT, 0, 1, 1,
			   &(struct synth_trailer){ thread->id.pid, thread->id.tid, world->now_ns,
						    .id = 1 });
	}
}

static void step(struct world *world, struct buf *out)
{
	struct thread *thread = &world->threads[dice(2) ? 0 : dice(world->count)];
	uint64_t start = dice(PAGES) * PAGE, length = dice_size(PAGES / 2) * PAGE;
	unsigned int kind = dice(100);
	struct synth_trailer trailer;
	char text[16];

	while (thread->end_ns)
		thread = &world->threads[dice(world->count)];
	world->now_ns += STEP_NS;
	trailer = (struct synth_trailer){ thread->id.pid, thread->id.tid, world->now_ns, .id = 1 };
	snprintf(text, sizeof(text), "/%u", (unsigned int)dice(5));
	if (kind < 8) {
		be_born(world, thread, dice(2), out);
	} else if (kind < 20) {
		end(world, thread, out);
	} else if (kind < 35) {
		bool is_exec = thread->id.pid == thread->id.tid && thread->id.pid != 1 && dice(2);

		synth_comm(out, text, is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0, &trailer);
		if (is_exec && dice(4))
			argv_add_record(out, ARGV_OF_EXEC, text, strlen(text), false, &trailer);
	} else if (kind < 40) {
		argv_add_record(out, ARGV_SEEN, text, strlen(text), dice(2), &trailer);
	} else if (kind < 47) {
		struct gap_record gap = { .header.type = RECORD_GAP,
					  .pid = thread->id.pid,
					  .start = start,
					  .end = start + length,
					  .since_ns = world->now_ns - dice(GAP_LONGEST_LOOK_NS) };

		synth_record(out, &gap, sizeof(gap), NULL, &trailer);
	} else {
		struct perf_record_mmap2 map = { .header.type = PERF_RECORD_MMAP2,
						 .pid = thread->id.pid,
						 .tid = thread->id.tid,
						 .start = start,
						 .length = length,
						 .offset = dice(2) * start };

		synth_record(out, &map, sizeof(map), text, &trailer);
	}
}

static const char *place_of(const struct machine_task *task, uint64_t address, uint64_t time,
			    char out[64])
{
	const struct mapping *mapping =
		address_space_find(machine_task_space(task, time), address, time).mapping;

	out[0] = '\0';
	if (mapping && mapping->source)
		snprintf(out, 64, "%s+%" PRIx64,
			 ((const struct perf_record_mmap2 *)mapping->source)->path,
			 address + mapping->bias);
	return out;
}

static void assert_same_command(const struct argv *found, const struct argv *expected)
{
	char lines[2][64];

	assert_string_equal(found ? argv_line(found, lines[0], sizeof(lines[0])) : "",
			    expected ? argv_line(expected, lines[1], sizeof(lines[1])) : "");
}

static void compare_at(const struct replay *whole, const struct replay *condensed,
		       const struct thread *thread, uint64_t time, uint64_t floor_ns)
{
	const struct machine_task *truth =
		task_table_find(&whole->table, thread->id.pid, thread->id.tid, time);
	const struct machine_task *task =
		task_table_find(&condensed->table, thread->id.pid, thread->id.tid, time);
	char expected[64], found[64];

	assert_non_null(task);
	assert_string_equal(machine_task_comm(task, time), machine_task_comm(truth, time));
	if (time >= floor_ns) {
		const struct task_image *image = machine_task_image(task, time);

		assert_same_command(image->argv, machine_task_image(truth, time)->argv);
		assert_same_command(image->title, machine_task_image(truth, time)->title);
	}
	for (uint64_t address = 0; address < PAGES * PAGE; address += PAGE)
		if (*place_of(task, address, time, found) || time >= floor_ns)
			assert_string_equal(found, place_of(truth, address, time, expected));
}

static void compare(const struct world *world, const struct condense_opts *opts)
{
	struct replay whole, condensed;

	assert_int_equal(replay_init(&whole, &world->whole, UINT64_MAX), 0);
	assert_int_equal(replay_init(&condensed, &world->condensed, UINT64_MAX), 0);
	for (size_t i = 0; i < world->count; i++) {
		const struct thread *thread = &world->threads[i];
		uint64_t from_ns = MAX(thread->id.start_ns, thread->named_from_ns);
		uint64_t to_ns = thread->end_ns ?: world->now_ns;

		assert_true(thread->named_from_ns <= opts->floor_ns);
		if (!opts->keeps_past)
			from_ns = MAX(from_ns, opts->floor_ns);
		for (int k = 0; thread->is_wanted && from_ns <= to_ns && k < 20; k++)
			compare_at(&whole, &condensed, thread, from_ns + dice(to_ns - from_ns + 1),
				   opts->floor_ns);
	}
	replay_deinit(&whole);
	replay_deinit(&condensed);
}

static void condense_world(struct world *world, const struct condense_opts *opts)
{
	struct wanted_thread wanted[MOST_THREADS];
	struct buf shorter = { 0 };
	size_t count = 0;

	for (struct thread *thread = world->threads; thread < world->threads + world->count;
	     thread++) {
		thread->is_wanted &= !thread->end_ns || dice(3);
		if (thread->is_wanted)
			wanted[count++] = thread->id;
	}
	assert_int_equal(condense(&world->condensed, opts, wanted, count, &shorter), 0);
	buf_deinit(&world->condensed);
	world->condensed = shorter;
	count = 0;
	for (struct thread *thread = world->threads; thread < world->threads + world->count;
	     thread++) {
		if (!thread->is_wanted)
			continue;
		thread->named_from_ns = MAX(thread->named_from_ns, wanted[count].named_from_ns);
		count++;
	}
}

static void live_and_compare(bool keeps_past)
{
	struct world *world = test_keep(calloc(1, sizeof(*world)));
	struct condense_opts opts = { .keeps_past = keeps_past, .keeps_gaps = true };
	AUTO_BUF news = { 0 };

	world->now_ns = NS_PER_SEC;
	world->threads[world->count++] =
		(struct thread){ .id = { .pid = 1, .tid = 1 }, .is_wanted = true };
	synth_comm(&news, "first", 0, &(struct synth_trailer){ 1, 1, .id = 1 });
	for (int round = 0; round < 12; round++, news.size = 0) {
		for (int i = 0; i < STEPS_A_ROUND; i++)
			step(world, &news);
		buf_add(&world->whole, news.data, news.size);
		buf_add(&world->condensed, news.data, news.size);
		opts.recent_ns = world->now_ns - dice(NS_PER_SEC);
		opts.floor_ns += dice(3) ? dice(opts.recent_ns - opts.floor_ns) : 0;
		opts.room_for_ended = dice_size(MIB);
		condense_world(world, &opts);
		compare(world, &opts);
	}
	opts.floor_ns = opts.recent_ns = world->now_ns;
	opts.room_for_ended = 0;
	condense_world(world, &opts);
	compare(world, &opts);
	assert_true(world->condensed.size < world->whole.size / 2);
	buf_deinit(&world->whole);
	buf_deinit(&world->condensed);
}

static void from_the_floor_on_it_reads_the_same(UNUSED void **state)
{
	for (int i = 0; i < 10; i++)
		live_and_compare(false);
}

static void before_the_floor_it_gives_no_wrong_name(UNUSED void **state)
{
	for (int i = 0; i < 10; i++)
		live_and_compare(true);
}

static void a_gap_spares_what_was_mapped_during_the_look(UNUSED void **state)
{
	struct address_space space = { 0 };
	char before, during;

	address_space_map(&space, (struct mapping){ 10, PAGE, 4 * PAGE, .source = &before });
	address_space_map(&space, (struct mapping){ 25, 2 * PAGE, 3 * PAGE, .source = &during });
	assert_int_equal(address_space_unmap(&space, 0, 8 * PAGE, 20, 30), 0);
	assert_ptr_equal(address_space_find(&space, PAGE, 29).mapping->source, &before);
	assert_null(address_space_find(&space, PAGE, 30).mapping->source);
	assert_ptr_equal(address_space_find(&space, 2 * PAGE, 30).mapping->source, &during);
	assert_null(address_space_find(&space, 3 * PAGE, 30).mapping->source);
	address_space_deinit(&space);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SEEDED_TEST(from_the_floor_on_it_reads_the_same),
		SEEDED_TEST(before_the_floor_it_gives_no_wrong_name),
		TEST(a_gap_spares_what_was_mapped_during_the_look),
	};

	return RUN_TESTS(tests, argc, argv);
}
