# SPDX-License-Identifier: GPL-2.0-or-later
$(O)/tests/workloads/typed: WORKLOAD_FLAGS += tests/workloads/parts/namesake.c
$(O)/tests/workloads/typed: tests/workloads/parts/namesake.c
