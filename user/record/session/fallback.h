/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a session has to do without BPF, and what it can trace then. */
#pragma once

#include "record/events/event.h"
#include "record/events/event_plan.h"
#include "record/core/notes.h"
#include "record/core/options.h"
#include "record/core/target.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define REMEDY_FOR_NO_BTF "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y, and have /sys mounted"
#define REMEDY_FOR_CAPABILITIES \
	"run hytrace with sudo or, in a container, add the capabilities (--cap-add)"

/* Fails if perf events are forbidden too; the reason is set even then. */
int fallback_init(struct fallback *fallback, struct error *err);

/* The error for something that only BPF can do. */
int fallback_refuse(const struct fallback *fallback, const char *what, struct error *err);

/* These two fail for whatever needs BPF, or more privilege. */
int fallback_check_request(const struct fallback *fallback, const struct target *target,
			   const struct event_opts *events, struct error *err);
/* Also confines the events to user mode, if it must. */
int fallback_fit_events(const struct fallback *fallback, struct event_list *list,
			struct error *err);

/* Tells what the recording will lack. */
void fallback_add_notes(const struct fallback *fallback, const struct event_list *list,
			struct notes *notes);
