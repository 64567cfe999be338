// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/events/sample.h"

void sample_trim_stack(struct hy_sample *sample, const struct event *event)
{
	uint64_t *word = sample_period(sample, event) + 1, filled;

	word += 1 + *word; /* the call chain */
	if (event->attr.sample_type & PERF_SAMPLE_RAW)
		word += (sizeof(uint32_t) + *(uint32_t *)word) / sizeof(*word);
	word += 1 + (*word ? __builtin_popcountll(event->attr.sample_regs_user) : 0);
	if (!*word)
		return;
	filled = word[1 + *word / sizeof(*word)];
	filled -= filled % sizeof(*word);
	*word++ = filled;
	if (filled) {
		word += filled / sizeof(*word);
		*word++ = filled;
	}
	sample->size = (char *)word - (char *)sample;
}
