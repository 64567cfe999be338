// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/random.h>

/* mmap2() counts in these, whatever the size of a page. */
#define MMAP2_UNIT 4096

const struct constant protections[] = { NAMED(PROT_NONE),
					NAMED(PROT_READ),
					NAMED(PROT_WRITE),
					NAMED(PROT_EXEC),
					NAMED(PROT_GROWSDOWN),
					NAMED(PROT_GROWSUP),
					{ 0 } };
const struct constant remap_flags[] = {
	NAMED(MREMAP_MAYMOVE), NAMED(MREMAP_FIXED), NAMED(MREMAP_DONTUNMAP), { 0 }
};
const struct constant memory_advice[] = { NAMED(MADV_NORMAL),	   NAMED(MADV_RANDOM),
					  NAMED(MADV_SEQUENTIAL),  NAMED(MADV_WILLNEED),
					  NAMED(MADV_DONTNEED),	   NAMED(MADV_FREE),
					  NAMED(MADV_REMOVE),	   NAMED(MADV_DONTFORK),
					  NAMED(MADV_DOFORK),	   NAMED(MADV_MERGEABLE),
					  NAMED(MADV_UNMERGEABLE), NAMED(MADV_HUGEPAGE),
					  NAMED(MADV_NOHUGEPAGE),  NAMED(MADV_DONTDUMP),
					  NAMED(MADV_DODUMP),	   NAMED(MADV_WIPEONFORK),
					  NAMED(MADV_KEEPONFORK),  NAMED(MADV_COLD),
					  NAMED(MADV_PAGEOUT),	   { 0 } };
const struct constant msync_flags[] = {
	NAMED(MS_SYNC), NAMED(MS_ASYNC), NAMED(MS_INVALIDATE), { 0 }
};
const struct constant mlockall_flags[] = {
	NAMED(MCL_CURRENT), NAMED(MCL_FUTURE), NAMED(MCL_ONFAULT), { 0 }
};
const struct constant memfd_flags[] = {
	NAMED(MFD_CLOEXEC), NAMED(MFD_ALLOW_SEALING), NAMED(MFD_HUGETLB), { 0 }
};
const struct constant random_flags[] = {
	NAMED(GRND_NONBLOCK), NAMED(GRND_RANDOM), NAMED(GRND_INSECURE), { 0 }
};

/* These two come from the C library's headers, which cannot be included beside args_file.c's. */
const struct constant splice_flags[] = { NAMED(SPLICE_F_MOVE),
					 NAMED(SPLICE_F_NONBLOCK),
					 NAMED(SPLICE_F_MORE),
					 NAMED(SPLICE_F_GIFT),
					 { 0 } };
const struct constant unmount_flags[] = {
	NAMED(MNT_FORCE), NAMED(MNT_DETACH), NAMED(MNT_EXPIRE), NAMED(UMOUNT_NOFOLLOW), { 0 }
};

bool follows_fixed_remap(const struct arg *arg)
{
	return arg->call->values[arg->index - 1] & MREMAP_FIXED;
}

void print_map_flags(const struct arg *arg)
{
	static const struct constant kinds[] = {
		NAMED(MAP_SHARED), NAMED(MAP_PRIVATE), NAMED(MAP_SHARED_VALIDATE), { 0 }
	};
	static const struct constant flags[] = { NAMED(MAP_FIXED),	     NAMED(MAP_ANONYMOUS),
#ifdef MAP_32BIT
						 NAMED(MAP_32BIT),
#endif
						 NAMED(MAP_NORESERVE),	     NAMED(MAP_POPULATE),
						 NAMED(MAP_NONBLOCK),	     NAMED(MAP_GROWSDOWN),
						 NAMED(MAP_DENYWRITE),	     NAMED(MAP_EXECUTABLE),
						 NAMED(MAP_LOCKED),	     NAMED(MAP_STACK),
						 NAMED(MAP_HUGETLB),	     NAMED(MAP_SYNC),
						 NAMED(MAP_FIXED_NOREPLACE), { 0 } };

	put_choice(arg, kinds, arg->value & MAP_TYPE);
	put_more_flags(arg, flags, (uint32_t)arg->value & ~MAP_TYPE);
}

void print_page_offset(const struct arg *arg)
{
	put_hex(arg, arg->value * MMAP2_UNIT);
}

void print_futex_operation(const struct arg *arg)
{
	static const struct constant commands[] = { NAMED(FUTEX_WAIT),
						    NAMED(FUTEX_WAKE),
						    NAMED(FUTEX_REQUEUE),
						    NAMED(FUTEX_CMP_REQUEUE),
						    NAMED(FUTEX_WAKE_OP),
						    NAMED(FUTEX_LOCK_PI),
						    NAMED(FUTEX_UNLOCK_PI),
						    NAMED(FUTEX_TRYLOCK_PI),
						    NAMED(FUTEX_WAIT_BITSET),
						    NAMED(FUTEX_WAKE_BITSET),
						    NAMED(FUTEX_WAIT_REQUEUE_PI),
						    NAMED(FUTEX_CMP_REQUEUE_PI),
						    NAMED(FUTEX_LOCK_PI2),
						    { 0 } };
	const char *name = constant_name(commands, arg->value & FUTEX_CMD_MASK);

	if (!name) {
		put_hex(arg, (uint32_t)arg->value);
		return;
	}
	put_text(arg, name);
	put_text(arg, arg->value & FUTEX_PRIVATE_FLAG ? "_PRIVATE" : "");
	put_text(arg, arg->value & FUTEX_CLOCK_REALTIME ? "|FUTEX_CLOCK_REALTIME" : "");
}

static const struct constant bitsets[] = { NAMED(FUTEX_BITSET_MATCH_ANY), { 0 } };

#define BITSET TYPE(print_choice, .names = bitsets, .place = 6)
#define FUTEX_ITEMS(timeout)                                                                 \
	{                                                                                    \
		{ FUTEX_WAIT, .args = { UINT, timeout } }, { FUTEX_WAKE, .args = { UINT } }, \
			{ FUTEX_WAIT_BITSET, .args = { UINT, timeout, BITSET } },            \
			{ FUTEX_WAKE_BITSET, .args = { UINT, BITSET } },                     \
			{ FUTEX_REQUEUE, .args = { UINT, UINT, POINTER } },                  \
			{ FUTEX_CMP_REQUEUE, .args = { UINT, UINT, POINTER, UINT } },        \
			{ FUTEX_CMP_REQUEUE_PI, .args = { UINT, UINT, POINTER, UINT } },     \
			{ FUTEX_WAKE_OP, .args = { UINT, UINT, POINTER, HEX } },             \
			{ FUTEX_WAIT_REQUEUE_PI, .args = { UINT, timeout, POINTER } },       \
			{ FUTEX_LOCK_PI, .args = { UINT, timeout } },                        \
			{ FUTEX_LOCK_PI2, .args = { UINT, timeout } },                       \
			{ .match = FUTEX_UNLOCK_PI }, { .match = FUTEX_TRYLOCK_PI },         \
	}

static const struct call_variant futex_items[] = FUTEX_ITEMS(TIMESPEC_IN);
static const struct call_variant futex_time64_items[] = FUTEX_ITEMS(TIMESPEC64_IN);

const struct call_variants futex_variants = VARIANTS(1, FUTEX_CMD_MASK, futex_items);
const struct call_variants futex_time64_variants = VARIANTS(1, FUTEX_CMD_MASK, futex_time64_items);
