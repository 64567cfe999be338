// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/container.h"

#include <unistd.h>

static char base[64];

int container_setup(void **state)
{
	snprintf(base, sizeof(base), "/hytrace-test-%d", getpid());
	return test_setup(state);
}

int container_teardown(void **state)
{
	run("for id in $(ls state); do " RUNC " delete -f $id; done;"
	    "for dir in /sys/fs/cgroup%1$s /sys/fs/cgroup/*%1$s; do"
	    "  [ -d $dir ] || continue;"
	    "  if [ -e $dir/cgroup.kill ]; then echo 1 >$dir/cgroup.kill;"
	    "    while grep -q 'populated 1' $dir/cgroup.events; do sleep 0.01; done; fi;"
	    "  find $dir -depth -type d -exec rmdir {} +;"
	    "done",
	    base);
	return test_teardown(state);
}

const char *cgroup_base(void)
{
	return base;
}

char *cgroup_dir(const char *below)
{
	return test_format("/sys/fs/cgroup%s%s%s",
			   access("/sys/fs/cgroup/unified", F_OK) ? "" : "/unified", base, below);
}

char *container_id(const char *start)
{
	return test_format("%s%0*x", start, 64 - (int)strlen(start), getpid());
}

void container_prepare(const char *id, const char *program, const char *path, const char *arguments)
{
	char *config = test_format(
		"{\"ociVersion\": \"1.0.2\", \"root\": {\"path\": \"rootfs\"},"
		" \"process\": {\"cwd\": \"/\", \"user\": {\"uid\": 0, \"gid\": 0}, \"args\": [\"%s\", %s]},"
		" \"mounts\": [{\"destination\": \"/proc\", \"type\": \"proc\", \"source\": \"proc\"},"
		"  {\"destination\": \"/dev\", \"type\": \"tmpfs\", \"source\": \"tmpfs\"}%s],"
		" \"linux\": {\"cgroupsPath\": \"%s/docker-%s.scope\","
		"  \"namespaces\": [{\"type\": \"pid\"}, {\"type\": \"mount\"}]}}",
		path, arguments,
		access(test_format("%s/rootfs/tmp", id), F_OK) && strncmp(path, "/tmp/", 5)
			? ", {\"destination\": \"/tmp\", \"type\": \"tmpfs\", \"source\": \"tmpfs\"}"
			: "",
		base, id);

	run_ok("install -D %s %s/rootfs%s", test_built(test_format("tests/workloads/%s", program)),
	       id, path);
	test_write_file(test_format("%s/config.json", id), config, strlen(config));
}

void container_start(const char *id)
{
	run_ok(RUNC
	       " run -d -b %1$s %1$s </dev/null >%1$s.log 2>&1 || { cat %1$s.log >&2; false; }",
	       id);
}

void container_delete(const char *id)
{
	run_ok(RUNC " delete -f %1$s && rm -r %1$s", id);
}
