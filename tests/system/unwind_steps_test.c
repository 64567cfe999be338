// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Single-steps programs from their first instruction to their last, noting each call. At every step
 * the table, and the rule for a copied stack, must give the true caller or none.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/vec.h"
#include "support/table_rows.h"
#include "support/test.h"
#include "symbols/elf_file.h"
#include "symbols/unwind.h"
#include "symbols/unwind_table.h"

#ifdef __x86_64__

#define LONGEST_INSTRUCTION 15
#define CODE_SEGMENT_32 0x23
#define SP HY_REGISTER_SP

static const char program[] =
	"#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n"
	"static void handle(int number) { getppid(); }\n"
	"static int order(const void *a, const void *b) { return *(char *)a - *(char *)b; }\n"
	"__attribute__((noipa)) static int realigned(int size) {\n"
	"	_Alignas(64) char fixed[64]; char grown[size];\n"
	"	snprintf(fixed, 64, \"%d %s %.2f\", size, \"text\", 1.5); qsort(fixed, 9, 1, order);\n"
	"	return snprintf(grown, size, \"%s\", fixed); }\n"
	"int main(int argc, char **argv) {\n"
	"	if (sizeof(long) == 8) { signal(SIGUSR1, handle); raise(SIGUSR1); }\n"
	"	if (!vfork()) _exit(0);\n"
	"	return system(\"\") + !realigned(argc + 20); }\n";

/* Few machines have a 32-bit C library. */
static const char bare_program[] =
	"__attribute__((noipa)) static int leaf(char *a, char *b) { return *a = *b = 0; }\n"
	"__attribute__((noipa)) static int realigned(int size) {\n"
	"	_Alignas(64) char fixed[64]; char grown[size]; return 1 + leaf(fixed, grown); }\n"
	"void _start(void) { __asm__ volatile(\"int $0x80\" :: \"a\"(1), \"b\"(realigned(9) - 1)); }\n";

struct object {
	uint64_t start, end, offset;
	const struct hy_table *table;
	struct elf_file *file;
};

struct registers {
	uint64_t pc, values[16]; /* by DWARF number */
	bool is_whole;		 /* there are rules from here to the root */
};

struct stepper {
	pid_t pid;
	int memory;
	unsigned int word_size;
	VEC(struct object) objects;
	VEC(struct registers) callers;
	struct arena rules;
	unsigned int steps, whole, roots, signals;
};

static uint64_t word_at(const struct stepper *stepper, uint64_t address)
{
	uint64_t word = 0;

	assert_int_equal(pread(stepper->memory, &word, stepper->word_size, address),
			 stepper->word_size);
	return word;
}

static struct registers read_registers(struct stepper *stepper)
{
	struct user_regs_struct r;

	assert_int_equal(ptrace(PTRACE_GETREGS, stepper->pid, NULL, &r), 0);
	stepper->word_size = r.cs == CODE_SEGMENT_32 ? 4 : 8;
	return (struct registers){ .pc = r.rip,
				   .values = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp,
					       r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14,
					       r.r15 } };
}

/* The vDSO is copied out of the process, so that a 32-bit one is right too. */
static void load_object(const struct stepper *stepper, struct object *object, const char *path)
{
	size_t size = object->end - object->start;
	struct buf table = { 0 };
	AUTO_CLOSE int fd = -1;

	if (!strcmp(path, "[vdso]")) {
		char *image = test_keep(malloc(size));

		assert_int_equal(pread(stepper->memory, image, size, object->start), size);
		path = "vdso";
		test_write_file(path, image, size);
	}
	assert_int_equal(elf_file_load(path, &object->file), 0);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	assert_int_equal(unwind_table_compile(fd, 64 * MIB, &table), 0);
	object->table = test_keep(table.data);
}

static const struct object *object_at(struct stepper *stepper, uint64_t pc)
{
	struct object object = { 0 };
	char path[256];

	vec_for_each(known, &stepper->objects)
		if (pc >= known->start && pc < known->end)
			return known;
	for (char *line = strtok(run_ok("cat /proc/%d/maps", stepper->pid), "\n");
	     pc < object.start || pc >= object.end; line = strtok(NULL, "\n"))
		assert_true(line &&
			    sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %*s %*s %255s",
				   &object.start, &object.end, &object.offset, path) >= 3);
	load_object(stepper, &object, path);
	assert_int_equal(vec_push(&stepper->objects, object), 0);
	return &stepper->objects.items[stepper->objects.count - 1];
}

static void expect(const char *what, uint64_t found, uint64_t wanted, uint64_t offset,
		   const struct object *object)
{
	if (found != wanted)
		fail_msg("%s is %#" PRIx64 ", not %#" PRIx64 ", at offset %#" PRIx64
			 " of code of %" PRIu64 " KiB",
			 what, found, wanted, offset, (object->end - object->start) >> 10);
}

static void check_table(const struct stepper *stepper, const struct registers *now,
			const struct registers *caller, const struct object *object,
			uint64_t offset)
{
	const uint64_t wanted[] = { caller->pc, caller->values[HY_REGISTER_FP],
				    caller->values[HY_REGISTER_BASE] };
	struct hy_rule rule = table_rule_at(object->table, offset);
	uint64_t cfa;

	if (rule.kind != HY_RULE_PLAIN && rule.kind != HY_RULE_LOADED)
		return;
	cfa = now->values[rule.cfa_register] + rule.cfa_offset;
	if (rule.kind == HY_RULE_LOADED)
		cfa = word_at(stepper, cfa) + rule.loaded_offset;
	expect("the table's CFA", cfa, caller->values[SP], offset, object);
	for (size_t i = 0; i < HY_TRACKED; i++) {
		uint64_t base =
			rule.saved[i] == HY_SAVED_AT_CFA ? cfa : now->values[HY_REGISTER_FP];

		/* 32-bit code learns its address from functions that return it in ebx or ebp. */
		if (rule.saved[i] != HY_SAVED_LOST &&
		    (i == HY_TRACKED_RETURN || stepper->word_size == 8))
			expect(i ? "a register by the table" : "the table's return address",
			       rule.saved[i] == HY_SAVED_IN_REGISTER
				       ? now->values[rule.offsets[i]]
				       : word_at(stepper, base + rule.offsets[i]),
			       wanted[i], offset, object);
	}
}

static uint64_t address_of(const struct object *object, uint64_t offset)
{
	const struct elf_image *image = unwind_info_image(object->file->unwind);
	const GElf_Phdr *segment = image->segments;

	while (offset - segment->p_offset >= segment->p_filesz)
		segment++;
	return offset - segment->p_offset + segment->p_vaddr;
}

static void check(struct stepper *stepper, struct registers *now)
{
	static char stack[16 * KIB];
	const struct unwind_arch *arch = unwind_arch_find("x86_64");
	const struct object *object = object_at(stepper, now->pc);
	uint64_t offset = now->pc - object->start + object->offset;
	enum hy_rule_kind kind = table_rule_at(object->table, offset).kind;
	struct unwind_state state = {
		.arch = stepper->word_size == 4 ? unwind_arch_32_bit(arch) : arch,
		.pc = now->pc,
		.known = 0xffff,
		.stack = stack,
		.stack_start = now->values[SP],
		.stack_size =
			MAX(0, (int)pread(stepper->memory, stack, sizeof(stack), now->values[SP])),
	};
	const struct registers *caller;
	enum unwind_result result;

	memcpy(state.registers, now->values, sizeof(now->values));
	result = unwind_step(&state,
			     unwind_rule_compile(object->file->unwind, address_of(object, offset),
						 &stepper->rules));
	/* musl's loader gets there by a jump, from deep down. */
	if (address_of(object, offset) == unwind_info_image(object->file->unwind)->entry)
		stepper->callers.count = 0;
	stepper->steps++;
	now->is_whole = result == UNWIND_OUTERMOST ||
			(result == UNWIND_STEPPED && stepper->callers.count &&
			 stepper->callers.items[stepper->callers.count - 1].is_whole);
	stepper->whole += now->is_whole;
	stepper->roots += kind == HY_RULE_ROOT;
	stepper->signals += kind == HY_RULE_SIGNAL;
	expect("the lack of a rule", result == UNWIND_NO_RULE, kind == HY_RULE_NONE, offset,
	       object);
	expect("the root", result == UNWIND_OUTERMOST, kind == HY_RULE_ROOT, offset, object);
	if (result == UNWIND_OUTERMOST)
		expect("the depth at the root", stepper->callers.count, 0, offset, object);
	if (result != UNWIND_STEPPED)
		return;
	expect("having a caller", 1, stepper->callers.count > 0, offset, object);
	caller = &stepper->callers.items[stepper->callers.count - 1];
	expect("the return address", state.pc, caller->pc, offset, object);
	expect("the stack pointer", state.registers[SP], caller->values[SP], offset, object);
	check_table(stepper, now, caller, object, offset);
}

static void note_call(struct stepper *stepper, struct registers caller, uint64_t pc, uint64_t sp)
{
	caller.pc = pc;
	caller.values[SP] = sp;
	assert_int_equal(vec_push(&stepper->callers, caller), 0);
}

static void note_step(struct stepper *stepper, const struct registers *before,
		      const struct registers *now, bool was_signal)
{
	uint64_t sp = now->values[SP], top = word_at(stepper, sp);

	if (was_signal) {
		note_call(stepper, *before, before->pc, before->values[SP]);
		note_call(stepper, *before, top, sp + stepper->word_size);
	} else if (sp == before->values[SP] - stepper->word_size && top != now->pc &&
		   top > before->pc && top - before->pc <= LONGEST_INSTRUCTION &&
		   now->pc - before->pc > top - before->pc) {
		note_call(stepper, *before, top, before->values[SP]);
	} else if (stepper->callers.count) {
		const struct registers *caller =
			&stepper->callers.items[stepper->callers.count - 1];

		stepper->callers.count -= now->pc == caller->pc && sp >= caller->values[SP];
	}
}

static void step_through(unsigned int percent_whole, const char *source, const char *compiler)
{
	struct stepper stepper = { 0 };
	struct registers now, before;
	int status, pending = 0;

	test_write_file("p.c", source, strlen(source));
	run_ok("%s -O2 p.c -o p", compiler);
	stepper.pid = fork();
	if (!stepper.pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		_exit(execle("./p", "p", NULL, (char *[]){ NULL }));
	}
	assert_int_equal(waitpid(stepper.pid, &status, 0), stepper.pid);
	assert_int_equal(ptrace(PTRACE_SETOPTIONS, stepper.pid, NULL, PTRACE_O_EXITKILL), 0);
	stepper.memory = open(test_format("/proc/%d/mem", stepper.pid), O_RDONLY | O_CLOEXEC);
	for (now = read_registers(&stepper);;) {
		check(&stepper, &now);
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, stepper.pid, NULL, (long)pending), 0);
		assert_int_equal(waitpid(stepper.pid, &status, 0), stepper.pid);
		if (!WIFSTOPPED(status))
			break;
		before = now;
		now = read_registers(&stepper);
		note_step(&stepper, &before, &now, pending);
		pending = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
	}
	print_message("%s: %u of %u steps had a whole stack\n", compiler, stepper.whole,
		      stepper.steps);
	assert_int_equal(status, 0);
	assert_true(stepper.roots > 0);
	assert_int_equal(stepper.signals, stepper.word_size == 8 ? 2 : 0);
	vec_for_each(object, &stepper.objects)
		elf_file_free(object->file);
	vec_deinit(&stepper.objects);
	vec_deinit(&stepper.callers);
	arena_deinit(&stepper.rules);
	close(stepper.memory);
	assert_in_range(100 * stepper.whole / stepper.steps, percent_whole, 100);
}

static void stubs_of_gnu_ld(UNUSED void **state)
{
	step_through(100, program, "gcc -fuse-ld=bfd -Wl,-z,ibtplt,--no-ld-generated-unwind-info");
}

static void stubs_of_gold(UNUSED void **state)
{
	step_through(100, program, "gcc -fuse-ld=gold");
}

static void stubs_of_lld(UNUSED void **state)
{
	step_through(100, program, "gcc -fuse-ld=lld");
}

static void stubs_of_lld_with_ibt(UNUSED void **state)
{
	step_through(100, program, "gcc -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt");
}

static void stubs_of_mold(UNUSED void **state)
{
	step_through(100, program, "gcc -fuse-ld=mold");
}

static void a_static_program(UNUSED void **state)
{
	step_through(100, program, "gcc -static");
}

static void a_32_bit_program(UNUSED void **state)
{
	step_through(100, bare_program, "gcc -m32 -static -nostdlib");
}

static void musl(UNUSED void **state)
{
	step_through(90, program, "musl-gcc");
	step_through(90, program, "musl-gcc -static -s");
}

static void after_clone_only_the_parent_has_a_caller(UNUSED void **state)
{
	const uint64_t stack[] = { 0x1234 };
	AUTO(elf_file) *file = NULL;
	struct arena rules = { 0 };
	uint64_t address;

	test_write_file("p.c", program, strlen(program));
	run_ok("gcc -static p.c -o p");
	address = strtoull(
		run_ok("objdump --disassemble=__clone3 p | grep -A1 -m1 syscall | tail -1"), NULL,
		16);
	assert_int_equal(elf_file_load("p", &file), 0);
	for (uint64_t result = 0; result < 2; result++) {
		struct unwind_state thread = { .arch = unwind_arch_find("x86_64"),
					       .pc = address,
					       .registers = { result },
					       .known = 0xffff,
					       .stack = (const char *)stack,
					       .stack_size = sizeof(stack) };

		assert_int_equal(
			unwind_step(&thread, unwind_rule_compile(file->unwind, address, &rules)),
			result ? UNWIND_STEPPED : UNWIND_OUTERMOST);
		assert_int_equal(thread.pc, result ? stack[0] : address);
	}
	arena_deinit(&rules);
}

#else

static void stepping(UNUSED void **state)
{
	test_skip_without("x86 programs");
}

#endif

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
#ifdef __x86_64__
		TEST(stubs_of_gnu_ld),
		TEST(stubs_of_gold),
		TEST(stubs_of_lld),
		TEST(stubs_of_lld_with_ibt),
		TEST(stubs_of_mold),
		TEST(a_static_program),
		TEST(a_32_bit_program),
		TEST(musl),
		TEST(after_clone_only_the_parent_has_a_caller),
#else
		TEST(stepping),
#endif
	};

	return RUN_TESTS(tests, argc, argv);
}
