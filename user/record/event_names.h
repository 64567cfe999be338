/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The syntax of -e. */
#pragma once

#include "record/tracepoint.h"

/* Cuts the next name off a comma-separated list, in place. *rest is NULL after the last. */
char *event_names_split(char **rest);

/* Adds the events that one name stands for. */
int event_names_add(struct event_list *list, const char *name, struct tracepoints *tracepoints,
		    struct error *err);
