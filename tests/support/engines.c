// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/engines.h"

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "base/hash.h"

int engines_setup(void **state)
{
	/* Both engines keep sockets and locks in /run, whatever they are told. */
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("tmpfs", "/run", "tmpfs", 0, NULL))
		return -1;
	return container_setup(state);
}

int engines_teardown(void **state)
{
	run("[ -e containers.conf ] && podman rm -af -t 0;"
	    "[ -e containerd/socket ] && for id in $(" CTR " task ls -q); do " CTR
	    " task rm -f $id; done;"
	    "findmnt -rno TARGET | grep \"^$PWD/\" | sort -r | xargs -r umount -l");
	container_teardown(state);
	return umount2("/run", MNT_DETACH);
}

static void make_root(void)
{
	run_ok("install -D %s root/app && mkdir -p %s", test_built("tests/workloads/tenant"),
	       cgroup_dir(""));
}

/* In /run, since an overlay cannot stand on every file system. */
void podman_prepare(void)
{
	const char *here = test_keep(getcwd(NULL, 0));
	const char *engine =
		"[containers]\ndefault_ulimits = []\ndefault_sysctls = []\n"
		"[network]\nnetwork_config_dir = \"/run/network\"\n"
		"[engine]\ncgroup_manager = \"cgroupfs\"\nevents_logger = \"file\"\n"
		"lock_type = \"file\"\nruntime = \"runc\"\ntmp_dir = \"/run/libpod\"\n";
	const char *storage =
		"[storage]\ndriver = \"overlay\"\nrunroot = \"/run/podman-state\"\ngraphroot = \"/run/podman-store\"\n";

	make_root();
	test_write_file("containers.conf", engine, strlen(engine));
	test_write_file("storage.conf", storage, strlen(storage));
	setenv("CONTAINERS_CONF", test_format("%s/containers.conf", here), 1);
	setenv("CONTAINERS_STORAGE_CONF", test_format("%s/storage.conf", here), 1);
	run_ok("tar -C root -cf root.tar . && podman import -q root.tar " IMAGE);
}

char *podman_flags(const char *name)
{
	return test_format(
		"--name %s --network none --stop-timeout 0 --cgroups no-conmon --cgroup-parent %s/%s.group",
		name, cgroup_base(), name);
}

long podman_cpu_ns(const char *name)
{
	return 1000 * atol(run_ok("sed -n 's/^usage_usec //p' %s/cpu.stat",
				  cgroup_dir(test_format("/%s.group", name))));
}

void containerd_start(void)
{
	const char *config =
		"version = 2\ndisabled_plugins = [\"io.containerd.grpc.v1.cri\", \"io.containerd.internal.v1.opt\"]\n";

	make_root();
	test_write_file("containerd.toml", config, strlen(config));
	run_ok("mkdir containerd");
	process_expect(
		process_start(
			"containerd -c containerd.toml -a $PWD/containerd/socket --root /run/containerd-root --state /run/elsewhere"),
		"containerd successfully booted");
}

char *containerd_run(const char *namespace, const char *pod, const char *name,
		     const char *arguments)
{
	static unsigned int count;
	char *id = container_id(test_format("c7d%03x", count++));

	run_ok(CTR " run -d --null-io --cgroup %s/kubepods/pod%08x-0-0-0-0/%s"
		   " --annotation io.kubernetes.cri.sandbox-namespace=%s"
		   " --annotation io.kubernetes.cri.sandbox-name=%s"
		   " --annotation io.kubernetes.cri.container-name=%s"
		   " --annotation io.kubernetes.cri.image-name=" IMAGE
		   " --rootfs $PWD/root %s /app %s",
	       cgroup_base(), (unsigned int)hash_bytes(pod, strlen(pod)), id, namespace, pod, name,
	       id, arguments);
	return id;
}

char *seeing_only_the_test(void)
{
	char *root = cgroup_dir("");

	*strrchr(root, '/') = '\0';
	return test_format("unshare -m sh -c 'mount --bind %s %s && exec \"$@\"' -", cgroup_dir(""),
			   root);
}
