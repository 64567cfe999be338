/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where a session's records end up: one recording, a rotation of them, or snapshots. Main thread.
 */
#pragma once

#include "record/sinks/dir_sink.h"
#include "record/session/session.h"

/* The store borrows all of it. */
struct store_opts {
	const char *path;
	const char *target;
	const struct event_list *events;
	char *const *command_line;
	const struct pauses *pauses; /* so far */
	struct names *names;
	struct dir_sink_opts files;
	uint64_t budget; /* of a flight recorder, without its rings; 0 if it is none */
	bool rotates;
	uint64_t max_parts; /* timestamped recordings to keep; 0 for all */
};

struct store;

/* The recording is made under a hidden name. */
int store_new(const struct store_opts *opts, struct store **out, struct error *err);
/* After the session that uses it. */
void store_free(struct store *store);

/* Once the session has started: gives the recording its name. */
int store_commit(struct store *store, struct session *session, struct error *err);

struct sink *store_sink(struct store *store);
/* Where symbols and binaries go. Its descriptors follow the recording that is being written. */
const struct output_dir *store_assets(const struct store *store);

/* Bytes of records in the recording that is being written, and in all so far. */
uint64_t store_part_size(const struct store *store);
uint64_t store_total_size(const struct store *store);

/*
 * Call it several times a second. It forgets maps that are no longer needed, and rewrites the
 * manifest if the session has news for it, so that those outlast a kill.
 */
void store_refresh(struct store *store, struct session *session);

/*
 * Writes a snapshot, or ends the current part, as PATH.TIMESTAMP. The store stays usable on
 * failure.
 */
int store_split(struct store *store, struct session *session, struct error *err);

/*
 * After the session has stopped. Lowers its totals to what was kept, where that is less: by a
 * flight recorder, or after a failed write.
 */
int store_finish(struct store *store, struct session *session, struct session_totals *totals);
/*
 * After that: names the last part, if it still has no name. Fails if any part is unfinished, or is
 * not where it should be.
 */
int store_settle_names(struct store *store, struct error *err);
/* Where the recording that is being written is now. Returns room, or a string of the store's. */
const char *store_locate(const struct store *store, char room[PATH_MAX]);
