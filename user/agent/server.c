// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/server.h"

#include <microhttpd.h>

#include "agent/listener.h"
#include "agent/token.h"
#include "base/clock.h"
#include "base/library.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define LIBRARY "libmicrohttpd.so.12"
#define MOST_CONNECTIONS 32U
#define IDLE_SECONDS 10U
#define LARGEST_REQUEST (32 * KIB)
#define THREAD_STACK_SIZE (512 * KIB)
#define DEFAULT_SECONDS 30
#define MOST_SECONDS 300
#define LAST_ANSWERS_NS (2 * NS_PER_SEC)

/* clang-format off */
#define FUNCTIONS(X) \
	X(start_daemon) X(stop_daemon) X(lookup_connection_value) X(create_response_from_buffer) \
	X(add_response_header) X(queue_response) X(destroy_response) X(set_connection_option)
/* clang-format on */
#define MEMBER(name) __typeof__(MHD_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define NAME(name) "MHD_" #name,

static struct {
	FUNCTIONS(MEMBER)
} mhd;

struct server {
	struct server_opts opts;
	struct listener listener;
	struct MHD_Daemon *daemon;
	atomic_int answering;
};

DEFINE_AUTO(server)

struct answer {
	unsigned int status;
	const char *type;
	struct buf body;
};

static void PRINTF_LIKE(3) say(struct answer *answer, unsigned int status, const char *format, ...)
{
	char text[200];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	answer->status = status;
	buf_printf(&answer->body, "%s\n", text);
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
	return mhd.lookup_connection_value(connection, MHD_HEADER_KIND, name) ?: "";
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
	return mhd.lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

/* It takes as long wherever they differ. */
static bool has_token(const struct server *server, struct MHD_Connection *connection)
{
	const char *given = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
	unsigned char difference = 0;
	AUTO_BUF token = { 0 };
	struct error ignored;

	if (strncasecmp(given, "Bearer ", strlen("Bearer ")) ||
	    token_read(server->opts.token_file, &token, &ignored))
		return false;
	given += strlen("Bearer ");
	for (size_t i = 0; given[i]; i++)
		difference |= given[i] ^ token.data[i % token.size];
	return !difference && strlen(given) == token.size;
}

/* A web page can reach loopback under a name of its own, but cannot choose the Host header. */
static bool is_meant_for_loopback(struct MHD_Connection *connection)
{
	const char *host = header(connection, MHD_HTTP_HEADER_HOST);

	return !host[strspn(host, "0123456789.:")] ||
	       text_matches_any(host,
				(const char *const[]){ "localhost", "localhost:*", "\\[*", NULL });
}

static void make_profile(const struct server *server, struct MHD_Connection *connection,
			 bool of_waits, struct answer *answer)
{
	struct request request = { DEFAULT_SECONDS * NS_PER_SEC, argument(connection, "container"),
				   argument(connection, "pod"), of_waits };
	const char *seconds = argument(connection, "seconds");
	AUTO(parcel) *parcel = NULL;
	int ret;

	if (seconds && (units_parse_duration(seconds, &request.duration_ns) ||
			!request.duration_ns || request.duration_ns > MOST_SECONDS * NS_PER_SEC))
		return say(answer, MHD_HTTP_BAD_REQUEST, "seconds must be from 1 to %d",
			   MOST_SECONDS);
	if (of_waits && !server->opts.has_waits)
		return say(answer, MHD_HTTP_NOT_FOUND, "start the agent with --off-cpu for this");
	mhd.set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
	ret = collector_request(server->opts.sources->collector, &request, &parcel);
	mhd.set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, IDLE_SECONDS);
	if (ret == -EBUSY)
		return say(answer, MHD_HTTP_TOO_MANY_REQUESTS,
			   "%d profiles are under way; try again later", COLLECTOR_MOST_REQUESTS);
	if (ret == -ENOENT)
		return say(answer, MHD_HTTP_NOT_FOUND,
			   "no traced container or pod has had that name in this time");
	if (ret)
		return say(answer, MHD_HTTP_SERVICE_UNAVAILABLE, "cannot make the profile: %s",
			   strerrordesc_np(-ret));
	answer->type = "application/octet-stream";
	buf_add(&answer->body, parcel->body.data, parcel->body.size);
}

static void route(const struct server *server, struct MHD_Connection *connection, const char *path,
		  struct answer *answer)
{
	const struct server_opts *opts = &server->opts;

	if (!strcmp(path, "/healthz") && metrics_are_healthy(opts->sources))
		say(answer, MHD_HTTP_OK, "ok");
	else if (!strcmp(path, "/healthz"))
		say(answer, MHD_HTTP_SERVICE_UNAVAILABLE, "tracing has stalled");
	else if (opts->token_file && !has_token(server, connection))
		say(answer, MHD_HTTP_UNAUTHORIZED, "send the header Authorization: Bearer TOKEN");
	else if (!opts->token_file && !opts->is_open && !is_meant_for_loopback(connection))
		say(answer, MHD_HTTP_FORBIDDEN, "ask for localhost, or for its address");
	else if (!strcmp(path, "/debug/pprof/profile") || !strcmp(path, "/debug/pprof/off_cpu"))
		make_profile(server, connection, text_ends_with(path, "off_cpu"), answer);
	else if (strcmp(path, "/metrics"))
		say(answer, strcmp(path, "/") ? MHD_HTTP_NOT_FOUND : MHD_HTTP_OK,
		    "/debug/pprof/profile?seconds=N&container=NAME&pod=NAMESPACE/NAME\n"
		    "/debug/pprof/off_cpu\n/metrics\n/healthz");
	else {
		answer->type = "text/plain; version=0.0.4; charset=utf-8";
		metrics_write(opts->sources, &answer->body);
	}
}

/* It answers as soon as the headers are there, so a body is never read. */
static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
			      const char *method, UNUSED const char *version,
			      UNUSED const char *body, UNUSED size_t *body_size, void **state)
{
	struct answer answer = { MHD_HTTP_OK, .type = "text/plain; charset=utf-8" };
	struct server *server = context;
	struct MHD_Response *response;
	enum MHD_Result result;

	*state = server;
	server->answering++;
	if (strcmp(method, "GET") && strcmp(method, "HEAD"))
		say(&answer, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET");
	else
		route(server, connection, path, &answer);
	response = answer.body.failed
			   ? NULL
			   : mhd.create_response_from_buffer(answer.body.size, answer.body.data,
							     MHD_RESPMEM_MUST_COPY);
	buf_deinit(&answer.body);
	if (!response)
		return MHD_NO;
	mhd.add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, answer.type);
	mhd.add_response_header(response, "X-Content-Type-Options", "nosniff");
	/* With this, pprof shows the text of an error. */
	if (answer.status != MHD_HTTP_OK)
		mhd.add_response_header(response, "X-Go-Pprof", "1");
	result = mhd.queue_response(connection, answer.status, response);
	mhd.destroy_response(response);
	return result;
}

static void finish_request(void *context, UNUSED struct MHD_Connection *connection, void **state,
			   UNUSED enum MHD_RequestTerminationCode why)
{
	((struct server *)context)->answering -= !!*state;
}

int server_new(const struct server_opts *opts, struct server **out, struct error *err)
{
	static const char *const names[] = { FUNCTIONS(NAME) NULL };
	AUTO(server) *server = malloc(sizeof(*server));
	AUTO_BUF token = { 0 };
	int ret;

	if (!server)
		return error_no_memory(err);
	*server = (struct server){ *opts, .listener.fd = -1 };
	if (library_load(LIBRARY, names, &mhd)) {
		ret = error_set(err, -ELIBACC,
				"--listen needs " LIBRARY ", which cannot be loaded");
		error_hint(err,
			   "Debian's package is libmicrohttpd12; a static hytrace has only --out");
		return ret;
	}
	ret = opts->token_file ? token_read(opts->token_file, &token, err) : 0;
	ret = ret
		      ?: listener_open(opts->address, opts->token_file || opts->is_open,
				       &server->listener, err);
	if (!ret)
		*out = TAKE(server);
	return ret;
}

int server_start(struct server *server, struct error *err)
{
	server->daemon = mhd.start_daemon(
		MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
		NULL, handle, server, MHD_OPTION_LISTEN_SOCKET, server->listener.fd,
		MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
		server->listener.is_loopback ? MOST_CONNECTIONS : MOST_CONNECTIONS / 4,
		MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
		(size_t)LARGEST_REQUEST, MHD_OPTION_THREAD_STACK_SIZE, (size_t)THREAD_STACK_SIZE,
		MHD_OPTION_NOTIFY_COMPLETED, finish_request, server, MHD_OPTION_END);
	if (!server->daemon)
		return error_set(err, -EIO, "cannot start serving on %s", server->listener.address);
	server->listener.fd = -1;
	log_info("listening on http://%s", server->listener.address);
	return 0;
}

void server_free(struct server *server)
{
	uint64_t deadline_ns = clock_now_ns() + LAST_ANSWERS_NS;

	if (!server)
		return;
	while (server->answering && clock_now_ns() < deadline_ns)
		usleep(10000);
	if (server->daemon)
		mhd.stop_daemon(server->daemon);
	close_at(&server->listener.fd);
	free(server);
}
