# SPDX-License-Identifier: GPL-2.0-or-later
# `sudo make demo` installs what is missing, builds, and traces a small forking program.

.PHONY: demo demo-programs

$(O)/demo/bakery: demo/bakery.c | build-packages
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -pthread $(WORKLOAD_FLAGS) -o $@ $<

demo-programs: $(O)/hytrace $(O)/demo/bakery

test-programs: demo-programs

# A second make, because the flags come from packages that may not be there yet.
demo:
	$(Q)scripts/packages install build demo
	$(Q)$(MAKE) -j$(JOBS) demo-programs
	$(Q)demo/run $(O)
