/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells which C++ functions share their name with another in the same file. The answer depends on
 * the file alone, so a function is called the same in every recording. One thread at a time.
 */
#pragma once

#include "base/buf.h"
#include "symbols/symtab.h"

/* Zero-initialized, it is empty. */
struct overloads {
	VEC(struct overload_name) names;
	struct overload_bucket *buckets; /* NULL until the first question */
	size_t bucket_count;
	struct buf own, other;
};

void overloads_deinit(struct overloads *overloads);

/* Borrows the names. It comes before any question. Returns 0 or -ENOMEM. */
int overloads_add(struct overloads *overloads, const struct symtab *table);

/* Whether an added function differs from this C++ one in nothing but parameters or qualifiers. */
bool overloads_has(struct overloads *overloads, const char *mangled);
