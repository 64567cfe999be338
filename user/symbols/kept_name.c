// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/kept_name.h"

#include <inttypes.h>
#include <sha1.h>
#include <stdio.h>
#include <string.h>

static char *digest(const char *path, const char *detail, char out[SHA1_DIGEST_STRING_LENGTH])
{
	SHA1_CTX hash;

	SHA1Init(&hash);
	SHA1Update(&hash, (const uint8_t *)path, strlen(path) + 1);
	SHA1Update(&hash, (const uint8_t *)detail, strlen(detail));
	return SHA1End(&hash, out);
}

struct kept_name kept_entry(const struct build_id *id, const char *path, uint64_t inode)
{
	char text[BUILD_ID_TEXT_SIZE] = { 0 }, number[24];
	struct kept_name name;

	snprintf(number, sizeof(number), "%" PRIu64, inode);
	if (id->size)
		snprintf(name.text, sizeof(name.text), ".build-id/%.2s/%s",
			 build_id_format(id, text), text + 2);
	else
		snprintf(name.text, sizeof(name.text), KEPT_UNMARKED_DIR "/%s",
			 digest(path, number, text));
	return name;
}

struct kept_name kept_stamp(const struct build_id *id, const struct stat *status)
{
	struct build_id padded = *id;
	struct kept_name stamp;

	/* As old versions of perf record them. */
	padded.size = sizeof(padded.bytes);
	if (id->size)
		build_id_format(&padded, stamp.text);
	else
		snprintf(stamp.text, sizeof(stamp.text), "%lld %lld.%09ld\n",
			 (long long)status->st_size, (long long)status->st_mtim.tv_sec,
			 status->st_mtim.tv_nsec);
	return stamp;
}

struct kept_name kept_in_cache(const char *path, const char *stamp, const char *leaf)
{
	char text[SHA1_DIGEST_STRING_LENGTH];
	struct kept_name name;

	snprintf(name.text, sizeof(name.text), "%s.%s", digest(path, stamp, text), leaf);
	return name;
}

bool kept_cache_is_private(const struct stat *status, uid_t uid)
{
	return S_ISDIR(status->st_mode) && status->st_uid == uid &&
	       !(status->st_mode & (S_IWGRP | S_IWOTH));
}
