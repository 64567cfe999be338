// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/thread_names.h"

#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "hytrace/control.h"
#include "perfdata/synth.h"

struct thread_name {
	uint64_t serial;
	char kernels[16], runtimes[16];
};

struct thread_names {
	pthread_mutex_t lock;
	struct sink *sink;
	struct thread_name by_slot[HY_SLOTS]; /* the latest of each */
};

struct thread_names *thread_names_new(struct sink *sink)
{
	struct thread_names *names = calloc(1, sizeof(*names));

	if (!names)
		return NULL;
	pthread_mutex_init(&names->lock, NULL);
	names->sink = sink;
	return names;
}

void thread_names_cut(struct thread_names *names)
{
	pthread_mutex_lock(&names->lock);
	names->sink = NULL;
	pthread_mutex_unlock(&names->lock);
}

void thread_names_free(struct thread_names *names)
{
	free(names);
}

void thread_names_set(struct thread_names *names, const struct hy_message *message,
		      const struct hy_thread_question *question, const char *name)
{
	struct thread_name *known = &names->by_slot[question->serial % HY_SLOTS];
	struct thread_name news = { .serial = question->serial };
	struct synth_trailer trailer = {
		.pid = message->pid, .tid = message->tid, .time_ns = question->time_ns, .id = 1
	};
	AUTO_BUF record = { 0 };

	memcpy(news.kernels, question->comm, strnlen(question->comm, sizeof(news.kernels) - 1));
	memcpy(news.runtimes, name,
	       text_printable_prefix(name, strnlen(name, sizeof(news.runtimes) - 1)));
	synth_comm(&record, news.runtimes, 0, &trailer);
	pthread_mutex_lock(&names->lock);
	/* A sink that fails here fails for the readers too, and they tell. */
	if (news.runtimes[0] && names->sink && !record.failed &&
	    (known->serial != news.serial || strcmp(known->runtimes, news.runtimes) != 0) &&
	    !names->sink->ops->write_track(names->sink, &record))
		*known = news;
	pthread_mutex_unlock(&names->lock);
}

void thread_names_apply(struct thread_names *names, struct thread_row *row)
{
	const struct thread_name *known = &names->by_slot[row->serial % HY_SLOTS];

	pthread_mutex_lock(&names->lock);
	if (known->serial == row->serial && !strcmp(row->comm, known->kernels))
		memcpy(row->comm, known->runtimes, sizeof(known->runtimes));
	pthread_mutex_unlock(&names->lock);
}
