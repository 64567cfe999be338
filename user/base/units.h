/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers as people type and read them. The parsers return 0, -EINVAL or -ERANGE. */
#pragma once

#include <stdint.h>

/* Decimal digits and nothing else. */
int units_parse_count(const char *text, uint64_t *out);
/* 10, 1.5s, 200ms, 50us, 2m, 1h, 10sec, 1min; seconds without a unit. */
int units_parse_duration(const char *text, uint64_t *out_ns);
/* 4096, 64K, 1.5M, 2GiB; powers of 1024, in either case. */
int units_parse_size(const char *text, uint64_t *out);

/* 99, 1k, 2.5kHz. */
int units_parse_rate(const char *text, uint64_t *out_hz);

/* Returned by value, so that units_size(n).text can be a printf argument. */
struct units_text {
	char text[32];
};

struct units_text units_count(uint64_t count); /* 1,234,567 */
struct units_text units_size(uint64_t bytes);  /* 1.2 MiB */
struct units_text units_duration(uint64_t ns); /* 340 us, 1.25 s */

static inline double units_percent(uint64_t part, uint64_t all)
{
	return all ? 100.0 * part / all : 0;
}

/* The ending of a noun after that count. */
static inline const char *units_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
