// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/pmu.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <string.h>

#include "base/io.h"

#define FILE_SIZE_LIMIT 4096

static int read_line(int sources_fd, const char *pmu, const char *dir, const char *name,
		     struct buf *out)
{
	char path[PATH_MAX];
	int ret;

	snprintf(path, sizeof(path), "%s/%s/%s", pmu, dir, name);
	ret = strchr(name, '/') ? -ENOENT : io_read_file(sources_fd, path, FILE_SIZE_LIMIT, out);
	if (!ret)
		out->data[strcspn(out->data, "\n")] = '\0';
	return ret;
}

static __u64 *config_named(struct perf_event_attr *attr, const char *name)
{
	if (!strcmp(name, "config"))
		return &attr->config;
	if (!strcmp(name, "config1"))
		return &attr->config1;
	return strcmp(name, "config2") ? NULL : &attr->config2;
}

/* A format is like "config:0-7,32-35". Returns whether the value fits its bits. */
static bool spread(char *format, uint64_t value, struct perf_event_attr *attr)
{
	__u64 *config = config_named(attr, strsep(&format, ":"));

	while (config && format) {
		unsigned int first, last;
		int found = sscanf(strsep(&format, ","), "%u-%u", &first, &last);

		if (found == 1)
			last = first;
		for (; found > 0 && first <= last && first < 64; first++, value >>= 1)
			*config = (*config & ~(1ULL << first)) | (value & 1) << first;
	}
	return config && !value;
}

static int encode_terms(int sources_fd, const char *pmu, char *terms, bool may_name_event,
			struct perf_event_attr *attr, struct error *err)
{
	int ret = 0;

	while (!ret && terms && *terms) {
		char *text = strsep(&terms, ","), *name = strsep(&text, "="), *end = NULL;
		uint64_t value = text ? strtoull(text, &end, 0) : 1;
		AUTO_BUF line = { 0 };

		if (text && (end == text || *end))
			ret = error_set(err, -EINVAL, "the term '%s' of PMU %s needs a number",
					name, pmu);
		else if (config_named(attr, name))
			*config_named(attr, name) = value;
		else if (!read_line(sources_fd, pmu, "format", name, &line))
			ret = spread(line.data, value, attr)
				      ? 0
				      : error_set(err, -EINVAL,
						  "the term '%s' of PMU %s cannot hold %s", name,
						  pmu, text ?: "1");
		else if (may_name_event && !text &&
			 !read_line(sources_fd, pmu, "events", name, &line))
			ret = encode_terms(sources_fd, pmu, line.data, false, attr, err);
		else
			ret = error_set(err, -EINVAL, "PMU %s has no event or term '%s'", pmu,
					name);
	}
	return ret;
}

int pmu_encode(int sources_fd, const char *pmu, const char *terms, struct perf_event_attr *attr,
	       struct error *err)
{
	AUTO_FREE char *copy = strdup(terms);
	char path[PATH_MAX];
	long type;

	snprintf(path, sizeof(path), "%s/type", pmu);
	if (io_read_long(sources_fd, path, &type))
		return -ENODEV;
	attr->type = type;
	return copy ? encode_terms(sources_fd, pmu, copy, true, attr, err) : error_no_memory(err);
}

bool pmu_serves_cpu(const char *pmu, int cpu)
{
	AUTO_CLOSE int sources_fd = open(PMU_SOURCES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_BUF list = { 0 };

	if (read_line(sources_fd, pmu, ".", "cpus", &list))
		return true;
	/* A list is like "0-7,16". */
	for (char *rest = list.data; rest;) {
		int first, last, found = sscanf(strsep(&rest, ","), "%d-%d", &first, &last);

		if (found > 0 && cpu >= first && cpu <= (found == 1 ? first : last))
			return true;
	}
	return false;
}

bool pmu_is_hybrid(void)
{
	glob_t found = { 0 };
	bool is_hybrid = !glob(PMU_SOURCES "/*/cpus", 0, NULL, &found) && found.gl_pathc > 1;

	globfree(&found);
	return is_hybrid;
}

void pmu_for_each_event(int sources_fd,
			void (*visit)(const char *pmu, const char *event, void *context),
			void *context)
{
	AUTO_CLOSEDIR DIR *sources = io_open_dir(sources_fd, ".");
	struct dirent *pmu, *event;

	while (sources && (pmu = io_next_entry(sources))) {
		AUTO_CLOSEDIR DIR *events = NULL;
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/events", pmu->d_name);
		events = io_open_dir(sources_fd, path);
		/* Beside an event lie its NAME.scale and NAME.unit. */
		while (events && (event = io_next_entry(events)))
			if (!strchr(event->d_name, '.'))
				visit(pmu->d_name, event->d_name, context);
	}
}
