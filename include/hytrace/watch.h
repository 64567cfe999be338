/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A target of many cgroups, which come and go. BPF tells of each new one, and traces it until the
 * recorder has judged it, so its first process is never missed. The kernel's ids only grow.
 */
#pragma once

#include "hytrace/config.h"

#define HY_WATCH_NEWS 1024
#define HY_WATCH_BUCKETS 4096
#define HY_WATCH_WAYS 8
/* In an item of news, beside the id. */
#define HY_CGROUP_GONE (1ULL << 63)

struct hy_watch {
	/* Written by BPF, under the kernel's lock on all cgroups. */
	__u64 first_new_id; /* 0 until one is created */
	__u64 news_count;
	__u64 news[HY_WATCH_NEWS];

	/* Written by the recorder. */
	__u64 judged_id;			       /* and all before it */
	__u64 wanted[HY_WATCH_BUCKETS][HY_WATCH_WAYS]; /* ids; 0 for none */
};

#define HY_WATCH_BUCKET(id) ((id)*0x9e3779b97f4a7c15ULL >> 40 & (HY_WATCH_BUCKETS - 1))
