# SPDX-License-Identifier: GPL-2.0-or-later
# Bound at the start: lazy binding runs the head of the PLT, which has no name.
$(O)/tests/workloads/known_stack: WORKLOAD_FLAGS := -O2 -g -fomit-frame-pointer -fPIE -pie -Wl,-z,now
