/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Forged recordings of real files, with samples at chosen places in their code. */
#pragma once

#include "support/forge.h"

/* Writes text to a file in the test's directory. */
void write_source(const char *path, const char *text);

/* Where objdump shows a label, once the file is mapped at FORGED_CODE. */
uint64_t label_in(const char *file, const char *label);

/* Of process "app", with one sample at each address up to a 0. build_id_of is as for forge_map().
 */
void forge_hits(const char *path, const char *build_id_of, const uint64_t *addresses);
/* One sample at each instruction of the file's .text. */
void forge_every_instruction(const char *file);

/* The function of each sample, in order, with a space after each. */
char *names_of_hits(const char *flags);
