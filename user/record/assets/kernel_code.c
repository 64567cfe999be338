// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/assets/kernel_code.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/io.h"
#include "perfdata/synth.h"
#include "sys/perf_event.h"

#define MAX_BPF_FUNCTIONS 256

static const struct synth_trailer kernel_trailer = { .id = 1 };

const void *kernel_code_vdso(size_t *size)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	*size = header ? header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) : 0;
	return header;
}

void kernel_code_vdso_id(struct build_id *out)
{
	size_t size;
	const char *image = kernel_code_vdso(&size);
	const Elf64_Ehdr *header = (const void *)image;

	for (size_t i = 0; image && i < header->e_phnum; i++) {
		const Elf64_Phdr *segment = (const Elf64_Phdr *)(image + header->e_phoff) + i;

		if (segment->p_type == PT_NOTE &&
		    !build_id_from_notes(image + segment->p_offset, segment->p_filesz, out))
			return;
	}
	*out = (struct build_id){ 0 };
}

/* `ending` is the end of the symbol's line, such as " _text\n". */
static uint64_t address_of(const struct buf *symbols, const char *ending)
{
	const char *line = strstr(buf_text(symbols), ending);

	while (line && line > symbols->data && line[-1] != '\n')
		line--;
	return line ? strtoull(line, NULL, 16) : 0;
}

void kernel_code_read_symbols(struct notes *notes, struct buf *out)
{
	if (!io_read_file(AT_FDCWD, "/proc/kallsyms", GIB, out) && address_of(out, " _stext\n"))
		return;
	buf_deinit(out);
	notes_add(
		notes,
		"kernel addresses are hidden, so kernel frames will have no names; kernel.kptr_restrict is %ld, and at 0 or 1 CAP_SYSLOG shows them",
		perf_event_sysctl("kptr_restrict", 0));
}

static void add_map(struct buf *out, const char *name, uint64_t start, uint64_t length,
		    uint64_t offset)
{
	struct perf_record_mmap record = {
		{ PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, 0 }, -1, 0, start, length, offset,
	};

	synth_record(out, &record, sizeof(record), name, &kernel_trailer);
}

void kernel_code_add_modules(const struct kernel_modules *modules, struct buf *out)
{
	vec_for_each(module, &modules->list)
		add_map(out, module->label, module->start, module->size, 0);
}

void kernel_code_add_maps(const struct buf *symbols, struct buf *out)
{
	uint64_t text = address_of(symbols, " _text\n"), end = address_of(symbols, " _etext\n");
	uint64_t start = text ?: address_of(symbols, " _stext\n");

	if (!start || end <= start)
		return;
	add_map(out, text ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext", start,
		end - start, start);
}

/* NULL if the program's BTF does not name it. */
static const char *function_name(const struct btf *btf, const struct bpf_func_info *function)
{
	const struct btf_type *type = btf__type_by_id(btf, function->type_id);

	return type ? btf__name_by_offset(btf, type->name_off) : NULL;
}

static void add_bpf_program(int fd, struct buf *out)
{
	uint64_t addresses[MAX_BPF_FUNCTIONS] = { 0 };
	uint32_t lengths[MAX_BPF_FUNCTIONS] = { 0 };
	uint8_t tags[MAX_BPF_FUNCTIONS][BPF_TAG_SIZE] = { 0 };
	struct bpf_func_info functions[MAX_BPF_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = {
		.nr_jited_ksyms = MAX_BPF_FUNCTIONS,
		.jited_ksyms = (uintptr_t)addresses,
		.nr_jited_func_lens = MAX_BPF_FUNCTIONS,
		.jited_func_lens = (uintptr_t)lengths,
		.nr_prog_tags = MAX_BPF_FUNCTIONS,
		.prog_tags = (uintptr_t)tags,
		.nr_func_info = MAX_BPF_FUNCTIONS,
		.func_info = (uintptr_t)functions,
		.func_info_rec_size = sizeof(*functions),
	};
	struct btf *btf;

	if (bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }))
		return;
	btf = info.btf_id ? btf__load_from_kernel_by_id(info.btf_id) : NULL;
	for (uint32_t i = 0; i < MIN(info.nr_jited_ksyms, MAX_BPF_FUNCTIONS) && addresses[i]; i++) {
		const char *function =
			btf && i < info.nr_func_info ? function_name(btf, &functions[i]) : NULL;
		struct perf_record_ksymbol record = {
			{ PERF_RECORD_KSYMBOL, 0, 0 },
			addresses[i],
			lengths[i],
			PERF_RECORD_KSYMBOL_TYPE_BPF,
			0,
		};
		char name[256];
		uint64_t tag;

		/* As the kernel names them. */
		if (!function)
			function = i ? "F" : info.name;
		memcpy(&tag, tags[i], sizeof(tag));
		snprintf(name, sizeof(name), "bpf_prog_%016" PRIx64 "%s%s", be64toh(tag),
			 *function ? "_" : "", function);
		synth_record(out, &record, sizeof(record), name, &kernel_trailer);
	}
	btf__free(btf);
}

void kernel_code_add_bpf(struct buf *out)
{
	for (uint32_t id = 0; !bpf_prog_get_next_id(id, &id);) {
		AUTO_CLOSE int fd = bpf_prog_get_fd_by_id(id);

		if (fd >= 0)
			add_bpf_program(fd, out);
	}
}
