// SPDX-License-Identifier: GPL-2.0-or-later
#include "cli/live_print.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/units.h"
#include "output/encode/colour.h"
#include "output/text/script.h"
#include "output/encode/spool.h"
#include "record/sinks/live_sink.h"

#define RECORD_QUEUE_SIZE (64 * MIB)
#define TEXT_QUEUE_SIZE (16 * MIB)

struct live_print {
	struct live_feed *feed;
	struct spool *spool;
	struct tracepoints *tracepoints;
	struct script script;
	bool writes_to_file, told_of_error, is_stuck;
};

DEFINE_AUTO(live_print)

static int print_event(void *context, struct resolver *resolver, struct trace_event *event)
{
	struct live_print *print = context;
	bool is_made_up =
		event->kind == TRACE_EXIT && event->record->header->misc & LIVE_MISC_UNTRACED;

	if (is_made_up || !script_shows(&print->script, event) || !spool_admit(print->spool))
		return script_skip(&print->script, resolver, event);
	return script_write_text(&print->script, resolver, event) ?: spool_end_item(print->spool);
}

static void tell_of_error(struct live_print *print)
{
	int error = spool_error(print->spool);

	if (!error || print->told_of_error)
		return;
	print->told_of_error = true;
	log_warn("cannot print to standard output: %s; the recording is not affected",
		 strerror(-error));
}

static int flush_events(void *context, uint64_t up_to_ns)
{
	struct live_print *print = context;
	int ret = spool_has_room(print->spool) ? script_write_blocked(&print->script, up_to_ns) : 0;

	tell_of_error(print);
	return ret ?: spool_flush(print->spool);
}

int live_print_new(const struct tracer *tracer, const struct output_dir *dir, struct sink **sink,
		   struct live_print **out, struct error *err)
{
	AUTO(live_print) *print = calloc(1, sizeof(*print));
	CLEANUP(warnings_deinit) struct warnings warnings = { 0 };
	struct live_feed_opts opts = { tracer_source(tracer), *sink,	    dir,  RECORD_QUEUE_SIZE,
				       print_event,	      flush_events, print };
	struct script_opts script = { .colour = colour_suits(STDOUT_FILENO) };
	struct stat status;
	int ret = print ? live_feed_new(&opts, &print->feed, err) : error_no_memory(err);

	if (ret)
		return ret;
	ret = spool_new(STDOUT_FILENO, TEXT_QUEUE_SIZE, &print->spool)
		      ?: tracepoints_new(live_feed_events(print->feed),
					 &tracer->events.tracing_data, true, &warnings,
					 &print->tracepoints);
	if (ret)
		return error_sys(err, ret, "cannot start printing");
	warnings_flush(&warnings);
	tracepoints_wakes(print->tracepoints)->drops_stacks = true;
	script.deaths = live_feed_deaths(print->feed);
	if (script_init(&print->script, &script, live_feed_events(print->feed), print->tracepoints,
			spool_writer(print->spool)))
		return error_no_memory(err);
	print->writes_to_file = !fstat(STDOUT_FILENO, &status) && S_ISREG(status.st_mode);
	*sink = live_feed_sink(print->feed);
	*out = TAKE(print);
	return 0;
}

void live_print_free(struct live_print *print)
{
	if (!print || print->is_stuck)
		return;
	live_feed_free(print->feed);
	script_deinit(&print->script);
	spool_free(print->spool);
	tracepoints_free(print->tracepoints);
	free(print);
}

int live_print_start(struct live_print *print, struct error *err)
{
	return print ? live_feed_start(print->feed, err) : 0;
}

bool live_print_hides_status(const struct live_print *print)
{
	return print && !print->writes_to_file;
}

void live_drain(struct spool *spool, uint64_t patience_ns)
{
	AUTO_CLOSE int signal_fd = -1;
	sigset_t stops;

	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	signal_fd = signalfd(-1, &stops, SFD_CLOEXEC);
	spool_finish(spool, patience_ns, signal_fd);
}

void live_print_finish(struct live_print *print)
{
	uint64_t unprinted;
	struct error err;
	int ret;

	if (!print)
		return;
	ret = live_feed_finish(print->feed, &err);
	print->is_stuck = ret == -ETIMEDOUT;
	live_drain(print->spool, LIVE_PATIENCE_NS);
	tell_of_error(print);
	unprinted = live_feed_dropped(print->feed) + spool_unwritten(print->spool);
	if (ret)
		log_warn("%s", err.message);
	else if (unprinted)
		log_warn("%s events were not printed%s", units_count(unprinted).text,
			 spool_error(print->spool)
				 ? ""
				 : ", because they came faster than the output took them");
	if (live_feed_late(print->feed))
		log_warn("%s events came too late to be printed in time order",
			 units_count(live_feed_late(print->feed)).text);
	if (ret || unprinted || live_feed_late(print->feed))
		log_hint("`hytrace script` prints all of them from the recording");
}
