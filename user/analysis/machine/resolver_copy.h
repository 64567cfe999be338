/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A resolver's user frames, from a sample's registers and its copy of the stack. */
#pragma once

#include "analysis/machine/resolver_places.h"

/* Both return 0 or -ENOMEM. This one is for `--call-graph dwarf`. */
int resolver_push_unwound(struct resolver *resolver, const struct decoded_record *record,
			  const struct address_space *user);
/* Goes on where BPF left off: after the chain's user frames if resumes, else from the top. */
int resolver_push_rest(struct resolver *resolver, const struct decoded_record *record,
		       const struct address_space *user, bool resumes, enum ending *out);
