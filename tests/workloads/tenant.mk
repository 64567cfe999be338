# SPDX-License-Identifier: GPL-2.0-or-later
# Static, to run alone in a container. The variants differ in the name of their busy function.
TENANT := $(O)/tests/workloads/tenant
TENANT_FLAGS := -O1 -fno-omit-frame-pointer -static
$(TENANT): WORKLOAD_FLAGS := $(TENANT_FLAGS)

WORKLOADS += $(TENANT)_host $(TENANT)_unnamed
$(TENANT)_host: VARIANT := -Dtenant_burn=impostor_burn
$(TENANT)_unnamed: VARIANT := -Dtenant_burn=unnamed_burn -Wl,--build-id=none
$(TENANT)_host $(TENANT)_unnamed: tests/workloads/tenant.c tests/workloads/workload.h
	$(say) CC $@
	$(Q)mkdir -p $(@D)
	$(Q)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -pthread $(TENANT_FLAGS) $(VARIANT) -o $@ $<
