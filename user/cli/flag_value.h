/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For a flag's apply(): its value as a number or a choice, or the reason why it is none. */
#pragma once

#include <stdint.h>

#include "base/error.h"

int flag_count(const char *value, uint64_t min, uint64_t max, uint64_t *out, struct error *err);
int flag_duration(const char *value, uint64_t *out_ns, struct error *err);
/* As a duration, but a bare number counts milliseconds, as in perf's -D and -I. */
int flag_delay(const char *value, uint64_t *out_ns, struct error *err);
int flag_size(const char *value, uint64_t *out, struct error *err);
int flag_pod(const char *value, struct error *err);

/* For a flag of perf's that asks for what hytrace does anyway. */
int flag_ignore(void *settings, const char *value, struct error *err);
/* Returns the index of value in the NULL-terminated choices, or -EINVAL having listed them. */
int flag_choice(const char *value, const char *const *choices, struct error *err);
