/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cleanup attributes for locals. Never mix them with goto in one function. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_at)
#define AUTO_CLOSE CLEANUP(close_at)
#define AUTO_FCLOSE CLEANUP(fclose_at)
#define AUTO_CLOSEDIR CLEANUP(closedir_at)

/* Defines TYPE_free_at(), so that AUTO(TYPE) declares a pointer which is freed with its scope. */
#define DEFINE_AUTO(type)                                   \
	static inline void type##_free_at(struct type **at) \
	{                                                   \
		type##_free(*at);                           \
	}
#define AUTO(type) CLEANUP(type##_free_at) struct type

/* Moves a pointer out of an automatic variable. */
#define TAKE(pointer)                                   \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline void free_at(void *at)
{
	free(*(void **)at);
}

/* Closes *fd if it is open, and marks it closed. */
static inline void close_at(int *fd)
{
	if (*fd >= 0)
		close(take_fd(fd));
}

static inline void fclose_at(FILE **file)
{
	if (*file)
		fclose(*file);
}

static inline void closedir_at(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}
