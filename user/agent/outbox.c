// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/outbox.h"

#include <pthread.h>

#include "base/clock.h"
#include "base/log.h"

#define MOST_BYTES (32 * MIB)
#define PARCEL_OVERHEAD 512
/* Pyroscope refuses what is older than an hour. */
#define OLDEST_NS (NS_PER_SEC * 55 * 60)
#define FIRST_PAUSE_NS NS_PER_SEC
#define LONGEST_PAUSE_NS (60 * NS_PER_SEC)
#define LONGEST_ASKED_PAUSE_NS (600 * NS_PER_SEC)
#define COMPLAIN_EVERY_NS (600 * NS_PER_SEC)
/* For a courier to notice that it has been given up. */
#define LAST_WAIT_SECONDS 3

struct outbox {
	struct courier *courier;
	pthread_t handle;
	bool is_running, is_stuck;
	atomic_bool is_given_up;

	/* The thread's own. */
	uint64_t back_off_ns, complain_ns[DELIVERY_LATER + 1];

	pthread_mutex_t lock;
	pthread_cond_t changed;
	TAILQ_HEAD(, parcel) parcels; /* but for the one that is under way */
	uint64_t retry_ns, asked_ns;  /* not before; the second was the other side's wish */
	bool is_flushing, has_failed_to_flush;
	struct outbox_counts counts;
};

static void settle(struct outbox *outbox, struct parcel *parcel, bool is_delivered)
{
	outbox->counts.queued--;
	outbox->counts.queued_bytes -= parcel->body.capacity + PARCEL_OVERHEAD;
	outbox->counts.delivered += is_delivered;
	outbox->counts.dropped += !is_delivered;
	parcel_free(parcel);
}

static struct parcel *take_first(struct outbox *outbox)
{
	struct parcel *parcel = TAILQ_FIRST(&outbox->parcels);

	TAILQ_REMOVE(&outbox->parcels, parcel, queued);
	return parcel;
}

static void tell(struct outbox *outbox, enum delivery delivery, const struct attempt *attempt)
{
	const char *address = outbox->courier->address;
	uint64_t now_ns = clock_now_ns();

	if (delivery != DELIVERY_LATER && outbox->back_off_ns)
		log_info("%s answers again", address);
	if (delivery == DELIVERY_DONE || now_ns < outbox->complain_ns[delivery])
		return;
	outbox->complain_ns[delivery] = now_ns + COMPLAIN_EVERY_NS;
	if (delivery == DELIVERY_LATER)
		log_warn("cannot deliver profiles to %s, so they are queued: %s", address,
			 attempt->reason.message);
	else
		log_warn("%s has refused a profile, which is dropped: %s", address,
			 attempt->reason.message);
}

/* The clock's low bits keep a fleet from coming back all at once. */
static void back_off(struct outbox *outbox, const struct attempt *attempt)
{
	uint64_t now_ns = clock_now_ns();

	outbox->back_off_ns = MIN(MAX(2 * outbox->back_off_ns, FIRST_PAUSE_NS), LONGEST_PAUSE_NS);
	outbox->asked_ns = now_ns + MIN(attempt->pause_ns, LONGEST_ASKED_PAUSE_NS);
	outbox->retry_ns = now_ns + outbox->back_off_ns / 2 +
			   outbox->back_off_ns / 2048 * (now_ns / 16 % 1024);
	outbox->counts.failures++;
}

/* With the lock held, which it lets go of meanwhile. */
static void deliver_first(struct outbox *outbox)
{
	struct attempt attempt = { .is_given_up = &outbox->is_given_up };
	struct parcel *parcel = take_first(outbox);
	bool was_flushing = outbox->is_flushing;
	enum delivery delivery;

	if (clock_read_ns(CLOCK_REALTIME) > parcel->wall_ns + parcel->duration_ns + OLDEST_NS) {
		settle(outbox, parcel, false);
		return;
	}
	pthread_mutex_unlock(&outbox->lock);
	delivery = outbox->courier->deliver(outbox->courier, parcel, &attempt);
	tell(outbox, delivery, &attempt);
	pthread_mutex_lock(&outbox->lock);
	if (delivery == DELIVERY_LATER) {
		TAILQ_INSERT_HEAD(&outbox->parcels, parcel, queued);
		back_off(outbox, &attempt);
		outbox->has_failed_to_flush = was_flushing && !attempt.pause_ns;
	} else {
		settle(outbox, parcel, delivery == DELIVERY_DONE);
		outbox->back_off_ns = 0;
	}
}

static void *run(void *argument)
{
	struct outbox *outbox = argument;

	pthread_setname_np(pthread_self(), "hytrace-outbox");
	pthread_mutex_lock(&outbox->lock);
	while (!outbox->is_given_up && !outbox->has_failed_to_flush &&
	       !(outbox->is_flushing && TAILQ_EMPTY(&outbox->parcels))) {
		uint64_t due_ns = MAX(outbox->asked_ns, outbox->is_flushing ? 0 : outbox->retry_ns);
		struct timespec deadline = clock_deadline(due_ns);

		if (TAILQ_EMPTY(&outbox->parcels))
			pthread_cond_wait(&outbox->changed, &outbox->lock);
		else if (clock_now_ns() < due_ns)
			pthread_cond_clockwait(&outbox->changed, &outbox->lock, CLOCK_MONOTONIC,
					       &deadline);
		else
			deliver_first(outbox);
	}
	pthread_mutex_unlock(&outbox->lock);
	return NULL;
}

int outbox_new(struct courier *courier, struct outbox **out, struct error *err)
{
	struct outbox *outbox = malloc(sizeof(*outbox));
	int ret = -ENOMEM;

	if (outbox) {
		*outbox = (struct outbox){ courier, .is_running = true,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .changed = PTHREAD_COND_INITIALIZER };
		TAILQ_INIT(&outbox->parcels);
		ret = -pthread_create(&outbox->handle, NULL, run, outbox);
	}
	if (ret) {
		courier->free(courier);
		free(outbox);
		return error_sys(err, ret, "cannot start a thread");
	}
	*out = outbox;
	return 0;
}

void outbox_add(struct outbox *outbox, struct parcel *parcel)
{
	pthread_mutex_lock(&outbox->lock);
	outbox->counts.made++;
	outbox->counts.dropped += !parcel;
	if (parcel) {
		outbox->counts.queued++;
		outbox->counts.queued_bytes += parcel->body.capacity + PARCEL_OVERHEAD;
		TAILQ_INSERT_TAIL(&outbox->parcels, parcel, queued);
	}
	while (outbox->counts.queued_bytes > MOST_BYTES && !TAILQ_EMPTY(&outbox->parcels))
		settle(outbox, take_first(outbox), false);
	pthread_cond_signal(&outbox->changed);
	pthread_mutex_unlock(&outbox->lock);
}

static bool join_within(struct outbox *outbox, uint64_t time_ns)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	time_ns += clock_timespec_ns(deadline);
	deadline = (struct timespec){ time_ns / NS_PER_SEC, time_ns % NS_PER_SEC };
	return !pthread_timedjoin_np(outbox->handle, NULL, &deadline);
}

void outbox_flush(struct outbox *outbox, uint64_t deadline_ns)
{
	if (!outbox || !outbox->is_running)
		return;
	outbox->is_running = false;
	pthread_mutex_lock(&outbox->lock);
	outbox->is_flushing = true;
	outbox->has_failed_to_flush = outbox->asked_ns > deadline_ns;
	pthread_cond_signal(&outbox->changed);
	pthread_mutex_unlock(&outbox->lock);
	if (!join_within(outbox, deadline_ns - MIN(deadline_ns, clock_now_ns()))) {
		pthread_mutex_lock(&outbox->lock);
		outbox->is_given_up = true;
		pthread_cond_signal(&outbox->changed);
		pthread_mutex_unlock(&outbox->lock);
		outbox->is_stuck = !join_within(outbox, LAST_WAIT_SECONDS * NS_PER_SEC);
	}
	pthread_mutex_lock(&outbox->lock);
	while (!TAILQ_EMPTY(&outbox->parcels))
		settle(outbox, take_first(outbox), false);
	pthread_mutex_unlock(&outbox->lock);
}

void outbox_free(struct outbox *outbox)
{
	outbox_flush(outbox, 0);
	if (!outbox || outbox->is_stuck)
		return;
	outbox->courier->free(outbox->courier);
	free(outbox);
}

struct outbox_counts outbox_count(struct outbox *outbox)
{
	struct outbox_counts counts;

	pthread_mutex_lock(&outbox->lock);
	counts = outbox->counts;
	pthread_mutex_unlock(&outbox->lock);
	return counts;
}
