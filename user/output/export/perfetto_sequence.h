/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One sequence of Perfetto packets. Names and stacks are interned for each sequence: a packet
 * refers to them by ids, which it or an earlier one defines. Failures stick in the writer.
 */
#pragma once

#include "analysis/machine/event.h"
#include "base/intern.h"
#include "base/writer.h"
#include "output/export/perfetto_fields.h"
#include "output/encode/protobuf.h"

struct perfetto_sequence {
	struct writer *out;
	uint32_t number; /* 0 until it is started */
	struct intern ids;
	uint64_t last_id;
	size_t remembered_bytes;
	struct buf definitions; /* for the next packet to carry */
	struct buf key, packet;
};

/* number is unique and not 0. defaults is a TracePacketDefaults. */
void perfetto_sequence_start(struct perfetto_sequence *sequence, struct writer *out,
			     uint32_t number, const struct buf *defaults);
void perfetto_sequence_deinit(struct perfetto_sequence *sequence);

/* Writes a packet that has message in field. A time of 0 is left out. */
void perfetto_sequence_write(struct perfetto_sequence *sequence, uint64_t time_ns,
			     unsigned int field, const struct buf *message);

/* Both give an id, which stays valid. text is untrusted; stack is innermost first. */
uint64_t perfetto_sequence_text(struct perfetto_sequence *sequence, enum perfetto_table table,
				const char *text);
uint64_t perfetto_sequence_stack(struct perfetto_sequence *sequence,
				 const struct stack_entry *stack, size_t depth);
