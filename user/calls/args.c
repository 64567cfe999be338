// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

const struct arg_type arg_int = { .print = print_int };
const struct arg_type arg_unsigned = { .print = print_unsigned };
const struct arg_type arg_long = { .print = print_long };
const struct arg_type arg_size = { .print = print_size };
const struct arg_type arg_hex = { .print = print_hex };
const struct arg_type arg_pointer = { .print = print_address };
const struct arg_type arg_descriptor = { .print = print_descriptor, .shape = SHAPE_DESCRIPTOR };
const struct arg_type arg_path = { .print = print_string,
				   .shape = SHAPE_PATH,
				   .moments = ARG_INPUT };
const struct arg_type arg_string = { .print = print_string,
				     .shape = SHAPE_STRING,
				     .moments = ARG_INPUT };
