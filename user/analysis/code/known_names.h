/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the name of a function or a file says about a stack that holds it. */
#pragma once

#include <stdbool.h>

/* A thread begins there, so a stack that reaches it is whole. */
bool known_names_is_root(const char *function);
/* The kernel runs it for an interrupt, not for the current task. */
bool known_names_is_interrupt(const char *function);
/* file has no directory. */
bool known_names_is_libc(const char *file);
bool known_names_is_loader(const char *file);
