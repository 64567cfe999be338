# SPDX-License-Identifier: GPL-2.0-or-later
# Static, to run alone in a container.
$(O)/tests/workloads/brief_jits: WORKLOAD_FLAGS += -static
