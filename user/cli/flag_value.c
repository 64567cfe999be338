// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/flag_value.h"

#include <inttypes.h>
#include <string.h>

#include "base/buf.h"
#include "base/units.h"

int flag_count(const char *value, uint64_t min, uint64_t max, uint64_t *out, struct error *err)
{
	if (!units_parse_count(value, out) && *out >= min && *out <= max)
		return 0;
	return error_set(err, -EINVAL, "expected a whole number from %" PRIu64 " to %" PRIu64, min,
			 max);
}

int flag_duration(const char *value, uint64_t *out_ns, struct error *err)
{
	if (!units_parse_duration(value, out_ns))
		return 0;
	return error_set(err, -EINVAL, "expected a time such as 10, 1.5s, 200ms or 2m");
}

int flag_delay(const char *value, uint64_t *out_ns, struct error *err)
{
	int ret = flag_duration(value, out_ns, err);

	if (!ret && !value[strspn(value, "0123456789.")])
		*out_ns /= 1000;
	return ret;
}

int flag_size(const char *value, uint64_t *out, struct error *err)
{
	if (!units_parse_size(value, out))
		return 0;
	return error_set(err, -EINVAL, "expected a size such as 512K, 64M or 2G");
}

int flag_ignore(UNUSED void *settings, UNUSED const char *value, UNUSED struct error *err)
{
	return 0;
}

int flag_choice(const char *value, const char *const *choices, struct error *err)
{
	AUTO_BUF list = { 0 };

	for (int i = 0; choices[i]; i++) {
		if (!strcmp(value, choices[i]))
			return i;
		if (i)
			buf_add_text(&list, choices[i + 1] ? ", " : " or ");
		buf_add_text(&list, choices[i]);
	}
	return error_set(err, -EINVAL, "expected %s", buf_text(&list));
}

int flag_pod(const char *value, struct error *err)
{
	const char *slash = strchr(value, '/');

	if (slash && slash > value && slash[1] && !strchr(slash + 1, '/') && !strchr(value, ' '))
		return 0;
	return error_set(err, -EINVAL,
			 "expected a namespace and a pod's name, as in default/web-0");
}
