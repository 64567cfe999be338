/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What an MMAP or MMAP2 record says was mapped. */
#pragma once

#include "perfdata/decode.h"
#include "symbols/locate.h"

#define MODULE_NAME_SIZE 128

/* Its path points into the record. */
struct locate_target map_record_target(const struct decoded_record *record);

/* Whether it is memory that a JIT fills, and not a file. */
bool map_record_is_generated(const struct locate_target *target);

/* Whether it is memory of the kinds that programs move their code to, to get huge pages. */
bool map_record_may_hold_moved_code(const struct locate_target *target);

/* The recorder tells different files at one path apart by a prefix of "/." and "/./" pieces. */
const char *map_record_plain_path(const char *path);

/* The file snd-hda.ko.xz holds the module [snd_hda]. Returns room, or a part of path. */
const char *map_record_module(const char *path, char room[MODULE_NAME_SIZE]);
