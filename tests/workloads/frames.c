// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: frames MODE [ARGUMENT]
 *
 * Makes a mark for each line of stdin, and answers "ok". It is built without frame pointers, and
 * the mode says what lies between frames_outer() and frames_leaf():
 *
 * - plain: nothing
 * - deep N: N calls of frames_deeper(), of 1 KiB each
 * - signal, altstack: a handler, on the same stack or another
 * - sort: qsort()
 * - aligned: a function that realigns its stack, and so finds its caller's through memory
 * - generated: code in anonymous memory
 * - vfork: a child that shares the stack
 * - library: frames_relay() of the library that the line names, which is closed again
 */
#include <alloca.h>
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>

#include "workload.h"

/* gcc would otherwise make copies under other names. clang makes none, and lacks the attribute. */
#if __has_attribute(noipa)
#define FRAME __attribute__((noipa))
#else
#define FRAME __attribute__((noinline))
#endif

static FRAME void frames_leaf(void)
{
	mark(0, 0);
}

static FRAME void frames_deeper(long depth)
{
	volatile char bulk[1024];

	bulk[0] = 0;
	if (depth > 1)
		frames_deeper(depth - 1);
	else
		frames_leaf();
	bulk[1] = bulk[0];
}

static FRAME void frames_handler(int signal)
{
	(void)signal;
	frames_leaf();
}

static FRAME int frames_compare(const void *a, const void *b)
{
	frames_leaf();
	return *(const char *)a - *(const char *)b;
}

static FRAME void frames_use(volatile char *a, volatile char *b)
{
	*a = *b = 0;
	frames_leaf();
}

static FRAME void frames_aligned(long size)
{
	_Alignas(256) volatile char aligned[256];

	frames_use(aligned, alloca(size));
}

/* Calls its argument, and keeps a frame pointer as a JIT's code does. */
static const unsigned char relay[] = {
#ifdef __x86_64__
	0x55, 0x48, 0x89, 0xe5, /* push %rbp; mov %rsp, %rbp */
	0xff, 0xd7, 0x5d, 0xc3, /* call *%rdi; pop %rbp; ret */
#else
	0xfd, 0x7b, 0xbf, 0xa9, 0xfd, 0x03, 0x00, 0x91, /* stp x29, x30, [sp, #-16]!; mov x29, sp */
	0x00, 0x00, 0x3f, 0xd6, 0xfd, 0x7b, 0xc1, 0xa8, /* blr x0; ldp x29, x30, [sp], #16 */
	0xc0, 0x03, 0x5f, 0xd6,				/* ret */
#endif
};

static void *generate(void)
{
	char *code = mmap(NULL, sizeof(relay), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(code != MAP_FAILED);
	memcpy(code, relay, sizeof(relay));
	__builtin___clear_cache(code, code + sizeof(relay));
	return code;
}

static FRAME void frames_vfork(void)
{
	/* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
	if (!vfork()) {
		frames_leaf(); /* NOLINT(clang-analyzer-unix.Vfork) */
		_exit(0);
	}
	wait(NULL);
}

static FRAME void frames_outer(const char *mode, long number, const char *line)
{
	typedef void relay_function(void (*)(void));
	char pair[2] = { 2, 1 };

	if (!strcmp(mode, "deep")) {
		frames_deeper(number);
	} else if (!strcmp(mode, "signal") || !strcmp(mode, "altstack")) {
		raise(SIGUSR1);
	} else if (!strcmp(mode, "sort")) {
		qsort(pair, 2, 1, frames_compare);
	} else if (!strcmp(mode, "aligned")) {
		frames_aligned(strlen(mode));
	} else if (!strcmp(mode, "generated")) {
		((relay_function *)generate())(frames_leaf);
	} else if (!strcmp(mode, "vfork")) {
		frames_vfork();
	} else if (!strcmp(mode, "library")) {
		static void *library;

		/* It stays open until the next line, so that its names can be read. */
		if (library)
			dlclose(library);
		CHECK(library = dlopen(line, RTLD_NOW));
		((relay_function *)dlsym(library, "frames_relay"))(frames_leaf);
	} else {
		frames_leaf();
	}
}

/* As programs do to get huge pages: all its code becomes anonymous memory, at the same address. */
static int move_code(struct dl_phdr_info *program, size_t size, void *context)
{
	const ElfW(Phdr) *code = program->dlpi_phdr;
	size_t page = getpagesize();
	char *start, *copy;

	(void)context;
	while (code->p_type != PT_LOAD || !(code->p_flags & PF_X))
		code++;
	start = (char *)program->dlpi_addr + code->p_vaddr / page * page;
	size = code->p_vaddr % page + code->p_memsz;
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	CHECK(copy != MAP_FAILED);
	memcpy(copy, start, size);
	CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
	CHECK(!mprotect(start, size, PROT_READ | PROT_EXEC));
	return 1;
}

int main(int argc, char **argv)
{
	static char other_stack[65536];
	struct sigaction action = { .sa_handler = frames_handler };
	char line[4096];

	CHECK(argc > 1);
	if (!strcmp(argv[1], "altstack")) {
		CHECK(!sigaltstack(
			&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL));
		action.sa_flags = SA_ONSTACK;
	}
	if (!strcmp(argv[1], "moved"))
		dl_iterate_phdr(move_code, NULL);
	sigaction(SIGUSR1, &action, NULL);
	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		*strchrnul(line, '\n') = '\0';
		frames_outer(argv[1], argc > 2 ? atol(argv[2]) : 0, line);
		puts("ok");
	}
	return 0;
}
