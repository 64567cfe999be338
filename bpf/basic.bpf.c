// SPDX-License-Identifier: GPL-2.0-or-later
/* The same programs and maps, without the code behind OPTION(). */
#define BASIC_BUILD
#include "hytrace.bpf.c"
