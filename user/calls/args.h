/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The types that the table of calls is written in, by the file that defines them. */
#pragma once

#include "calls/arg.h"

/* A call whose later arguments, and whose result, depend on one that holds a command. */
struct call_variant {
	uint32_t match;
	const struct arg_type *args[5];
	const struct arg_type *result; /* NULL for a number */
};

struct call_variants {
	unsigned int selector; /* the number of that argument */
	uint32_t mask;
	const struct call_variant *items;
	size_t count;
};

#define VARIANTS(selector, mask, items)                  \
	{                                                \
		selector, mask, items, ARRAY_SIZE(items) \
	}

/* Each makes a type in place, and gives its address. */
#define TYPE(...) (&(const struct arg_type){ .print = __VA_ARGS__ })
#define CHOICE(list) TYPE(print_choice, .names = (list))
#define FLAGS(list) TYPE(print_flags, .names = (list))
#define STRUCT(print, when, bytes, bytes_32)                                   \
	TYPE(print, .shape = SHAPE_STRUCT, .moments = (when), .size = (bytes), \
	     .size_32 = (bytes_32))
#define ARRAY(print, when, where, bytes, bytes_32)                                              \
	TYPE(print, .shape = SHAPE_ARRAY, .moments = (when), .count = (where), .size = (bytes), \
	     .size_32 = (bytes_32))

extern const struct arg_type arg_int, arg_unsigned, arg_long, arg_size, arg_hex, arg_pointer,
	arg_descriptor, arg_path, arg_string;

#define INT (&arg_int)
#define UINT (&arg_unsigned)
#define LONG (&arg_long)
#define SIZE (&arg_size)
#define HEX (&arg_hex)
#define POINTER (&arg_pointer)
#define FD (&arg_descriptor)
#define PATH (&arg_path)
#define STRING (&arg_string)
#define INT_IN STRUCT(print_pointed_number, ARG_INPUT, 4, 0)
#define INT_OUT STRUCT(print_pointed_number, ARG_OUTPUT, 4, 0)
#define TIMESPEC_IN STRUCT(print_timespec, ARG_INPUT, 16, 8)
#define TIMESPEC64_IN STRUCT(print_timespec, ARG_INPUT, 16, 0)

/* Of the kernel's structs, in a 64-bit program. */
#ifdef __x86_64__
#define STAT_SIZE 144
#define EPOLL_EVENT_SIZE 12
#else
#define STAT_SIZE 128
#define EPOLL_EVENT_SIZE 16
#endif
#define SIGSET_SIZE 8

/* The fields of a struct mmsghdr each take a long. A struct msghdr lacks the last. */
enum message_field {
	MESSAGE_NAME,
	MESSAGE_NAME_SIZE,
	MESSAGE_IOVECS,
	MESSAGE_IOVEC_COUNT,
	MESSAGE_CONTROL,
	MESSAGE_CONTROL_SIZE,
	MESSAGE_FLAGS,
	MESSAGE_LENGTH,
};

/* args_file.c */
extern const struct constant open_flags[], descriptor_flags[], access_modes[], access_flags[],
	at_flags[], unlink_flags[], seek_origins[], rename_flags[], statx_fields[], file_advice[],
	lock_operations[], fallocate_modes[], xattr_flags[], mount_flags[], transfer_flags[],
	close_range_flags[], inotify_events[];
void put_descriptor(const struct arg *arg, int fd);
void put_open_flags(const struct arg *arg, uint32_t flags);
bool follows_creating_flags(const struct arg *arg);
bool follows_device_mode(const struct arg *arg);
void print_descriptor(const struct arg *arg);
void print_directory(const struct arg *arg);
void print_descriptor_pair(const struct arg *arg);
void print_open_flags(const struct arg *arg);
void print_open_how(const struct arg *arg);
void print_mode(const struct arg *arg);
void print_device(const struct arg *arg);
void print_stat(const struct arg *arg);
void print_statx(const struct arg *arg);
void print_statx_flags(const struct arg *arg);
void print_statfs(const struct arg *arg);
void print_attribute(const struct arg *arg);
void print_entry_count(const struct arg *arg);
void print_split_offset(const struct arg *arg);

/* args_control.c */
extern const struct constant fcntl_commands[];
extern const struct call_variants fcntl_variants, ioctl_variants;
void print_ioctl_request(const struct arg *arg);

/* args_memory.c */
extern const struct constant protections[], remap_flags[], memory_advice[], msync_flags[],
	mlockall_flags[], memfd_flags[], random_flags[], splice_flags[], unmount_flags[];
extern const struct call_variants futex_variants, futex_time64_variants;
bool follows_fixed_remap(const struct arg *arg);
void print_map_flags(const struct arg *arg);
void print_page_offset(const struct arg *arg);
void print_futex_operation(const struct arg *arg);

/* args_network.c */
extern const struct constant address_families[], socket_flags[], message_flags[], shutdown_modes[],
	socket_levels[];
void print_socket_type(const struct arg *arg);
void print_protocol(const struct arg *arg);
void print_socket_address(const struct arg *arg);
void print_socket_option(const struct arg *arg);
void print_option_value(const struct arg *arg);
void print_msghdr(const struct arg *arg);
void print_mmsghdrs(const struct arg *arg);

/* args_poll.c */
extern const struct constant epoll_operations[], epoll_flags[], eventfd_flags[];
void print_poll_fds(const struct arg *arg);
void print_poll_result(const struct arg *arg);
void print_descriptor_set(const struct arg *arg);
void print_select_result(const struct arg *arg);
void print_epoll_request(const struct arg *arg);
void print_epoll_events(const struct arg *arg);

/* args_process.c */
extern const struct constant clone_flags[], wait_options[], wait_kinds[], resources[],
	usage_owners[], priority_kinds[], scheduling_policies[], prctl_options[],
	arch_prctl_codes[];
extern const struct call_variants prctl_variants;
extern const struct arg_type clone_stack, clone_request, clone_parent_tid, clone_tls,
	clone_child_tid;
struct piece program_path(const struct arg *arg);
void print_program(const struct arg *arg);
void print_argv(const struct arg *arg);
void print_environment(const struct arg *arg);
void print_clone_arguments(const struct arg *arg);
void print_wait_status(const struct arg *arg);
void print_usage(const struct arg *arg);
void print_child_usage(const struct arg *arg);
void print_limit(const struct arg *arg);
void print_system_name(const struct arg *arg);
void print_system_info(const struct arg *arg);
void print_cpu_set(const struct arg *arg);
void print_ids(const struct arg *arg);

/* args_signal.c */
extern const struct constant mask_operations[];
void put_signal(const struct arg *arg, int number);
void print_signal(const struct arg *arg);
void print_returned_signal(const struct arg *arg);
void print_signal_set(const struct arg *arg);
void print_signal_set_holder(const struct arg *arg);
void print_signal_frame(const struct arg *arg);
void print_signal_action(const struct arg *arg);
void print_signal_stack(const struct arg *arg);
void print_signal_info(const struct arg *arg);

/* args_time.c */
extern const struct constant clocks[], timer_flags[], timerfd_flags[], interval_timers[];
void print_timespec(const struct arg *arg);
void print_time_left(const struct arg *arg);
void print_timeval(const struct arg *arg);
void print_timer_spec(const struct arg *arg);
void print_timer_value(const struct arg *arg);
void print_file_times(const struct arg *arg);
