/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the agent makes profiles of: it judges each cgroup as it appears, labels those that are
 * wanted, and forgets them once they have gone. One thread judges, and any may ask.
 */
#pragma once

#include "agent/label_set.h"
#include "base/vec.h"
#include "record/core/cgroup_watch.h"

struct text_list {
	const char **items;
	size_t count, capacity;
};

/* All of it is borrowed. */
struct subject_opts {
	struct text_list containers, pods, cgroups; /* names may be globs */
	bool all_containers;
	const char *rest; /* the service that all other tasks count as; NULL to leave them out */
	struct label_set labels; /* for every profile */
};

static inline bool subject_opts_watch_cgroups(const struct subject_opts *opts)
{
	return opts->containers.count || opts->pods.count || opts->cgroups.count ||
	       opts->all_containers;
}

struct subjects;

int subjects_new(const struct subject_opts *opts, struct subjects **out, struct error *err);
void subjects_free(struct subjects *subjects);

struct cgroup_judge *subjects_judge(struct subjects *subjects);

/* Warns of each target that nothing has matched so far, and names what is there. */
void subjects_tell_missing(struct subjects *subjects);

/* How soon the judge should be called again, to name a container before it has gone. */
int subjects_patience_ms(const struct subjects *subjects);

/* Drops the cgroups that were removed before then. */
void subjects_forget(struct subjects *subjects, uint64_t before_ns);

/* False only if that cgroup is known not to be wanted. */
bool subjects_may_want(struct subjects *subjects, uint64_t cgroup_id);

/* Returns whether it is wanted. *id is its container's, or empty. */
bool subjects_label(struct subjects *subjects, uint64_t cgroup_id, struct label_set *out,
		    struct buf *id);

/* Appends the id of each cgroup that it knows, and 0 for all others. */
void subjects_list(struct subjects *subjects, struct buf *ids);

struct subject_counts {
	uint64_t traced;  /* cgroups, now */
	uint64_t unnamed; /* containers that had gone before they could be named, ever */
};

struct subject_counts subjects_count(struct subjects *subjects);
