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

#define RESERVE_NAME ".reserve"
#define RESERVE_SIZE (128 * KIB)

struct store {
	struct store_opts opts;
	struct part current;
	struct output_dir assets;
	struct flight_sink *flight;
	struct rotor_sink *rotor;
	uint64_t earlier_size;
	size_t described;
	int reserve_fd;
	VEC(char *) split_names; /* oldest first */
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
		ret = flight_sink_new(opts->files.lanes, STORE_HISTORY_SHARE(opts->budget),
				      &store->flight);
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

	if (session_describe(session, &news) ||
	    news.notes.count + news.containers.count == store->described)
		return;
	store->described = news.notes.count + news.containers.count;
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

static int write_snapshot(struct store *store, struct session *session, const char *path,
			  struct error *err)
{
	CLEANUP(part_deinit) struct part part = { 0 };
	uint64_t until_ns = session_collect(session);
	struct tally written = { 0 };
	int ret = part_init(&part, &store->opts, path, err);

	if (ret)
		return ret;
	part.start_ns = store->current.start_ns;
	ret = flight_sink_dump(store->flight, until_ns, dir_sink_as_sink(part.sink), &written);
	session_save_assets(session);
	ret = ret ?: part_share_assets(&store->current, &part);
	ret = ret ?: part_write_headers(&part, session, until_ns);
	if (ret)
		return error_sys(err, ret, "cannot write the snapshot %s", path);
	ret = output_dir_commit(part.dir, err);
	if (ret)
		return ret;
	store->earlier_size += dir_sink_size(part.sink);
	remember(store, part.dir, part.dir->name);
	log_info("snapshot %s: %s samples, %s", path, units_count(written.samples).text,
		 units_size(dir_sink_size(part.sink)).text);
	return 0;
}

/* The part that is being written always has the plain name. */
static int rotate(struct store *store, struct session *session, const char *path, struct error *err)
{
	CLEANUP(part_deinit) struct part other = { 0 };
	int ret = part_init(&other, &store->opts, path, err);
	struct part next = other;

	if (ret)
		return ret;
	session_save_assets(session);
	session_collect(session);
	ret = part_share_assets(&store->current, &next)
		      ?: rotor_sink_begin_turn(store->rotor, spool_sink_as_sink(next.spool));
	if (ret)
		return error_sys(err, ret, "cannot start the next part of %s", store->opts.path);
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
	ret = ret ?: part_write_headers(&other, session, clock_now_ns());
	if (output_dir_hand_name_on(other.dir, next.dir, err))
		return -EIO;
	if (ret)
		return error_sys(err, ret, "cannot finish %s", path);
	remember(store, other.dir, other.dir->name);
	log_info("part %s: %s", path, units_size(dir_sink_size(other.sink)).text);
	return 0;
}

int store_split(struct store *store, struct session *session, struct error *err)
{
	uint64_t now_ns = clock_read_ns(CLOCK_REALTIME);
	time_t seconds = now_ns / NS_PER_SEC;
	AUTO_BUF path = { 0 };
	char stamp[32] = "";
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", gmtime_r(&seconds, &utc));
	buf_printf(&path, "%s.%s%06u", store->current.dir->path, stamp,
		   (unsigned int)(now_ns % NS_PER_SEC / NS_PER_US));
	if (path.failed)
		return error_no_memory(err);
	return store->flight ? write_snapshot(store, session, path.data, err)
			     : rotate(store, session, path.data, err);
}

int store_finish(struct store *store, struct session *session, struct session_totals *totals)
{
	uint64_t end_ns = totals->end_ns;
	int ret = 0;

	if (store->flight) {
		totals->tally = (struct tally){ 0 };
		ret = flight_sink_dump(store->flight, clock_now_ns(),
				       dir_sink_as_sink(store->current.sink), &totals->tally);
	}
	if (store->current.spool)
		ret = spool_sink_drain(store->current.spool);
	close_at(&store->reserve_fd);
	ret = ret ?: dir_sink_check(store->current.sink);
	store->current.write_error = totals->error ?: ret;
	/* The mended table may take all of the reserve, and the note of the failure comes first. */
	if (store->current.write_error)
		part_write_headers(&store->current, session, 0);
	/* With a wrong table it stays unfinished, so that readers count for themselves. */
	if (store->current.write_error && part_recount(&store->current, totals))
		end_ns = 0;
	return part_write_headers(&store->current, session, end_ns) ?: ret;
}
