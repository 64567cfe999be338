// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/sample.h"

/* Among the registers that bpf/arch.h stores. */
#if defined(__x86_64__)
#define SP_INDEX 7
#elif defined(__aarch64__)
#define SP_INDEX 31
#endif

void sample_trim_stack(struct hy_sample *sample, const struct event *event, uint64_t stack_top)
{
	uint64_t *word = sample_period(sample, event) + 1, filled, sp;

	word += 1 + *word; /* the call chain */
	if (event->attr.sample_type & PERF_SAMPLE_RAW)
		word += (sizeof(uint32_t) + *(uint32_t *)word) / sizeof(*word);
	sp = *word ? word[1 + SP_INDEX] : 0;
	word += 1 + (*word ? __builtin_popcountll(event->attr.sample_regs_user) : 0);
	if (!*word)
		return;
	filled = hy_stack_in_use(sp, stack_top, word[1 + *word / sizeof(*word)]);
	filled -= filled % sizeof(*word);
	*word++ = filled;
	if (filled) {
		word += filled / sizeof(*word);
		*word++ = filled;
	}
	sample->size = (char *)word - (char *)sample;
}
