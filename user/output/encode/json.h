/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * JSON written as it goes, with the commas put in. In strings, each byte that is a control
 * character or invalid UTF-8 becomes the text \xNN, and <, > and & become \u escapes, so that the
 * result is harmless on a terminal and inside HTML.
 *
 *     struct json json = { .out = &writer };
 *
 *     json_begin_object(&json, NULL);
 *     json_unsigned(&json, "samples", 12);
 *     json_end_object(&json);
 *     json_end_line(&json);
 *
 * key is NULL inside an array and at the top. Keys are written as they are: trusted text only.
 */
#pragma once

#include <stdbool.h>

#include "base/writer.h"
#include "perfdata/argv.h"

struct json {
	struct writer *out;
	bool needs_comma;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);
/* Ends a top-level value. */
void json_end_line(struct json *json);

/* An untrusted key, for the next value, whose own key must be NULL. */
void json_key(struct json *json, const char *key);

/* NULL text gives null. */
void json_string(struct json *json, const char *key, const char *text);
void json_string_sized(struct json *json, const char *key, const char *text, size_t size);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
/* As the string "0x...": an address does not survive the doubles of many JSON readers. */
void json_hex(struct json *json, const char *key, uint64_t value);
/* null if it is not finite. */
void json_double(struct json *json, const char *key, double value);
void json_bool(struct json *json, const char *key, bool value);
/* A list of strings, or null; with "KEY_cut": true after it if it is cut. */
void json_argv(struct json *json, const char *key, const struct argv *argv);
