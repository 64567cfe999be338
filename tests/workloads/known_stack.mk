# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/known_stack: WORKLOAD_FLAGS := -O2 -g -fomit-frame-pointer -fPIE -pie
