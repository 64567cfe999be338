/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A gzip stream into a writer, which keeps any failure. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"
#include "base/writer.h"

struct gzip;

/* Borrows to. Returns 0 or -ENOMEM. */
int gzip_new(struct writer *to, struct gzip **out);
void gzip_free(struct gzip *gzip);
DEFINE_AUTO(gzip)

/* size is below 4 GiB. The stream is whole after the call with is_last. */
void gzip_add(struct gzip *gzip, const void *data, size_t size, bool is_last);

/* The whole of it at once, appended to out. Returns 0 or -ENOMEM. */
int gzip_pack(const struct buf *data, struct buf *out);
