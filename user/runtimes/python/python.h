/* SPDX-License-Identifier: GPL-2.0-or-later */
/* CPython. bpf/python.h reads its frames. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime python_runtime;

bool python_is_loop(const char *function);
bool python_is_plumbing(const char *function);

/* The rest is for this folder. */

bool python_recognise(struct elf_image *image, struct runtime_finding *out);
void python_name_code(struct runtime_request *request);
void python_name_thread(const struct runtime_request *request,
			const struct hy_thread_question *question, struct buf *out);

/* Appends a struct name_line for each change of line. */
void python_decode_lines(struct cursor table, unsigned int minor_version, int32_t first_line,
			 struct buf *out);
