// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/macros.h"

#define DIGITS "0123456789"

struct unit {
	const char *suffix;
	uint64_t factor;
};

int units_parse_count(const char *text, uint64_t *out)
{
	if (!*text || text[strspn(text, DIGITS)])
		return -EINVAL;
	errno = 0;
	*out = strtoull(text, NULL, 10);
	return errno ? -ERANGE : 0;
}

static int parse_with_unit(const char *text, const struct unit *units, uint64_t *out)
{
	size_t whole = strspn(text, DIGITS);
	size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
	const char *suffix = text + whole + (fraction ? fraction + 1 : 0);

	if (!whole && !fraction)
		return -EINVAL;
	suffix += *suffix == ' ' && suffix[1];
	for (; units->suffix; units++) {
		long double value;

		if (strcasecmp(suffix, units->suffix))
			continue;
		value = strtold(text, NULL) * units->factor + 0.5L;
		if (value >= INT64_MAX / 2.0L)
			return -ERANGE;
		*out = value;
		return 0;
	}
	return -EINVAL;
}

int units_parse_duration(const char *text, uint64_t *out_ns)
{
	static const struct unit units[] = {
		{ "", NS_PER_SEC },
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "usec", NS_PER_US },
		{ "msec", NS_PER_MS },
		{ "s", NS_PER_SEC },
		{ "sec", NS_PER_SEC },
		{ "secs", NS_PER_SEC },
		{ "second", NS_PER_SEC },
		{ "seconds", NS_PER_SEC },
		{ "m", 60 * NS_PER_SEC },
		{ "min", 60 * NS_PER_SEC },
		{ "mins", 60 * NS_PER_SEC },
		{ "minute", 60 * NS_PER_SEC },
		{ "minutes", 60 * NS_PER_SEC },
		{ "h", 3600 * NS_PER_SEC },
		{ "hour", 3600 * NS_PER_SEC },
		{ "hours", 3600 * NS_PER_SEC },
		{ "d", 86400 * NS_PER_SEC },
		{ 0 },
	};

	return parse_with_unit(text, units, out_ns);
}

int units_parse_size(const char *text, uint64_t *out)
{
	static const struct unit units[] = {
		{ "", 1 },	{ "B", 1 },    { "K", KIB },   { "KB", KIB },
		{ "KiB", KIB }, { "M", MIB },  { "MB", MIB },  { "MiB", MIB },
		{ "G", GIB },	{ "GB", GIB }, { "GiB", GIB }, { 0 },
	};

	return parse_with_unit(text, units, out);
}

int units_parse_rate(const char *text, uint64_t *out_hz)
{
	static const struct unit units[] = {
		{ "", 1 }, { "Hz", 1 }, { "k", 1000 }, { "kHz", 1000 }, { 0 }
	};

	return strchr(text, '.') && !strpbrk(text, "kK") ? -EINVAL
							 : parse_with_unit(text, units, out_hz);
}

struct units_text units_count(uint64_t count)
{
	struct units_text out = { 0 };
	char digits[24], *to = out.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	return out;
}

struct units_text units_size(uint64_t bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct units_text out;
	double value = bytes;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < ARRAY_SIZE(names); unit++)
		value /= 1024;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit && value < 100, value, names[unit]);
	return out;
}

struct units_text units_duration(uint64_t ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	struct units_text out;
	double value = ns;
	size_t unit = 0;
	int decimals;

	for (; value >= 999.5 && unit + 1 < ARRAY_SIZE(names); unit++)
		value /= 1000;
	/* Three significant digits. */
	decimals = unit ? (value < 99.95) + (value < 9.995) : 0;
	snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, names[unit]);
	return out;
}
