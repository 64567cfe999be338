/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A bounded queue of parcels, and a thread that delivers them, oldest first. Nobody ever waits for
 * it. Each parcel ends up delivered or dropped, and is counted.
 */
#pragma once

#include <stdatomic.h>

#include "agent/parcel.h"

enum delivery {
	DELIVERY_DONE,
	DELIVERY_REFUSED, /* and would be again */
	DELIVERY_LATER,
};

struct attempt {
	const atomic_bool *is_given_up; /* once this is set, nobody waits for the result */
	uint64_t pause_ns;		/* before the next, if the other side has asked for one */
	struct error reason;
};

/* Whoever takes parcels. */
struct courier {
	const char *address; /* for messages */
	enum delivery (*deliver)(struct courier *courier, const struct parcel *parcel,
				 struct attempt *attempt);
	void (*free)(struct courier *courier);
};

struct outbox;

/* Takes the courier, whatever the result. */
int outbox_new(struct courier *courier, struct outbox **out, struct error *err);
/* Takes the parcel. NULL stands for one that could not be made. */
void outbox_add(struct outbox *outbox, struct parcel *parcel);

/* Delivers what it can until then, with no back-off, and drops the rest. */
void outbox_flush(struct outbox *outbox, uint64_t deadline_ns);
void outbox_free(struct outbox *outbox);

/* made = delivered + queued + dropped. */
struct outbox_counts {
	uint64_t made, delivered, queued, dropped;
	uint64_t failures, queued_bytes;
};

struct outbox_counts outbox_count(struct outbox *outbox);
