// SPDX-License-Identifier: GPL-2.0-or-later
#include "runtimes/runtime.h"

#include <sys/uio.h>

#include "base/text.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/python/python.h"

static const struct runtime *const runtimes[HY_LANGUAGES] = {
	[HY_PYTHON] = &python_runtime,
	[HY_JAVA] = &hotspot_runtime,
};

const struct runtime *runtime_of(uint64_t language)
{
	return language < HY_LANGUAGES ? runtimes[language] : NULL;
}

bool runtime_is_loop(const char *function)
{
	return python_is_loop(function);
}

bool runtime_is_plumbing(const char *function)
{
	return python_is_plumbing(function);
}

bool runtime_is_library(const char *path)
{
	/* An upgrade leaves " (deleted)" after the name. */
	for (size_t i = 0; i < HY_LANGUAGES; i++)
		if (runtimes[i]->library && text_starts_with(basename(path), runtimes[i]->library))
			return true;
	return false;
}

static void describe_segments(const struct elf_image *image, struct hy_runtime *description)
{
	size_t count = 0;

	for (size_t i = 0; i < image->segment_count && count < HY_RUNTIME_SEGMENTS; i++) {
		const GElf_Phdr *segment = &image->segments[i];

		if (segment->p_flags & PF_X)
			description->segments[count++] = (struct hy_code_segment){
				.end = segment->p_offset + segment->p_filesz,
				.shift = segment->p_vaddr - segment->p_offset,
			};
	}
}

void runtime_recognise(int fd, struct runtime_finding *out)
{
	struct elf_image image;
	bool is_elf;
	Elf *elf = NULL;

	/* Descriptions are compared as bytes. */
	memset(out, 0, sizeof(*out));
	is_elf = !elf_image_begin(fd, &elf) && !elf_image_init(&image, elf);
	for (size_t i = 0; is_elf && i < HY_LANGUAGES; i++) {
		if (!runtimes[i]->recognise(&image, out))
			continue;
		out->description.language = i;
		describe_segments(&image, &out->description);
		break;
	}
	elf_end(elf);
}

bool runtime_locate(int fd, uint64_t address, uint64_t offset, struct runtime_process *process)
{
	struct runtime_finding finding;

	runtime_recognise(fd, &finding);
	if (!finding.is_supported || !runtimes[finding.description.language]->meet)
		return false;
	process->description = finding.description;
	for (size_t i = 0; i < HY_RUNTIME_SEGMENTS; i++) {
		process->base = address - offset - finding.description.segments[i].shift;
		if (offset < finding.description.segments[i].end)
			return true;
	}
	return false;
}

bool runtime_peek(uint32_t tid, uint64_t address, void *out, size_t size)
{
	struct iovec here = { out, size }, there = { (void *)address, size };

	return process_vm_readv(tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}
