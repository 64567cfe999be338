# SPDX-License-Identifier: GPL-2.0-or-later
# At fixed addresses, so that a breakpoint can be set before it starts.
$(O)/tests/workloads/probed: WORKLOAD_FLAGS += -static
