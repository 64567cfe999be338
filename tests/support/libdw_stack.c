// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/libdw_stack.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "support/test.h"

#define VDSO_FILE "vdso.so"

/* perf's number for each of DWARF's. */
#ifdef __x86_64__
static const int perf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
#define REGISTER_COUNT 17
#define PERF_NUMBER(dwarf) perf_numbers[dwarf]
#define PERF_SP 7
#define PERF_PC 8
#else
#define REGISTER_COUNT 32
#define PERF_NUMBER(dwarf) (dwarf)
#define PERF_SP 31
#define PERF_PC 32
#endif

struct module {
	const char *path;
	uint64_t bias;
};

struct traced_process {
	VEC(struct module) modules;
	Dwfl *dwfl; /* NULL until it is needed, and again when the modules have changed */
	const struct decoded_record *sample;
};

static void forget_dwfl(struct traced_process *process)
{
	dwfl_end(process->dwfl);
	process->dwfl = NULL;
}

void libdw_machine_deinit(struct libdw_machine *machine)
{
	u64map_for_each(slot, &machine->processes) {
		struct traced_process *process = slot->value;

		forget_dwfl(process);
		vec_deinit(&process->modules);
	}
	u64map_deinit_values(&machine->processes);
}

static struct traced_process *process_of(struct libdw_machine *machine, uint32_t pid)
{
	struct traced_process *process = u64map_get(&machine->processes, pid);

	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	assert_non_null(process);
	assert_int_equal(u64map_put(&machine->processes, pid, process), 0);
	return process;
}

/* Every 64-bit process has the same one. */
static const char *save_vdso(void)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (access(VDSO_FILE, F_OK))
		test_write_file(VDSO_FILE, vdso,
				vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);
	return VDSO_FILE;
}

static void add_module(struct traced_process *process, const struct decoded_record *record)
{
	const struct perf_record_mmap2 *map = (const void *)record->header;
	const char *path = strcmp(record->name, "[vdso]") ? record->name : save_vdso();
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	GElf_Phdr segment;

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
		struct module module = {
			.bias = map->start - map->offset + segment.p_offset - segment.p_vaddr,
		};

		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;
		module.path = test_format("%s", path);
		assert_int_equal(vec_push(&process->modules, module), 0);
		forget_dwfl(process);
		break;
	}
	elf_end(elf);
	if (fd >= 0)
		close(fd);
}

void libdw_machine_apply(struct libdw_machine *machine, const struct decoded_record *record)
{
	const struct perf_event_header *header = record->header;
	const struct perf_record_task *birth = (const void *)header;
	bool is_fork = header->type == PERF_RECORD_FORK && birth->pid != birth->ppid;
	struct traced_process *process = process_of(machine, record->pid);

	elf_version(EV_CURRENT);
	if (is_fork || header->type == PERF_RECORD_EXIT)
		forget_dwfl(process);
	if (is_fork) {
		const struct traced_process *parent = process_of(machine, birth->ppid);

		process->modules.count = 0;
		vec_for_each(module, &parent->modules)
			assert_int_equal(vec_push(&process->modules, *module), 0);
	}
	if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
		process->modules.count = 0;
		forget_dwfl(process);
	}
	if (header->type == PERF_RECORD_MMAP2 && !(header->misc & PERF_RECORD_MISC_MMAP_DATA))
		add_module(process, record);
}

static uint64_t register_of(const struct decoded_record *sample, int number)
{
	uint64_t before = sample->event->attr.sample_regs_user & ((1ULL << number) - 1);

	return sample->user_registers[__builtin_popcountll(before)];
}

static pid_t next_thread(Dwfl *dwfl, void *process, void **thread)
{
	if (*thread)
		return 0;
	*thread = process;
	return dwfl_pid(dwfl);
}

static bool read_memory(UNUSED Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *out, void *process)
{
	const struct decoded_record *sample = ((struct traced_process *)process)->sample;
	uint64_t at = address - register_of(sample, PERF_SP);

	if (at > sample->user_stack_size || sample->user_stack_size - at < sizeof(*out))
		return false;
	memcpy(out, (const char *)sample->user_stack + at, sizeof(*out));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *process)
{
	const struct decoded_record *sample = ((struct traced_process *)process)->sample;
	Dwarf_Word registers[REGISTER_COUNT];

	for (int i = 0; i < REGISTER_COUNT; i++)
		registers[i] = register_of(sample, PERF_NUMBER(i));
	dwfl_thread_state_register_pc(thread, register_of(sample, PERF_PC));
	return dwfl_thread_state_registers(thread, 0, REGISTER_COUNT, registers);
}

/* libdw's own search would ask debuginfod. */
static int find_no_debug_file(UNUSED Dwfl_Module *module, UNUSED void **data,
			      UNUSED const char *name, UNUSED Dwarf_Addr base,
			      UNUSED const char *file, UNUSED const char *link,
			      UNUSED GElf_Word crc, UNUSED char **found)
{
	return -1;
}

static bool attach(struct traced_process *process, pid_t pid)
{
	static const Dwfl_Callbacks finders = { .find_debuginfo = find_no_debug_file };
	static const Dwfl_Thread_Callbacks readers = {
		.next_thread = next_thread,
		.memory_read = read_memory,
		.set_initial_registers = set_registers,
	};

	process->dwfl = dwfl_begin(&finders);
	assert_non_null(process->dwfl);
	/* The latest first, since libdw refuses a module that overlaps another. */
	for (size_t i = process->modules.count; i--;) {
		const struct module *module = &process->modules.items[i];

		dwfl_report_elf(process->dwfl, module->path, module->path, -1, module->bias, true);
	}
	dwfl_report_end(process->dwfl, NULL, NULL);
	if (dwfl_attach_state(process->dwfl, NULL, pid, &readers, process))
		return true;
	forget_dwfl(process);
	return false;
}

/* libdw ends a stack in the same way at its root and at the end of the copy, so ask the file. */
static bool look_up_cfi(Dwfl *dwfl, uint64_t address, bool *is_root)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, address);
	Dwarf_Op room[3], *ops;
	Dwarf_Frame *frame;
	Dwarf_Addr bias = 0;
	Dwarf_CFI *cfi = module ? dwfl_module_eh_cfi(module, &bias) : NULL;
	size_t count;

	*is_root = false;
	if (!cfi || dwarf_cfi_addrframe(cfi, address - bias, &frame))
		return false;
	*is_root = !dwarf_frame_register(frame, dwarf_frame_info(frame, NULL, NULL, NULL), room,
					 &ops, &count) &&
		   !count && ops;
	free(frame);
	return true;
}

static int take_frame(Dwfl_Frame *state, void *context)
{
	Dwfl *dwfl = dwfl_thread_dwfl(dwfl_frame_thread(state));
	struct libdw_stack *stack = context;
	struct libdw_frame *frame = &stack->frames[stack->depth];

	if (!dwfl_frame_pc(state, &frame->pc, &frame->is_activation))
		return DWARF_CB_ABORT;
	frame->has_cfi = look_up_cfi(dwfl, frame->pc - !frame->is_activation, &stack->reaches_root);
	stack->depth++;
	return stack->reaches_root || stack->depth == HY_MAX_USER_FRAMES ? DWARF_CB_ABORT
									 : DWARF_CB_OK;
}

static int take_thread(Dwfl_Thread *thread, void *stack)
{
	dwfl_thread_getframes(thread, take_frame, stack);
	return DWARF_CB_ABORT;
}

void libdw_unwind(struct libdw_machine *machine, const struct decoded_record *sample,
		  struct libdw_stack *out)
{
	struct traced_process *process = process_of(machine, sample->pid);

	out->depth = 0;
	out->reaches_root = false;
	process->sample = sample;
	if (process->dwfl || attach(process, sample->pid))
		dwfl_getthreads(process->dwfl, take_thread, out);
}
