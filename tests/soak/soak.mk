# SPDX-License-Identifier: GPL-2.0-or-later
# `make soak` runs the tests that are too long for CI. KILLS=N shortens them.

SOAK_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/soak/*_test.c))

.PHONY: soak
soak: $(O)/hytrace $(SOAK_PROGRAMS) $(WORKLOADS)
	$(Q)TEST_TIMEOUT=7200 tests/run $(SOAK_PROGRAMS)
	$(Q)tests/soak/flight-recorder $(O)
