// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/bpf/track.h"

#include "base/clock.h"
#include "record/engine/roster.h"
#include "record/engine/side_band.h"
#include "sys/epoll_set.h"

struct track {
	struct programs *programs;
	struct roster *roster;
	struct side_band band;
	uint64_t lost_at_repair, next_repair_ns;
};

DEFINE_AUTO(track)

int track_new(const struct engine_host *host, struct programs *programs, struct track **out,
	      struct error *err)
{
	struct side_band_opts opts = { .sees_machine = true,
				       .with_data_maps =
					       event_list_copies_stacks(host->opts.events),
				       .least_size = host->opts.options->ring_size };
	AUTO(track) *track = calloc(1, sizeof(*track));
	int ret;

	if (!track || roster_new(host, &track->roster))
		return error_no_memory(err);
	track->programs = programs;
	ret = side_band_init(&track->band, &opts, err);
	if (!ret)
		*out = TAKE(track);
	return ret;
}

void track_free(struct track *track)
{
	if (!track)
		return;
	side_band_deinit(&track->band);
	roster_free(track->roster);
	free(track);
}

static struct bpf_ring *ringbuf_of(const struct track *track)
{
	return &track->programs->ringbufs[track->programs->config.readers];
}

int track_watch(struct track *track, int epoll_fd)
{
	int ret = epoll_set_add(epoll_fd, ringbuf_of(track)->fd, EPOLLIN | EPOLLET, track);

	return ret ?: side_band_watch(&track->band, epoll_fd, track);
}

void track_renew_cpu(struct track *track, int cpu)
{
	side_band_renew_cpu(&track->band, cpu);
}

static void stage_notices(struct track *track, uint64_t horizon_ns)
{
	struct hy_doorbell *doorbell =
		&track->programs->control->doorbells[track->programs->config.readers];
	struct bpf_ring *ringbuf = ringbuf_of(track);

	__atomic_store_n(&doorbell->rung, 0, __ATOMIC_SEQ_CST);
	bpf_ring_refresh(ringbuf);
	while (bpf_ring_fill(ringbuf)) {
		uint32_t size;
		const struct hy_track_notice *notice = bpf_ring_await(ringbuf, &size);
		void *to;

		if (notice->time_ns > horizon_ns)
			break;
		to = side_band_stage_notice(&track->band, notice->time_ns, size);
		if (to)
			memcpy(to, notice, size);
		bpf_ring_skip(ringbuf, size);
	}
	bpf_ring_release(ringbuf);
}

/*
 * A thread's JOIN is sent before it runs, and its LEAVE after its last record. So once everything
 * up to one moment is put in time order, each record meets the membership of its own time.
 */
int track_drain(struct track *track)
{
	const struct hy_control *control = track->programs->control;
	uint64_t horizon_ns = clock_now_ns();

	stage_notices(track, horizon_ns);
	side_band_stage(&track->band, horizon_ns,
			roster_wanted_types(SHARED_LOAD(control->lost_notices)));
	roster_set_attaching(track->roster, SHARED_LOAD(control->attaching));
	vec_for_each(item, &track->band.order) {
		void *data = track->band.stage.data + item->offset;

		if (item->is_notice && ((struct hy_notice *)data)->kind == HY_NOTICE_ARGV)
			roster_take_argv(track->roster, data);
		else if (item->is_notice)
			roster_take_notice(track->roster, data);
		else
			roster_take_record(track->roster, data);
	}
	if (track->band.lost != track->lost_at_repair && horizon_ns >= track->next_repair_ns) {
		roster_repair(track->roster, horizon_ns);
		track->lost_at_repair = track->band.lost;
		track->next_repair_ns = horizon_ns + NS_PER_SEC;
	}
	return side_band_clear(&track->band) ?: roster_flush(track->roster);
}

uint64_t track_lost(const struct track *track)
{
	return track->band.lost;
}
