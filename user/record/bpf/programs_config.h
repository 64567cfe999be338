/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The constants with which the BPF programs are loaded. */
#pragma once

#include "record/bpf/programs.h"

struct hy_config programs_config(const struct programs_opts *opts);
