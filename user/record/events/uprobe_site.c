// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/uprobe_site.h"

#include <inttypes.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/function.h"
#include "symbols/instruction.h"

#define LONGEST_FUNCTION (16 * MIB)
/* Enough for the opcode of a function's first instruction. */
#define OPCODE_BYTES 8

struct check {
	const struct uprobe_site *site;
	struct function_file file;
	struct function function;
	uint64_t file_offset;
	bool is_by_name;
	struct error *err;
};

struct place_name {
	char text[256];
};

bool uprobe_site_runs_here(unsigned int machine)
{
#if defined(__x86_64__)
	return machine == EM_X86_64 || machine == EM_386;
#else
	return machine == EM_AARCH64;
#endif
}

/* A file offset, spelled as the user spelled the site. */
static struct place_name name_of(const struct check *check, uint64_t file_offset)
{
	uint64_t offset = file_offset - check->function.file_offset;
	struct place_name name;

	if (!check->is_by_name)
		snprintf(name.text, sizeof(name.text), "0x%" PRIx64, file_offset);
	else if (offset)
		snprintf(name.text, sizeof(name.text), "%.200s+%" PRIu64, check->site->symbol,
			 offset);
	else
		snprintf(name.text, sizeof(name.text), "%.200s", check->site->symbol);
	return name;
}

static int refuse(const struct check *check, const char *reason)
{
	return error_set(check->err, -EINVAL, "cannot probe %s in %s: %s",
			 name_of(check, check->file_offset).text, check->site->path, reason);
}

static int refuse_unless_allowed(const struct check *check, const char *doubt)
{
	int ret;

	if (check->site->allows_unchecked)
		return 0;
	ret = refuse(check, doubt);
	error_hint(
		check->err,
		"--unchecked-probes sets it anyway; if the place is wrong, that harms every process that runs this file");
	return ret;
}

static int find_by_name(struct check *check)
{
	const struct uprobe_site *site = check->site;
	int ret = function_named(&check->file, site->symbol, &check->function);
	struct function inner;

	check->file_offset = check->function.file_offset + site->offset;
	if (ret == -ENOENT) {
		ret = error_set(check->err, -EINVAL, "%s has no function '%s'", site->path,
				site->symbol);
		error_hint(
			check->err,
			"`hytrace list uprobe:%s` shows its functions; for a stripped file, give 0xFILE_OFFSET",
			site->path);
	} else if (ret == -ENOTSUP) {
		ret = refuse(check, "it is an indirect function, chosen when the program starts");
		error_hint(
			check->err,
			"probe the variant that `hytrace report` shows, by name or as 0xFILE_OFFSET");
	} else if (!ret && check->function.size && site->offset >= check->function.size) {
		ret = refuse(check, "that is past the function's end");
		error_hint(check->err, "%s is %" PRIu64 " bytes long", site->symbol,
			   check->function.size);
	} else if (ret || function_at(&check->file, check->file_offset, &inner) == -EFAULT) {
		ret = refuse(check, "it is data, not code");
		error_hint(check->err, "-e mem:ADDRESS watches a variable");
	}
	return ret;
}

static int check_return(const struct check *check)
{
	int ret;

	if (check->file_offset != check->function.file_offset) {
		ret = refuse(check, "a return probe belongs at the start of a function");
		error_hint(check->err, "this one starts at %s",
			   name_of(check, check->function.file_offset).text);
		return ret;
	}
	if (!function_is_called(&check->file, &check->function)) {
		ret = refuse(check, "it is not entered by a call, so it has no return to probe");
		error_hint(check->err,
			   "use uprobe: there, or probe the function that it is part of");
		return ret;
	}
	if (function_is_go(&check->file, &check->function))
		return refuse_unless_allowed(
			check,
			"a Go program crashes if a stack grows while it holds a return probe");
	return 0;
}

static int refuse_inside(const struct check *check, struct instruction instruction)
{
	struct place_name before = name_of(check, check->function.file_offset + instruction.start);
	int ret = refuse(check, "that is inside an instruction");

	if (instruction.end < check->function.size)
		error_hint(check->err, "the nearest instructions start at %s and %s", before.text,
			   name_of(check, check->function.file_offset + instruction.end).text);
	else
		error_hint(check->err, "the nearest instruction starts at %s", before.text);
	return ret;
}

static int check_boundary(const struct check *check, const uint8_t *code, size_t offset)
{
	struct instruction instruction;
	int ret = instruction_find(check->file.header.e_machine, code, check->function.size, offset,
				   &instruction);
	char doubt[400];

	if (!ret)
		return instruction.start == offset ? 0 : refuse_inside(check, instruction);
	if (ret == -ENOMEM)
		return error_no_memory(check->err);
	if (ret == -ELIBACC)
		return refuse_unless_allowed(check, "libcapstone, which checks it, is missing");
	snprintf(doubt, sizeof(doubt), "it cannot be checked, since %s %s",
		 name_of(check, check->function.file_offset + instruction.start).text,
		 ret == -EILSEQ ? "is no instruction that libcapstone knows" : "may be data");
	return refuse_unless_allowed(check, doubt);
}

static int check_instruction(const struct check *check)
{
	size_t offset = check->file_offset - check->function.file_offset;
	size_t size = check->function.size ?: OPCODE_BYTES;
	const uint8_t *code;
	int ret;

	if (offset && (offset >= check->function.size || size > LONGEST_FUNCTION))
		return refuse_unless_allowed(
			check,
			"it cannot be checked, since the function's size is unknown or huge");
	size = offset ? size : MIN(size, (size_t)OPCODE_BYTES);
	code = function_code(&check->file, &check->function, size);
	if (!code)
		return refuse(check, "the file ends too soon");
	ret = offset ? check_boundary(check, code, offset) : 0;
	if (!ret &&
	    instruction_resembles_jump(check->file.header.e_machine, code + offset, size - offset))
		return refuse_unless_allowed(
			check, "many kernels take that AVX instruction for a jump, and skip it");
	return ret;
}

static int check_site(struct check *check)
{
	unsigned int machine = check->file.header.e_machine;
	int ret = check->is_by_name
			  ? find_by_name(check)
			  : function_at(&check->file, check->file_offset, &check->function);

	if (ret == -EFAULT) {
		ret = refuse(check, "there is no code at that offset");
		error_hint(check->err,
			   "it is an offset in the file, not an address; `objdump -dF` shows both");
		return ret;
	}
	if (ret == -ENOENT)
		ret = refuse_unless_allowed(
			check,
			"it cannot be checked, since no symbol or unwind table tells of a function there");
	else if (!ret)
		ret = (check->site->is_return ? check_return(check) : 0)
			      ?: check_instruction(check);
	/* An emulator that maps the file would find this machine's breakpoint in it. */
	if (!ret && !uprobe_site_runs_here(machine))
		return refuse(check, "the file is for another kind of CPU");
	return ret;
}

int uprobe_site_locate(const struct uprobe_site *site, int fd, uint64_t *out, struct error *err)
{
	struct check check = { .site = site, .err = err };
	char *end = "";
	int ret;

	check.is_by_name = !text_starts_with(site->symbol, "0x");
	if (!check.is_by_name)
		check.file_offset = strtoull(site->symbol, &end, 16);
	if (*end || __builtin_add_overflow(check.file_offset, site->offset, &check.file_offset))
		return error_set(err, -EINVAL, "cannot probe %s: '%s' is not a file offset",
				 site->path, site->symbol);
	if (!function_file_init(&check.file, fd))
		ret = check_site(&check);
	else if (check.is_by_name)
		ret = error_set(err, -EINVAL, "cannot probe %s: it is not an ELF file", site->path);
	else
		ret = refuse_unless_allowed(&check,
					    "it cannot be checked, since that is not an ELF file");
	function_file_deinit(&check.file);
	*out = check.file_offset;
	return ret;
}
