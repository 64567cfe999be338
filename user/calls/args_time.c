// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>

const struct constant clocks[] = {
	NAMED(CLOCK_REALTIME),		NAMED(CLOCK_MONOTONIC),	    NAMED(CLOCK_PROCESS_CPUTIME_ID),
	NAMED(CLOCK_THREAD_CPUTIME_ID), NAMED(CLOCK_MONOTONIC_RAW), NAMED(CLOCK_REALTIME_COARSE),
	NAMED(CLOCK_MONOTONIC_COARSE),	NAMED(CLOCK_BOOTTIME),	    NAMED(CLOCK_REALTIME_ALARM),
	NAMED(CLOCK_BOOTTIME_ALARM),	NAMED(CLOCK_TAI),	    { 0 }
};
const struct constant timer_flags[] = { NAMED(TIMER_ABSTIME), { 0 } };
const struct constant timerfd_flags[] = { NAMED(TFD_TIMER_ABSTIME),
					  NAMED(TFD_TIMER_CANCEL_ON_SET),
					  NAMED(TFD_CLOEXEC),
					  NAMED(TFD_NONBLOCK),
					  { 0 } };
const struct constant interval_timers[] = {
	NAMED(ITIMER_REAL), NAMED(ITIMER_VIRTUAL), NAMED(ITIMER_PROF), { 0 }
};

/* A time is two numbers of one size. A 32-bit program fills only half of a 64-bit fraction. */
static int64_t fraction_of(const struct arg *arg)
{
	return piece_signed(arg->data, arg->data.size / 2, arg->word);
}

static void put_time(const struct arg *arg, const char *unit)
{
	put_text(arg, "{tv_sec=");
	put_signed(arg, piece_signed(arg->data, 0, arg->data.size / 2));
	put_text(arg, unit);
	put_signed(arg, fraction_of(arg));
	put_text(arg, "}");
}

void print_timespec(const struct arg *arg)
{
	put_time(arg, ", tv_nsec=");
}

/* Only a relative sleep that a signal has cut short stores it. */
void print_time_left(const struct arg *arg)
{
	const int restart_block = 516;

	if (call_result(arg->call) == -restart_block)
		print_timespec(arg);
	else
		print_address(arg);
}

void print_timeval(const struct arg *arg)
{
	put_time(arg, ", tv_usec=");
}

static void put_timer(const struct arg *arg, void (*print)(const struct arg *time))
{
	size_t size = arg->data.size / 2;
	struct arg time = *arg;

	for (size_t i = 0; i < 2; i++) {
		time.data = piece_part(arg->data, i * size, size);
		put_text(arg, i ? ", it_value=" : "{it_interval=");
		print(&time);
	}
	put_text(arg, "}");
}

void print_timer_spec(const struct arg *arg)
{
	put_timer(arg, print_timespec);
}

void print_timer_value(const struct arg *arg)
{
	put_timer(arg, print_timeval);
}

static void print_file_time(const struct arg *arg)
{
	time_t seconds = piece_signed(arg->data, 0, arg->data.size / 2);
	int64_t fraction = fraction_of(arg);
	char date[64], zone[16];
	struct tm parts;

	if (fraction == UTIME_NOW || fraction == UTIME_OMIT) {
		put_text(arg, fraction == UTIME_NOW ? "UTIME_NOW" : "UTIME_OMIT");
		return;
	}
	print_timespec(arg);
	if (!seconds || !localtime_r(&seconds, &parts) ||
	    !strftime(date, sizeof(date), "%FT%T", &parts) ||
	    !strftime(zone, sizeof(zone), "%z", &parts))
		return;
	buf_printf(arg->out, " /* %s", date);
	if (fraction)
		buf_printf(arg->out, ".%09" PRId64, fraction);
	buf_printf(arg->out, "%s */", zone);
}

void print_file_times(const struct arg *arg)
{
	put_array(arg, 2, arg->data.size / 2, print_file_time);
}
