/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds in /proc the members of a family that no record has told of. */
#pragma once

#include "record/plain/family.h"

/* Adopts the target. */
int family_attach(struct family *family, struct error *err);

/*
 * If records were lost, or some members cannot be followed: makes up for births, execs, maps and
 * exits. It takes a small share of the time, however often it is called.
 */
void family_repair(struct family *family);
