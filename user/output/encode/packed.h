/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The bulk data of a page, written as it comes: LEB128 numbers and counted text, deflated, in
 * base64. web/packed.js reads it.
 */
#pragma once

#include "base/cleanup.h"
#include "base/writer.h"

struct packed;

/* Borrows writer. Returns 0 or -ENOMEM. */
int packed_new(struct writer *writer, struct packed **out);
void packed_free(struct packed *packed);
DEFINE_AUTO(packed)

void packed_unsigned(struct packed *packed, uint64_t value);
void packed_signed(struct packed *packed, int64_t value);
/* Untrusted text: unprintable bytes become \xNN. */
void packed_text(struct packed *packed, const char *text);

/* Writes what is held back. Returns 0, or -ENOMEM if any addition failed. */
int packed_finish(struct packed *packed);
