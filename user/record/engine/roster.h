/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who is a member at each point of the track, and so which of the machine's records belong in the
 * recording. It also writes the members' births and exits: the kernel's own come too early for a
 * thread's last samples, and falsely at a setuid exec. One thread at a time.
 */
#pragma once

#include <linux/perf_event.h>

#include "hytrace/notice.h"
#include "record/engine/engine.h"

struct roster;

/* Borrows the host. */
int roster_new(const struct engine_host *host, struct roster **out);
void roster_free(struct roster *roster);

/* A bit for each type of record that is of any use to it. */
uint64_t roster_wanted_types(bool notices_were_lost);

/* While this is set, whoever joins is described as of before the recording. */
void roster_set_attaching(struct roster *roster, bool is_attaching);

/* In time order. The record may be changed. */
void roster_take_notice(struct roster *roster, const struct hy_track_notice *notice);
void roster_take_argv(struct roster *roster, const struct hy_argv_notice *notice);
void roster_take_record(struct roster *roster, struct perf_event_header *record);

/* After records were lost: has every process described again, as of this time. */
void roster_repair(struct roster *roster, uint64_t time_ns);
/* The same for one process, as of the notice's time. */
void roster_describe(struct roster *roster, const struct hy_track_notice *notice);

/* Writes what was kept to the sink, and gives the keeper its work. */
int roster_flush(struct roster *roster);
