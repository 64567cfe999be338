// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/call_table.h"

#define CALL(call, kinds, ...) .name = #call, .classes = (kinds), .args = { __VA_ARGS__ }
#define PLAIN(call, kinds, count) .name = #call, .classes = (kinds), .plain_args = (count)

#define F CLASS_FILE
#define D CLASS_DESC
#define N CLASS_NETWORK
#define P CLASS_PROCESS
#define M CLASS_MEMORY
#define S CLASS_SIGNAL
#define IPC CLASS_IPC
#define CREDS CLASS_CREDS
#define CLOCK CLASS_CLOCK

#define IN ARG_INPUT
#define OUT ARG_OUTPUT
#define CHANGED ARG_CHANGED
#define SHAPED(print, what, when, ...) TYPE(print, .shape = (what), .moments = (when), __VA_ARGS__)

#define OFFSET TYPE(print_long, .is_wide = true)
#define OFFSET_CHANGED STRUCT(print_pointed_number, CHANGED, 8, 0)
#define BUFFER_IN SHAPED(print_buffer, SHAPE_BUFFER, IN, .count = COUNT_NEXT)
#define BUFFER_OUT SHAPED(print_buffer, SHAPE_BUFFER, OUT, .count = COUNT_RESULT)
#define ATTRIBUTE_OUT SHAPED(print_attribute, SHAPE_BUFFER, OUT, .count = COUNT_RESULT)
#define IOVECS(when) SHAPED(print_iovecs, SHAPE_IOVECS, when, .count = COUNT_NEXT)

#define DIRFD TYPE(print_directory, .shape = SHAPE_DESCRIPTOR)
#define FD_PAIR SHAPED(print_descriptor_pair, SHAPE_DESCRIPTOR_PAIR, OUT, .size = 8)
#define PATH_OUT SHAPED(print_string, SHAPE_PATH, OUT, )
#define LINK_OUT SHAPED(print_buffer, SHAPE_PATH, OUT, .count = COUNT_RESULT)
#define OPEN_FLAGS TYPE(print_open_flags)
#define O_FLAGS FLAGS(open_flags)
#define AT_FLAGS FLAGS(at_flags)
#define MODE TYPE(print_mode)
#define MODE_IF_CREATED TYPE(print_mode, .is_used = follows_creating_flags)
#define DEVICE TYPE(print_device, .is_used = follows_device_mode)
#define STAT STRUCT(print_stat, OUT, STAT_SIZE, 96)
#define STATFS(size_32) STRUCT(print_statfs, OUT, 120, size_32)
#define ENTRIES SHAPED(print_entry_count, SHAPE_DIRECTORY, OUT, .size = 16)
#define OLD_ENTRIES SHAPED(print_entry_count, SHAPE_DIRECTORY, OUT, .size = 16, .size_32 = 8)

#define TIMESPEC(when) STRUCT(print_timespec, when, 16, 8)
#define TIMESPEC64(when) STRUCT(print_timespec, when, 16, 0)
#define TIMEVAL(when) STRUCT(print_timeval, when, 16, 8)
#define TIMER(when) STRUCT(print_timer_spec, when, 32, 16)
#define TIMER64(when) STRUCT(print_timer_spec, when, 32, 0)
#define CLOCK_ID CHOICE(clocks)
/* The time that is left may be stored in the place of the time that was asked for. */
#define SLEEP (HY_AT_ENTRY | HY_LATE_SUCCESS)
/* It is counted down, even if the call fails. */
#define TIMEOUT (HY_AT_ENTRY | HY_AT_SUCCESS)

#define ADDRESS_IN SHAPED(print_socket_address, SHAPE_STRUCT, IN, .count = COUNT_NEXT, .size = 128)
#define ADDRESS_OUT \
	SHAPED(print_socket_address, SHAPE_STRUCT, OUT, .count = COUNT_POINTED, .size = 128)
#define LENGTH STRUCT(print_pointed_number, CHANGED, 4, 0)
#define MSG_FLAGS FLAGS(message_flags)
#define MESSAGE(when) SHAPED(print_msghdr, SHAPE_MESSAGE, when, .size = 56, .size_32 = 28)
#define MESSAGES SHAPED(print_mmsghdrs, SHAPE_MESSAGES, OUT, .size = 64, .size_32 = 32)
#define SOCKET CHOICE(address_families), TYPE(print_socket_type), TYPE(print_protocol)
#define OPTION CHOICE(socket_levels), TYPE(print_socket_option)

#define POLL_FDS \
	SHAPED(print_poll_fds, SHAPE_POLL_FDS, IN | OUT, .count = COUNT_NEXT, .size = 8), UINT
#define POLLED TYPE(print_poll_result)
#define FD_SET_ SHAPED(print_descriptor_set, SHAPE_BITS, CHANGED, .count = COUNT_FIRST)
#define FD_SETS INT, FD_SET_, FD_SET_, FD_SET_
#define SELECTED TYPE(print_select_result)
#define EPOLL_EVENTS ARRAY(print_epoll_events, OUT, COUNT_RESULT, EPOLL_EVENT_SIZE, 0), INT

#define SIGNAL TYPE(print_signal)
#define SIGSET(when) STRUCT(print_signal_set, when, SIGSET_SIZE, 0)
#define SIGSET_HOLDER \
	SHAPED(print_signal_set_holder, SHAPE_SIGSET_HOLDER, IN, .size = 16, .size_32 = 8)
#define SIGINFO(when) STRUCT(print_signal_info, when, 48, 32)
#define SIGACTION(when) STRUCT(print_signal_action, when, 32, 20)
#define SIGSTACK(when) STRUCT(print_signal_stack, when, 24, 12)

#define ARGV \
	SHAPED(print_argv, SHAPE_ARGV, IN, ), SHAPED(print_environment, SHAPE_ENVIRONMENT, IN, )
#define STATUS STRUCT(print_wait_status, OUT, 4, 0)
#define WAIT_OPTIONS FLAGS(wait_options)
#define LIMIT(when, size_32) STRUCT(print_limit, when, 16, size_32)
#define ID INT
#define MAP POINTER, SIZE, FLAGS(protections), TYPE(print_map_flags), FD

/* clang-format off */
const struct call_spec call_table[] = {
	/* Paths */
	{ CALL(open, F | D, PATH, OPEN_FLAGS, MODE_IF_CREATED), .result = FD },
	{ CALL(openat, F | D, DIRFD, PATH, OPEN_FLAGS, MODE_IF_CREATED), .result = FD },
	{ CALL(openat2, F | D, DIRFD, PATH, STRUCT(print_open_how, IN, 24, 0), SIZE), .result = FD },
	{ CALL(creat, F | D, PATH, MODE), .result = FD },
	{ CALL(access, F, PATH, FLAGS(access_modes)) },
	{ CALL(faccessat, F | D, DIRFD, PATH, FLAGS(access_modes)) },
	{ CALL(faccessat2, F | D, DIRFD, PATH, FLAGS(access_modes), FLAGS(access_flags)) },
	{ CALL(stat, F | CLASS_STAT, PATH, STAT) },
	{ CALL(lstat, F | CLASS_STAT, PATH, STAT) },
	{ CALL(fstat, D | CLASS_STAT, FD, STAT) },
	{ CALL(newfstatat, F | D | CLASS_STAT, DIRFD, PATH, STAT, AT_FLAGS) },
	{ CALL(statx, F | D | CLASS_STAT, DIRFD, PATH, TYPE(print_statx_flags), FLAGS(statx_fields),
	       STRUCT(print_statx, OUT, 48, 0)) },
	{ CALL(statfs, F | CLASS_STATFS, PATH, STATFS(64)) },
	{ CALL(fstatfs, D | CLASS_STATFS, FD, STATFS(64)) },
	{ CALL(readlink, F, PATH, LINK_OUT, SIZE) },
	{ CALL(readlinkat, F | D, DIRFD, PATH, LINK_OUT, SIZE) },
	{ CALL(getcwd, F, PATH_OUT, SIZE) },
	{ CALL(chdir, F, PATH) },
	{ CALL(fchdir, D, FD) },
	{ CALL(chroot, F, PATH) },
	{ CALL(pivot_root, F, PATH, PATH) },
	{ CALL(mkdir, F, PATH, MODE) },
	{ CALL(mkdirat, F | D, DIRFD, PATH, MODE) },
	{ CALL(rmdir, F, PATH) },
	{ CALL(mknod, F, PATH, MODE, DEVICE) },
	{ CALL(mknodat, F | D, DIRFD, PATH, MODE, DEVICE) },
	{ CALL(link, F, PATH, PATH) },
	{ CALL(linkat, F | D, DIRFD, PATH, DIRFD, PATH, AT_FLAGS) },
	{ CALL(symlink, F, PATH, PATH) },
	{ CALL(symlinkat, F | D, PATH, DIRFD, PATH) },
	{ CALL(unlink, F, PATH) },
	{ CALL(unlinkat, F | D, DIRFD, PATH, FLAGS(unlink_flags)) },
	{ CALL(rename, F, PATH, PATH) },
	{ CALL(renameat, F | D, DIRFD, PATH, DIRFD, PATH) },
	{ CALL(renameat2, F | D, DIRFD, PATH, DIRFD, PATH, FLAGS(rename_flags)) },
	{ CALL(chmod, F, PATH, MODE) },
	{ CALL(fchmod, D, FD, MODE) },
	{ CALL(fchmodat, F | D, DIRFD, PATH, MODE) },
	{ CALL(fchmodat2, F | D, DIRFD, PATH, MODE, AT_FLAGS) },
	{ CALL(chown, F, PATH, ID, ID) },
	{ CALL(lchown, F, PATH, ID, ID) },
	{ CALL(fchown, D, FD, ID, ID) },
	{ CALL(fchownat, F | D, DIRFD, PATH, ID, ID, AT_FLAGS) },
	{ CALL(truncate, F, PATH, LONG) },
	{ CALL(ftruncate, D, FD, LONG) },
	{ CALL(umask, 0, MODE), .result = MODE },
	{ CALL(utime, F, PATH, POINTER) },
	{ CALL(utimes, F, PATH, POINTER) },
	{ CALL(futimesat, F | D, DIRFD, PATH, POINTER) },
	{ CALL(utimensat, F | D, DIRFD, PATH, STRUCT(print_file_times, IN, 32, 16), AT_FLAGS) },
	{ CALL(getxattr, F, PATH, STRING, ATTRIBUTE_OUT, SIZE) },
	{ CALL(lgetxattr, F, PATH, STRING, ATTRIBUTE_OUT, SIZE) },
	{ CALL(fgetxattr, D, FD, STRING, ATTRIBUTE_OUT, SIZE) },
	{ CALL(getxattrat, F | D, DIRFD, PATH, AT_FLAGS, STRING, POINTER, SIZE) },
	{ CALL(setxattr, F, PATH, STRING, BUFFER_IN, SIZE, FLAGS(xattr_flags)) },
	{ CALL(lsetxattr, F, PATH, STRING, BUFFER_IN, SIZE, FLAGS(xattr_flags)) },
	{ CALL(fsetxattr, D, FD, STRING, BUFFER_IN, SIZE, FLAGS(xattr_flags)) },
	{ CALL(setxattrat, F | D, DIRFD, PATH, AT_FLAGS, STRING, POINTER, SIZE) },
	{ CALL(listxattr, F, PATH, ATTRIBUTE_OUT, SIZE) },
	{ CALL(llistxattr, F, PATH, ATTRIBUTE_OUT, SIZE) },
	{ CALL(flistxattr, D, FD, ATTRIBUTE_OUT, SIZE) },
	{ CALL(listxattrat, F | D, DIRFD, PATH, AT_FLAGS, ATTRIBUTE_OUT, SIZE) },
	{ CALL(removexattr, F, PATH, STRING) },
	{ CALL(lremovexattr, F, PATH, STRING) },
	{ CALL(fremovexattr, D, FD, STRING) },
	{ CALL(removexattrat, F | D, DIRFD, PATH, AT_FLAGS, STRING) },
	{ CALL(file_getattr, F | D, DIRFD, PATH, POINTER, SIZE, AT_FLAGS) },
	{ CALL(file_setattr, F | D, DIRFD, PATH, POINTER, SIZE, AT_FLAGS) },
	{ CALL(name_to_handle_at, F | D, DIRFD, PATH, POINTER, POINTER, AT_FLAGS) },
	{ CALL(open_by_handle_at, D, DIRFD, POINTER, OPEN_FLAGS), .result = FD },
	{ CALL(inotify_init, D, ), .result = FD },
	{ CALL(inotify_init1, D, O_FLAGS), .result = FD },
	{ CALL(inotify_add_watch, F | D, FD, PATH, FLAGS(inotify_events)) },
	{ CALL(inotify_rm_watch, D, FD, INT) },
	{ CALL(fanotify_init, D, HEX, OPEN_FLAGS), .result = FD },
	{ CALL(fanotify_mark, F | D, FD, HEX, TYPE(print_hex, .is_wide = true), DIRFD, PATH) },
	{ CALL(mount, F, PATH, PATH, STRING, FLAGS(mount_flags), POINTER) },
	{ CALL(umount2, F, PATH, FLAGS(unmount_flags)) },
	{ CALL(open_tree, F | D, DIRFD, PATH, HEX), .result = FD },
	{ CALL(open_tree_attr, F | D, DIRFD, PATH, HEX, POINTER, SIZE), .result = FD },
	{ CALL(move_mount, F | D, DIRFD, PATH, DIRFD, PATH, HEX) },
	{ CALL(mount_setattr, F | D, DIRFD, PATH, AT_FLAGS, POINTER, SIZE) },
	{ CALL(fsopen, D, STRING, HEX), .result = FD },
	{ CALL(fspick, F | D, DIRFD, PATH, HEX), .result = FD },
	{ CALL(fsconfig, F | D, FD, UINT, STRING, POINTER, INT) },
	{ CALL(fsmount, D, FD, HEX, HEX), .result = FD },
	{ CALL(swapon, F, PATH, HEX) },
	{ CALL(swapoff, F, PATH) },
	{ CALL(acct, F, PATH) },
	{ CALL(uselib, F, PATH) },
	{ CALL(quotactl, F, HEX, PATH, INT, POINTER) },

	/* Descriptors */
	{ CALL(read, D, FD, BUFFER_OUT, SIZE) },
	{ CALL(write, D, FD, BUFFER_IN, SIZE) },
	{ CALL(pread64, D, FD, BUFFER_OUT, SIZE, OFFSET) },
	{ CALL(pwrite64, D, FD, BUFFER_IN, SIZE, OFFSET) },
	{ CALL(readv, D, FD, IOVECS(OUT), INT) },
	{ CALL(writev, D, FD, IOVECS(IN), INT) },
	{ CALL(preadv, D, FD, IOVECS(OUT), INT, OFFSET) },
	{ CALL(pwritev, D, FD, IOVECS(IN), INT, OFFSET) },
	{ CALL(preadv2, D, FD, IOVECS(OUT), INT, OFFSET,
	       TYPE(print_flags, .names = transfer_flags, .place = 6)) },
	{ CALL(pwritev2, D, FD, IOVECS(IN), INT, OFFSET,
	       TYPE(print_flags, .names = transfer_flags, .place = 6)) },
	{ CALL(lseek, D, FD, LONG, CHOICE(seek_origins)) },
	{ CALL(close, D, FD) },
	{ CALL(close_range, 0, UINT, UINT, FLAGS(close_range_flags)) },
	{ CALL(dup, D, FD), .result = FD },
	{ CALL(dup2, D, FD, FD), .result = FD },
	{ CALL(dup3, D, FD, FD, O_FLAGS), .result = FD },
	{ CALL(pipe, D, FD_PAIR) },
	{ CALL(pipe2, D, FD_PAIR, O_FLAGS) },
	{ CALL(fcntl, D, FD, CHOICE(fcntl_commands), HEX), .variants = &fcntl_variants },
	{ CALL(ioctl, D, FD, TYPE(print_ioctl_request), HEX), .variants = &ioctl_variants },
	{ CALL(flock, D, FD, FLAGS(lock_operations)) },
	{ CALL(getdents, D, FD, OLD_ENTRIES, UINT) },
	{ CALL(getdents64, D, FD, ENTRIES, UINT) },
	{ CALL(fsync, D, FD) },
	{ CALL(fdatasync, D, FD) },
	{ CALL(syncfs, D, FD) },
	{ CALL(sync_file_range, D, FD, OFFSET, OFFSET, HEX) },
	{ CALL(fallocate, D, FD, FLAGS(fallocate_modes), OFFSET, OFFSET) },
	{ CALL(fadvise64, D, FD, OFFSET, SIZE, CHOICE(file_advice)) },
	{ CALL(readahead, D, FD, OFFSET, SIZE) },
	{ CALL(sendfile, D | N, FD, FD, STRUCT(print_pointed_number, CHANGED, 8, 4), SIZE) },
	{ CALL(copy_file_range, D, FD, OFFSET_CHANGED, FD, OFFSET_CHANGED, SIZE, UINT) },
	{ CALL(splice, D, FD, OFFSET_CHANGED, FD, OFFSET_CHANGED, SIZE, FLAGS(splice_flags)) },
	{ CALL(tee, D, FD, FD, SIZE, FLAGS(splice_flags)) },
	{ CALL(vmsplice, D, FD, POINTER, SIZE, FLAGS(splice_flags)) },
	{ CALL(memfd_create, D, PATH, FLAGS(memfd_flags)), .result = FD },
	{ CALL(memfd_secret, D, O_FLAGS), .result = FD },
	{ CALL(userfaultfd, D, O_FLAGS), .result = FD },
	{ CALL(eventfd, D, UINT), .result = FD },
	{ CALL(eventfd2, D, UINT, FLAGS(eventfd_flags)), .result = FD },
	{ CALL(io_uring_setup, D, UINT, POINTER), .result = FD },
	{ CALL(io_uring_enter, D | S, FD, UINT, UINT, HEX, POINTER, SIZE) },
	{ CALL(io_uring_register, D | M, FD, UINT, POINTER, UINT) },
	{ CALL(perf_event_open, D, POINTER, INT, INT, FD, HEX), .result = FD },
	{ CALL(finit_module, D, FD, STRING, HEX) },

	/* Polling */
	{ CALL(poll, D, POLL_FDS, INT), .result = POLLED },
	{ CALL(ppoll, D, POLL_FDS, TIMESPEC(TIMEOUT), SIGSET(IN), SIZE), .result = POLLED },
	{ CALL(select, D, FD_SETS, TIMEVAL(TIMEOUT)), .result = SELECTED },
	{ CALL(pselect6, D, FD_SETS, TIMESPEC(TIMEOUT), SIGSET_HOLDER), .result = SELECTED },
	{ CALL(epoll_create, D, INT), .result = FD },
	{ CALL(epoll_create1, D, FLAGS(epoll_flags)), .result = FD },
	{ CALL(epoll_ctl, D, FD, CHOICE(epoll_operations), FD,
	       STRUCT(print_epoll_request, IN, EPOLL_EVENT_SIZE, 0)) },
	{ CALL(epoll_wait, D, FD, EPOLL_EVENTS, INT) },
	{ CALL(epoll_pwait, D, FD, EPOLL_EVENTS, INT, SIGSET(IN), SIZE) },
	{ CALL(epoll_pwait2, D, FD, EPOLL_EVENTS, TIMESPEC64_IN, SIGSET(IN), SIZE) },
	{ CALL(futex, 0, POINTER, TYPE(print_futex_operation), UINT, HEX, POINTER, HEX),
	  .variants = &futex_variants },
	{ CALL(futex_waitv, 0, POINTER, UINT, HEX, TIMESPEC64_IN, CLOCK_ID) },
	{ CALL(futex_wait, 0, POINTER, SIZE, HEX, HEX, TIMESPEC64_IN, CLOCK_ID) },
	{ CALL(futex_wake, 0, POINTER, HEX, INT, HEX) },
	{ CALL(futex_requeue, 0, POINTER, HEX, INT, INT) },

	/* Network */
	{ CALL(socket, N, SOCKET), .result = FD },
	{ CALL(socketpair, N, SOCKET, FD_PAIR) },
	{ CALL(bind, N, FD, ADDRESS_IN, INT) },
	{ CALL(connect, N, FD, ADDRESS_IN, INT) },
	{ CALL(listen, N, FD, INT) },
	{ CALL(accept, N, FD, ADDRESS_OUT, LENGTH), .result = FD },
	{ CALL(accept4, N, FD, ADDRESS_OUT, LENGTH, FLAGS(socket_flags)), .result = FD },
	{ CALL(getsockname, N, FD, ADDRESS_OUT, LENGTH) },
	{ CALL(getpeername, N, FD, ADDRESS_OUT, LENGTH) },
	{ CALL(send, N, FD, BUFFER_IN, SIZE, MSG_FLAGS) },
	{ CALL(recv, N, FD, BUFFER_OUT, SIZE, MSG_FLAGS) },
	{ CALL(sendto, N, FD, BUFFER_IN, SIZE, MSG_FLAGS, ADDRESS_IN, INT) },
	{ CALL(recvfrom, N, FD, BUFFER_OUT, SIZE, MSG_FLAGS, ADDRESS_OUT, LENGTH) },
	{ CALL(sendmsg, N, FD, MESSAGE(IN), MSG_FLAGS) },
	{ CALL(recvmsg, N, FD, MESSAGE(OUT), MSG_FLAGS) },
	{ CALL(sendmmsg, N, FD, MESSAGES, UINT, MSG_FLAGS) },
	{ CALL(recvmmsg, N, FD, MESSAGES, UINT, MSG_FLAGS, TIMESPEC(HY_AT_ENTRY)) },
	{ CALL(shutdown, N, FD, CHOICE(shutdown_modes)) },
	{ CALL(setsockopt, N, FD, OPTION,
	       SHAPED(print_option_value, SHAPE_STRUCT, IN, .count = COUNT_NEXT, .size = 32), INT) },
	{ CALL(getsockopt, N, FD, OPTION,
	       SHAPED(print_option_value, SHAPE_STRUCT, OUT, .count = COUNT_POINTED, .size = 32),
	       LENGTH) },

	/* Processes */
	{ CALL(execve, F | P, SHAPED(print_program, SHAPE_PATH, IN, ), ARGV),
	  .plan_flags = HY_PLAN_EXECS },
	{ CALL(execveat, F | D | P, DIRFD, PATH, ARGV, AT_FLAGS), .plan_flags = HY_PLAN_EXECS },
	{ CALL(fork, P, ), .plan_flags = HY_PLAN_FORKS },
	{ CALL(vfork, P, ), .plan_flags = HY_PLAN_FORKS },
	{ CALL(clone, P, &clone_stack, &clone_request, &clone_parent_tid, &clone_tls,
	       &clone_child_tid), .plan_flags = HY_PLAN_FORKS },
	{ CALL(clone3, P, SHAPED(print_clone_arguments, SHAPE_STRUCT, IN, .count = COUNT_NEXT,
				 .size = 88, .prints_late = true), SIZE), .plan_flags = HY_PLAN_FORKS },
	{ CALL(exit, P, INT), .never_returns = true },
	{ CALL(exit_group, P, INT), .never_returns = true },
	{ CALL(wait4, P, INT, STATUS, WAIT_OPTIONS, STRUCT(print_child_usage, OUT, 32, 16)) },
	{ CALL(waitid, P, CHOICE(wait_kinds), INT, SIGINFO(OUT), WAIT_OPTIONS, POINTER) },
	{ CALL(unshare, 0, FLAGS(clone_flags)) },
	{ CALL(setns, D, FD, FLAGS(clone_flags)) },
	{ CALL(pidfd_open, D, INT, O_FLAGS), .result = FD },
	{ CALL(pidfd_getfd, D, FD, INT, HEX), .result = FD },
	{ CALL(prctl, CREDS, CHOICE(prctl_options), HEX, HEX, HEX, HEX), .variants = &prctl_variants },
	{ CALL(arch_prctl, 0, CHOICE(arch_prctl_codes), HEX) },
	{ CALL(set_tid_address, 0, POINTER) },
	{ CALL(set_robust_list, 0, POINTER, SIZE) },
	{ CALL(prlimit64, 0, INT, CHOICE(resources), LIMIT(IN, 0), LIMIT(OUT, 0)) },
	{ CALL(getrlimit, 0, CHOICE(resources), LIMIT(OUT, 8)) },
	{ CALL(setrlimit, 0, CHOICE(resources), LIMIT(IN, 8)) },
	{ CALL(getrusage, 0, CHOICE(usage_owners), STRUCT(print_usage, OUT, 32, 16)) },
	{ CALL(getpriority, 0, CHOICE(priority_kinds), INT) },
	{ CALL(setpriority, 0, CHOICE(priority_kinds), INT, INT) },
	{ CALL(sched_getaffinity, 0, INT, UINT,
	       SHAPED(print_cpu_set, SHAPE_STRUCT, OUT, .count = COUNT_RESULT, .size = 1024)) },
	{ CALL(sched_setaffinity, 0, INT, UINT,
	       SHAPED(print_cpu_set, SHAPE_STRUCT, IN, .count = COUNT_PREVIOUS, .size = 1024)) },
	{ CALL(sched_getscheduler, 0, INT) },
	{ CALL(sched_setscheduler, 0, INT, CHOICE(scheduling_policies), INT_IN) },
	{ CALL(sched_getparam, 0, INT, INT_OUT) },
	{ CALL(sched_setparam, 0, INT, INT_IN) },
	{ CALL(sched_get_priority_max, 0, CHOICE(scheduling_policies)) },
	{ CALL(sched_get_priority_min, 0, CHOICE(scheduling_policies)) },
	{ CALL(sched_rr_get_interval, 0, INT, TIMESPEC(OUT)) },
	{ CALL(getcpu, 0, INT_OUT, INT_OUT, POINTER) },
	{ CALL(getpgid, 0, INT) },
	{ CALL(setpgid, 0, INT, INT) },
	{ CALL(getsid, 0, INT) },
	{ CALL(uname, 0, STRUCT(print_system_name, OUT, 130, 0)) },
	{ CALL(sysinfo, 0, STRUCT(print_system_info, OUT, 112, 56)) },
	{ CALL(sethostname, 0, BUFFER_IN, SIZE) },
	{ CALL(setdomainname, 0, BUFFER_IN, SIZE) },
	{ CALL(getrandom, 0, SHAPED(print_hex_buffer, SHAPE_BUFFER, OUT, .count = COUNT_RESULT), SIZE,
	       FLAGS(random_flags)) },
	{ CALL(setuid, CREDS, ID) },
	{ CALL(setgid, CREDS, ID) },
	{ CALL(setfsuid, CREDS, ID) },
	{ CALL(setfsgid, CREDS, ID) },
	{ CALL(setreuid, CREDS, ID, ID) },
	{ CALL(setregid, CREDS, ID, ID) },
	{ CALL(setresuid, CREDS, ID, ID, ID) },
	{ CALL(setresgid, CREDS, ID, ID, ID) },
	{ CALL(getresuid, CREDS, INT_OUT, INT_OUT, INT_OUT) },
	{ CALL(getresgid, CREDS, INT_OUT, INT_OUT, INT_OUT) },
	{ CALL(getgroups, CREDS, INT, ARRAY(print_ids, OUT, COUNT_RESULT, 4, 0)) },
	{ CALL(setgroups, CREDS, INT, ARRAY(print_ids, IN, COUNT_PREVIOUS, 4, 0)) },

	/* Memory */
	{ CALL(brk, M, POINTER), .result = HEX },
	{ CALL(mmap, D | M, MAP, HEX), .result = HEX },
	{ CALL(munmap, M, POINTER, SIZE) },
	{ CALL(mprotect, M, POINTER, SIZE, FLAGS(protections)) },
	{ CALL(pkey_mprotect, M, POINTER, SIZE, FLAGS(protections), INT) },
	{ CALL(mremap, M, POINTER, SIZE, SIZE, FLAGS(remap_flags),
	       TYPE(print_address, .is_used = follows_fixed_remap)), .result = HEX },
	{ CALL(madvise, M, POINTER, SIZE, CHOICE(memory_advice)) },
	{ CALL(process_madvise, D, FD, POINTER, SIZE, CHOICE(memory_advice), HEX) },
	{ CALL(msync, M, POINTER, SIZE, FLAGS(msync_flags)) },
	{ CALL(mincore, M, POINTER, SIZE, POINTER) },
	{ CALL(mlock, M, POINTER, SIZE) },
	{ CALL(mlock2, M, POINTER, SIZE, HEX) },
	{ CALL(munlock, M, POINTER, SIZE) },
	{ CALL(mlockall, M, FLAGS(mlockall_flags)) },
	{ CALL(mseal, M, POINTER, SIZE, HEX) },
	{ CALL(shmat, IPC | M, INT, POINTER, HEX), .result = HEX },
	{ CALL(map_shadow_stack, M, POINTER, SIZE, HEX), .result = HEX },

	/* Signals */
	{ CALL(kill, S | P, INT, SIGNAL) },
	{ CALL(tkill, S | P, INT, SIGNAL) },
	{ CALL(tgkill, S | P, INT, INT, SIGNAL) },
	{ CALL(pidfd_send_signal, D | S | P, FD, SIGNAL, SIGINFO(IN), HEX) },
	{ CALL(rt_sigqueueinfo, S | P, INT, SIGNAL, SIGINFO(IN)) },
	{ CALL(rt_tgsigqueueinfo, S | P, INT, INT, SIGNAL, SIGINFO(IN)) },
	{ CALL(rt_sigaction, S, SIGNAL, SIGACTION(IN), SIGACTION(OUT), SIZE) },
	{ CALL(rt_sigprocmask, S, CHOICE(mask_operations), SIGSET(IN), SIGSET(OUT), SIZE) },
	{ CALL(rt_sigpending, S, SIGSET(OUT), SIZE) },
	{ CALL(rt_sigsuspend, S, SIGSET(IN), SIZE) },
	{ CALL(rt_sigtimedwait, S, SIGSET(IN), SIGINFO(OUT), TIMESPEC_IN, SIZE),
	  .result = TYPE(print_returned_signal) },
	{ CALL(rt_sigreturn, S, SHAPED(print_signal_frame, SHAPE_SIGNAL_FRAME, HY_AT_ENTRY, )) },
	{ CALL(sigaltstack, S, SIGSTACK(IN), SIGSTACK(OUT)) },
	{ CALL(signalfd, D | S, FD, SIGSET(IN), SIZE), .result = FD },
	{ CALL(signalfd4, D | S, FD, SIGSET(IN), SIZE, O_FLAGS), .result = FD },

	/* Time */
	{ CALL(nanosleep, 0, TIMESPEC(SLEEP), STRUCT(print_time_left, HY_AT_FAILURE, 16, 8)) },
	{ CALL(clock_nanosleep, 0, CLOCK_ID, FLAGS(timer_flags), TIMESPEC(SLEEP),
	       STRUCT(print_time_left, HY_AT_FAILURE, 16, 8)) },
	{ CALL(clock_gettime, CLOCK, CLOCK_ID, TIMESPEC(OUT)) },
	{ CALL(clock_getres, CLOCK, CLOCK_ID, TIMESPEC(OUT)) },
	{ CALL(clock_settime, CLOCK, CLOCK_ID, TIMESPEC_IN) },
	{ CALL(gettimeofday, CLOCK, TIMEVAL(OUT), POINTER) },
	{ CALL(settimeofday, CLOCK, TIMEVAL(IN), POINTER) },
	{ CALL(time, CLOCK, POINTER) },
	{ CALL(alarm, 0, UINT) },
	{ CALL(getitimer, 0, CHOICE(interval_timers), STRUCT(print_timer_value, OUT, 32, 16)) },
	{ CALL(setitimer, 0, CHOICE(interval_timers), STRUCT(print_timer_value, IN, 32, 16),
	       STRUCT(print_timer_value, OUT, 32, 16)) },
	{ CALL(timer_create, 0, CLOCK_ID, POINTER, INT_OUT) },
	{ CALL(timer_settime, 0, INT, FLAGS(timer_flags), TIMER(IN), TIMER(OUT)) },
	{ CALL(timer_gettime, 0, INT, TIMER(OUT)) },
	{ CALL(timer_getoverrun, 0, INT) },
	{ CALL(timer_delete, 0, INT) },
	{ CALL(timerfd_create, D, CLOCK_ID, FLAGS(timerfd_flags)), .result = FD },
	{ CALL(timerfd_settime, D, FD, FLAGS(timerfd_flags), TIMER(IN), TIMER(OUT)) },
	{ CALL(timerfd_gettime, D, FD, TIMER(OUT)) },

	/* The rest, by their number of arguments */
	{ PLAIN(getpid, 0, 0) }, { PLAIN(getppid, 0, 0) }, { PLAIN(gettid, 0, 0) },
	{ PLAIN(getpgrp, 0, 0) }, { PLAIN(setsid, 0, 0) }, { PLAIN(getuid, CREDS, 0) },
	{ PLAIN(geteuid, CREDS, 0) }, { PLAIN(getgid, CREDS, 0) }, { PLAIN(getegid, CREDS, 0) },
	{ PLAIN(pause, S, 0) }, { PLAIN(sched_yield, 0, 0) }, { PLAIN(sync, 0, 0) },
	{ PLAIN(munlockall, M, 0) }, { PLAIN(vhangup, 0, 0) }, { PLAIN(restart_syscall, 0, 0) },
	{ PLAIN(uprobe, 0, 0) }, { PLAIN(uretprobe, 0, 0) },

	{ PLAIN(adjtimex, CLOCK, 1) }, { PLAIN(io_destroy, M, 1) }, { PLAIN(iopl, 0, 1) },
	{ PLAIN(personality, 0, 1) }, { PLAIN(pkey_free, 0, 1) }, { PLAIN(shmdt, IPC | M, 1) },
	{ PLAIN(times, 0, 1) }, { PLAIN(get_thread_area, 0, 1) }, { PLAIN(set_thread_area, 0, 1) },
	{ PLAIN(_sysctl, 0, 1) }, { PLAIN(get_kernel_syms, 0, 1) }, { PLAIN(mq_unlink, 0, 1) },

	{ PLAIN(capget, CREDS, 2) }, { PLAIN(capset, CREDS, 2) }, { PLAIN(clock_adjtime, CLOCK, 2) },
	{ PLAIN(io_setup, M, 2) }, { PLAIN(ioprio_get, 0, 2) }, { PLAIN(mq_notify, D, 2) },
	{ PLAIN(landlock_restrict_self, D, 2) }, { PLAIN(msgget, IPC, 2) }, { PLAIN(pkey_alloc, 0, 2) },
	{ PLAIN(process_mrelease, D, 2) }, { PLAIN(ustat, CLASS_STATFS, 2) },
	{ PLAIN(delete_module, 0, 2) }, { PLAIN(create_module, 0, 2) },

	{ PLAIN(bpf, D, 3) }, { PLAIN(get_robust_list, 0, 3) }, { PLAIN(io_cancel, 0, 3) },
	{ PLAIN(io_submit, 0, 3) }, { PLAIN(ioperm, 0, 3) }, { PLAIN(ioprio_set, 0, 3) },
	{ PLAIN(landlock_create_ruleset, D, 3) }, { PLAIN(lsm_list_modules, 0, 3) },
	{ PLAIN(membarrier, 0, 3) }, { PLAIN(modify_ldt, 0, 3) }, { PLAIN(mq_getsetattr, D, 3) },
	{ PLAIN(msgctl, IPC, 3) }, { PLAIN(sched_setattr, 0, 3) }, { PLAIN(seccomp, 0, 3) },
	{ PLAIN(semget, IPC, 3) }, { PLAIN(semop, IPC, 3) }, { PLAIN(set_mempolicy, M, 3) },
	{ PLAIN(shmctl, IPC, 3) }, { PLAIN(shmget, IPC, 3) }, { PLAIN(sysfs, 0, 3) },
	{ PLAIN(syslog, 0, 3) }, { PLAIN(init_module, 0, 3) }, { PLAIN(nfsservctl, 0, 3) },
	{ PLAIN(lookup_dcookie, 0, 3) }, { PLAIN(security, 0, 3) }, { PLAIN(tuxcall, 0, 3) },

	{ PLAIN(cachestat, D, 4) }, { PLAIN(landlock_add_rule, D, 4) }, { PLAIN(listmount, 0, 4) },
	{ PLAIN(statmount, 0, 4) }, { PLAIN(lsm_get_self_attr, 0, 4) },
	{ PLAIN(lsm_set_self_attr, 0, 4) }, { PLAIN(migrate_pages, M, 4) }, { PLAIN(mq_open, D, 4) },
	{ PLAIN(msgsnd, IPC, 4) }, { PLAIN(ptrace, 0, 4) }, { PLAIN(quotactl_fd, D, 4) },
	{ PLAIN(reboot, 0, 4) }, { PLAIN(request_key, 0, 4) }, { PLAIN(rseq, 0, 4) },
	{ PLAIN(sched_getattr, 0, 4) }, { PLAIN(semctl, IPC, 4) }, { PLAIN(semtimedop, IPC, 4) },
	{ PLAIN(set_mempolicy_home_node, M, 4) }, { PLAIN(kexec_load, 0, 4) },
	{ PLAIN(epoll_ctl_old, 0, 4) }, { PLAIN(epoll_wait_old, 0, 4) },

	{ PLAIN(add_key, 0, 5) }, { PLAIN(get_mempolicy, M, 5) }, { PLAIN(io_getevents, 0, 5) },
	{ PLAIN(kcmp, 0, 5) }, { PLAIN(keyctl, 0, 5) }, { PLAIN(mq_timedreceive, D, 5) },
	{ PLAIN(mq_timedsend, D, 5) }, { PLAIN(msgrcv, IPC, 5) }, { PLAIN(remap_file_pages, M, 5) },
	{ PLAIN(kexec_file_load, D, 5) }, { PLAIN(query_module, 0, 5) }, { PLAIN(afs_syscall, 0, 5) },
	{ PLAIN(getpmsg, N, 5) }, { PLAIN(putpmsg, N, 5) }, { PLAIN(vserver, 0, 5) },

	{ PLAIN(io_pgetevents, 0, 6) }, { PLAIN(mbind, M, 6) }, { PLAIN(move_pages, M, 6) },
	{ PLAIN(process_vm_readv, 0, 6) }, { PLAIN(process_vm_writev, 0, 6) },

	/* i386's own */
	{ CALL(socketcall, N, INT, POINTER), .plan_flags = HY_PLAN_SOCKETCALL },
	{ CALL(mmap2, D | M, MAP, TYPE(print_page_offset)), .result = HEX },
	{ CALL(stat64, F | CLASS_STAT, PATH, STAT) },
	{ CALL(lstat64, F | CLASS_STAT, PATH, STAT) },
	{ CALL(fstat64, D | CLASS_STAT, FD, STAT) },
	{ CALL(fstatat64, F | D | CLASS_STAT, DIRFD, PATH, STAT, AT_FLAGS) },
	{ CALL(statfs64, F | CLASS_STATFS, PATH, SIZE, STATFS(84)) },
	{ CALL(fstatfs64, D | CLASS_STATFS, FD, SIZE, STATFS(84)) },
	{ CALL(_llseek, D, FD, TYPE(print_split_offset, .is_wide = true),
	       STRUCT(print_pointed_number, OUT, 8, 0), CHOICE(seek_origins)) },
	{ CALL(truncate64, F, PATH, OFFSET) },
	{ CALL(ftruncate64, D, FD, OFFSET) },
	{ CALL(fadvise64_64, D, FD, OFFSET, OFFSET, CHOICE(file_advice)) },
	{ CALL(sendfile64, D | N, FD, FD, OFFSET_CHANGED, SIZE) },
	{ CALL(fcntl64, D, FD, CHOICE(fcntl_commands), HEX), .variants = &fcntl_variants },
	{ CALL(umount, F, PATH) },
	{ CALL(waitpid, P, INT, STATUS, WAIT_OPTIONS) },
	{ CALL(ugetrlimit, 0, CHOICE(resources), LIMIT(OUT, 8)) },
	{ CALL(_newselect, D, FD_SETS, TIMEVAL(TIMEOUT)), .result = SELECTED },
	{ CALL(ppoll_time64, D, POLL_FDS, TIMESPEC64(TIMEOUT), SIGSET(IN), SIZE), .result = POLLED },
	{ CALL(pselect6_time64, D, FD_SETS, TIMESPEC64(TIMEOUT), SIGSET_HOLDER), .result = SELECTED },
	{ CALL(futex_time64, 0, POINTER, TYPE(print_futex_operation), UINT, HEX, POINTER, HEX),
	  .variants = &futex_time64_variants },
	{ CALL(recvmmsg_time64, N, FD, MESSAGES, UINT, MSG_FLAGS, TIMESPEC64(HY_AT_ENTRY)) },
	{ CALL(utimensat_time64, F | D, DIRFD, PATH, STRUCT(print_file_times, IN, 32, 0), AT_FLAGS) },
	{ CALL(rt_sigtimedwait_time64, S, SIGSET(IN), SIGINFO(OUT), TIMESPEC64_IN, SIZE),
	  .result = TYPE(print_returned_signal) },
	{ CALL(clock_nanosleep_time64, 0, CLOCK_ID, FLAGS(timer_flags), TIMESPEC64(SLEEP),
	       STRUCT(print_time_left, HY_AT_FAILURE, 16, 0)) },
	{ CALL(clock_gettime64, CLOCK, CLOCK_ID, TIMESPEC64(OUT)) },
	{ CALL(clock_getres_time64, CLOCK, CLOCK_ID, TIMESPEC64(OUT)) },
	{ CALL(clock_settime64, CLOCK, CLOCK_ID, TIMESPEC64_IN) },
	{ CALL(sched_rr_get_interval_time64, 0, INT, TIMESPEC64(OUT)) },
	{ CALL(timer_settime64, 0, INT, FLAGS(timer_flags), TIMER64(IN), TIMER64(OUT)) },
	{ CALL(timer_gettime64, 0, INT, TIMER64(OUT)) },
	{ CALL(timerfd_settime64, D, FD, FLAGS(timerfd_flags), TIMER64(IN), TIMER64(OUT)) },
	{ CALL(timerfd_gettime64, D, FD, TIMER64(OUT)) },
	{ CALL(chown32, F, PATH, ID, ID) },
	{ CALL(lchown32, F, PATH, ID, ID) },
	{ CALL(fchown32, D, FD, ID, ID) },
	{ CALL(setuid32, CREDS, ID) },
	{ CALL(setgid32, CREDS, ID) },
	{ CALL(setfsuid32, CREDS, ID) },
	{ CALL(setfsgid32, CREDS, ID) },
	{ CALL(setreuid32, CREDS, ID, ID) },
	{ CALL(setregid32, CREDS, ID, ID) },
	{ CALL(setresuid32, CREDS, ID, ID, ID) },
	{ CALL(setresgid32, CREDS, ID, ID, ID) },
	{ CALL(getresuid32, CREDS, INT_OUT, INT_OUT, INT_OUT) },
	{ CALL(getresgid32, CREDS, INT_OUT, INT_OUT, INT_OUT) },
	{ CALL(getgroups32, CREDS, INT, ARRAY(print_ids, OUT, COUNT_RESULT, 4, 0)) },
	{ CALL(setgroups32, CREDS, INT, ARRAY(print_ids, IN, COUNT_PREVIOUS, 4, 0)) },
	{ CALL(signal, S, SIGNAL, POINTER), .result = HEX },
	{ CALL(sigaction, S, SIGNAL, POINTER, POINTER) },
	{ CALL(sigprocmask, S, CHOICE(mask_operations), POINTER, POINTER) },
	{ CALL(oldstat, F | CLASS_STAT, PATH, POINTER) },
	{ CALL(oldlstat, F | CLASS_STAT, PATH, POINTER) },
	{ CALL(oldfstat, D | CLASS_STAT, FD, POINTER) },
	{ PLAIN(getuid32, CREDS, 0) }, { PLAIN(geteuid32, CREDS, 0) }, { PLAIN(getgid32, CREDS, 0) },
	{ PLAIN(getegid32, CREDS, 0) }, { PLAIN(sigreturn, S, 0) }, { PLAIN(sgetmask, S, 0) },
	{ PLAIN(break, M, 0) }, { PLAIN(idle, 0, 0) }, { PLAIN(lock, 0, 0) }, { PLAIN(mpx, 0, 0) },
	{ PLAIN(prof, 0, 0) }, { PLAIN(ssetmask, S, 1) }, { PLAIN(sigpending, S, 1) },
	{ PLAIN(nice, 0, 1) }, { PLAIN(stime, CLOCK, 1) }, { PLAIN(ftime, 0, 1) },
	{ PLAIN(olduname, 0, 1) }, { PLAIN(oldolduname, 0, 1) }, { PLAIN(vm86old, 0, 1) },
	{ PLAIN(vm86, 0, 2) }, { PLAIN(bdflush, 0, 2) }, { PLAIN(gtty, 0, 2) }, { PLAIN(stty, 0, 2) },
	{ PLAIN(ulimit, 0, 2) }, { PLAIN(clock_adjtime64, CLOCK, 2) }, { PLAIN(readdir, D, 3) },
	{ PLAIN(sigsuspend, S, 3) }, { PLAIN(profil, 0, 4) }, { PLAIN(semtimedop_time64, IPC, 4) },
	{ PLAIN(mq_timedreceive_time64, D, 5) }, { PLAIN(mq_timedsend_time64, D, 5) },
	{ PLAIN(io_pgetevents_time64, 0, 6) }, { PLAIN(ipc, IPC, 6) },

	/* Its oldest calls, which have the names of 64-bit calls but other arguments */
	{ CALL(mmap, D | M, POINTER), .result = HEX, .is_32_bit = true },
	{ CALL(select, D, POINTER), .is_32_bit = true },
	{ CALL(stat, F | CLASS_STAT, PATH, POINTER), .is_32_bit = true },
	{ CALL(lstat, F | CLASS_STAT, PATH, POINTER), .is_32_bit = true },
	{ CALL(fstat, D | CLASS_STAT, FD, POINTER), .is_32_bit = true },
	{ CALL(getresuid, CREDS, POINTER, POINTER, POINTER), .is_32_bit = true },
	{ CALL(getresgid, CREDS, POINTER, POINTER, POINTER), .is_32_bit = true },
	{ CALL(getgroups, CREDS, INT, POINTER), .is_32_bit = true },
	{ CALL(setgroups, CREDS, INT, POINTER), .is_32_bit = true },
};
/* clang-format on */

const size_t call_table_size = ARRAY_SIZE(call_table);
