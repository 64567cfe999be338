# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/inlined: WORKLOAD_FLAGS := -O2 -g
