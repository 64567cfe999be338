/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Untrusted text made harmless. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Room that text_escape() needs for any text of this length. */
#define TEXT_ESCAPED_SIZE(length) (4 * (length) + 1)

/*
 * Length of the printable UTF-8 character at text, or 0 for a control character (C0, C1, DEL, a
 * direction override) or invalid UTF-8. text ends in a NUL.
 */
size_t text_printable_length(const char *text);

/* How many of the first size bytes are whole printable characters. text needs no NUL. */
size_t text_printable_prefix(const char *text, size_t size);

/* Copies text with each unprintable byte as \xNN, cutting it to fit. Returns out. */
char *text_escape(const char *text, char *out, size_t size);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the byte order mark that some editors begin a file with. */
const char *text_after_mark(const char *text);
/* Moves past any blanks, and past the token if that comes next. Returns whether it did. */
bool text_skip(const char **at, const char *token);
/* The globs end with NULL. */
bool text_matches_any(const char *text, const char *const *globs);

/* Edits needed to turn a into b, for "did you mean". Only their first 128 bytes count. */
unsigned int text_distance(const char *a, const char *b);

/* Writes a character, surrogates too, in up to 4 bytes. Returns their end. */
char *text_put_utf8(char *out, unsigned long code);
