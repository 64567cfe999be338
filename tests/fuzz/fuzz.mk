# SPDX-License-Identifier: GPL-2.0-or-later
# `make fuzz` runs each target under libFuzzer for FUZZ_SECONDS of CPU time. FUZZ='syntax proc' picks
# targets. Ordinary builds link the same targets with replay.c, for tests/unit/fuzz_test.c.

FUZZ_TARGETS := $(patsubst tests/fuzz/%_target.c,%,$(wildcard tests/fuzz/*_target.c))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 600
FUZZ_PARTS := $(O)/tests/fuzz/fuzz.o $(filter-out %/main.o,$(CLI_OBJECTS)) $(O)/libhytrace.a
fuzz_wraps = $(shell sed -nE 's/^WRAP.[^,]*, (\w+),.*/-Wl,--wrap=\1/p' tests/fuzz/fuzz.c tests/fuzz/$1_target.c)

$(O)/tests/fuzz/%_fuzzer: $(O)/tests/fuzz/%_target.o $(O)/tests/fuzz/engine.o $(FUZZ_PARTS)
	$(say) LINK $@
	$(Q)$(CC) $(ALL_LDFLAGS) -fsanitize=fuzzer $(call fuzz_wraps,$*) -o $@ $^ $(LIBS)

$(O)/tests/fuzz/%_replay: $(O)/tests/fuzz/%_target.o $(O)/tests/fuzz/replay.o $(FUZZ_PARTS)
	$(say) LINK $@
	$(Q)$(CC) $(ALL_LDFLAGS) $(call fuzz_wraps,$*) -o $@ $^ $(LIBS)

$(O)/tests/fuzz/forge_seed: $(O)/tests/fuzz/forge_seed.o $(O)/tests/libsupport.a $(O)/libhytrace.a
	$(say) LINK $@
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $^ $(LIBS) -lcmocka

FUZZ_SEEDERS := $(O)/hytrace $(O)/tests/fuzz/forge_seed
$(O)/tests/unit/fuzz_test: | $(FUZZ_TARGETS:%=$(O)/tests/fuzz/%_replay) $(FUZZ_SEEDERS)

# Tiny caches cost nothing to clear for each input, and small inputs collide in them.
.PHONY: fuzz fuzzers
fuzzers:
	$(Q)scripts/packages check fuzz
	$(Q)$(MAKE) O=$(O)/fuzz CC=$(CLANG) SAN=address,undefined \
		'CFLAGS=-O1 -g -DTINY_CACHES -fsanitize=fuzzer-no-link -Wno-missing-field-initializers' \
		$(FUZZ:%=$(O)/fuzz/tests/fuzz/%_fuzzer)

fuzz: fuzzers $(FUZZ_SEEDERS)
	$(Q)tests/fuzz/seed $(O) $(O)/fuzz/seeds
	$(Q)FUZZ_SECONDS=$(FUZZ_SECONDS) tests/fuzz/run $(O)/fuzz $(FUZZ)
