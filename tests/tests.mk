# SPDX-License-Identifier: GPL-2.0-or-later
# Each tests/{unit,system}/NAME_test.c is a cmocka program; each tests/workloads/NAME.c is a
# program for them to trace.

# A program runs beside others unless it is named here. These need a CPU on time: they expect to
# lose nothing in a flood, or they compare clocks.
ALONE := diff latency marks sampling stat waiting what_matters
# Every recorder is told of all the machine's mappings. These make enough to overflow its ring, or
# stop their own recorder for so long that others would.
ALONE += agent_behind handover kept_past limits overflow
# These start first, so that no CPU is left idle while the last one ends.
LONGEST := agent flight unwind_steps unwind_table

# usage: $(call named,NAMES,SUFFIX), for the patterns of those tests' files
named = $(foreach name,$1,%/$(name)_test$2)

TEST_SOURCES := $(sort $(wildcard tests/system/*_test.c tests/unit/*_test.c))
ifdef TESTS
TEST_SOURCES := $(filter $(call named,$(TESTS),.c),$(TEST_SOURCES))
endif
TEST_SOURCES := $(filter-out $(call named,$(EXCEPT),.c),$(TEST_SOURCES))
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(O)/%)
TEST_SUPPORT := $(patsubst %.c,$(O)/%.o,$(wildcard tests/support/*.c))
WORKLOADS := $(patsubst %.c,$(O)/%,$(wildcard tests/workloads/*.c))

# cmocka 2 deprecates assert_in_range() for macros that cmocka 1 lacks.
$(O)/tests/%.o: ALL_CFLAGS += -Itests -DCMOCKA_DISABLE_DEPRECATION_WARNINGS

$(O)/tests/libsupport.a: $(TEST_SUPPORT)
	$(say) AR $@
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(O)/tests/%_test: $(O)/tests/%_test.o $(O)/tests/libsupport.a $(O)/libhytrace.a
	$(say) LINK $@
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

# Workloads are never sanitized: a sanitizer adds threads, system calls and frames of its own.
WORKLOAD_FLAGS := -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls
$(O)/tests/workloads/%: tests/workloads/%.c | build-packages
	$(say) CC $<
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -MD -MP -pthread $(WORKLOAD_FLAGS) -o $@ $<

# Rules for workloads that need flags or a language of their own.
-include $(wildcard tests/workloads/*.mk)

test-programs: $(O)/hytrace $(TEST_PROGRAMS) $(WORKLOADS)

# `check` installs nothing; `test` first installs the packages that are missing.
check: test-programs
	$(Q)tests/run $(filter $(call named,$(LONGEST)),$(TEST_PROGRAMS)) \
		$(filter-out $(call named,$(LONGEST) $(ALONE)),$(TEST_PROGRAMS)) \
		--alone $(filter $(call named,$(ALONE)),$(TEST_PROGRAMS))

test:
	$(Q)scripts/packages install build test
	$(Q)$(MAKE) -j$(JOBS) check

# RUNTIMES='python=3.9 openjdk=21' picks among conda-forge's.
.PHONY: test-runtimes
test-runtimes: test-programs
	$(Q)tests/runtimes/run $(O) $(RUNTIMES)

.PHONY: test-kubernetes
test-kubernetes: test-programs
	$(Q)tests/kubernetes/run $(O)

# ONLY='ping-pong|Redis' runs the rows whose names match.
.PHONY: bench
bench: $(O)/hytrace $(WORKLOADS)
	$(Q)tests/bench/run $(O) '$(ONLY)'
