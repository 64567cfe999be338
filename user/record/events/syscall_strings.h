/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The strings of the syscalls:* events. The newest kernels have a field "__NAME_val" for what the
 * argument NAME points to, and BPF fills it in, so any kernel's format can be given one. It has no
 * bytes at all if the string could not be read. The exit's "__argN_val" then has a second try.
 */
#pragma once

#include <event-parse.h>

#include "base/buf.h"

/* name is as in "sys_enter_openat". Any other event's format stays as it is. */
void syscall_strings_amend(const char *name, struct buf *format);

/* The argument NAME, for the field "__NAME_val". NULL if there is none. */
const struct tep_format_field *syscall_strings_argument(struct tep_event *event, const char *field);
