// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Formats, sorts and parses numbers, so that its stacks pass through inlined functions both here
 * and in the C library. usage: inlined MS, of CPU time
 */
#include "workload.h"

#define INLINE inline __attribute__((always_inline))
#define WORDS 2000

static volatile double sink;

static INLINE unsigned long scramble(unsigned long value)
{
	value *= 0x9e3779b97f4a7c15UL;
	return value ^ value >> 29;
}

static INLINE unsigned long hash_word(const char *word)
{
	unsigned long hash = 0;

	while (*word)
		hash = scramble(hash + *word++);
	return hash;
}

static int compare_words(const void *left, const void *right)
{
	const char *a = *(char *const *)left, *b = *(char *const *)right;

	return (int)(hash_word(a) % 64) - (int)(hash_word(b) % 64) ?: strcmp(a, b);
}

static INLINE void make_words(char **words, unsigned long seed)
{
	for (int i = 0; i < WORDS; i++)
		CHECK(asprintf(&words[i], "%g", (double)scramble(seed + i) / 7) > 0);
}

static INLINE void consume_words(char **words)
{
	for (int i = 0; i < WORDS; i++) {
		sink += strtod(words[i], NULL);
		free(words[i]);
	}
}

static NOINLINE void run_round(unsigned long seed)
{
	static char *words[WORDS];

	make_words(words, seed);
	qsort(words, WORDS, sizeof(*words), compare_words);
	consume_words(words);
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	for (unsigned long seed = 0; thread_cpu_ns() < atol(argv[1]) * 1000000; seed += WORDS)
		run_round(seed);
	return 0;
}
