# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/life_plugin: WORKLOAD_FLAGS += -shared -fPIC
