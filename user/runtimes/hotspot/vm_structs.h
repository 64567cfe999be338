/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libjvm describes its own structures for debuggers, in gHotSpotVMStructs and gHotSpotVMTypes. It
 * fills in the offsets as it is loaded, so they are read from a process, not from the file.
 */
#pragma once

#include "runtimes/hotspot/jvm.h"

bool vm_structs_knows_version(unsigned int version);

/*
 * Fills in what follows the JVM's seed. `tables` has addresses in the process, and *memory, which
 * starts as 0, makes later calls cheaper. Returns -EAGAIN while the JVM is starting, -ENOTSUP for
 * one of another version or make, and -EPERM if its memory is closed to us.
 */
int vm_structs_describe(struct hy_jvm *jvm, const struct hy_hotspot *tables, uint64_t *memory);
