# SPDX-License-Identifier: GPL-2.0-or-later
# `make test-vm` boots each of KERNELS under QEMU, and there runs tests/vm/NAME_test.c and the system
# tests that depend on the kernel. TESTS='name ...' picks other programs. tests/vm/run runs any
# one command.

.PHONY: test-vm check-vm vm-programs

KERNELS ?= 6.1 6.12
VM_TESTS := $(or $(TESTS),$(patsubst tests/vm/%_test.c,%,$(wildcard tests/vm/*_test.c)) marks)
VM_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard $(VM_TESTS:%=tests/*/%_test.c)))

vm-programs: $(O)/hytrace $(VM_PROGRAMS) $(WORKLOADS)

check-vm: vm-programs
	$(Q)failed=; for series in $(KERNELS); do \
		echo "==== Linux $$series"; \
		O=$(O) tests/vm/run $$series tests/run $(VM_PROGRAMS) || failed="$$failed $$series"; \
	done; \
	[ -z "$$failed" ] || { echo "FAILED on Linux$$failed" >&2; exit 1; }

test-vm:
	$(Q)scripts/packages install build test vm
	$(Q)$(MAKE) -j$(JOBS) check-vm
