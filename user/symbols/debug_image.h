/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Distributions compress their debug files, and libdw unpacks every section of one before it reads
 * any, which can take longer than all the rest of a command. This unpacks only those that names
 * and lines need, in parallel.
 */
#pragma once

#include "symbols/elf_file.h"

/*
 * An ELF file in memory with just those sections. NULL if file is best given to libdw as it is:
 * nothing is compressed, or not in the usual way.
 */
struct elf_file *debug_image_unpack(const struct elf_file *file);
