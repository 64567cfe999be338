// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Threads that come and go on command. Each line on stdin is answered with "ok".
 *
 * - alpha NAME, beta NAME: start a thread of that name, busy in troupe_alpha or troupe_beta
 * - jit NAME: the same in generated code, which is added to the JIT map as NAME
 * - stop: end the thread that started last
 * - mark: make the next mark
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "workload.h"

#define MOST_ACTORS 16

static struct actor {
	pthread_t thread;
	char name[16];
	void (*act)(long count);
	atomic_bool stop_asked;
} actors[MOST_ACTORS];

static NOINLINE void troupe_alpha(long count)
{
	for (volatile long i = 0; i < count; i++)
		;
}

static NOINLINE void troupe_beta(long count)
{
	for (volatile long i = count; i > 0; i--)
		;
}

static void *perform(void *argument)
{
	struct actor *actor = &actors[(long)argument];

	prctl(PR_SET_NAME, actor->name);
	while (!actor->stop_asked) {
		actor->act(1000000);
		usleep(2000);
	}
	return NULL;
}

/* Always at one address, as a JIT that reuses its memory would have it. */
static void *generate(const char *name, const char *map_path)
{
#ifdef __x86_64__
	static const unsigned char count_down[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#else
	static const unsigned int count_down[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif
	FILE *map = fopen(map_path, "a");
	static char *code;

	if (!code)
		code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(map && code != MAP_FAILED);
	memcpy(code, count_down, sizeof(count_down));
	__builtin___clear_cache(code, code + sizeof(count_down));
	fprintf(map, "%lx %zx %s\n", (unsigned long)code, sizeof(count_down), name);
	fclose(map);
	return code;
}

int main(void)
{
	char line[256], map_path[48];
	long count = 0, marks = 0;

	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	setlinebuf(stdout);
	for (puts("ready"); fgets(line, sizeof(line), stdin); puts("ok")) {
		char *name = line, *verb;

		line[strcspn(line, "\n")] = '\0';
		verb = strsep(&name, " ");
		if (!strcmp(verb, "mark")) {
			mark(0, marks++);
		} else if (!strcmp(verb, "stop")) {
			CHECK(count);
			actors[--count].stop_asked = true;
			pthread_join(actors[count].thread, NULL);
		} else {
			CHECK(name && count < MOST_ACTORS);
			actors[count] =
				(struct actor){ .act = strcmp(verb, "alpha") ? troupe_beta
									     : troupe_alpha };
			if (!strcmp(verb, "jit"))
				actors[count].act = generate(name, map_path);
			snprintf(actors[count].name, sizeof(actors[count].name), "%s", name);
			actors[count].thread = start_thread(perform, count);
			count++;
		}
	}
	unlink(map_path);
	return 0;
}
