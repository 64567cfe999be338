# SPDX-License-Identifier: GPL-2.0-or-later
# `make soak` runs the tests that are too long for CI. KILLS=N, CHURN_SECONDS=N and
# AGENT_SECONDS=N shorten them.

SOAK_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/soak/*_test.c))
# Programs of CI that run here at full size.
SOAK_LONGER := $(O)/tests/system/limits_test $(O)/tests/system/handover_test

.PHONY: soak
soak: $(O)/hytrace $(SOAK_PROGRAMS) $(SOAK_LONGER) $(WORKLOADS)
	$(Q)scripts/packages check test soak
	$(Q)TEST_TIMEOUT=7200 COMMANDS=50000 ROUNDS=200 tests/run --alone $(SOAK_PROGRAMS) $(SOAK_LONGER)
	$(Q)tests/soak/flight-recorder $(O)
