# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/bad_disk: WORKLOAD_FLAGS += -shared -fPIC
