// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/binary_cache.h"

#include <elf.h>
#include <fcntl.h>
#include <sha1.h>
#include <string.h>

#include "base/io.h"
#include "perfdata/layout.h"
#include "record/disk/output_dir.h"
#include "symbols/kept_name.h"

#define CHUNK_SIZE MIB
#define SUSPICIOUS_SIZE (64 * MIB)
#define SECTION_NAMES_LIMIT MIB
#define PARTIAL_NAME ".partial"
#define NOTE_SECTION ".note.gnu.build-id"

static bool read_header(int fd, Elf64_Ehdr *header)
{
	return io_pread_all(fd, header, sizeof(*header), 0) == sizeof(*header) &&
	       header->e_ident[EI_CLASS] == ELFCLASS64 &&
	       header->e_shentsize == sizeof(Elf64_Shdr) && header->e_shnum;
}

static Elf64_Shdr *read_sections(int fd, const Elf64_Ehdr *header)
{
	ssize_t size = header->e_shnum * sizeof(Elf64_Shdr);
	AUTO_FREE Elf64_Shdr *sections = malloc(size);

	if (!sections || header->e_shoff > INT64_MAX ||
	    io_pread_all(fd, sections, size, header->e_shoff) != size)
		return NULL;
	return TAKE(sections);
}

uint64_t binary_useful_size(const struct mapped_file *file)
{
	uint64_t size = file->status.st_size, end;
	AUTO_FREE Elf64_Shdr *sections = NULL;
	Elf64_Ehdr header;

	if (size < SUSPICIOUS_SIZE || !read_header(file->fd, &header) ||
	    !(sections = read_sections(file->fd, &header)))
		return size;
	end = header.e_shoff + header.e_shnum * sizeof(*sections);
	for (size_t i = 0; i < header.e_shnum; i++)
		if (sections[i].sh_type != SHT_NOBITS)
			end = MAX(end, sections[i].sh_offset + sections[i].sh_size);
	return MIN(end, size);
}

static int for_each_chunk(const struct mapped_file *file, int (*take)(void *, const void *, size_t),
			  void *context)
{
	uint64_t size = binary_useful_size(file);
	AUTO_FREE char *chunk = malloc(CHUNK_SIZE);
	int ret = chunk ? 0 : -ENOMEM;

	if (size > BINARY_SIZE_LIMIT)
		return -EFBIG;
	for (uint64_t offset = 0; !ret && offset < size; offset += CHUNK_SIZE) {
		ssize_t wanted = MIN(size - offset, CHUNK_SIZE),
			got = io_pread_all(file->fd, chunk, wanted, offset);

		if (got != wanted)
			return got < 0 ? got : -ESTALE;
		ret = take(context, chunk, got);
	}
	return ret;
}

static int hash_chunk(void *context, const void *data, size_t size)
{
	SHA1Update(context, data, size);
	return 0;
}

int binary_content_id(const struct mapped_file *file, struct build_id *out)
{
	SHA1_CTX hash;
	int ret;

	SHA1Init(&hash);
	ret = for_each_chunk(file, hash_chunk, &hash);
	SHA1Final(out->bytes, &hash);
	out->size = ret ? 0 : SHA1_DIGEST_LENGTH;
	return ret;
}

/*
 * Appends the note, longer section names and a longer section table, and points the header at them.
 */
static int add_note(int fd, uint64_t size, const struct build_id *id)
{
	Elf64_Nhdr note = { sizeof("GNU"), id->size, NT_GNU_BUILD_ID };
	uint64_t base = ALIGN_UP(size, 8);
	AUTO_FREE Elf64_Shdr *sections = NULL;
	Elf64_Shdr *names, added;
	AUTO_BUF tail = { 0 };
	Elf64_Ehdr header;

	/* Such a file stays as it is. hytrace reads it all the same. */
	if (!read_header(fd, &header) || header.e_shstrndx >= header.e_shnum ||
	    header.e_shnum >= SHN_LORESERVE - 1 || !(sections = read_sections(fd, &header)) ||
	    sections[header.e_shstrndx].sh_size > SECTION_NAMES_LIMIT)
		return 0;
	names = &sections[header.e_shstrndx];
	buf_add(&tail, &note, sizeof(note));
	buf_add(&tail, "GNU", sizeof("GNU"));
	buf_add(&tail, id->bytes, id->size);
	added = (Elf64_Shdr){ .sh_name = names->sh_size,
			      .sh_type = SHT_NOTE,
			      .sh_offset = base,
			      .sh_size = tail.size,
			      .sh_addralign = 4 };
	buf_add_zeros(&tail, names->sh_size);
	if (tail.failed ||
	    io_pread_all(fd, tail.data + added.sh_size, names->sh_size, names->sh_offset) < 0)
		return 0;
	buf_add(&tail, NOTE_SECTION, sizeof(NOTE_SECTION));
	names->sh_offset = base + added.sh_size;
	names->sh_size += sizeof(NOTE_SECTION);
	buf_add_zeros(&tail, ALIGN_UP(tail.size, 8) - tail.size);
	header.e_shoff = base + tail.size;
	buf_add(&tail, sections, header.e_shnum++ * sizeof(*sections));
	buf_add(&tail, &added, sizeof(added));
	if (tail.failed)
		return -ENOMEM;
	return io_pwrite_all(fd, tail.data, tail.size, base)
		       ?: io_pwrite_all(fd, &header, sizeof(header), 0);
}

#define LEVELS 4

struct entry_path {
	char first[3], rest[BUILD_ID_TEXT_SIZE];
	const char *names[LEVELS];
};

static void entry_path_init(struct entry_path *path, const struct build_id *id)
{
	*path = (struct entry_path){ .names = { RECORDING_BUILDID_DIR, ".build-id", path->first,
						path->rest + 2 } };
	memcpy(path->first, build_id_format(id, path->rest), 2);
}

static int make_dirs(int dir_fd, const char *const *names, size_t count)
{
	int fd = dir_fd;

	for (size_t i = 0; i < count && fd >= 0; i++) {
		int below = output_make_dir(fd, names[i]);

		if (i)
			close(fd);
		fd = below;
	}
	return fd;
}

static int make_entry(int dir_fd, const struct build_id *id)
{
	struct entry_path path;

	entry_path_init(&path, id);
	return make_dirs(dir_fd, path.names, LEVELS);
}

struct copy {
	int fd;
	void (*progress)(void *);
	void *context;
};

static int copy_chunk(void *context, const void *data, size_t size)
{
	struct copy *copy = context;

	copy->progress(copy->context);
	return io_write_all(copy->fd, data, size);
}

int binary_copy(const struct mapped_file *file, int fd, void (*progress)(void *), void *context)
{
	return for_each_chunk(file, copy_chunk, &(struct copy){ fd, progress, context });
}

static int fill_entry(int entry_fd, const struct mapped_file *file, const struct build_id *id,
		      void (*progress)(void *), void *context)
{
	AUTO_CLOSE int fd =
		openat(entry_fd, PARTIAL_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	struct build_id copied;
	int ret;

	if (fd < 0)
		return -errno;
	output_hand_over(fd, "");
	ret = binary_copy(file, fd, progress, context);
	if (!ret && !file->id.size)
		ret = add_note(fd, lseek(fd, 0, SEEK_CUR), id);
	else if (!ret && (build_id_read_fd(fd, &copied) || !build_id_equal(&copied, id)))
		ret = -ESTALE; /* it was overwritten meanwhile */
	if (ret)
		return ret;
	return renameat(entry_fd, PARTIAL_NAME, entry_fd, "elf") ? -errno : 0;
}

int binary_cache_add(int dir_fd, const struct mapped_file *file, const struct build_id *id,
		     void (*progress)(void *), void *context)
{
	AUTO_CLOSE int entry_fd = make_entry(dir_fd, id);
	int ret = entry_fd < 0 ? entry_fd : fill_entry(entry_fd, file, id, progress, context);

	if (ret)
		binary_cache_remove(dir_fd, id);
	return ret;
}

int binary_cache_add_vdso(int dir_fd, const struct build_id *id, const void *image, size_t size)
{
	AUTO_CLOSE int entry_fd = make_entry(dir_fd, id);

	return entry_fd < 0 ? entry_fd : output_replace_file(entry_fd, "vdso", image, size);
}

int binary_cache_add_stamp(int dir_fd, const char *path, const struct mapped_file *file)
{
	struct kept_name entry = kept_entry(&file->id, path, file->status.st_ino);
	struct kept_name stamp = kept_stamp(&file->id, &file->status);
	const char *names[] = { RECORDING_BUILDID_DIR, KEPT_UNMARKED_DIR, basename(entry.text) };
	AUTO_CLOSE int entry_fd = make_dirs(dir_fd, names, ARRAY_SIZE(names));

	return entry_fd < 0
		       ? entry_fd
		       : output_replace_file(entry_fd, KEPT_STAMP, stamp.text, strlen(stamp.text));
}

static void remove_below(int fd, const struct entry_path *path, int level)
{
	AUTO_CLOSE int below = -1;

	if (level == LEVELS - 1) {
		io_remove_tree(fd, path->names[level]);
		return;
	}
	below = openat(fd, path->names[level], IO_DIR_FLAGS);
	if (below >= 0)
		remove_below(below, path, level + 1);
	if (level == LEVELS - 2)
		unlinkat(fd, path->names[level], AT_REMOVEDIR);
}

void binary_cache_remove(int dir_fd, const struct build_id *id)
{
	struct entry_path path;

	entry_path_init(&path, id);
	remove_below(dir_fd, &path, 0);
}
