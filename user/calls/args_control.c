// SPDX-License-Identifier: GPL-2.0-or-later
/* The commands of fcntl() and ioctl(). */
#include "calls/args.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <inttypes.h>
#include <linux/fcntl.h>
#include <linux/fs.h>
#include <linux/sockios.h>
#include <string.h>

/* Only 32-bit programs have these, so the headers hide them here. */
enum {
	F_GETLK64 = 12,
	F_SETLK64,
	F_SETLKW64
};

const struct constant fcntl_commands[] = { NAMED(F_DUPFD),
					   NAMED(F_GETFD),
					   NAMED(F_SETFD),
					   NAMED(F_GETFL),
					   NAMED(F_SETFL),
					   NAMED(F_GETLK),
					   NAMED(F_SETLK),
					   NAMED(F_SETLKW),
					   NAMED(F_GETLK64),
					   NAMED(F_SETLK64),
					   NAMED(F_SETLKW64),
					   NAMED(F_SETOWN),
					   NAMED(F_GETOWN),
					   NAMED(F_SETSIG),
					   NAMED(F_GETSIG),
					   NAMED(F_SETOWN_EX),
					   NAMED(F_GETOWN_EX),
					   NAMED(F_OFD_GETLK),
					   NAMED(F_OFD_SETLK),
					   NAMED(F_OFD_SETLKW),
					   NAMED(F_SETLEASE),
					   NAMED(F_GETLEASE),
					   NAMED(F_NOTIFY),
					   NAMED(F_DUPFD_CLOEXEC),
					   NAMED(F_SETPIPE_SZ),
					   NAMED(F_GETPIPE_SZ),
					   NAMED(F_ADD_SEALS),
					   NAMED(F_GET_SEALS),
					   { 0 } };

static const struct constant seals[] = { NAMED(F_SEAL_SEAL),	     NAMED(F_SEAL_SHRINK),
					 NAMED(F_SEAL_GROW),	     NAMED(F_SEAL_WRITE),
					 NAMED(F_SEAL_FUTURE_WRITE), { 0 } };

static void print_returned_flags(const struct arg *arg)
{
	put_hex(arg, arg->value);
	if (!arg->value && arg->type->names)
		return;
	put_text(arg, " (flags ");
	if (arg->type->names)
		put_flags(arg, arg->type->names, arg->value);
	else
		put_open_flags(arg, arg->value);
	put_text(arg, ")");
}

static void print_lock(const struct arg *arg)
{
	static const struct constant kinds[] = {
		NAMED(F_RDLCK), NAMED(F_WRLCK), NAMED(F_UNLCK), { 0 }
	};
	/* Two shorts, then two offsets and a pid. */
	size_t size = (arg_type_size(arg->type, arg->word) - 2 * arg->word) / 2;

	put_text(arg, "{l_type=");
	put_choice(arg, kinds, piece_unsigned(arg->data, 0, 2));
	put_text(arg, ", l_whence=");
	put_choice(arg, seek_origins, piece_unsigned(arg->data, 2, 2));
	buf_printf(arg->out, ", l_start=%" PRId64 ", l_len=%" PRId64,
		   piece_signed(arg->data, arg->word, size),
		   piece_signed(arg->data, arg->word + size, size));
	if (arg->tag == HY_TAG_OUTPUT)
		buf_printf(arg->out, ", l_pid=%" PRId64,
			   piece_signed(arg->data, arg->word + 2 * size, 4));
	put_text(arg, "}");
}

#define LOCK(when) STRUCT(print_lock, when, sizeof(struct flock), 16)
#define LOCK64(when) STRUCT(print_lock, when, sizeof(struct flock), 24)

static const struct call_variant fcntl_items[] = {
	{ F_DUPFD, .args = { INT }, .result = FD },
	{ F_DUPFD_CLOEXEC, .args = { INT }, .result = FD },
	{ F_GETFD, .result = TYPE(print_returned_flags, .names = descriptor_flags) },
	{ F_SETFD, .args = { FLAGS(descriptor_flags) } },
	{ F_GETFL, .result = TYPE(print_returned_flags) },
	{ F_SETFL, .args = { TYPE(print_open_flags) } },
	{ F_GETLK, .args = { LOCK(ARG_OUTPUT) } },
	{ F_SETLK, .args = { LOCK(ARG_INPUT) } },
	{ F_SETLKW, .args = { LOCK(ARG_INPUT) } },
	{ F_GETLK64, .args = { LOCK64(ARG_OUTPUT) } },
	{ F_SETLK64, .args = { LOCK64(ARG_INPUT) } },
	{ F_SETLKW64, .args = { LOCK64(ARG_INPUT) } },
	{ F_OFD_GETLK, .args = { LOCK64(ARG_OUTPUT) } },
	{ F_OFD_SETLK, .args = { LOCK64(ARG_INPUT) } },
	{ F_OFD_SETLKW, .args = { LOCK64(ARG_INPUT) } },
	{ F_SETOWN, .args = { INT } },
	{ .match = F_GETOWN },
	{ F_SETSIG, .args = { TYPE(print_signal) } },
	{ .match = F_GETSIG },
	{ .match = F_GETLEASE },
	{ F_SETPIPE_SZ, .args = { INT } },
	{ .match = F_GETPIPE_SZ },
	{ F_ADD_SEALS, .args = { FLAGS(seals) } },
	{ F_GET_SEALS, .result = TYPE(print_returned_flags, .names = seals) },
};

const struct call_variants fcntl_variants = VARIANTS(1, UINT32_MAX, fcntl_items);

void print_ioctl_request(const struct arg *arg)
{
	static const struct constant requests[] = { NAMED(TCGETS),
						    NAMED(TCSETS),
						    NAMED(TCSETSW),
						    NAMED(TCSETSF),
						    NAMED(TCGETS2),
						    NAMED(TCSETS2),
						    NAMED(TCSETSW2),
						    NAMED(TCSETSF2),
						    NAMED(TCSBRK),
						    NAMED(TCXONC),
						    NAMED(TCFLSH),
						    NAMED(TIOCSCTTY),
						    NAMED(TIOCNOTTY),
						    NAMED(TIOCGPGRP),
						    NAMED(TIOCSPGRP),
						    NAMED(TIOCGSID),
						    NAMED(TIOCOUTQ),
						    NAMED(TIOCGWINSZ),
						    NAMED(TIOCSWINSZ),
						    NAMED(TIOCGPTN),
						    NAMED(TIOCSPTLCK),
						    NAMED(TIOCGPTPEER),
						    NAMED(FIONREAD),
						    NAMED(FIONBIO),
						    NAMED(FIOASYNC),
						    NAMED(FIOCLEX),
						    NAMED(FIONCLEX),
						    NAMED(FICLONE),
						    NAMED(FICLONERANGE),
						    NAMED(FS_IOC_GETFLAGS),
						    NAMED(FS_IOC_SETFLAGS),
						    NAMED(BLKGETSIZE64),
						    NAMED(BLKSSZGET),
						    NAMED(SIOCGIFNAME),
						    NAMED(SIOCGIFCONF),
						    NAMED(SIOCGIFFLAGS),
						    NAMED(SIOCSIFFLAGS),
						    NAMED(SIOCGIFADDR),
						    NAMED(SIOCGIFMTU),
						    NAMED(SIOCGIFHWADDR),
						    NAMED(SIOCGIFINDEX),
						    NAMED(SIOCETHTOOL),
						    { 0 } };
	static const struct constant directions[] = {
		NAMED(_IOC_NONE), NAMED(_IOC_READ), NAMED(_IOC_WRITE), { 0 }
	};
	uint32_t request = arg->value;

	if (constant_name(requests, request)) {
		put_choice(arg, requests, request);
		return;
	}
	put_text(arg, "_IOC(");
	put_flags(arg, directions, _IOC_DIR(request));
	buf_printf(arg->out, ", %#x, %#x, %#x)", _IOC_TYPE(request), _IOC_NR(request),
		   _IOC_SIZE(request));
}

static void print_terminal(const struct arg *arg)
{
	static const struct constant input[] = { NAMED(IGNBRK), NAMED(BRKINT),	NAMED(IGNPAR),
						 NAMED(PARMRK), NAMED(INPCK),	NAMED(ISTRIP),
						 NAMED(INLCR),	NAMED(IGNCR),	NAMED(ICRNL),
						 NAMED(IUCLC),	NAMED(IXON),	NAMED(IXANY),
						 NAMED(IXOFF),	NAMED(IMAXBEL), NAMED(IUTF8),
						 { 0 } };
	static const struct constant output[] = { NAMED(OPOST), NAMED(OLCUC), NAMED(ONLCR),
						  NAMED(OCRNL), NAMED(ONOCR), NAMED(ONLRET),
						  NAMED(XTABS), { 0 } };
	static const struct constant speeds[] = { NAMED(B0),	 NAMED(B9600),	NAMED(B19200),
						  NAMED(B38400), NAMED(B57600), NAMED(B115200),
						  { 0 } };
	static const struct constant sizes[] = {
		NAMED(CS5), NAMED(CS6), NAMED(CS7), NAMED(CS8), { 0 }
	};
	static const struct constant control[] = { NAMED(CSTOPB),  NAMED(CREAD), NAMED(PARENB),
						   NAMED(PARODD),  NAMED(HUPCL), NAMED(CLOCAL),
						   NAMED(CRTSCTS), { 0 } };
	static const struct constant local[] = { NAMED(ISIG),	 NAMED(ICANON), NAMED(ECHO),
						 NAMED(ECHOE),	 NAMED(ECHOK),	NAMED(ECHONL),
						 NAMED(NOFLSH),	 NAMED(IEXTEN), NAMED(ECHOCTL),
						 NAMED(ECHOPRT), NAMED(ECHOKE), NAMED(FLUSHO),
						 NAMED(PENDIN),	 NAMED(TOSTOP), NAMED(EXTPROC),
						 { 0 } };
	struct termios modes;

	memcpy(&modes, arg->data.data, sizeof(modes));
	put_text(arg, "{c_iflag=");
	put_flags(arg, input, modes.c_iflag);
	put_text(arg, ", c_oflag=");
	put_flags(arg, output, modes.c_oflag);
	put_text(arg, ", c_cflag=");
	put_choice(arg, speeds, modes.c_cflag & CBAUD);
	put_text(arg, "|");
	put_choice(arg, sizes, modes.c_cflag & CSIZE);
	put_more_flags(arg, control, modes.c_cflag & ~(CBAUD | CSIZE));
	put_text(arg, ", c_lflag=");
	put_flags(arg, local, modes.c_lflag);
	put_text(arg, ", ...}");
}

static void print_window_size(const struct arg *arg)
{
	uint16_t sizes[4];

	memcpy(sizes, arg->data.data, sizeof(sizes));
	buf_printf(arg->out, "{ws_row=%u, ws_col=%u, ws_xpixel=%u, ws_ypixel=%u}", sizes[0],
		   sizes[1], sizes[2], sizes[3]);
}

#define TERMINAL(when) STRUCT(print_terminal, when, sizeof(struct termios), 0)

static const struct call_variant ioctl_items[] = {
	{ TCGETS, .args = { TERMINAL(ARG_OUTPUT) } },
	{ TCSETS, .args = { TERMINAL(ARG_INPUT) } },
	{ TCSETSW, .args = { TERMINAL(ARG_INPUT) } },
	{ TCSETSF, .args = { TERMINAL(ARG_INPUT) } },
	{ TCGETS2, .args = { TERMINAL(ARG_OUTPUT) } },
	{ TCSETS2, .args = { TERMINAL(ARG_INPUT) } },
	{ TCSETSW2, .args = { TERMINAL(ARG_INPUT) } },
	{ TCSETSF2, .args = { TERMINAL(ARG_INPUT) } },
	{ TIOCGWINSZ, .args = { STRUCT(print_window_size, ARG_OUTPUT, 8, 0) } },
	{ TIOCSWINSZ, .args = { STRUCT(print_window_size, ARG_INPUT, 8, 0) } },
	{ TIOCGPGRP, .args = { INT_OUT } },
	{ TIOCSPGRP, .args = { INT_IN } },
	{ TIOCGSID, .args = { INT_OUT } },
	{ TIOCOUTQ, .args = { INT_OUT } },
	{ TIOCGPTN, .args = { INT_OUT } },
	{ TIOCSPTLCK, .args = { INT_IN } },
	{ TIOCSCTTY, .args = { INT } },
	{ .match = TIOCNOTTY },
	{ FIONREAD, .args = { INT_OUT } },
	{ FIONBIO, .args = { INT_IN } },
	{ FIOASYNC, .args = { INT_IN } },
	{ .match = FIOCLEX },
	{ .match = FIONCLEX },
	{ FICLONE, .args = { FD } },
	{ BLKSSZGET, .args = { INT_OUT } },
	{ BLKGETSIZE64, .args = { STRUCT(print_pointed_number, ARG_OUTPUT, 8, 0) } },
};

const struct call_variants ioctl_variants = VARIANTS(1, UINT32_MAX, ioctl_items);
