/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory that is about to be filled from end to end. */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

#include "base/macros.h"

#define HUGE_PAGE_SIZE (2 * MIB)

/* As malloc(), but in huge pages where it can be: a fault for each 4 KiB costs more than the
 * filling. */
static inline void *pages_alloc(size_t size)
{
	void *pages;

	if (size < HUGE_PAGE_SIZE)
		return malloc(size);
	if (posix_memalign(&pages, HUGE_PAGE_SIZE, size))
		return NULL;
	madvise(pages, size, MADV_HUGEPAGE);
	return pages;
}
