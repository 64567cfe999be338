/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Java, as HotSpot runs it. include/hytrace/hotspot.h has the terms. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime hotspot_runtime;
