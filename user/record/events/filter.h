/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Compiling --filter, which has the syntax of the kernel's event filters, into tests for BPF. */
#pragma once

#include <event-parse.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"
#include "hytrace/config.h"
#include "hytrace/matcher.h"

/* The tests of all events. Zero-initialized, it is empty. */
struct filter_code {
	VEC(struct hy_test) tests;
	VEC(struct hy_matcher) matchers; /* numbered from HY_MAX_AWAITED */
};

/* Appends to code. Returns -EINVAL for a mistake in the text. */
int filter_compile(struct filter_code *code, const char *text, struct tep_event *event,
		   uint16_t *first_test, struct error *err);
/* Fills in where a field lies, and what kind it is. Returns -EINVAL if there is none. */
int filter_describe_field(struct tep_event *event, const char *name, struct hy_test *out,
			  struct error *err);
void filter_code_deinit(struct filter_code *code);
