/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Has the kernel verify one program of an object on another CPU, while libbpf, which goes one by
 * one, loads the rest. libbpf is left with a program that does nothing in its place.
 */
#pragma once

#include <bpf/libbpf.h>

/* Call it before the object is opened. Should it fail, libbpf loads every program itself. */
void side_load_prepare(void);

/*
 * Loads the object. `program` must be of the section "perf_event", and in no map of programs. Its
 * descriptor, which the caller closes, is stored in `fd`; -1 means that libbpf has loaded it
 * itself, or not at all. The verifier's reason for refusing it is not kept.
 */
int side_load_object(struct bpf_object_skeleton *skeleton, const struct bpf_program *program,
		     int *fd);
