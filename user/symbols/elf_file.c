// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/io.h"
#include "base/text.h"
#include "symbols/dwarf_numbers.h"
#include "symbols/unpack.h"

#define MAX_PACKED_FILE_SIZE (256 * MIB)

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	unwind_info_free(file->unwind);
	go_names_free(file->go);
	elf_end(file->elf);
	free(file->path);
	free(file->image);
	free(file);
}

static int load_tables(struct elf_file *file)
{
	static const char *const wanted[] = { ".eh_frame", ".debug_frame", ".plt",
					      ".iplt",	   ".got",	   ".gnu_debug" };
	Elf *elf = file->elf;
	GElf_Shdr header;
	size_t names;

	gelf_getphdr(elf, 0, &(GElf_Phdr){ 0 });
	if (elf_getshdrstrndx(elf, &names))
		return -ENOEXEC;
	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
		const char *name = elf_strptr(elf, names, header.sh_name) ?: "";
		bool is_wanted = header.sh_type != SHT_PROGBITS;

		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
			is_wanted |= text_starts_with(name, wanted[i]);
		if (is_wanted && header.sh_type != SHT_NOBITS)
			elf_getdata(section, NULL);
	}
	/* A file that cannot be unwound still has names. */
	unwind_info_new(elf, &file->unwind);
	go_names_new(elf, &file->go);
	return elf_cntl(elf, ELF_C_FDDONE);
}

static int open_file(const char *path, bool maps, struct elf_file **out)
{
	AUTO(elf_file) *file = calloc(1, sizeof(*file));
	AUTO_CLOSE int fd = io_open_regular(AT_FDCWD, path);
	struct stat status;
	GElf_Ehdr top;
	int ret;

	if (fd < 0 || !file)
		return fd < 0 ? fd : -ENOMEM;
	ret = build_id_read_fd(fd, &file->id);
	if (ret && ret != -ENOENT)
		return ret;
	elf_version(EV_CURRENT);
	file->elf = elf_begin(fd, maps ? ELF_C_READ_MMAP : ELF_C_READ, NULL);
	if (elf_kind(file->elf) != ELF_K_ELF ||
	    (maps ? elf_cntl(file->elf, ELF_C_FDREAD) : load_tables(file)) || fstat(fd, &status))
		return -ENOEXEC;
	file->inode = status.st_ino;
	file->is_relocatable = gelf_getehdr(file->elf, &top) && top.e_type == ET_REL;
	file->path = strdup(path);
	if (!file->path)
		return -ENOMEM;
	*out = TAKE(file);
	return 0;
}

int elf_file_open(const char *path, struct elf_file **out)
{
	return open_file(path, true, out);
}

int elf_file_load(const char *path, struct elf_file **out)
{
	return open_file(path, false, out);
}

int elf_file_open_own_vdso(struct elf_file **out)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	AUTO(elf_file) *file = calloc(1, sizeof(*file));
	const void *id;
	ssize_t id_size;
	size_t size;

	if (!header)
		return -ENOENT;
	/* The section headers come last. */
	size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	if (file)
		file->image = malloc(size);
	if (!file || !file->image)
		return -ENOMEM;
	elf_version(EV_CURRENT);
	file->elf = elf_memory(memcpy(file->image, header, size), size);
	id_size = file->elf ? dwelf_elf_gnu_build_id(file->elf, &id) : 0;
	if (id_size <= 0)
		return -ENOEXEC;
	file->id.size = MIN((size_t)id_size, sizeof(file->id.bytes));
	memcpy(file->id.bytes, id, file->id.size);
	*out = TAKE(file);
	return 0;
}

struct cursor elf_file_bytes(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Data *data = elf_rawdata(elf_file_section(file, name, header), NULL);

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over("", 0);
}

int elf_file_open_packed(const struct elf_file *outer, struct elf_file **out)
{
	struct cursor packed = elf_file_bytes(outer, ".gnu_debugdata", NULL);
	AUTO(elf_file) *file = NULL;
	AUTO_BUF image = { 0 };
	int ret = packed.size ? unpack_xz(packed, MAX_PACKED_FILE_SIZE, &image) : -ENOENT;

	if (ret)
		return ret;
	file = calloc(1, sizeof(*file));
	if (!file)
		return -ENOMEM;
	file->elf = elf_memory(image.data, image.size);
	file->image = TAKE(image.data);
	if (elf_kind(file->elf) != ELF_K_ELF)
		return -EBADMSG;
	*out = TAKE(file);
	return 0;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;
	size_t names;

	header = header ?: &unwanted;
	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_strptr(file->elf, names, header->sh_name) ?: "", name))
			return section;
	return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info", NULL) ||
	       elf_file_section(file, ".zdebug_info", NULL);
}

bool elf_file_is_program(const struct elf_file *file)
{
	Elf_Data *tags = elf_getdata(elf_file_section(file, ".dynamic", NULL), NULL);
	GElf_Ehdr top;
	GElf_Dyn tag;

	if (!elf_file_section(file, ".text", NULL) || !gelf_getehdr(file->elf, &top))
		return false;
	for (int i = 0; gelf_getdyn(tags, i, &tag); i++)
		if (tag.d_tag == DT_DEBUG || (tag.d_tag == DT_FLAGS_1 && tag.d_un.d_val & DF_1_PIE))
			return true;
	return top.e_type == ET_EXEC;
}

bool elf_file_has_own_id(const struct elf_file *file)
{
	GElf_Shdr header;

	return file->id.size && (!elf_file_section(file, ".note.gnu.build-id", &header) ||
				 header.sh_flags & SHF_ALLOC);
}

uint64_t elf_file_section_base(const struct elf_file *file, size_t section)
{
	GElf_Shdr header;

	return file->is_relocatable && gelf_getshdr(elf_getscn(file->elf, section), &header) &&
			       header.sh_flags & SHF_ALLOC
		       ? (uint64_t)section << ELF_FILE_SECTION_SHIFT
		       : 0;
}

bool elf_file_shared_link(const struct elf_file *file, struct shared_link *out)
{
	struct cursor in = elf_file_bytes(file, ".gnu_debugaltlink", NULL);
	uint64_t size;

	*out = (struct shared_link){ .path = cursor_text(&in) };
	size = cursor_left(&in);
	if (!out->path) {
		in = elf_file_bytes(file, ".debug_sup", NULL);
		cursor_bytes(&in, 3); /* the version, and whether this is the shared file */
		out->path = cursor_text(&in);
		size = read_uleb(&in);
	}
	out->id.size = MIN(size, sizeof(out->id.bytes));
	cursor_copy(&in, out->id.bytes, out->id.size);
	return !in.failed;
}

static enum symbol_binding binding_of(const GElf_Sym *entry)
{
	switch (GELF_ST_BIND(entry->st_info)) {
	case STB_WEAK:
		return SYMBOL_WEAK;
	case STB_LOCAL:
		return SYMBOL_LOCAL;
	default:
		return SYMBOL_GLOBAL;
	}
}

static int add_symbol(const struct elf_file *file, const GElf_Shdr *table, const GElf_Sym *entry,
		      uint64_t number, struct symtab *out)
{
	unsigned int type = GELF_ST_TYPE(entry->st_info);
	uint64_t base = elf_file_section_base(file, entry->st_shndx);
	Elf *elf = file->elf;
	struct symbol symbol = {
		.start = base + entry->st_value,
		.end = base + entry->st_value + entry->st_size,
		.tag = number,
		.binding = binding_of(entry),
		.unsized = !entry->st_size,
	};
	GElf_Shdr home;

	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    entry->st_shndx == SHN_UNDEF)
		return 0;
	symbol.name = elf_strptr(elf, table->sh_link, entry->st_name);
	/* Arm marks runs of code and data with names such as $x. */
	if (!symbol.name || !symbol.name[0] || (type == STT_NOTYPE && symbol.name[0] == '$'))
		return 0;
	if (symbol.unsized) {
		/* In the dynamic table the next symbol may be many hidden functions away. */
		if (table->sh_type == SHT_DYNSYM ||
		    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &home) ||
		    !(home.sh_flags & SHF_EXECINSTR) || symbol.start < home.sh_addr)
			return 0;
		symbol.end = base + home.sh_addr + home.sh_size;
	}
	return symtab_add(out, symbol);
}

int elf_file_add_symbols(const struct elf_file *file, unsigned int section_type, struct symtab *out)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		Elf_Data *data;
		GElf_Sym entry;

		if (!gelf_getshdr(section, &header) || header.sh_type != section_type)
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; data && i < INT32_MAX && gelf_getsym(data, i, &entry); i++)
			if (add_symbol(file, &header, &entry, out->symbols.count, out))
				return -ENOMEM;
		break;
	}
	return 0;
}

int elf_file_add_variables(const struct elf_file *file, struct symtab *out)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		Elf_Data *data;
		GElf_Sym entry;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		data = elf_getdata(section, NULL);
		for (int i = 0; data && i < INT32_MAX && gelf_getsym(data, i, &entry); i++) {
			struct symbol symbol = {
				.start = entry.st_value,
				.end = entry.st_value + entry.st_size,
				.name = elf_strptr(file->elf, header.sh_link, entry.st_name),
				.binding = binding_of(&entry),
			};

			if (GELF_ST_TYPE(entry.st_info) == STT_OBJECT &&
			    entry.st_shndx != SHN_UNDEF && symbol.name && *symbol.name &&
			    symtab_add(out, symbol))
				return -ENOMEM;
		}
	}
	return 0;
}

bool elf_file_find_code(const struct elf_file *file, struct function_code *code)
{
	GElf_Ehdr file_header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;
		Elf_Data *data;
		uint64_t at;

		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		at = code->address - header.sh_addr -
		     elf_file_section_base(file, elf_ndxscn(section));
		if (at >= header.sh_size || !(data = elf_getdata(section, NULL)) || !data->d_buf ||
		    at >= data->d_size || code->size > data->d_size - at ||
		    !gelf_getehdr(file->elf, &file_header))
			continue;
		code->bytes = (const uint8_t *)data->d_buf + at;
		code->machine = file_header.e_machine;
		return true;
	}
	return false;
}

uint32_t elf_file_crc(const struct elf_file *file)
{
	size_t size;
	const char *bytes = elf_rawfile(file->elf, &size);

	return bytes ? crc32_z(0, (const Bytef *)bytes, size) : 0;
}
