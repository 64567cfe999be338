// SPDX-License-Identifier: GPL-2.0-or-later
#include "sys/container_runtime.h"

#include <fcntl.h>
#include <json-c/json.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/macros.h"

#define TIMEOUT_MS 5000
#define OUTPUT_SIZE (64 * KIB)

static int spawn(const char *const *argv, int output_fd, pid_t *out)
{
	posix_spawn_file_actions_t actions;
	int ret = posix_spawn_file_actions_init(&actions);

	if (ret)
		return -ret;
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
	ret = posix_spawnp(out, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -ret;
}

/* Returns whether the command is installed, and succeeded in time. */
static bool run(const char *const *argv, char output[OUTPUT_SIZE])
{
	int ends[2], status = -1, ret;
	ssize_t got = 1;
	size_t size = 0;
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	ret = spawn(argv, ends[1], &pid);
	close(ends[1]);
	while (!ret && got > 0 && size + 1 < OUTPUT_SIZE &&
	       poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, TIMEOUT_MS) > 0) {
		got = read(ends[0], output + size, OUTPUT_SIZE - 1 - size);
		size += MAX(got, 0);
	}
	close(ends[0]);
	if (pid && got)
		kill(pid, SIGKILL);
	if (pid)
		waitpid(pid, &status, 0);
	output[size - (size && output[size - 1] == '\n')] = '\0';
	return !status;
}

static pid_t pid_in_state(const char *text)
{
	json_object *state = json_tokener_parse(text);
	pid_t pid = json_object_get_int(json_object_object_get(state, "pid"));

	json_object_put(state);
	return pid;
}

int container_runtime_ask(const char *name, struct runtime_answer *out)
{
	char exactly[CONTAINER_ID_SIZE + 2], output[OUTPUT_SIZE];
	const char *const for_id[][7] = {
		{ "docker", "container", "inspect", "--format", "{{.Id}}", name },
		{ "podman", "container", "inspect", "--format", "{{.Id}}", name },
		{ "nerdctl", "container", "inspect", "--format", "{{.Id}}", name },
		{ "crictl", "ps", "--quiet", "--name", exactly },
	};

	*out = (struct runtime_answer){ 0 };
	snprintf(exactly, sizeof(exactly), "^%s$", name);
	for (size_t i = 0; i < ARRAY_SIZE(for_id); i++) {
		if (run(for_id[i], output) && container_is_hex(output) &&
		    strlen(output) < sizeof(out->id)) {
			memcpy(out->id, output, strlen(output));
			return 0;
		}
	}
	if (run((const char *const[]){ "runc", "state", name, NULL }, output))
		out->pid = pid_in_state(output);
	return out->pid > 0 ? 0 : -ENOENT;
}
