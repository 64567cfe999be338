/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the user may choose about the threads' rings. */
#pragma once

#include <stdint.h>

enum ring_mode {
	RINGS_AUTO,
	RINGS_ALWAYS,
	RINGS_NEVER,
};
