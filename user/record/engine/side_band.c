// SPDX-License-Identifier: GPL-2.0-or-later
#include "record/engine/side_band.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/io.h"
#include "perfdata/synth.h"
#include "sys/epoll_set.h"
#include "sys/perf_event.h"
#include "sys/privilege.h"

#define TOTAL_RING_BYTES (16 * MIB)
#define LARGEST_RING MIB
#define SMALLEST_RING (64 * KIB)
/* Half of what perf_event_mlock_kb gives a user for each CPU. */
#define UNPRIVILEGED_RING (256 * KIB)
#define LARGEST_RECORD (PATH_MAX + 256)

static int open_ring(struct side_band_cpu *out, const struct perf_event_attr *attr, pid_t tid,
		     int cpu, size_t size)
{
	*out = (struct side_band_cpu){ .fd = perf_event_open_counting_drops(attr, tid, cpu) };
	return out->fd < 0 ? out->fd : perf_ring_init(&out->ring, out->fd, size, false);
}

static void close_ring(struct side_band_cpu *ring)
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
	struct side_band_cpu rings[3] = { { .fd = -1 }, { .fd = -1 }, { .fd = -1 } };
	AUTO_CLOSE int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	size_t page = getpagesize();
	bool safe = true;
	void *mapped;

	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		attr.build_id = i == 1;
		safe = safe && !open_ring(&rings[i], &attr, 0, -1, page);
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

static size_t ring_size(const struct side_band *band)
{
	uint64_t lockable = privilege_lockable_bytes();
	size_t size = LARGEST_RING, cpus = band->cpus.count;

	while (size > SMALLEST_RING && size * cpus > TOTAL_RING_BYTES)
		size /= 2;
	if (lockable != UINT64_MAX)
		size = MIN(size, UNPRIVILEGED_RING);
	while (size < band->opts.least_size && 2 * size * cpus <= MIN(lockable / 4, GIB))
		size *= 2;
	return size;
}

static bool is_offline(int cpu)
{
	char path[64];
	long online;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	return !io_read_long(AT_FDCWD, path, &online) && !online;
}

/*
 * Takes a smaller ring where locked memory is short. Unless it sees the machine, the ring belongs
 * to an idle event on hytrace itself, which outlives the threads whose events write to it.
 */
static int open_cpu(struct side_band *band, int cpu)
{
	struct side_band_cpu *ring = &band->cpus.items[cpu];
	struct perf_event_attr attr = band->attr;
	bool sees_machine = band->opts.sees_machine;
	int ret = 0;

	if (!sees_machine && is_offline(cpu))
		return 0;
	attr.disabled = !sees_machine;
	attr.watermark = 1;
	for (size_t size = ring_size(band); size >= (size_t)getpagesize(); size /= 2) {
		bool was_opened;

		attr.wakeup_watermark = band->opts.is_urgent ? 1 : size / 4;
		ret = open_ring(ring, &attr, sees_machine ? -1 : getpid(), cpu, size);
		if (!ret)
			break;
		was_opened = ring->fd >= 0;
		close_ring(ring);
		if (!was_opened)
			break;
	}
	return ret == -ENODEV ? 0 : ret; /* the CPU is offline */
}

int side_band_init(struct side_band *band, const struct side_band_opts *opts, struct error *err)
{
	long cpus = libbpf_num_possible_cpus();

	if (cpus <= 0) /* without /sys */
		cpus = MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
	band->opts = *opts;
	band->renewals = calloc(cpus, sizeof(*band->renewals));
	if (!band->renewals || vec_reserve(&band->cpus, (size_t)cpus))
		return error_no_memory(err);
	while (band->cpus.count < (size_t)cpus)
		band->cpus.items[band->cpus.count++] = (struct side_band_cpu){ .fd = -1 };
	band->attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = SYNTH_SAMPLE_TYPE,
		.sample_id_all = 1,
		.exclude_kernel = !opts->sees_machine,
		.mmap = 1,
		.mmap2 = 1,
	};
	band->attr.build_id = build_ids_are_safe(band->attr);
	band->attr.mmap_data = opts->with_data_maps;
	band->attr.comm = band->attr.comm_exec = band->attr.task = 1;
	band->attr.ksymbol = opts->sees_machine;
	for (int cpu = 0; cpu < cpus; cpu++) {
		int ret = open_cpu(band, cpu);

		if (!ret)
			continue;
		ret = error_sys(err, ret, "cannot follow maps and names on CPU %d", cpu);
		if (ret == -EPERM)
			error_hint(
				err,
				"locked memory is used up; raise `ulimit -l` or kernel.perf_event_mlock_kb");
		return ret;
	}
	return 0;
}

static void drop_followers(struct side_band *band, size_t kept)
{
	while (band->followers.count > kept)
		close(band->followers.items[--band->followers.count]);
}

void side_band_deinit(struct side_band *band)
{
	drop_followers(band, 0);
	vec_deinit(&band->followers);
	vec_for_each(cpu, &band->cpus)
		close_ring(cpu);
	vec_deinit(&band->cpus);
	vec_deinit(&band->order);
	free(TAKE(band->renewals));
	buf_deinit(&band->stage);
}

static int watch_cpu(const struct side_band *band, const struct side_band_cpu *cpu)
{
	if (cpu->fd < 0)
		return 0;
	return epoll_set_add(band->epoll_fd, cpu->fd, EPOLLIN | EPOLLET, band->epoll_data);
}

int side_band_watch(struct side_band *band, int epoll_fd, void *data)
{
	int ret = 0;

	band->epoll_fd = epoll_fd;
	band->epoll_data = data;
	vec_for_each(cpu, &band->cpus)
		ret = ret ?: watch_cpu(band, cpu);
	return ret;
}

/* The kernel lets an event be inherited and have a ring only if it is bound to one CPU. */
int side_band_follow(struct side_band *band, pid_t tid, bool from_exec, bool with_processes)
{
	struct perf_event_attr attr = band->attr;
	size_t earlier = band->followers.count;
	int ret = vec_reserve(&band->followers, earlier + band->cpus.count);

	attr.inherit = 1;
	attr.inherit_thread = !with_processes;
	attr.disabled = attr.enable_on_exec = from_exec;
	for (size_t cpu = 0; !ret && cpu < band->cpus.count; cpu++) {
		int ring_fd = band->cpus.items[cpu].fd, fd;

		if (ring_fd < 0)
			continue;
		fd = perf_event_open_counting_drops(&attr, tid, cpu);
		if (fd == -EINVAL && attr.inherit_thread) { /* before Linux 5.13 */
			attr.inherit_thread = 0;
			fd = perf_event_open_counting_drops(&attr, tid, cpu);
		}
		if (fd >= 0)
			band->followers.items[band->followers.count++] = fd;
		ret = fd < 0 ? fd : perf_event_ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd);
	}
	if (ret)
		drop_followers(band, earlier);
	return ret == -ENODEV ? -ESRCH : ret;
}

size_t side_band_size(const struct side_band *band)
{
	size_t size = 0;

	vec_for_each(cpu, &band->cpus)
		size += cpu->ring.control ? cpu->ring.size + getpagesize() : 0;
	return size;
}

void side_band_renew_cpu(struct side_band *band, int cpu)
{
	if ((size_t)cpu < band->cpus.count)
		band->renewals[cpu] = true;
}

static void *stage(struct side_band *band, uint64_t time_ns, size_t size, bool is_notice)
{
	void *to = buf_reserve(&band->stage, size);

	if (!to || vec_push(&band->order,
			    (struct side_band_item){ time_ns, band->stage.size, is_notice })) {
		band->stage.failed = true;
		return NULL;
	}
	band->stage.size += size;
	return to;
}

void *side_band_stage_notice(struct side_band *band, uint64_t time_ns, size_t size)
{
	return stage(band, time_ns, size, true);
}

/* Returns whether the ring may have overflowed. */
static bool stage_records(struct side_band *band, struct perf_ring *ring, uint64_t horizon_ns,
			  uint64_t types)
{
	struct perf_event_header header;
	uint64_t first_tail = ring->tail;

	perf_ring_refresh(ring);
	for (; perf_ring_peek(ring, &header); perf_ring_skip(ring, header.size)) {
		uint64_t time_ns =
			perf_ring_word(ring, header.size - sizeof(struct synth_trailer) +
						     offsetof(struct synth_trailer, time_ns));
		void *to;

		if (time_ns > horizon_ns)
			break;
		if (header.type == PERF_RECORD_LOST)
			band->lost_in_records +=
				perf_ring_word(ring, offsetof(struct perf_record_lost, count));
		if (header.type >= 64 || !(types >> header.type & 1))
			continue;
		to = stage(band, time_ns, header.size, false);
		if (to)
			perf_ring_copy(ring, to, header.size);
	}
	perf_ring_release(ring);
	/* Until just now, the kernel had no more room than at the start. */
	perf_ring_refresh(ring);
	return ring->head - first_tail + MIN(LARGEST_RECORD, ring->size / 2) > ring->size;
}

/* A LOST record comes only before the next that fits, and there may never be one. */
static uint64_t read_drops(const struct side_band *band)
{
	uint64_t total = band->drops_of_closed, count;

	vec_for_each(cpu, &band->cpus)
		total += perf_event_read_drops(cpu->fd, &count) ? count : 0;
	vec_for_each(fd, &band->followers)
		total += perf_event_read_drops(*fd, &count) ? count : 0;
	return total;
}

static void stage_loss(struct side_band *band, uint64_t total, uint64_t time_ns)
{
	size_t offset = band->stage.size;

	if (total <= band->lost)
		return;
	synth_lost_track(&band->stage, total - band->lost, time_ns);
	if (!band->stage.failed &&
	    vec_push(&band->order, (struct side_band_item){ time_ns, offset, false }))
		band->stage.failed = true;
	band->lost = total;
}

static int compare_staged(const void *left, const void *right)
{
	const struct side_band_item *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->offset, b->offset);
}

void side_band_stage(struct side_band *band, uint64_t horizon_ns, uint64_t types)
{
	bool was_full = false;

	vec_for_each(cpu, &band->cpus)
		if (cpu->ring.control)
			was_full |= stage_records(band, &cpu->ring, horizon_ns, types);
	band->was_full |= was_full;
	stage_loss(band, MAX(band->lost_in_records, was_full ? read_drops(band) : 0), horizon_ns);
	vec_sort(&band->order, compare_staged);
}

int side_band_clear(struct side_band *band)
{
	int ret = band->stage.failed ? -ENOMEM : 0;

	band->order.count = band->stage.size = 0;
	for (size_t cpu = 0; !ret && cpu < band->cpus.count; cpu++) {
		uint64_t drops;

		if (!band->renewals[cpu] || !atomic_exchange(&band->renewals[cpu], false))
			continue;
		if (perf_event_read_drops(band->cpus.items[cpu].fd, &drops))
			band->drops_of_closed += drops;
		close_ring(&band->cpus.items[cpu]);
		ret = open_cpu(band, cpu) ?: watch_cpu(band, &band->cpus.items[cpu]);
	}
	return ret;
}
