/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What some recordings say in records, and others in their header: everything in perf's pipe
 * format, and in simpleperf's files the ids of events that were opened late.
 */
#pragma once

#include "perfdata/recording.h"

bool header_records_is_pipe(int fd);

/*
 * Makes the header that a pipe's records would have had in a file. Returns the fd of a file in
 * memory, for header_info_read().
 */
int header_records_of_pipe(const struct recording_file *pipe, struct error *err);

int header_records_add_late_ids(const struct recording_file *file, struct attr_table *events,
				struct error *err);
