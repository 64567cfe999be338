// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/build_id.h"

#include <elf.h>
#include <errno.h>
#include <string.h>

#include "base/io.h"

#define HEADER_LIMIT 256 /* program or section headers looked at */
#define NOTES_LIMIT 4096 /* bytes read of each run of notes */
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? ELFDATA2LSB : ELFDATA2MSB)

struct header_table {
	uint64_t offset;
	unsigned int count, entry_size;
	bool wide, sections;
};

static int scan_notes(const char *notes, size_t size, size_t alignment, struct build_id *out)
{
	for (uint64_t at = 0; at + sizeof(Elf32_Nhdr) <= size;) {
		uint64_t name = at + sizeof(Elf32_Nhdr), value;
		Elf32_Nhdr note;

		memcpy(&note, notes + at, sizeof(note));
		value = ALIGN_UP(name + note.n_namesz, alignment);
		if (value + note.n_descsz > size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4 && note.n_descsz &&
		    !memcmp(notes + name, "GNU", 4)) {
			out->size = MIN(note.n_descsz, sizeof(out->bytes));
			memcpy(out->bytes, notes + value, out->size);
			return 0;
		}
		at = ALIGN_UP(value + note.n_descsz, alignment);
	}
	return -ENOENT;
}

int build_id_from_notes(const void *notes, size_t size, struct build_id *out)
{
	*out = (struct build_id){ 0 };
	return scan_notes(notes, size, 4, out) ? scan_notes(notes, size, 8, out) : 0;
}

static int read_notes(int fd, uint64_t offset, uint64_t size, struct build_id *out)
{
	char notes[NOTES_LIMIT];
	ssize_t got;

	if (offset > INT64_MAX / 2)
		return -ENOENT;
	got = io_pread_all(fd, notes, MIN(size, sizeof(notes)), offset);
	return got < 0 ? got : build_id_from_notes(notes, got, out);
}

static int search_table(int fd, struct header_table table, struct build_id *out)
{
	int ret = -ENOENT;

	if (table.offset > INT64_MAX / 2)
		return ret;
	for (unsigned int i = 0; ret == -ENOENT && i < MIN(table.count, HEADER_LIMIT); i++) {
		union {
			Elf64_Shdr s64;
			Elf64_Phdr p64;
			Elf32_Shdr s32;
			Elf32_Phdr p32;
		} entry = { 0 };
		ssize_t got = io_pread_all(fd, &entry, sizeof(entry),
					   table.offset + (uint64_t)i * table.entry_size);

		if (got <= 0)
			return got ?: -ENOENT;
		/* The type is at the same place in both classes. */
		if (table.sections ? entry.s32.sh_type != SHT_NOTE : entry.p32.p_type != PT_NOTE)
			continue;
		if (table.sections && table.wide)
			ret = read_notes(fd, entry.s64.sh_offset, entry.s64.sh_size, out);
		else if (table.sections)
			ret = read_notes(fd, entry.s32.sh_offset, entry.s32.sh_size, out);
		else if (table.wide)
			ret = read_notes(fd, entry.p64.p_offset, entry.p64.p_filesz, out);
		else
			ret = read_notes(fd, entry.p32.p_offset, entry.p32.p_filesz, out);
	}
	return ret;
}

int build_id_read_fd(int fd, struct build_id *out)
{
	union {
		Elf64_Ehdr e64;
		Elf32_Ehdr e32;
	} file = { 0 };
	ssize_t got = io_pread_all(fd, &file, sizeof(file), 0);
	const unsigned char *ident = file.e32.e_ident;
	bool wide = ident[EI_CLASS] == ELFCLASS64;
	int ret;

	*out = (struct build_id){ 0 };
	if (got < 0)
		return got;
	if ((size_t)got < (wide ? sizeof(file.e64) : sizeof(file.e32)) ||
	    memcmp(ident, ELFMAG, SELFMAG) || ident[EI_DATA] != NATIVE_ORDER ||
	    (!wide && ident[EI_CLASS] != ELFCLASS32))
		return -ENOEXEC;
#define FIELD(name) (wide ? file.e64.name : file.e32.name)
	ret = search_table(fd,
			   (struct header_table){ FIELD(e_phoff), FIELD(e_phnum),
						  FIELD(e_phentsize), wide, false },
			   out);
	if (ret != -ENOENT)
		return ret;
	/* Modules have no segments, and those of a separate debug file may point at nothing. */
	return search_table(fd,
			    (struct header_table){ FIELD(e_shoff), FIELD(e_shnum),
						   FIELD(e_shentsize), wide, true },
			    out);
#undef FIELD
}

void build_id_of_kernel(struct build_id *out)
{
	AUTO_BUF notes = { 0 };

	if (io_read_file(AT_FDCWD, "/sys/kernel/notes", MIB, &notes) ||
	    build_id_from_notes(notes.data, notes.size, out))
		*out = (struct build_id){ 0 };
}

char *build_id_format(const struct build_id *id, char out[BUILD_ID_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";
	size_t size = MIN(id->size, sizeof(id->bytes));

	for (size_t i = 0; i < size; i++) {
		out[2 * i] = digits[id->bytes[i] >> 4];
		out[2 * i + 1] = digits[id->bytes[i] & 15];
	}
	out[2 * size] = '\0';
	return out;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !a->size == !b->size && !memcmp(a->bytes, b->bytes, sizeof(a->bytes));
}
