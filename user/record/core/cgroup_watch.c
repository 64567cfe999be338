// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/core/cgroup_watch.h"

#include "base/macros.h"
#include "hytrace/watch.h"

static __u64 *find(const struct cgroup_watch *watch, uint64_t id, uint64_t content)
{
	__u64 *bucket = watch->shared->wanted[HY_WATCH_BUCKET(id)];

	for (int i = 0; i < HY_WATCH_WAYS; i++)
		if (bucket[i] == content)
			return &bucket[i];
	return NULL;
}

bool cgroup_watch_read(struct cgroup_watch *watch,
		       void (*take)(void *context, uint64_t id, bool is_gone), void *context)
{
	struct hy_watch *shared = watch->shared;
	uint64_t count = SHARED_LOAD(shared->news_count), first = watch->taken;
	bool knew_all = watch->knows_all;

	for (watch->taken = MAX(first, count - MIN(count, HY_WATCH_NEWS)); watch->taken < count;
	     watch->taken++) {
		uint64_t item = SHARED_LOAD(shared->news[watch->taken % HY_WATCH_NEWS]);

		take(context, item & ~HY_CGROUP_GONE, item & HY_CGROUP_GONE);
		if (item & HY_CGROUP_GONE || item <= shared->judged_id)
			continue;
		SHARED_STORE(shared->judged_id, item);
		watch->needs_scan |= !find(watch, item, item);
	}
	watch->knows_all = true;
	return knew_all && SHARED_LOAD(shared->news_count) - first < HY_WATCH_NEWS;
}

bool cgroup_watch_want(struct cgroup_watch *watch, uint64_t id)
{
	const struct hy_watch *shared = watch->shared;
	__u64 *way = find(watch, id, id) ?: find(watch, id, 0);
	uint64_t first_new_id = SHARED_LOAD(shared->first_new_id);

	if (!way || *way)
		return way;
	watch->needs_scan |= !first_new_id || id < first_new_id || id <= shared->judged_id;
	SHARED_STORE(*way, id);
	return true;
}

void cgroup_watch_drop(struct cgroup_watch *watch, uint64_t id)
{
	__u64 *way = find(watch, id, id);

	if (way)
		SHARED_STORE(*way, 0);
}
