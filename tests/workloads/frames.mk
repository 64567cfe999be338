# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/frames: WORKLOAD_FLAGS := -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls
