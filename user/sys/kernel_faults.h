/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How often the kernel has found fault with itself, in any task: WARNs, sanitizers' reports,
 * oopses. */
#pragma once

#include "base/error.h"

int kernel_faults_count(long *out, struct error *err);
