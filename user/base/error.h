/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A failure on its way up to the command, which prints it once. */
#pragma once

#include <errno.h>

#include "base/macros.h"

struct error {
	char message[768]; /* what failed, and why */
	char hint[4000];   /* what to do about it; may be empty */
};

void error_describe(struct error *err, int cause, const char *format, ...) PRINTF_LIKE(3);

/*
 * Both fill err, clear its hint and give back code, a negative errno, which is read before the
 * other arguments. error_sys() appends the errno's text. They are macros so that static analysis
 * sees the value returned.
 */
#define error_set(err, code, ...) ERROR_RETURN(err, code, 0, __VA_ARGS__)
#define error_sys(err, code, ...) ERROR_RETURN(err, code, code_, __VA_ARGS__)
#define ERROR_RETURN(err, code, cause, ...)              \
	({                                               \
		int code_ = (code);                      \
		error_describe(err, cause, __VA_ARGS__); \
		code_ < 0 ? code_ : -EIO;                \
	})
/* Puts what failed in front of the message that err has, and keeps its hint. */
void error_add_context(struct error *err, const char *format, ...) PRINTF_LIKE(2);
#define error_no_memory(err) error_set(err, -ENOMEM, "out of memory")

void error_hint(struct error *err, const char *format, ...) PRINTF_LIKE(2);
void error_print(const struct error *err);
