/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The USDT probes of an ELF file: marks that its authors left for tracers, in .note.stapsdt. */
#pragma once

#include "symbols/function.h"

/* One place of a probe. Its strings are the file's. */
struct usdt_note {
	const char *provider, *name;
	const char *arguments;	     /* as in "-4@%edi 8@16(%rsp)" */
	uint64_t address, semaphore; /* the latter is 0 if it has none */
};

/* Until visit returns other than 0, which it then returns. */
int usdt_each(const struct function_file *file,
	      int (*visit)(const struct usdt_note *note, void *context), void *context);

/*
 * Gives its offsets in the file. False unless the place holds a no-op and the semaphore is among
 * the file's semaphores, since the kernel writes to both in every process that maps the file.
 */
bool usdt_locate(const struct function_file *file, const struct usdt_note *note, uint64_t *offset,
		 uint64_t *semaphore_offset);
