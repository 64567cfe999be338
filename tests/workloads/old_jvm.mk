# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/old_jvm: WORKLOAD_FLAGS += -shared -fPIC
