# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/drifter_plugin: WORKLOAD_FLAGS += -shared -fPIC
