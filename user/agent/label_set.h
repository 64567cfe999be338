/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a profile is filed under. */
#pragma once

#include <string.h>

#include "base/buf.h"
#include "base/error.h"

/* Each key and then its value, all ending in a NUL. Zero-initialized, it is empty. */
struct label_set {
	struct buf pairs;
};

#define AUTO_LABEL_SET CLEANUP(label_set_deinit) struct label_set

static inline void label_set_deinit(struct label_set *labels)
{
	buf_deinit(&labels->pairs);
}

/* Unless the value is empty, or the key is there already. The value may be any text. */
void label_set_add(struct label_set *labels, const char *key, const char *value);
void label_set_add_all(struct label_set *labels, const struct label_set *more);
/* KEY=VALUE, as a user types it. */
int label_set_parse(struct label_set *labels, const char *text, struct error *err);

/* The key after that one, or the first for NULL; NULL after the last. */
const char *label_set_next(const struct label_set *labels, const char *key);

static inline const char *label_value(const char *key)
{
	return key + strlen(key) + 1;
}

/* "" if it has none. */
const char *label_set_get(const struct label_set *labels, const char *wanted);

/* The service's name, in characters that suit a file's name and a store. */
void label_set_name_service(const struct label_set *labels, struct buf *out);
