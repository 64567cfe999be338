// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/session/store.h"

#include <fcntl.h>
#include <string.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/units.h"
#include "record/sinks/flight_sink.h"
#include "record/session/part.h"
#include "record/sinks/rotor_sink.h"

#define MOST_COLLECTIONS 5
#define RESERVE_NAME ".reserve"
#define RESERVE_SIZE (128 * KIB)
#define REFRESH_EVERY_NS (500 * NS_PER_MS)

struct store {
	struct store_opts opts;
	struct part current;
	struct output_dir assets;
	struct flight_sink *flight;
	struct rotor_sink *rotor;
	uint64_t earlier_size, refresh_ns;
	size_t described;
	int reserve_fd;
	VEC(char *) split_names;   /* oldest first */
	struct error part_failure; /* of the first part that could not be finished or named */
	int part_error;
};

DEFINE_AUTO(store)

/* The numbers stay the same, so that other threads can go on using them. */
static int point_at(int *fd, int dir_fd)
{
	AUTO_CLOSE int fresh = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fresh < 0 || (*fd >= 0 && dup3(fresh, *fd, O_CLOEXEC) < 0))
		return -errno;
	if (*fd < 0)
		*fd = take_fd(&fresh);
	return 0;
}

static int point_assets_at(struct store *store, const struct output_dir *dir)
{
	return point_at(&store->assets.fd, dir->fd) ?: point_at(&store->assets.own_fd, dir->own_fd);
}

/*
 * Holds an inode and some room for the last header, manifest and table. The file has no name, so a
 * kill frees it too, for the repair.
 */
static void reserve_room(struct store *store)
{
	int own_fd = store->current.dir->own_fd;

	store->reserve_fd = output_create_file(own_fd, RESERVE_NAME);
	if (store->reserve_fd < 0 || unlinkat(own_fd, RESERVE_NAME, 0) ||
	    fallocate(store->reserve_fd, 0, 0,
		      RESERVE_SIZE + store->opts.events->tracing_data.size))
		log_debug("cannot set room aside for the end of the recording");
}

int store_new(const struct store_opts *opts, struct store **out, struct error *err)
{
	AUTO(store) *store = calloc(1, sizeof(*store));
	int ret;

	if (!store)
		return error_no_memory(err);
	store->opts = *opts;
	store->reserve_fd = -1;
	store->assets = (struct output_dir){
		.path = (char *)opts->path, .parent_fd = -1, .fd = -1, .own_fd = -1
	};
	ret = part_init(&store->current, &store->opts, opts->path, err);
	if (ret)
		return ret;
	reserve_room(store);
	ret = point_assets_at(store, store->current.dir);
	if (!ret && opts->budget)
		ret = flight_sink_new(opts->files.lanes, opts->budget, &store->flight);
	if (!ret && opts->rotates)
		ret = rotor_sink_new(opts->files.lanes, spool_sink_as_sink(store->current.spool),
				     &store->rotor);
	if (ret)
		return error_sys(err, ret, "cannot record to %s", opts->path);
	*out = TAKE(store);
	return 0;
}

void store_free(struct store *store)
{
	if (!store)
		return;
	flight_sink_free(store->flight);
	rotor_sink_free(store->rotor);
	close_at(&store->reserve_fd);
	part_deinit(&store->current);
	close_at(&store->assets.fd);
	close_at(&store->assets.own_fd);
	vec_for_each(name, &store->split_names)
		free(*name);
	vec_deinit(&store->split_names);
	free(store);
}

int store_commit(struct store *store, struct session *session, struct error *err)
{
	struct session_totals totals;

	session_get_totals(session, &totals);
	store->current.start_ns = totals.start_ns;
	return output_dir_commit(store->current.dir, err);
}

struct sink *store_sink(struct store *store)
{
	if (store->flight)
		return flight_sink_as_sink(store->flight);
	return store->rotor ? rotor_sink_as_sink(store->rotor)
			    : spool_sink_as_sink(store->current.spool);
}

const struct output_dir *store_assets(const struct store *store)
{
	return &store->assets;
}

uint64_t store_part_size(const struct store *store)
{
	return dir_sink_size(store->current.sink);
}

uint64_t store_total_size(const struct store *store)
{
	return store->earlier_size + store_part_size(store);
}

void store_refresh(struct store *store, struct session *session)
{
	CLEANUP(manifest_deinit) struct manifest news = { 0 };
	size_t facts;

	/* Without the memory for it now, a later call tries again. */
	if (store->flight)
		flight_sink_tidy(store->flight);
	if (store->rotor)
		rotor_sink_tidy(store->rotor);
	if (!store->flight)
		part_save_names(&store->current);
	if (clock_now_ns() < store->refresh_ns)
		return;
	store->refresh_ns = clock_now_ns() + REFRESH_EVERY_NS;
	if (session_describe(session, &news))
		return;
	facts = news.notes.count + news.containers.count + pauses_changes(store->opts.pauses);
	if (facts == store->described)
		return;
	store->described = facts;
	part_write_headers(&store->current, session, 0);
}

static void remember(struct store *store, const struct output_dir *dir, const char *name)
{
	char *copy = strdup(name), **names;

	if (!store->opts.max_parts || !copy || vec_push(&store->split_names, copy)) {
		free(copy);
		return;
	}
	if (store->split_names.count <= store->opts.max_parts)
		return;
	names = store->split_names.items;
	if (io_remove_tree(dir->parent_fd, names[0]))
		log_warn("cannot remove %s", names[0]);
	free(names[0]);
	memmove(names, names + 1, --store->split_names.count * sizeof(*names));
}

/* Gives a finished recording its name. If that fails, it stays where it is. */
static int put_in_place(struct output_dir *dir, struct error *err)
{
	int ret = output_dir_put_in_place(dir);
	char room[PATH_MAX];

	if (!ret)
		return 0;
	ret = error_sys(err, ret, "cannot create %s", dir->path);
	error_hint(err, "what it was to hold is in %s", output_dir_locate(dir, room));
	return ret;
}

static int fill_part(struct store *store, struct part *part, struct snapshot *snapshot)
{
	int ret = flight_sink_add_track(store->flight, snapshot)
			  ?: snapshot_write(snapshot, dir_sink_as_sink(part->sink));

	part->window =
		(struct manifest_window){ .start_ns = snapshot->window_start_ns,
					  .samples_before = snapshot->samples_before_window };
	return ret;
}

/* If a flood has outrun a late reader, only a later moment has samples of all threads. */
static int collect_snapshot(struct store *store, struct session *session, struct snapshot *out)
{
	for (int tries = 1;; tries++) {
		int ret;

		flight_sink_expect_snapshot(store->flight);
		ret = flight_sink_freeze(store->flight, session_collect(session), out);
		if (ret || !out->is_overtaken || tries == MOST_COLLECTIONS)
			return ret;
		snapshot_deinit(out);
		*out = (struct snapshot){ 0 };
	}
}

static int write_snapshot(struct store *store, struct session *session, const char *path,
			  struct error *err)
{
	CLEANUP(part_deinit) struct part part = { 0 };
	CLEANUP(snapshot_deinit) struct snapshot snapshot = { 0 };
	int ret;

	if (collect_snapshot(store, session, &snapshot))
		return error_sys(err, -ENOMEM, "cannot write the snapshot %s", path);
	ret = part_init(&part, &store->opts, path, err);
	if (ret)
		return ret;
	part.start_ns = store->current.start_ns;
	session_save_assets(session);
	ret = fill_part(store, &part, &snapshot);
	ret = ret ?: part_share_assets(&store->current, &part) ?: part_save_names(&part);
	ret = ret ?: part_write_headers(&part, session, snapshot.until_ns);
	if (ret)
		return error_sys(err, ret, "cannot write the snapshot %s", path);
	ret = put_in_place(part.dir, err);
	if (ret)
		return ret;
	if (output_dir_is_removed(store->current.dir))
		log_warn(
			"%s has been removed, so this snapshot lacks the kernel's symbols and the kept binaries",
			store->opts.path);
	store->earlier_size += dir_sink_size(part.sink);
	remember(store, part.dir, part.dir->name);
	log_info("snapshot %s: %s samples, %s", path, units_count(snapshot.written.samples).text,
		 units_size(dir_sink_size(part.sink)).text);
	return 0;
}

/* `error` is how writing it has gone. A part that the user has moved is the user's. */
static int put_part_away(struct store *store, struct part *part, int error, struct error *err)
{
	bool has_strayed = output_dir_has_strayed(part->dir);
	int ret = has_strayed ? 0 : put_in_place(part->dir, err);
	char room[PATH_MAX];
	const char *path = output_dir_locate(part->dir, room);

	if (error)
		ret = error_sys(err, error, "cannot finish %s", path);
	if (ret && !store->part_error) {
		store->part_error = ret;
		store->part_failure = *err;
	}
	if (ret)
		return ret;
	if (!has_strayed)
		remember(store, part->dir, part->dir->name);
	log_info("part %s: %s", path, units_size(dir_sink_size(part->sink)).text);
	return 0;
}

/* The part that is being written has the plain name, unless something else has taken that. */
static int rotate(struct store *store, struct session *session, const char *path, struct error *err)
{
	CLEANUP(part_deinit) struct part other = { 0 };
	int ret = part_init(&other, &store->opts, path, err);
	struct part next = other;
	char room[PATH_MAX];
	int named;

	if (ret)
		return ret;
	session_collect(session);
	session_save_assets(session);
	/* So that the new part starts later than what the keeper has just found to be unmapped. */
	session_sync(session);
	ret = part_share_assets(&store->current, &next)
		      ?: rotor_sink_begin_turn(store->rotor, spool_sink_as_sink(next.spool));
	if (ret)
		return error_sys(err, ret, "cannot start the next part of %s", store->opts.path);
	next.dir->is_kept = true;
	part_count_losses_from_now(&next, session);
	other = store->current;
	store->current = next;
	store->described = 0;
	ret = point_assets_at(store, next.dir);
	/* Every lane turns at its flush, and then the track catches up with them. */
	session_sync(session);
	session_sync(session);
	session_save_assets(session);
	rotor_sink_end_turn(store->rotor);
	ret = spool_sink_drain(other.spool) ?: dir_sink_check(other.sink) ?: ret;
	store->earlier_size += dir_sink_size(other.sink);
	ret = ret ?: part_share_assets(&other, &next) ?: part_share_assets(&next, &other);
	ret = ret ?: part_save_names(&other) ?: part_write_headers(&other, session, clock_now_ns());
	output_dir_swap_names(other.dir, next.dir);
	ret = put_part_away(store, &other, ret, err);
	named = output_dir_put_in_place(next.dir);
	if (named)
		log_warn("cannot create %s: %s; until it is finished, the next part is in %s",
			 next.dir->path, strerrordesc_np(-named),
			 output_dir_locate(next.dir, room));
	return ret;
}

/* Appends PATH.TIMESTAMP. */
static int stamp_path(const struct store *store, struct buf *out)
{
	uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
	time_t seconds = now_ns / NS_PER_SEC;
	char stamp[32] = "";
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", gmtime_r(&seconds, &utc));
	buf_printf(out, "%s.%s%06u", store->current.dir->path, stamp,
		   (unsigned int)(now_ns % NS_PER_SEC / NS_PER_US));
	return out->failed ? -ENOMEM : 0;
}

int store_split(struct store *store, struct session *session, struct error *err)
{
	AUTO_BUF path = { 0 };

	if (stamp_path(store, &path))
		return error_no_memory(err);
	return store->flight ? write_snapshot(store, session, path.data, err)
			     : rotate(store, session, path.data, err);
}

int store_finish(struct store *store, struct session *session, struct session_totals *totals)
{
	uint64_t end_ns = totals->end_ns;
	int ret = 0;

	if (store->flight) {
		CLEANUP(snapshot_deinit) struct snapshot snapshot = { 0 };

		ret = flight_sink_freeze(store->flight, clock_now_ns(), &snapshot)
			      ?: fill_part(store, &store->current, &snapshot);
		totals->tally = snapshot.written;
	}
	if (store->current.spool)
		ret = spool_sink_drain(store->current.spool);
	close_at(&store->reserve_fd);
	ret = ret ?: dir_sink_check(store->current.sink) ?: part_save_names(&store->current);
	store->current.write_error = totals->error ?: ret;
	/* The mended table may take all of the reserve, and the note of the failure comes first. */
	if (store->current.write_error)
		part_write_headers(&store->current, session, 0);
	/* With a wrong table it stays unfinished, so that readers count for themselves. */
	if (store->current.write_error && part_recount(&store->current, totals))
		end_ns = 0;
	return part_write_headers(&store->current, session, end_ns) ?: ret;
}

int store_settle_names(struct store *store, struct error *err)
{
	struct output_dir *dir = store->current.dir;
	AUTO_BUF path = { 0 };
	int ret = 0;

	if (!output_dir_has_strayed(dir) && output_dir_put_in_place(dir)) {
		if (stamp_path(store, &path) || output_dir_set_path(dir, path.data))
			return error_no_memory(err);
		ret = put_in_place(dir, err);
	}
	if (!ret && store->part_error)
		*err = store->part_failure;
	return ret ?: store->part_error;
}

const char *store_locate(const struct store *store, char room[PATH_MAX])
{
	return output_dir_locate(store->current.dir, room);
}
