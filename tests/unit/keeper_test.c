// SPDX-License-Identifier: GPL-2.0-or-later
/* The notes of a recording, and a keeper that is left behind. */
#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "base/io.h"
#include "record/assets/describe.h"
#include "record/assets/keeper.h"
#include "support/recording.h"

static char *texts_of(struct notes *notes)
{
	CLEANUP(manifest_deinit) struct manifest manifest = { 0 };
	char *all = test_format("%s", "");

	assert_int_equal(notes_copy_to(notes, &manifest), 0);
	vec_for_each(note, &manifest.notes)
		all = test_format("%s%s\n", all, *note);
	return all;
}

static void different_notes_are_kept_up_to_a_limit(UNUSED void **state)
{
	CLEANUP(notes_deinit) struct notes notes;

	notes_init(&notes);
	for (int i = 0; i < 10000; i++)
		notes_add(&notes, "thread %d", i / 2);
	notes_add(&notes, "another kind");
	assert_string_equal(texts_of(&notes),
			    "thread 0\nthread 1\nthread 2\nthread 3\nthread 4\n"
			    "thread 5 (further warnings like this are left out)\nanother kind\n");
}

static sem_t answer;

/* Takes the place of the real one, as a /proc that hangs and then gives cause for a note. */
int describe_process(UNUSED const struct describe_request *request, UNUSED struct buf *out)
{
	sem_wait(&answer);
	return -EACCES;
}

static long count_threads(void)
{
	return atol(run_ok("ls /proc/%d/task | wc -l", getpid()));
}

static void a_stuck_keeper_wakes_to_nothing_that_it_borrowed(UNUSED void **state)
{
	struct borrowed {
		struct notes notes;
		struct output_dir dir;
		char container[8];
	} *lent = mmap(NULL, sizeof(*lent), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		       0);
	struct hy_track_notice notice = { .ids = { getpid(), getpid() }, .cgroup_id = UINT32_MAX };
	struct keeper_opts opts = { .notes = &lent->notes,
				    .dir = &lent->dir,
				    .container = lent->container,
				    .open_files = 64 };
	AUTO_BUF jobs = { 0 };
	struct keeper *keeper;
	struct error err;
	long threads;

	sem_init(&answer, 0, 0);
	notes_init(&lent->notes);
	lent->dir.fd = lent->dir.own_fd = open(".", IO_DIR_FLAGS);
	assert_int_equal(keeper_new(&opts, &keeper, &err), 0);
	threads = count_threads();
	keeper_add_news(&jobs, KEEPER_DESCRIBE, &notice);
	notice.cgroup_id++;
	keeper_add_news(&jobs, KEEPER_PROCESS, &notice);
	assert_int_equal(keeper_submit(keeper, &jobs), 0);
	keeper_sync(keeper, KEEPER_FINISHED);
	assert_contains(texts_of(&lent->notes), "does not answer");
	keeper_free(keeper);

	notes_deinit(&lent->notes);
	close(lent->dir.fd);
	assert_int_equal(mprotect(lent, sizeof(*lent), PROT_NONE), 0);
	sem_post(&answer);
	WAIT_UNTIL(count_threads() == threads - 1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(different_notes_are_kept_up_to_a_limit),
		TEST(a_stuck_keeper_wakes_to_nothing_that_it_borrowed),
	};

	return RUN_TESTS(tests, argc, argv);
}
