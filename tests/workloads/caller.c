// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * System calls with known arguments.
 *   caller tour     one of each kind that is decoded, with the same results in every run
 *   caller awkward  untouched pages, long paths, hostile text, bad pointers, a refusal by seccomp
 *   caller exec     a thread runs ./script, with a path and arguments in untouched pages
 *   caller large    2,500 writes of 16 KiB that are not text, in about half a second
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "workload.h"

static char room[256];
static struct iovec words[] = { { "two ", 4 }, { "words\n", 6 } };
static struct iovec halves[] = { { room, 3 }, { room + 3, 100 } };

static void tour_files(void)
{
	int fd = open("file", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0640);
	struct flock lock = { .l_type = F_WRLCK, .l_start = 2, .l_len = 3 };
	struct stat status;
	int count;

	CHECK(writev(fd, words, 2) == 10 && preadv(fd, halves, 2, 1) == 9);
	CHECK(pwrite(fd, "\0\0011\177\377\"\\", 7, 1L << 32) == 7 && lseek(fd, -2, SEEK_END) > 0);
	CHECK(!ftruncate(fd, 5) && !fchmod(fd, 04751) && !fstat(fd, &status));
	CHECK(!fcntl(fd, F_SETLK, &lock) && !fcntl(fd, F_GETLK, &lock) && !flock(fd, LOCK_EX));
	CHECK(fcntl(fd, F_GETFL) > 0 && !close(fcntl(fd, F_DUPFD_CLOEXEC, 20)));
	CHECK(!ioctl(fd, FIONREAD, &count) && ioctl(fd, _IOWR(0xee, 1, long), 0));
	CHECK(!futimens(fd, (struct timespec[]){ { 0, UTIME_OMIT }, { 86400, 5 } }));
	CHECK(!symlink("file", "link") && readlink("link", room, sizeof(room)) == 4);
	CHECK(!renameat2(AT_FDCWD, "link", AT_FDCWD, "other", RENAME_NOREPLACE));
	CHECK(!mkfifo("fifo", 0600) && !mkdir("dir", 0700) && access("dir/x", R_OK | X_OK));
	CHECK(!unlink("other") && !unlink("fifo") && !unlinkat(AT_FDCWD, "dir", AT_REMOVEDIR));
	CHECK(!unlink("file") && !stat("/dev/null", &status) && !close(fd));
	CHECK(!close(memfd_create("memory", MFD_CLOEXEC)) && !close(eventfd(1, EFD_NONBLOCK)));
}

static void tour_sockets(void)
{
	struct sockaddr_un local = { AF_UNIX, "socket" };
	char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8))) = "";
	struct msghdr message = { .msg_iov = words,
				  .msg_iovlen = 2,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	struct mmsghdr both[2] = { { .msg_hdr = { .msg_iov = words, .msg_iovlen = 1 } },
				   { .msg_hdr = { .msg_iov = words + 1, .msg_iovlen = 1 } } };
	int pair[2], on = 1, fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	socklen_t size = sizeof(local);

	CHECK(!bind(fd, &local, size) && !listen(fd, 3) && !getsockname(fd, &local, &size));
	CHECK(!close(fd) && !unlink("socket") && !socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	*(struct cmsghdr *)control =
		(struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	CHECK(sendmsg(pair[0], &message, MSG_NOSIGNAL) == 10);
	message.msg_iov = halves;
	CHECK(recvmsg(pair[1], &message, 0) == 10 && sendmmsg(pair[0], both, 2, 0) == 2);
	CHECK(recv(pair[1], room, 2, MSG_TRUNC) == 4 && !shutdown(pair[0], SHUT_RDWR));
	fd = socket(AF_INET, SOCK_STREAM, IPPROTO_TCP);
	size = sizeof(on);
	CHECK(!setsockopt(fd, SOL_TCP, TCP_NODELAY, &on, size));
	CHECK(!getsockopt(fd, SOL_SOCKET, SO_ERROR, &on, &size));
	/* No socket has that descriptor, so these addresses are only printed. */
	CHECK(connect(-1,
		      &(struct sockaddr_in){ AF_INET, htons(80), { htonl(INADDR_LOOPBACK) }, "" },
		      sizeof(struct sockaddr_in)));
	CHECK(connect(-1,
		      &(struct sockaddr_in6){ AF_INET6, htons(443), .sin6_addr = in6addr_loopback },
		      sizeof(struct sockaddr_in6)));
}

static void tour_polling(void)
{
	struct epoll_event event = { EPOLLIN | EPOLLET, { .u64 = 7 } };
	int ends[2], set = epoll_create1(EPOLL_CLOEXEC), word = 0;
	struct itimerspec timer = { { 1, 2 }, { 300, 4 } };
	struct timespec brief = { 0, 1000 };
	fd_set readable;

	CHECK(!pipe2(ends, O_NONBLOCK) && !poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, 0));
	CHECK(write(ends[1], room, 40) == 40);
	CHECK(poll((struct pollfd[]){ { -1, 0, 0 }, { ends[0], POLLIN, 0 } }, 2, -1) == 1);
	FD_ZERO(&readable);
	FD_SET(ends[0], &readable);
	FD_SET(ends[1], &readable);
	CHECK(select(ends[1] + 1, &readable, NULL, NULL, NULL) == 1);
	CHECK(!epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event) &&
	      epoll_wait(set, &event, 1, 5) == 1);
	CHECK(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &brief) && !nanosleep(&brief, NULL));
	CHECK(!syscall(SYS_futex, &word, FUTEX_WAKE_BITSET, 1, NULL, NULL, FUTEX_BITSET_MATCH_ANY));
	CHECK(!timerfd_settime(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), 0, &timer, NULL));
}

static void do_nothing(int number)
{
	(void)number;
}

static void tour_process(void)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	void *memory = mmap(NULL, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rlimit limit;
	sigset_t set;
	int status;

	CHECK(!mprotect(memory, 4096, PROT_READ) && !madvise(memory, 4096, MADV_DONTNEED));
	CHECK(mremap(memory, 8192, 4096, MREMAP_MAYMOVE) == memory && !munmap(memory, 4096));
	CHECK(!prctl(PR_SET_NAME, "tourist") && !getrlimit(RLIMIT_STACK, &limit));
	sigfillset(&action.sa_mask);
	CHECK(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
	CHECK(!sigqueue(getpid(), SIGUSR1, (union sigval){ .sival_ptr = (void *)5 }));
	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	CHECK(!sigprocmask(SIG_BLOCK, &set, NULL));
	if (!fork())
		_exit(3);
	CHECK(wait(&status) > 0);
	if (!fork())
		raise(SIGTERM);
	CHECK(wait(&status) > 0 && sigwaitinfo(&set, NULL) == SIGCHLD);
}

/* A page that has this text, but that the process has not touched. */
static char *untouched(const char *text)
{
	int fd = memfd_create("page", MFD_CLOEXEC);
	char *page;

	CHECK(write(fd, text, strlen(text) + 1) > 0);
	page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
	CHECK(page != MAP_FAILED && !close(fd));
	return page;
}

static void refuse_getsid(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getsid, 0, 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | 1),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }));
}

static void be_awkward(void)
{
	static char path[PATH_MAX];

	CHECK(open(untouched("untouched"), O_RDONLY) < 0);
	for (size_t i = 0; i < sizeof(path) - 1; i++)
		path[i] = "a/"[i % 2];
	CHECK(open(path, O_RDONLY) < 0);
	CHECK(open("\033]0;x\a\n\"\xc2\x9b", O_RDONLY) < 0);
	CHECK(syscall(SYS_openat, AT_FDCWD, 0x1234, O_RDONLY) < 0);
	CHECK(access("", F_OK));
	CHECK(syscall(1000, 1, 2, 3, 4, 5, 6) < 0);
	refuse_getsid();
	CHECK(getsid(77) < 0);
}

static void *run_script(void *unused)
{
	execv(untouched("./script"), (char *[]){ "name", untouched("first"), "second", NULL });
	return unused;
}

static void write_large_buffers(void)
{
	static char bytes[16384];

	memset(bytes, 0xff, sizeof(bytes));
	for (int i = 0; i < 2500; i++) {
		CHECK(pwrite(-1, bytes, sizeof(bytes), 0) < 0);
		usleep(200);
	}
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	if (!strcmp(argv[1], "awkward")) {
		be_awkward();
	} else if (!strcmp(argv[1], "exec")) {
		pthread_join(start_thread(run_script, 0), NULL);
		return 1;
	} else if (!strcmp(argv[1], "large")) {
		write_large_buffers();
	} else {
		tour_files();
		tour_sockets();
		tour_polling();
		tour_process();
	}
	return 0;
}
