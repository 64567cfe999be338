// SPDX-License-Identifier: GPL-2.0-or-later
/* A pack: 'z' as it is, 't' as the tar archive inside one, 'l' a list of lines in one, and 'e' a
 * binary that goes into one. */
#include <ftw.h>
#include <string.h>
#include <zstd.h>

#include "analysis/code/line_excerpt.h"
#include "base/io.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "perfdata/pack_format.h"
#include "perfdata/pack_read.h"
#include "symbols/elf_excerpt.h"

#define INSIDE "outer/inner"

static uint64_t disk_used;

static int check_member(const char *path, const struct stat *status, UNUSED int kind,
			struct FTW *place)
{
	REQUIRE(!place->level || !strcmp(path, INSIDE) || text_starts_with(path, INSIDE "/"));
	REQUIRE(S_ISDIR(status->st_mode) || (S_ISREG(status->st_mode) && status->st_nlink == 1));
	REQUIRE(!(status->st_mode & 07077) && place->level <= PACK_MAX_DEPTH + 1);
	disk_used += status->st_blocks * 512;
	return 0;
}

static void unpack(const void *data, size_t size)
{
	AUTO_CLOSE int dir_fd = -1;
	AUTO_CLOSE int fd = -1;
	struct error err;

	fuzz_write("pack", data, size);
	REQUIRE(!mkdir("outer", 0700) && !mkdir(INSIDE, 0700));
	dir_fd = open(INSIDE, IO_DIR_FLAGS);
	fd = io_open_regular(AT_FDCWD, "pack");
	pack_unpack(fd, "pack", dir_fd, &err);
	disk_used = 0;
	REQUIRE(!nftw("outer", check_member, 16, FTW_PHYS));
	REQUIRE(disk_used <= pack_allowance(size) && !io_remove_tree(AT_FDCWD, "outer"));
}

static void excerpt_binary(const void *data, size_t size)
{
	AUTO(elf_file) *file = NULL;
	struct elf_excerpt excerpt;
	char block[1000];

	fuzz_write("binary", data, size);
	if (elf_file_open("binary", &file))
		return;
	elf_excerpt_init(&excerpt, file);
	REQUIRE(excerpt.size <= size);
	for (uint64_t at = 0; at < excerpt.size; at += sizeof(block))
		elf_excerpt_read(&excerpt, at, block, MIN(excerpt.size - at, sizeof(block)));
}

/* What is read is written again, which goes through each text. */
static void read_lines(const void *data, size_t size)
{
	CLEANUP(line_excerpt_draft_deinit) struct line_excerpt_draft draft = { 0 };
	CLEANUP(line_excerpt_deinit) struct line_excerpt excerpt = { 0 };
	CLEANUP(line_excerpt_deinit) struct line_excerpt copy = { 0 };
	struct source_place places[SOURCE_MAX_DEPTH];

	buf_add(&excerpt.bytes, data, size);
	if (line_excerpt_parse(&excerpt))
		return;
	u64map_for_each(entry, &excerpt.answers) {
		unsigned int count = line_excerpt_find(&excerpt, entry->key, true, places);

		line_excerpt_add(&draft, entry->key, places, count);
	}
	line_excerpt_write(&draft, &copy.bytes);
	REQUIRE(!line_excerpt_parse(&copy) && copy.answers.count == excerpt.answers.count);
}

/* Nearly every change would otherwise end at a header's checksum. */
static void mend_checksums(char *data, size_t size)
{
	enum {
		HEADER_SIZE = 512,
		CHECKSUM_AT = 148,
		CHECKSUM_SIZE = 8,
		MAGIC_AT = 257
	};

	for (char *header = data; size >= HEADER_SIZE; header += HEADER_SIZE, size -= HEADER_SIZE) {
		unsigned int sum = 0;

		if (memcmp(header + MAGIC_AT, "ustar", 5))
			continue;
		memset(header + CHECKSUM_AT, ' ', CHECKSUM_SIZE);
		for (size_t i = 0; i < HEADER_SIZE; i++)
			sum += (unsigned char)header[i];
		snprintf(header + CHECKSUM_AT, CHECKSUM_SIZE, "%06o", sum & 0777777);
	}
}

void target_prepare(void)
{
}

void target_run(char mode, char *data, size_t size)
{
	AUTO_FREE char *packed = malloc(ZSTD_compressBound(size));

	if (mode == 'z') {
		unpack(data, size);
	} else if (mode == 'l') {
		read_lines(data, size);
	} else if (mode == 'e') {
		excerpt_binary(data, size);
	} else {
		mend_checksums(data, size);
		unpack(packed, ZSTD_compress(packed, ZSTD_compressBound(size), data, size, 1));
	}
}
