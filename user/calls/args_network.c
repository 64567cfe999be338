// SPDX-License-Identifier: GPL-2.0-or-later
#include "calls/args.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/un.h>

const struct constant address_families[] = {
	NAMED(AF_UNSPEC),  NAMED(AF_UNIX),   NAMED(AF_INET),	  NAMED(AF_INET6),
	NAMED(AF_NETLINK), NAMED(AF_PACKET), NAMED(AF_BLUETOOTH), NAMED(AF_CAN),
	NAMED(AF_ALG),	   NAMED(AF_VSOCK),  NAMED(AF_XDP),	  { 0 }
};
const struct constant socket_flags[] = { NAMED(SOCK_CLOEXEC), NAMED(SOCK_NONBLOCK), { 0 } };
const struct constant message_flags[] = { NAMED(MSG_OOB),
					  NAMED(MSG_PEEK),
					  NAMED(MSG_DONTROUTE),
					  NAMED(MSG_CTRUNC),
					  NAMED(MSG_TRUNC),
					  NAMED(MSG_DONTWAIT),
					  NAMED(MSG_EOR),
					  NAMED(MSG_WAITALL),
					  NAMED(MSG_CONFIRM),
					  NAMED(MSG_ERRQUEUE),
					  NAMED(MSG_NOSIGNAL),
					  NAMED(MSG_MORE),
					  NAMED(MSG_WAITFORONE),
					  NAMED(MSG_ZEROCOPY),
					  NAMED(MSG_FASTOPEN),
					  NAMED(MSG_CMSG_CLOEXEC),
					  { 0 } };
const struct constant shutdown_modes[] = {
	NAMED(SHUT_RD), NAMED(SHUT_WR), NAMED(SHUT_RDWR), { 0 }
};
const struct constant socket_levels[] = { NAMED(SOL_SOCKET),  NAMED(SOL_IP),	 NAMED(SOL_IPV6),
					  NAMED(SOL_TCP),     NAMED(SOL_PACKET), NAMED(SOL_RAW),
					  NAMED(SOL_NETLINK), NAMED(SOL_TLS),	 { 0 } };

void print_socket_type(const struct arg *arg)
{
	static const struct constant kinds[] = { NAMED(SOCK_STREAM),
						 NAMED(SOCK_DGRAM),
						 NAMED(SOCK_RAW),
						 NAMED(SOCK_RDM),
						 NAMED(SOCK_SEQPACKET),
						 NAMED(SOCK_PACKET),
						 { 0 } };
	const uint32_t kind_mask = 0xf;

	put_choice(arg, kinds, arg->value & kind_mask);
	put_more_flags(arg, socket_flags, (uint32_t)arg->value & ~kind_mask);
}

void print_protocol(const struct arg *arg)
{
	static const struct constant internet[] = {
		NAMED(IPPROTO_IP),  NAMED(IPPROTO_ICMP),   NAMED(IPPROTO_TCP),
		NAMED(IPPROTO_UDP), NAMED(IPPROTO_ICMPV6), NAMED(IPPROTO_SCTP),
		NAMED(IPPROTO_RAW), NAMED(IPPROTO_MPTCP),  { 0 }
	};
	static const struct constant netlink[] = { NAMED(NETLINK_ROUTE),
						   NAMED(NETLINK_SOCK_DIAG),
						   NAMED(NETLINK_AUDIT),
						   NAMED(NETLINK_NETFILTER),
						   NAMED(NETLINK_KOBJECT_UEVENT),
						   NAMED(NETLINK_GENERIC),
						   { 0 } };
	int family = arg->call->values[0];

	if (family == AF_INET || family == AF_INET6)
		put_choice(arg, internet, arg->value);
	else if (family == AF_NETLINK)
		put_choice(arg, netlink, arg->value);
	else
		print_int(arg);
}

static void put_local_address(const struct arg *arg, const struct sockaddr_un *address, size_t size)
{
	const char *path = address->sun_path;

	size = MIN(size, sizeof(*address)) - offsetof(struct sockaddr_un, sun_path);
	put_text(arg, *path ? ", sun_path=" : ", sun_path=@");
	if (*path)
		put_quoted(arg, path, strnlen(path, size));
	else
		put_quoted(arg, path + 1, size - 1);
}

static void put_socket_address(const struct arg *arg, uint64_t at, uint64_t size)
{
	struct piece bytes = arg_bytes(arg, at);
	union {
		sa_family_t family;
		struct sockaddr_un local;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
		struct sockaddr_nl netlink;
		struct sockaddr_storage any;
	} address = { .any = { 0 } };
	char text[INET6_ADDRSTRLEN];

	size = MIN(MIN(size, bytes.size), sizeof(address));
	if (size < sizeof(address.family)) {
		put_address(arg, at);
		return;
	}
	memcpy(&address, bytes.data, size);
	put_text(arg, "{sa_family=");
	put_choice(arg, address_families, address.family);
	if (address.family == AF_UNIX && size > sizeof(address.family)) {
		put_local_address(arg, &address.local, size);
	} else if (address.family == AF_INET && size >= offsetof(struct sockaddr_in, sin_zero)) {
		buf_printf(arg->out, ", sin_port=htons(%u), sin_addr=inet_addr(\"%s\")",
			   ntohs(address.v4.sin_port),
			   inet_ntop(AF_INET, &address.v4.sin_addr, text, sizeof(text)));
	} else if (address.family == AF_INET6 && size >= sizeof(address.v6)) {
		buf_printf(
			arg->out,
			", sin6_port=htons(%u), sin6_flowinfo=htonl(%u), inet_pton(AF_INET6, \"%s\", &sin6_addr), sin6_scope_id=%u",
			ntohs(address.v6.sin6_port), ntohl(address.v6.sin6_flowinfo),
			inet_ntop(AF_INET6, &address.v6.sin6_addr, text, sizeof(text)),
			address.v6.sin6_scope_id);
	} else if (address.family == AF_NETLINK && size >= sizeof(address.netlink)) {
		buf_printf(arg->out, ", nl_pid=%d, nl_groups=%#08x", (int)address.netlink.nl_pid,
			   address.netlink.nl_groups);
	} else if (size > sizeof(address.family)) {
		put_text(arg, ", sa_data=");
		put_quoted(arg, bytes.data + sizeof(address.family), size - sizeof(address.family));
	}
	put_text(arg, "}");
}

void print_socket_address(const struct arg *arg)
{
	put_socket_address(arg, arg->value, arg_count(arg));
}

void print_socket_option(const struct arg *arg)
{
	static const struct constant general[] = {
		NAMED(SO_DEBUG),	NAMED(SO_REUSEADDR),	 NAMED(SO_TYPE),
		NAMED(SO_ERROR),	NAMED(SO_DONTROUTE),	 NAMED(SO_BROADCAST),
		NAMED(SO_SNDBUF),	NAMED(SO_RCVBUF),	 NAMED(SO_KEEPALIVE),
		NAMED(SO_OOBINLINE),	NAMED(SO_PRIORITY),	 NAMED(SO_LINGER),
		NAMED(SO_REUSEPORT),	NAMED(SO_PASSCRED),	 NAMED(SO_PEERCRED),
		NAMED(SO_RCVLOWAT),	NAMED(SO_RCVTIMEO_OLD),	 NAMED(SO_SNDTIMEO_OLD),
		NAMED(SO_BINDTODEVICE), NAMED(SO_ATTACH_FILTER), NAMED(SO_TIMESTAMP_OLD),
		NAMED(SO_ACCEPTCONN),	NAMED(SO_PEERSEC),	 NAMED(SO_SNDBUFFORCE),
		NAMED(SO_RCVBUFFORCE),	NAMED(SO_MARK),		 NAMED(SO_PROTOCOL),
		NAMED(SO_DOMAIN),	NAMED(SO_ZEROCOPY),	 { 0 }
	};
	static const struct constant tcp[] = {
		NAMED(TCP_NODELAY),	  NAMED(TCP_MAXSEG),
		NAMED(TCP_CORK),	  NAMED(TCP_KEEPIDLE),
		NAMED(TCP_KEEPINTVL),	  NAMED(TCP_KEEPCNT),
		NAMED(TCP_DEFER_ACCEPT),  NAMED(TCP_INFO),
		NAMED(TCP_QUICKACK),	  NAMED(TCP_CONGESTION),
		NAMED(TCP_USER_TIMEOUT),  NAMED(TCP_FASTOPEN),
		NAMED(TCP_NOTSENT_LOWAT), NAMED(TCP_FASTOPEN_CONNECT),
		NAMED(TCP_ULP),		  { 0 }
	};
	static const struct constant ip[] = { NAMED(IP_TOS),
					      NAMED(IP_TTL),
					      NAMED(IP_HDRINCL),
					      NAMED(IP_OPTIONS),
					      NAMED(IP_PKTINFO),
					      NAMED(IP_MTU_DISCOVER),
					      NAMED(IP_RECVERR),
					      NAMED(IP_FREEBIND),
					      NAMED(IP_TRANSPARENT),
					      NAMED(IP_BIND_ADDRESS_NO_PORT),
					      NAMED(IP_ADD_MEMBERSHIP),
					      { 0 } };
	static const struct constant ipv6[] = { NAMED(IPV6_V6ONLY),
						NAMED(IPV6_RECVERR),
						NAMED(IPV6_RECVPKTINFO),
						NAMED(IPV6_TCLASS),
						NAMED(IPV6_UNICAST_HOPS),
						NAMED(IPV6_MTU_DISCOVER),
						{ 0 } };
	int level = arg->call->values[1];

	if (level == SOL_SOCKET || level == SOL_TCP)
		put_choice(arg, level == SOL_SOCKET ? general : tcp, arg->value);
	else if (level == SOL_IP || level == SOL_IPV6)
		put_choice(arg, level == SOL_IP ? ip : ipv6, arg->value);
	else
		print_int(arg);
}

static void put_credentials(const struct arg *arg, struct piece bytes)
{
	struct ucred owner;

	memcpy(&owner, bytes.data, sizeof(owner));
	buf_printf(arg->out, "{pid=%d, uid=%u, gid=%u}", owner.pid, owner.uid, owner.gid);
}

void print_option_value(const struct arg *arg)
{
	int option = (int)arg->call->values[1] == SOL_SOCKET ? (int)arg->call->values[2] : 0;
	uint64_t size = (uint32_t)arg_count(arg);
	int number = piece_signed(arg->data, 0, sizeof(int));
	const char *error = option == SO_ERROR ? syscall_error_name(-(int64_t)number) : NULL;
	bool is_whole = arg->data.size >= size;

	if (is_whole && size == sizeof(int) && error)
		buf_printf(arg->out, "[%s]", error);
	else if (is_whole && size == sizeof(int))
		buf_printf(arg->out, "[%d]", number);
	else if (is_whole && option == SO_LINGER && size == sizeof(struct linger))
		buf_printf(arg->out, "{l_onoff=%d, l_linger=%" PRId64 "}", number,
			   piece_signed(arg->data, sizeof(int), sizeof(int)));
	else if (is_whole && option == SO_PEERCRED && size == sizeof(struct ucred))
		put_credentials(arg, arg->data);
	else
		put_buffer(arg, arg->value, size);
}

static void print_passed_descriptor(const struct arg *arg)
{
	put_signed(arg, piece_signed(arg->data, 0, sizeof(int)));
}

static void put_control_message(const struct arg *arg, struct piece message)
{
	static const struct constant kinds[] = { NAMED(SCM_RIGHTS), NAMED(SCM_CREDENTIALS), { 0 } };
	size_t head_size = arg->word + 2 * sizeof(int);
	int level = piece_signed(message, arg->word, sizeof(int));
	int kind = piece_signed(message, arg->word + sizeof(int), sizeof(int));
	struct arg body = *arg;

	body.data = piece_part(message, head_size, message.size - head_size);
	buf_printf(arg->out, "{cmsg_len=%zu, cmsg_level=", message.size);
	put_choice(arg, socket_levels, level);
	put_text(arg, ", cmsg_type=");
	if (level == SOL_SOCKET)
		put_choice(arg, kinds, kind);
	else
		put_hex(arg, (uint32_t)kind);
	put_text(arg, ", cmsg_data=");
	if (level == SOL_SOCKET && kind == SCM_RIGHTS)
		put_array(&body, body.data.size / sizeof(int), sizeof(int),
			  print_passed_descriptor);
	else if (level == SOL_SOCKET && kind == SCM_CREDENTIALS &&
		 body.data.size >= sizeof(struct ucred))
		put_credentials(arg, body.data);
	else
		put_quoted(arg, body.data.data, body.data.size);
	put_text(arg, "}");
}

static void put_control(const struct arg *arg, uint64_t address, uint64_t size)
{
	struct piece bytes = arg_bytes(arg, address);
	size_t head_size = arg->word + 2 * sizeof(int);

	if (!bytes.data) {
		put_address(arg, address);
		return;
	}
	put_text(arg, "[");
	for (size_t at = 0; at + head_size <= size;) {
		struct piece message = piece_part(bytes, at, piece_unsigned(bytes, at, arg->word));

		put_text(arg, at ? ", " : "");
		if (message.size < head_size) {
			put_text(arg, "...");
			break;
		}
		put_control_message(arg, message);
		at += ALIGN_UP(message.size, arg->word);
	}
	put_text(arg, "]");
}

/* `total` bounds the bytes in its buffers. */
static void put_message(const struct arg *arg, uint64_t total)
{
	struct piece before =
		call_piece(arg->call, HY_PIECE_BYTES, HY_TAG_INPUT, arg->data.address);
	uint32_t name_size = arg_word_at(arg, MESSAGE_NAME_SIZE), room = name_size;

	if (before.data)
		room = piece_unsigned(before, MESSAGE_NAME_SIZE * arg->word, sizeof(int));
	put_text(arg, "{msg_name=");
	put_socket_address(arg, arg_word_at(arg, MESSAGE_NAME), MIN(name_size, room));
	put_text(arg, ", msg_namelen=");
	if (room != name_size)
		buf_printf(arg->out, "%u => ", room);
	buf_printf(arg->out, "%u, msg_iov=", name_size);
	put_iovecs(arg, arg_word_at(arg, MESSAGE_IOVECS), arg_word_at(arg, MESSAGE_IOVEC_COUNT),
		   total);
	buf_printf(arg->out, ", msg_iovlen=%" PRIu64, arg_word_at(arg, MESSAGE_IOVEC_COUNT));
	if (arg_word_at(arg, MESSAGE_CONTROL_SIZE)) {
		put_text(arg, ", msg_control=");
		put_control(arg, arg_word_at(arg, MESSAGE_CONTROL),
			    arg_word_at(arg, MESSAGE_CONTROL_SIZE));
	}
	buf_printf(arg->out, ", msg_controllen=%" PRIu64 ", msg_flags=",
		   arg_word_at(arg, MESSAGE_CONTROL_SIZE));
	put_flags(arg, message_flags, (uint32_t)arg_word_at(arg, MESSAGE_FLAGS));
	put_text(arg, "}");
}

void print_msghdr(const struct arg *arg)
{
	put_message(arg,
		    arg->tag == HY_TAG_OUTPUT ? arg->call->values[HY_VALUE_RESULT] : UINT64_MAX);
}

void print_mmsghdrs(const struct arg *arg)
{
	size_t size = arg_type_size(arg->type, arg->word);
	struct arg message = *arg;

	put_text(arg, "[");
	for (uint64_t i = 0; i < arg->call->values[HY_VALUE_RESULT]; i++) {
		uint32_t length;

		put_text(arg, i ? ", " : "");
		message.data = piece_part(arg_bytes(arg, arg->value + i * size), 0, size);
		if (!message.data.data) {
			put_text(arg, "...");
			break;
		}
		length = arg_word_at(&message, MESSAGE_LENGTH);
		put_text(arg, "{msg_hdr=");
		put_message(&message, length);
		buf_printf(arg->out, ", msg_len=%u}", length);
	}
	put_text(arg, "]");
}
