// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: load_libraries NAME...
 *
 * Loads each ./NAME.so in turn, prints the address of its function NAME, calls it and unloads it.
 * Then it spends some time in the vDSO.
 */
#include <dlfcn.h>

#include "workload.h"

int main(int argc, char **argv)
{
	struct timespec resolution;
	long long end_ns;

	for (int i = 1; i < argc; i++) {
		void (*function)(void);
		char path[256];
		void *library;

		snprintf(path, sizeof(path), "./%s.so", argv[i]);
		library = dlopen(path, RTLD_NOW);
		CHECK(library);
		function = dlsym(library, argv[i]);
		CHECK(function);
		printf("%p\n", (void *)function);
		function();
		dlclose(library);
	}
	for (end_ns = thread_cpu_ns() + 100000000; thread_cpu_ns() < end_ns;)
		for (int i = 0; i < 10000; i++)
			clock_getres(CLOCK_MONOTONIC, &resolution);
	return 0;
}
