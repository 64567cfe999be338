// SPDX-License-Identifier: GPL-2.0-or-later
/* Unwind tables of real files, with libdw as the second opinion. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "support/table_rows.h"
#include "support/test.h"
#include "symbols/elf_file.h"
#include "symbols/unwind_table.h"

#define LIMIT (64 * MIB)
#define PROGRAM "echo 'int puts(const char *); int main(void) { return 1 + puts(\"\"); }' >p.c"

struct opinion {
	Dwarf_CFI *cfi;
	struct elf_image image;
	/* The table was made without sight of the CFI, and may say the same in other words. */
	bool is_blind;
	unsigned int agreed, missing, wrong;
};

static const struct hy_table *compile(const char *path)
{
	AUTO(elf_file) *file = NULL;
	struct buf table = { 0 };

	assert_int_equal(elf_file_open(path, &file), 0);
	assert_int_equal(unwind_table_compile_elf(file->elf, LIMIT, &table), 0);
	assert_int_equal(((struct hy_table *)table.data)->size, table.size);
	return test_keep(table.data);
}

static char *find(const char *command)
{
	return strtok(run_ok("realpath $(%s)", command), "\n");
}

static unsigned int register_of(const struct opinion *opinion, const Dwarf_Op *op)
{
	return frame_abi_register(opinion->image.abi,
				  op->atom == DW_OP_bregx || op->atom == DW_OP_regx
					  ? op->number
					  : op->atom - DW_OP_breg0 + 0U);
}

static int64_t offset_of(const Dwarf_Op *op)
{
	return (int64_t)(op->atom == DW_OP_bregx ? op->number2 : op->number);
}

static bool agrees_on_cfa(const struct opinion *opinion, Dwarf_Frame *frame, uint64_t address,
			  struct hy_rule rule)
{
	const struct frame_abi *abi = opinion->image.abi;
	int64_t offset;
	Dwarf_Op *ops;
	size_t count;

	assert_int_equal(dwarf_frame_cfa(frame, &ops, &count), 0);
	offset = offset_of(ops);
	if (opinion->is_blind &&
	    (count > 1 || (rule.cfa_register == abi->fp && register_of(opinion, ops) != abi->fp)))
		return count != 9 ||
		       rule.cfa_offset == offset + (address % 16 >= ops[4].atom - DW_OP_lit0 + 0U
							    ? abi->word_size
							    : 0);
	if (count == 9) /* a PLT */
		offset += address % 16 >= ops[4].atom - DW_OP_lit0 + 0U ? abi->word_size : 0;
	return rule.kind == (count == 2 || count == 3 ? HY_RULE_LOADED : HY_RULE_PLAIN) &&
	       rule.cfa_register == register_of(opinion, ops) && rule.cfa_offset == offset &&
	       rule.loaded_offset == (count == 3 ? (int64_t)ops[2].number : 0);
}

static bool agrees_on_register(const struct opinion *opinion, Dwarf_Frame *frame,
			       unsigned int number, enum hy_saved saved, int offset)
{
	Dwarf_Op room[3], *ops;
	unsigned int column = 0;
	size_t count;

	while (frame_abi_register(opinion->image.abi, column) != number)
		column++;
	assert_int_equal(dwarf_frame_register(frame, column, room, &ops, &count), 0);
	/* Between its saving and its change, and once it is back, a register is in two places. */
	if (opinion->is_blind &&
	    (!count || saved != HY_SAVED_AT_CFA || ops[count - 1].atom != DW_OP_plus_uconst))
		return true;
	/* libdw takes some preserved registers to be undefined from the start. */
	if (!count)
		return saved == HY_SAVED_LOST
			       ? ops != NULL
			       : saved == HY_SAVED_IN_REGISTER && offset == (int)number;
	if (ops[count - 1].atom == DW_OP_regx)
		return saved == HY_SAVED_IN_REGISTER && offset == (int)register_of(opinion, ops);
	if (ops[count - 1].atom == DW_OP_plus_uconst || ops[count - 1].atom == DW_OP_call_frame_cfa)
		return saved == HY_SAVED_AT_CFA &&
		       offset == (count > 1 ? (int64_t)ops[1].number : 0);
	/* See leave_realigned_frame(). */
	return saved == HY_SAVED_LOST ||
	       (saved == HY_SAVED_AT_FP && offset == offset_of(&ops[count - 1]));
}

static bool agrees(const struct opinion *opinion, Dwarf_Frame *frame, uint64_t address,
		   struct hy_rule rule)
{
	const struct frame_abi *abi = opinion->image.abi;
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	const unsigned int numbers[] = { frame_abi_register(abi, return_column), abi->fp,
					 abi->base };
	Dwarf_Op room[3], *ops;
	size_t count;

	assert_int_equal(dwarf_frame_register(frame, return_column, room, &ops, &count), 0);
	if (rule.kind == HY_RULE_ROOT)
		return (!count && ops) || address - opinion->image.entry < 64;
	if (rule.kind == HY_RULE_SIGNAL || is_signal)
		return is_signal &&
		       rule.kind == (abi->word_size == 8 ? HY_RULE_SIGNAL : HY_RULE_COMPLEX);
	for (size_t i = 0; i < HY_TRACKED; i++)
		if (!agrees_on_register(opinion, frame, numbers[i], rule.saved[i], rule.offsets[i]))
			return false;
	return agrees_on_cfa(opinion, frame, address, rule);
}

/* Returns where libdw's row ends, or else the next address. */
static uint64_t compare_at(struct opinion *opinion, const struct hy_table *table,
			   const GElf_Phdr *segment, uint64_t address)
{
	Dwarf_Addr end = address + 1;
	Dwarf_Frame *frame;
	struct hy_rule last = { 0 };

	if (dwarf_cfi_addrframe(opinion->cfi, address, &frame))
		return end;
	dwarf_frame_info(frame, NULL, &end, NULL);
	for (uint64_t at = address; at < end; at++) {
		struct hy_rule rule =
			table_rule_at(table, at - segment->p_vaddr + segment->p_offset);

		if (at > address && !memcmp(&rule, &last, sizeof(rule)))
			continue;
		last = rule;
		if (rule.kind == HY_RULE_NONE || rule.kind == HY_RULE_COMPLEX)
			opinion->missing++;
		else if (agrees(opinion, frame, at, rule))
			opinion->agreed++;
		else if (opinion->wrong++ < 20)
			print_message("libdw differs at %#" PRIx64 "\n", at);
	}
	free(frame);
	return MAX(end, address + 1);
}

static struct opinion compare(const char *path, const char *table_from, bool is_blind)
{
	const struct hy_table *table = compile(table_from);
	struct opinion opinion = { .is_blind = is_blind };
	AUTO(elf_file) *file = NULL;

	assert_int_equal(elf_file_open(path, &file), 0);
	assert_int_equal(elf_image_init(&opinion.image, file->elf), 0);
	assert_int_equal(table->word_size, opinion.image.abi->word_size);
	opinion.cfi = dwarf_getcfi_elf(file->elf);
	for (size_t i = 0; i < opinion.image.segment_count; i++) {
		const GElf_Phdr *segment = &opinion.image.segments[i];

		for (uint64_t at = segment->p_vaddr;
		     segment->p_flags & PF_X && at < segment->p_vaddr + segment->p_filesz;)
			at = compare_at(&opinion, table, segment, at);
	}
	dwarf_cfi_end(opinion.cfi);
	print_message("%s: %u rows agree, %u differ, %u have no simple rule\n", path,
		      opinion.agreed, opinion.wrong, opinion.missing);
	return opinion;
}

/* The few that are left are longjmp, setcontext and their like. */
static void assert_all_agree(const char *path, const char *table_from)
{
	struct opinion opinion = compare(path, table_from, false);

	assert_int_equal(opinion.wrong, 0);
	assert_true(opinion.agreed > 1000);
	assert_in_range(opinion.missing, 0, 40);
}

static void every_row_is_as_libdw_has_it(UNUSED void **state)
{
	const char *paths[] = {
		find("gcc -print-file-name=libc.so.6"),
		find("readelf -p .interp /bin/sh | grep -o '/.*'"),
		find("echo /usr/bin/python3"),
		find("aarch64-linux-gnu-gcc -print-file-name=libc.so.6 || echo static"),
		find("ls /usr/lib32/libc.so.6 || echo static"),
		"static",
	};

	run_ok(PROGRAM " && gcc -O2 -static -Wl,--eh-frame-hdr p.c -o static");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_all_agree(paths[i], paths[i]);
}

static void section_headers_are_not_needed(UNUSED void **state)
{
	const char *libc = find("gcc -print-file-name=libc.so.6");
	AUTO_CLOSE int fd = -1;

	run_ok("cp %s bare", libc);
	fd = open("bare", O_WRONLY | O_CLOEXEC);
	assert_int_equal(pwrite(fd, &(uint64_t){ 0 }, 8, offsetof(Elf64_Ehdr, e_shoff)), 8);
	assert_int_equal(pwrite(fd, &(uint32_t){ 0 }, 4, offsetof(Elf64_Ehdr, e_shnum)), 4);
	assert_all_agree(libc, "bare");
}

static void assert_proofs_agree(const char *tools, const char *path)
{
	struct opinion opinion;

	run_ok("%sobjcopy --dump-section .eh_frame=frames %s blind && head -c $(wc -c <frames) /dev/zero >zeros &&"
	       "%sobjcopy --update-section .eh_frame=zeros %s blind",
	       tools, path, tools, path);
	opinion = compare(path, "blind", true);
	assert_true(opinion.agreed > 2000);
	/* Hand-written CFI is itself wrong here and there. */
	assert_in_range(opinion.wrong, 0, opinion.agreed / 200);
}

static void what_is_proved_from_code_is_what_its_cfi_says(UNUSED void **state)
{
	assert_proofs_agree("", find("readelf -p .interp /bin/sh | grep -o '/.*'"));
	assert_proofs_agree("", find("echo /bin/sh"));
	assert_proofs_agree("", find("gcc -print-file-name=libc.so.6"));
	if (!run("command -v aarch64-linux-gnu-gcc").status)
		assert_proofs_agree("aarch64-linux-gnu-",
				    find("aarch64-linux-gnu-gcc -print-file-name=libc.so.6"));
}

/* Of the bytes of a function, whether any has each kind of rule. */
static unsigned int *kinds_in(const char *path, const char *function)
{
	unsigned int *counts = test_keep(calloc(HY_RULE_GO_SWITCH + 1, sizeof(*counts)));
	const struct hy_table *table = compile(path);
	AUTO(elf_file) *file = NULL;
	const GElf_Phdr *segment;
	struct elf_image image;
	uint64_t start, size;

	assert_int_equal(sscanf(run_ok("nm -S %s | grep -E ' %s(.abi0)?$' | sort -k4 | tail -1",
				       path, function),
				"%" SCNx64 " %" SCNx64, &start, &size),
			 2);
	assert_int_equal(elf_file_open(path, &file), 0);
	assert_int_equal(elf_image_init(&image, file->elf), 0);
	segment = elf_image_code_segment(&image, start);
	for (uint64_t at = start; at < start + size; at++)
		counts[table_rule_at(table, at - segment->p_vaddr + segment->p_offset).kind] = 1;
	return counts;
}

static void assert_only(const char *path, const char *function, enum hy_rule_kind kind)
{
	const unsigned int *kinds = kinds_in(path, function);

	for (unsigned int i = 0; i <= HY_RULE_GO_SWITCH; i++)
		if (kinds[i] != (i == kind))
			fail_msg("%s in %s %s rules of kind %u", function, path,
				 kinds[i] ? "has" : "lacks", i);
}

static void debug_frame_serves_also_when_compressed(UNUSED void **state)
{
	/* It never returns and nothing calls it, so nothing else can give it a rule. */
	run_ok("echo 'void abort(void); void stuck(void) { abort(); }' >p.c && for i in $(seq 50); do echo \"void f$i(void) {}\"; done >>p.c &&"
	       "gcc -g -O1 -shared -fno-asynchronous-unwind-tables -fno-unwind-tables p.c -o plain &&"
	       "objcopy --compress-debug-sections=zlib plain packed && objcopy -g plain none &&"
	       "readelf -SW packed | grep 'debug_frame.* C '");
	assert_only("plain", "stuck", HY_RULE_PLAIN);
	assert_only("packed", "stuck", HY_RULE_PLAIN);
	assert_only("none", "stuck", HY_RULE_NONE);
}

static void go_has_roots_and_no_guess_across_a_switch_of_stacks(UNUSED void **state)
{
	static const char *const builds[] = { "GOARCH=amd64 go build", "GOARCH=arm64 go build",
					      "go build -buildmode=pie" };

	run_ok("echo 'package main; func main() { println() }' >p.go");
	for (size_t i = 0; i < ARRAY_SIZE(builds); i++) {
		run_ok("GOCACHE=%s/go-cache %s -ldflags=-w -o p p.go", test_built("."), builds[i]);
		assert_only("p", "main.main", HY_RULE_PLAIN);
		assert_only("p", "runtime.goexit", HY_RULE_ROOT);
		assert_only("p", "runtime.mcall", HY_RULE_ROOT);
		assert_only("p", "runtime.rt0_go", HY_RULE_ROOT);
		if (strstr(builds[i], "arm64")) {
			assert_only("p", "runtime.morestack", HY_RULE_NONE);
			assert_only("p", "runtime.asmcgocall", HY_RULE_NONE);
		} else {
			assert_true(kinds_in("p", "runtime.morestack")[HY_RULE_GO_SWITCH]);
			assert_true(kinds_in("p", "runtime.asmcgocall")[HY_RULE_GO_SWITCH]);
		}
		/* It calls the vDSO on another stack, but keeps its frame pointer. */
		if (strstr(builds[i], "amd64"))
			assert_true(kinds_in("p", "runtime.nanotime1")[HY_RULE_PLAIN]);
	}
}

static void arm64_has_stubs_and_a_signal_trampoline(UNUSED void **state)
{
	const struct hy_table *table;
	struct hy_rule rule;
	uint64_t plt;

	run_ok("echo '.globl back; nop; back: mov x8, #139; svc #0; .size back, 8; bl puts' >p.s &&"
	       "clang --target=aarch64-linux-gnu -fuse-ld=lld -shared -nostdlib p.s -o p");
	assert_only("p", "back", HY_RULE_SIGNAL);
	table = compile("p");
	plt = strtoull(run_ok("readelf -SW p | sed -n 's/.* .plt *PROGBITS *[0-9a-f]* //p'"), NULL,
		       16);
	/* The header pushes the link register, and the stub after it does not. */
	rule = table_rule_at(table, plt + 4);
	assert_true(rule.kind == HY_RULE_PLAIN && rule.cfa_offset == 16);
	assert_true(rule.saved[HY_TRACKED_RETURN] == HY_SAVED_AT_CFA &&
		    rule.offsets[HY_TRACKED_RETURN] == -8);
	rule = table_rule_at(table, plt + 44);
	assert_true(rule.kind == HY_RULE_PLAIN && rule.cfa_offset == 0);
	assert_true(rule.saved[HY_TRACKED_RETURN] == HY_SAVED_IN_REGISTER &&
		    rule.offsets[HY_TRACKED_RETURN] == 30);
}

static int compile_fd(const char *path, size_t limit)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_BUF table = { 0 };

	return unwind_table_compile(fd, limit, &table);
}

static void limits_and_foreign_files_are_refused(UNUSED void **state)
{
	AUTO_BUF vdso = { 0 };

	run_ok("seq 100 >text; head -c 3000 /bin/sh >cut; echo 'int x;' >p.c; clang --target=riscv64 -c p.c");
	assert_int_equal(compile_fd("/bin/sh", LIMIT), 0);
	assert_int_equal(compile_fd("/bin/sh", 1000), -EFBIG);
	assert_int_equal(compile_fd("text", LIMIT), -ENOEXEC);
	assert_int_equal(compile_fd("p.o", LIMIT), -ENOEXEC);
	assert_int_equal(compile_fd("cut", 100), 0);
	assert_int_equal(unwind_table_compile_vdso(LIMIT, &vdso), 0);
	assert_true(((struct hy_table *)vdso.data)->page_count > 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(every_row_is_as_libdw_has_it),
		TEST(section_headers_are_not_needed),
		TEST(what_is_proved_from_code_is_what_its_cfi_says),
		TEST(debug_frame_serves_also_when_compressed),
		TEST(go_has_roots_and_no_guess_across_a_switch_of_stacks),
		TEST(arm64_has_stubs_and_a_signal_trampoline),
		TEST(limits_and_foreign_files_are_refused),
	};

	return RUN_TESTS(tests, argc, argv);
}
