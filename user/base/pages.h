/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Large blocks in huge pages: a fault and a TLB miss for each 4 KiB can cost more than the work. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"

#define SMALL_PAGE_SIZE (4 * KIB)
#define HUGE_PAGE_SIZE (2 * MIB)

/* As malloc(), for a block that is about to be filled. */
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

/* As calloc(), for a table that is read all over. A large one takes whole huge pages. */
static inline void *pages_zeros(size_t size)
{
	void *pages = size < HUGE_PAGE_SIZE / 2
			      ? aligned_alloc(SMALL_PAGE_SIZE, ALIGN_UP(size, SMALL_PAGE_SIZE))
			      : pages_alloc(ALIGN_UP(size, HUGE_PAGE_SIZE));

	return pages ? memset(pages, 0, size) : NULL;
}
