/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The system calls of the architecture that hytrace was built for. */
#pragma once

/*
 * Takes the name in syscalls:sys_enter_NAME, such as "newstat", or the usual one, "stat".
 * Returns -1 if it is unknown, as for a call newer than the headers at build time.
 */
int syscall_number(const char *name);

/* The usual name, as in the manual pages, or NULL. */
const char *syscall_name(long number);
/* The same in a 32-bit program. arm64's headers have only the numbers that all share. */
const char *syscall_name_32(long number);
