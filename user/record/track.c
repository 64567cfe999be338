// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/track.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "perfdata/synth.h"
#include "record/roster.h"
#include "sys/perf_event.h"
#include "sys/perf_ring.h"
#include "sys/privilege.h"

#define TOTAL_RING_BYTES (16 * MIB)
#define LARGEST_RING MIB
#define SMALLEST_RING (64 * KIB)

struct cpu_ring {
	int fd;
	struct perf_ring ring;
};

/* A record or a notice that waits for its turn, at `offset` in the stage. */
struct staged {
	uint64_t time_ns;
	size_t offset;
	bool is_notice;
};

struct track {
	struct programs *programs;
	struct roster *roster;
	struct perf_event_attr attr;
	VEC(struct cpu_ring) cpus;
	atomic_bool *renewals; /* by CPU */
	int epoll_fd;
	struct buf stage;
	VEC(struct staged) order;
	atomic_uint_fast64_t lost;
	uint64_t lost_at_repair, next_repair_ns;
};

DEFINE_AUTO(track)

static int open_ring(struct cpu_ring *out, struct perf_event_attr attr, pid_t tid, int cpu,
		     size_t size)
{
	attr.watermark = 1;
	attr.wakeup_watermark = size / 4;
	*out = (struct cpu_ring){ .fd = perf_event_open(&attr, tid, cpu) };
	return out->fd < 0 ? out->fd : perf_ring_init(&out->ring, out->fd, size, false);
}

static void close_ring(struct cpu_ring *ring)
{
	perf_ring_deinit(&ring->ring);
	close_at(&ring->fd);
}

/*
 * On many kernels, one event that asks for build ids leaves PERF_RECORD_MISC_MMAP_BUILD_ID set in
 * the MMAP2 records of other events, which ruins a `perf record` that runs at the same time. This
 * tries it with two events on the calling thread, in both orders.
 */
static bool build_ids_are_safe(struct perf_event_attr attr)
{
	struct cpu_ring rings[3] = { { .fd = -1 }, { .fd = -1 }, { .fd = -1 } };
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	size_t page = getpagesize();
	bool safe = true;
	void *mapped;

	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		attr.build_id = i == 1;
		safe = safe && !open_ring(&rings[i], attr, 0, -1, page);
	}
	mapped = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	for (size_t i = 0; safe && i < ARRAY_SIZE(rings); i++) {
		struct perf_event_header header;

		perf_ring_refresh(&rings[i].ring);
		safe = perf_ring_peek(&rings[i].ring, &header) &&
		       !!(header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) == (i == 1);
	}
	if (mapped != MAP_FAILED)
		munmap(mapped, page);
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++)
		close_ring(&rings[i]);
	return safe;
}

/* Takes a smaller ring where locked memory is short. */
static int open_cpu(struct track *track, int cpu, size_t size)
{
	struct cpu_ring *ring = &track->cpus.items[cpu];
	int ret;

	while ((ret = open_ring(ring, track->attr, -1, cpu, size))) {
		bool was_opened = ring->fd >= 0;

		close_ring(ring);
		size /= 2;
		if (!was_opened || size < (size_t)getpagesize())
			break;
	}
	return ret == -ENODEV ? 0 : ret; /* the CPU is offline */
}

static size_t ring_size(size_t cpus)
{
	size_t size = LARGEST_RING;

	while (size > SMALLEST_RING && size * cpus > TOTAL_RING_BYTES)
		size /= 2;
	/* Without the capability, all rings share perf_event_mlock_kb for each CPU, and then ulimit
	 * -l. */
	return privilege_has(CAP_IPC_LOCK) ? size : MIN(size, 256 * KIB);
}

int track_new(struct programs *programs, struct sink *sink, struct keeper *keeper,
	      struct track **out, struct error *err)
{
	AUTO(track) *track = calloc(1, sizeof(*track));
	int cpus = libbpf_num_possible_cpus(), ret;

	if (!track || cpus <= 0 || !(track->renewals = calloc(cpus, sizeof(*track->renewals))) ||
	    roster_new(sink, keeper, programs->control, &track->roster))
		return error_no_memory(err);
	track->programs = programs;
	track->attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = SYNTH_SAMPLE_TYPE,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
	};
	track->attr.build_id = build_ids_are_safe(track->attr);
	track->attr.mmap_data = !!programs->config.max_user_stack_size;
	track->attr.comm = track->attr.comm_exec = track->attr.task = track->attr.ksymbol = 1;
	for (int cpu = 0; cpu < cpus; cpu++) {
		ret = vec_push(&track->cpus, (struct cpu_ring){ .fd = -1 })
			      ?: open_cpu(track, cpu, ring_size(cpus));
		if (ret)
			return error_sys(err, ret, "cannot follow maps and names on CPU %d", cpu);
	}
	*out = TAKE(track);
	return 0;
}

void track_free(struct track *track)
{
	if (!track)
		return;
	vec_for_each(cpu, &track->cpus)
		close_ring(cpu);
	vec_deinit(&track->cpus);
	vec_deinit(&track->order);
	free(track->renewals);
	buf_deinit(&track->stage);
	roster_free(track->roster);
	free(track);
}

static struct bpf_ring *ringbuf_of(const struct track *track)
{
	return &track->programs->ringbufs[track->programs->config.readers];
}

int track_watch(struct track *track, int epoll_fd)
{
	struct epoll_event event = { EPOLLIN | EPOLLET, { track } };

	track->epoll_fd = epoll_fd;
	vec_for_each(cpu, &track->cpus)
		if (cpu->fd >= 0 && epoll_ctl(epoll_fd, EPOLL_CTL_ADD, cpu->fd, &event))
			return -errno;
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, ringbuf_of(track)->fd, &event) ? -errno : 0;
}

void track_renew_cpu(struct track *track, int cpu)
{
	if ((size_t)cpu < track->cpus.count)
		track->renewals[cpu] = true;
}

static int renew_cpus(struct track *track)
{
	struct epoll_event event = { EPOLLIN | EPOLLET, { track } };
	int ret = 0;

	for (size_t cpu = 0; !ret && cpu < track->cpus.count; cpu++) {
		struct cpu_ring *ring = &track->cpus.items[cpu];

		if (!track->renewals[cpu] || !atomic_exchange(&track->renewals[cpu], false))
			continue;
		close_ring(ring);
		ret = open_cpu(track, cpu, ring_size(track->cpus.count));
		if (!ret && ring->fd >= 0)
			epoll_ctl(track->epoll_fd, EPOLL_CTL_ADD, ring->fd, &event);
	}
	return ret;
}

static void *stage(struct track *track, uint64_t time_ns, size_t size, bool is_notice)
{
	void *to = buf_reserve(&track->stage, size);

	if (!to ||
	    vec_push(&track->order, (struct staged){ time_ns, track->stage.size, is_notice })) {
		track->stage.failed = true;
		return NULL;
	}
	track->stage.size += size;
	return to;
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
		to = stage(track, notice->time_ns, size, true);
		if (to)
			memcpy(to, notice, size);
		bpf_ring_skip(ringbuf, size);
	}
	bpf_ring_release(ringbuf);
}

static void stage_records(struct track *track, struct perf_ring *ring, uint64_t horizon_ns)
{
	struct perf_event_header header;

	perf_ring_refresh(ring);
	for (; perf_ring_peek(ring, &header); perf_ring_skip(ring, header.size)) {
		uint64_t time_ns =
			perf_ring_word(ring, header.size - sizeof(struct synth_trailer) +
						     offsetof(struct synth_trailer, time_ns));
		void *to;

		if (time_ns > horizon_ns)
			break;
		if (header.type == PERF_RECORD_LOST)
			track->lost +=
				perf_ring_word(ring, offsetof(struct perf_record_lost, count));
		if (!roster_wants(track->roster, header.type))
			continue;
		to = stage(track, time_ns, header.size, false);
		if (to)
			perf_ring_copy(ring, to, header.size);
	}
	perf_ring_release(ring);
}

static int compare_staged(const void *left, const void *right)
{
	const struct staged *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->offset, b->offset);
}

/*
 * A thread's JOIN is sent before it runs, and its LEAVE after its last record. So once everything
 * up to one moment is put in time order, each record meets the membership of its own time.
 */
int track_drain(struct track *track)
{
	uint64_t horizon_ns = clock_now_ns();

	stage_notices(track, horizon_ns);
	vec_for_each(cpu, &track->cpus)
		if (cpu->ring.control)
			stage_records(track, &cpu->ring, horizon_ns);
	vec_sort(&track->order, compare_staged);
	vec_for_each(item, &track->order) {
		void *data = track->stage.data + item->offset;

		if (item->is_notice)
			roster_take_notice(track->roster, data);
		else
			roster_take_record(track->roster, data);
	}
	if (track->lost != track->lost_at_repair && horizon_ns >= track->next_repair_ns) {
		roster_repair(track->roster, horizon_ns);
		track->lost_at_repair = track->lost;
		track->next_repair_ns = horizon_ns + NS_PER_SEC;
	}
	track->order.count = track->stage.size = 0;
	return roster_flush(track->roster) ?: track->stage.failed ? -ENOMEM : renew_cpus(track);
}

uint64_t track_lost(const struct track *track)
{
	return track->lost;
}
