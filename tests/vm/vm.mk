# SPDX-License-Identifier: GPL-2.0-or-later
# `make test-vm` boots each of KERNELS under QEMU, and there runs tests/vm/NAME_test.c and the system
# tests that depend on the kernel. TESTS='name ...' picks other programs. tests/vm/run runs any
# one command. verifier_test runs once more for each of OTHER_CLANGS.

.PHONY: test-vm check-vm vm-programs

KERNELS ?= 6.1 6.12
OTHER_CLANGS ?= clang-19
VM_TESTS := $(or $(TESTS),$(patsubst tests/vm/%_test.c,%,$(wildcard tests/vm/*_test.c)) marks)
VM_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard $(VM_TESTS:%=tests/*/%_test.c)))
VM_PROGRAMS += $(if $(filter verifier,$(VM_TESTS)),$(OTHER_CLANGS:%=$(O)/by/%/tests/vm/verifier_test))

# The objects that hold BPF code come before the library, and so take the place of those in it.
$(O)/by/%/hytrace: $(CLI_OBJECTS) $(O)/libhytrace.a FORCE
	$(Q)$(MAKE) O=$(@D) CLANG=$* $(addprefix $(@D)/,$(SKELETON_USERS))
	$(say) LINK $@
	$(Q)$(CC) $(ALL_LDFLAGS) -o $@ $(addprefix $(@D)/,$(SKELETON_USERS)) $(filter-out FORCE,$^) $(LIBS)

# A test program uses the hytrace and the workloads of the build directory that it lies in.
$(O)/by/%/tests/vm/verifier_test: $(O)/tests/vm/verifier_test $(O)/by/%/hytrace
	$(Q)install -D $< $@
	$(Q)ln -sfnr $(O)/tests/workloads $(O)/by/$*/tests/workloads

vm-programs: $(O)/hytrace $(VM_PROGRAMS) $(WORKLOADS)

check-vm: vm-programs
	$(Q)failed=; for series in $(KERNELS); do \
		echo "==== Linux $$series"; \
		O=$(O) tests/vm/run $$series tests/run --alone $(VM_PROGRAMS) || failed="$$failed $$series"; \
	done; \
	[ -z "$$failed" ] || { echo "FAILED on Linux$$failed" >&2; exit 1; }

test-vm:
	$(Q)scripts/packages install build test vm clangs
	$(Q)$(MAKE) -j$(JOBS) check-vm
