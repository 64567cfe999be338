// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/recording_input.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/text.h"
#include "perfdata/format.h"
#include "perfdata/layout.h"
#include "perfdata/manifest.h"
#include "perfdata/pack_read.h"

#define COPY_SIZE (256 * KIB)

/* Standard input, or a pipe that the shell has opened. */
static bool is_stream(const char *path)
{
	struct stat status;

	/* Not any FIFO: one that nobody writes to would be waited on for ever. */
	if (!strcmp(path, "/dev/stdin") || text_starts_with(path, "/dev/fd/") ||
	    text_starts_with(path, "/proc/self/fd/"))
		return !stat(path, &status) && S_ISFIFO(status.st_mode);
	return !strcmp(path, "-");
}

bool recording_input_needs_copy(const char *path)
{
	AUTO_CLOSE int fd = io_open_regular(AT_FDCWD, path);

	return is_stream(path) || pack_is_pack(fd);
}

const char *recording_input_default(void)
{
	struct stat status;

	return lstat(RECORDING_DEFAULT_PATH, &status) && errno == ENOENT &&
			       !lstat(RECORDING_PERF_PATH, &status)
		       ? RECORDING_PERF_PATH
		       : RECORDING_DEFAULT_PATH;
}

int recording_input_explain(const char *path, int code, struct error *err)
{
	int ret = code == -EINVAL ? error_set(err, code,
					      "%s is neither a regular file nor a directory", path)
				  : error_sys(err, code, "cannot open %s", path);

	if (code == -EACCES)
		error_hint(err, "a recording is private to its owner; read it as that user");
	else if (code == -EINVAL)
		error_hint(err, "give a pipe as standard input, with `-i -`");
	else
		error_hint(err, HINT_FOR_NO_RECORDING);
	return ret;
}

static bool starts_like_recording(int fd)
{
	uint64_t magic;

	return io_pread_all(fd, &magic, sizeof(magic), 0) != sizeof(magic) ||
	       magic == PERF_FILE_MAGIC || pack_is_pack(fd);
}

/* It stops early at something else, which may have no end, and is refused by its first bytes. */
static int copy_stream(struct recording_input *input, int from, struct error *err)
{
	AUTO_FREE char *bytes = malloc(COPY_SIZE);
	int ret = input->fd = bytes ? io_open_unnamed() : -ENOMEM;

	while (ret >= 0 && starts_like_recording(input->fd)) {
		ssize_t got = TEMP_FAILURE_RETRY(read(from, bytes, COPY_SIZE));

		if (got <= 0)
			return got ? error_sys(err, -errno, "cannot read %s", input->name) : 0;
		ret = io_write_all(input->fd, bytes, got);
	}
	if (ret >= 0)
		return 0;
	ret = error_sys(err, ret, "cannot copy %s into a temporary file", input->name);
	error_hint(err, HINT_FOR_NO_ROOM);
	return ret;
}

static void let_pass(UNUSED int number)
{
}

static int open_stream(struct recording_input *input, const char *path, struct error *err)
{
	struct sigaction once = { .sa_handler = let_pass, .sa_flags = SA_RESETHAND }, before;
	AUTO_CLOSE int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
					      : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	int ret;

	if (fd < 0 || fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) & ~O_NONBLOCK))
		return error_sys(err, -errno, "cannot open %s", input->name);
	if (isatty(fd)) {
		ret = error_set(err, -EINVAL, "%s is a terminal, not a recording", input->name);
		error_hint(err, "pipe one in: perf record -o - COMMAND | hytrace report -i -");
		return ret;
	}
	/* The Ctrl-C that ends a `perf record -o -` comes to the whole pipeline. */
	sigaction(SIGINT, NULL, &before);
	if (before.sa_handler == SIG_DFL)
		sigaction(SIGINT, &once, NULL);
	ret = copy_stream(input, fd, err);
	sigaction(SIGINT, &before, NULL);
	return ret;
}

static int open_path(struct recording_input *input, const char *path, struct error *err)
{
	input->dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (input->dir_fd >= 0)
		return 0;
	input->fd = errno == ENOTDIR ? io_open_regular(AT_FDCWD, path) : -errno;
	return input->fd < 0 ? recording_input_explain(path, input->fd, err) : 0;
}

static int open_pack(struct recording_input *input, struct error *err)
{
	AUTO_CLOSE int fd = take_fd(&input->fd);
	int ret = scratch_dir_new(&input->unpacked);

	if (!ret)
		input->dir_fd = fcntl(input->unpacked->fd, F_DUPFD_CLOEXEC, 0);
	if (input->dir_fd >= 0)
		return pack_unpack(fd, input->name, input->dir_fd, err);
	ret = error_sys(err, ret ?: -errno, "cannot unpack %s into %s", input->name,
			io_temporary_dir());
	error_hint(err, HINT_FOR_NO_ROOM);
	return ret;
}

int recording_input_new(const char *path, struct recording_input **out, struct error *err)
{
	AUTO(recording_input) *input = malloc(sizeof(*input));
	int ret;

	if (!input)
		return error_no_memory(err);
	*input = (struct recording_input){
		.name = strdup(strcmp(path, "-") ? path : "standard input"),
		.dir_fd = -1,
		.fd = -1,
	};
	if (!input->name)
		return error_no_memory(err);
	ret = is_stream(path) ? open_stream(input, path, err) : open_path(input, path, err);
	if (!ret && pack_is_pack(input->fd))
		ret = open_pack(input, err);
	if (!ret)
		*out = TAKE(input);
	return ret;
}

void recording_input_free(struct recording_input *input)
{
	if (!input)
		return;
	close_at(&input->dir_fd);
	close_at(&input->fd);
	scratch_dir_free(input->unpacked);
	free(input->name);
	free(input);
}
