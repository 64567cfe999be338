/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The types of system calls' arguments and results. A type says both what BPF has to read for it
 * and how to print that, so the two cannot drift apart.
 */
#pragma once

#include "base/buf.h"
#include "calls/call.h"

/* A list of them ends with one that has no name. */
struct constant {
	uint64_t value;
	const char *name;
};

#define NAMED(name)           \
	{                     \
		(name), #name \
	}
#define CONSTANTS(...) ((const struct constant[]){ __VA_ARGS__, { 0 } })

/* What the argument leads to. */
enum arg_shape {
	SHAPE_NUMBER,
	SHAPE_DESCRIPTOR,
	SHAPE_PATH,   /* a string that is read whole */
	SHAPE_STRING, /* one that the user's limit cuts, as it does a buffer and an array */
	SHAPE_BUFFER,
	SHAPE_ARRAY,
	SHAPE_STRUCT, /* of `size` bytes, or as many as its count says up to that */
	SHAPE_BITS,
	SHAPE_DESCRIPTOR_PAIR,
	SHAPE_POLL_FDS,
	SHAPE_ARGV,
	SHAPE_ENVIRONMENT,
	SHAPE_DIRECTORY,
	SHAPE_IOVECS,
	SHAPE_MESSAGE,
	SHAPE_MESSAGES,
	SHAPE_SIGSET_HOLDER, /* a pointer to a set of signals, and its size */
	SHAPE_SIGNAL_FRAME,  /* no argument: the mask that is on the stack */
};

/* Where the number of its bytes or elements is. */
enum arg_count {
	COUNT_NONE,
	COUNT_NEXT,
	COUNT_PREVIOUS,
	COUNT_FIRST,
	COUNT_RESULT,
	COUNT_POINTED, /* the next argument points to it */
};

#define ARG_INPUT (HY_AT_ENTRY | HY_LATE_SUCCESS | HY_LATE_FAILURE)
#define ARG_OUTPUT HY_AT_SUCCESS
/* The call overwrites it, so it can be read late only after a failure. */
#define ARG_CHANGED (HY_AT_ENTRY | HY_LATE_FAILURE | HY_AT_SUCCESS)

struct arg;

struct arg_type {
	/* With a shape that has one piece, it is called only if that was read. */
	void (*print)(const struct arg *arg);
	bool (*is_used)(const struct arg *arg); /* NULL if it always is */
	const struct constant *names;
	const char *label; /* printed before it */
	enum arg_shape shape;
	enum arg_count count;
	uint16_t size, size_32; /* of a struct or an element; the second is 0 if they are equal */
	uint8_t moments;	/* of enum hy_call_moment */
	uint8_t place;		/* the number of its register plus one; 0 for the next */
	bool is_wide;		/* it takes two registers in a 32-bit program */
	bool prints_late;	/* it shows something that only the exit tells */
};

/* An argument, a result, or a part of either, that is being printed. */
struct arg {
	struct buf *out;
	const struct call *call;
	const struct arg_type *type;
	uint64_t value;
	struct piece data;
	unsigned int index; /* among the call's values */
	unsigned int word;  /* the size of a long */
	enum hy_call_tag tag;
};

static inline size_t arg_type_size(const struct arg_type *type, unsigned int word)
{
	return word == 4 && type->size_32 ? type->size_32 : type->size;
}

/* Of bytes or elements, as the call gave or returned it. */
uint64_t arg_count(const struct arg *arg);
/* Bytes from the same end of the call as the argument's. */
struct piece arg_bytes(const struct arg *arg, uint64_t address);
/* Field number `index` of a struct of longs. */
int64_t arg_long_at(const struct arg *arg, size_t index);
uint64_t arg_word_at(const struct arg *arg, size_t index);

void put_text(const struct arg *arg, const char *text);
void put_unsigned(const struct arg *arg, uint64_t value);
void put_signed(const struct arg *arg, int64_t value);
void put_hex(const struct arg *arg, uint64_t value);
void put_address(const struct arg *arg, uint64_t address);
/* NULL if there is none. Only 32 bits count. */
const char *constant_name(const struct constant *names, uint32_t value);
/* Its name, or else the number. */
void put_choice(const struct arg *arg, const struct constant *names, uint32_t value);
/* A|B|0x40. With no bit set, the name of 0, or else 0. */
void put_flags(const struct arg *arg, const struct constant *names, uint64_t value);
/* |A|B|0x40, or nothing. */
void put_more_flags(const struct arg *arg, const struct constant *names, uint64_t value);
/* As in C, with every byte that is not printable ASCII escaped, and also those in `special`. */
void put_escaped(const struct arg *arg, const char *bytes, size_t size, const char *special);
void put_quoted(const struct arg *arg, const char *bytes, size_t size);
/* These mark what was cut with "...", and print the address of what was not read. */
void put_string(const struct arg *arg, struct piece string, uint64_t address);
void put_buffer(const struct arg *arg, uint64_t address, uint64_t size);
/* [A, B, ...]: `count` elements of the argument's data, each as the data of a struct arg. */
void put_array(const struct arg *arg, uint64_t count, size_t size,
	       void (*print)(const struct arg *element));

void print_int(const struct arg *arg);
void print_unsigned(const struct arg *arg);
void print_long(const struct arg *arg);
void print_size(const struct arg *arg);
void print_hex(const struct arg *arg);
void print_address(const struct arg *arg);
void print_choice(const struct arg *arg);
void print_flags(const struct arg *arg);
void print_string(const struct arg *arg);
void print_buffer(const struct arg *arg);
void print_hex_buffer(const struct arg *arg);
void print_pointed_number(const struct arg *arg);
void print_iovecs(const struct arg *arg);
/* The buffers hold `total` bytes at most. */
void put_iovecs(const struct arg *arg, uint64_t address, uint64_t count, uint64_t total);
