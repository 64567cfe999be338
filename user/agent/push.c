// SPDX-License-Identifier: GPL-2.0-or-later
#include "agent/push.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <fnmatch.h>

#include "agent/token.h"
#include "base/clock.h"
#include "base/library.h"
#include "base/log.h"
#include "base/text.h"

#define LIBRARY "libcurl.so.4"
#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
#define LONGEST_ANSWER 200

/* clang-format off */
#define FUNCTIONS(X) \
	X(easy_init) X(easy_cleanup) X(easy_setopt) X(easy_perform) X(easy_getinfo) \
	X(easy_strerror) X(slist_append) X(slist_free_all) X(url) X(url_cleanup) X(url_dup) \
	X(url_get) X(url_set) X(url_strerror) X(free) X(global_init)
/* clang-format on */
#define MEMBER(name) __typeof__(curl_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
#define NAME(name) "curl_" #name,

static struct {
	FUNCTIONS(MEMBER)
} curl;

struct push {
	struct courier courier;
	struct push_opts opts;
	CURLU *url;
	CURL *easy;
	struct curl_slist *headers;
	struct buf address, answer;
	char failure[CURL_ERROR_SIZE];
};

int push_check_header(const char *text, struct error *err)
{
	size_t length =
		strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
	int ret;

	if (!length || text[length] != ':' || !text[length + 1 + strspn(text + length + 1, " ")] ||
	    text_printable_prefix(text, strlen(text)) < strlen(text))
		return error_set(err, -EINVAL, "expected a header such as 'X-Scope-OrgID: team'");
	if (fnmatch("*authorization:*", text, FNM_CASEFOLD))
		return 0;
	ret = error_set(err, -EINVAL, "a secret on the command line can be read by every user");
	error_hint(err, "put it in a file, and give --token-file, with --user if it is a password");
	return ret;
}

static void free_push(struct courier *courier)
{
	struct push *push = container_of(courier, struct push, courier);

	curl.easy_cleanup(push->easy);
	curl.url_cleanup(push->url);
	curl.slist_free_all(push->headers);
	buf_deinit(&push->address);
	buf_deinit(&push->answer);
	free(push);
}

static size_t take_answer(char *data, UNUSED size_t one, size_t size, void *context)
{
	struct buf *answer = context;

	buf_add(answer, data, MIN(size, LONGEST_ANSWER - answer->size));
	return size;
}

static int is_given_up(void *attempt, UNUSED curl_off_t a, UNUSED curl_off_t b, UNUSED curl_off_t c,
		       UNUSED curl_off_t d)
{
	return *((struct attempt *)attempt)->is_given_up;
}

static bool add_argument(CURLU *url, struct buf *argument)
{
	bool is_added = !argument->failed && !curl.url_set(url, CURLUPART_QUERY, argument->data,
							   CURLU_APPENDQUERY | CURLU_URLENCODE);

	argument->size = 0;
	return is_added;
}

/* The store makes service_name of the name before the braces. */
static bool describe(CURLU *url, const struct parcel *parcel)
{
	AUTO_BUF argument = { 0 };
	const char *separator = "";

	buf_add_text(&argument, "name=");
	label_set_name_service(&parcel->labels, &argument);
	buf_add_text(&argument, "{");
	for (const char *key = NULL; (key = label_set_next(&parcel->labels, key)); separator = ",")
		buf_printf(&argument, "%s%s=%s", separator, key, label_value(key));
	buf_add_text(&argument, "}");
	if (!add_argument(url, &argument))
		return false;
	buf_printf(&argument, "from=%llu", parcel->wall_ns / NS_PER_SEC);
	if (!add_argument(url, &argument))
		return false;
	buf_printf(&argument, "until=%llu", (parcel->wall_ns + parcel->duration_ns) / NS_PER_SEC);
	return add_argument(url, &argument) &&
	       !curl.url_set(url, CURLUPART_QUERY, "format=pprof&spyName=hytrace",
			     CURLU_APPENDQUERY);
}

static int authorize(struct push *push, struct error *err)
{
	AUTO_BUF token = { 0 };
	int ret = push->opts.token_file ? token_read(push->opts.token_file, &token, err) : 0;

	if (ret || !token.size)
		return ret;
	curl.easy_setopt(push->easy, CURLOPT_HTTPAUTH,
			 push->opts.user ? CURLAUTH_BASIC : CURLAUTH_BEARER);
	curl.easy_setopt(push->easy, CURLOPT_USERNAME, push->opts.user);
	curl.easy_setopt(push->easy, push->opts.user ? CURLOPT_PASSWORD : CURLOPT_XOAUTH2_BEARER,
			 token.data);
	return 0;
}

/* A token or an address that is wrong can be put right while its profiles wait. */
static enum delivery judge_answer(struct push *push, struct attempt *attempt)
{
	curl_off_t seconds = 0;
	long status = 0;

	curl.easy_getinfo(push->easy, CURLINFO_RESPONSE_CODE, &status);
	curl.easy_getinfo(push->easy, CURLINFO_RETRY_AFTER, &seconds);
	if (status / 100 == 2)
		return DELIVERY_DONE;
	error_describe(&attempt->reason, 0, "HTTP %ld %.*s%s", status,
		       (int)strcspn(buf_text(&push->answer), "\r\n"), buf_text(&push->answer),
		       status / 100 == 3 ? " (redirects are not followed; give the final URL)"
					 : "");
	attempt->pause_ns = MIN(MAX(seconds, 0), INT32_MAX) * NS_PER_SEC;
	return status == 400 || status == 413 || status == 415 || status == 422 ? DELIVERY_REFUSED
										: DELIVERY_LATER;
}

static enum delivery post(struct courier *courier, const struct parcel *parcel,
			  struct attempt *attempt)
{
	struct push *push = container_of(courier, struct push, courier);
	CURLcode code = CURLE_OUT_OF_MEMORY;
	CURLU *url;

	if (authorize(push, &attempt->reason))
		return DELIVERY_LATER;
	buf_deinit(&push->answer);
	*push->failure = '\0';
	url = curl.url_dup(push->url);
	if (url && describe(url, parcel)) {
		curl.easy_setopt(push->easy, CURLOPT_CURLU, url);
		curl.easy_setopt(push->easy, CURLOPT_POSTFIELDSIZE, (long)parcel->body.size);
		curl.easy_setopt(push->easy, CURLOPT_POSTFIELDS, parcel->body.data);
		curl.easy_setopt(push->easy, CURLOPT_XFERINFODATA, attempt);
		code = curl.easy_perform(push->easy);
		curl.easy_setopt(push->easy, CURLOPT_CURLU, NULL);
	}
	curl.url_cleanup(url);
	if (!code)
		return judge_answer(push, attempt);
	error_describe(&attempt->reason, 0, "%s",
		       *push->failure ? push->failure : curl.easy_strerror(code));
	return DELIVERY_LATER;
}

/* Appends nothing if the URL lacks that part. */
static const char *part_of(CURLU *url, CURLUPart part, struct buf *out)
{
	char *text = NULL;

	out->size = 0;
	curl.url_get(url, part, &text, 0);
	buf_add_text(out, text ?: "");
	curl.free(text);
	return buf_text(out);
}

static void warn_if_exposed(const struct push *push)
{
	AUTO_BUF part = { 0 };

	if (push->opts.token_file && !strcmp(part_of(push->url, CURLUPART_SCHEME, &part), "http") &&
	    !text_matches_any(part_of(push->url, CURLUPART_HOST, &part),
			      (const char *const[]){ "localhost", "127.*", "\\[::1\\]", NULL }))
		log_warn("the token goes to %s unencrypted; use https", push->courier.address);
}

static int parse_url(struct push *push, struct error *err)
{
	CURLUcode code = curl.url_set(push->url, CURLUPART_URL, push->opts.url, 0);
	AUTO_BUF part = { 0 };
	int ret;

	if (code || !text_matches_any(part_of(push->url, CURLUPART_SCHEME, &part),
				      (const char *const[]){ "http", "https", NULL }))
		return error_set(
			err, -EINVAL,
			"--push needs a URL that starts with http:// or https://, as in http://pyroscope:4040");
	if (*part_of(push->url, CURLUPART_USER, &part) ||
	    *part_of(push->url, CURLUPART_PASSWORD, &part)) {
		ret = error_set(err, -EINVAL,
				"the URL of --push has a password, which every user can read");
		error_hint(err, "give --user, and the password in a --token-file");
		return ret;
	}
	for (part_of(push->url, CURLUPART_PATH, &part); text_ends_with(buf_text(&part), "/");)
		part.data[--part.size] = '\0';
	buf_add_text(&part, text_ends_with(buf_text(&part), "/ingest") ? "" : "/ingest");
	curl.url_set(push->url, CURLUPART_PATH, buf_text(&part), 0);
	part_of(push->url, CURLUPART_URL, &push->address);
	push->courier.address = buf_text(&push->address);
	warn_if_exposed(push);
	return 0;
}

static bool add_header(struct push *push, const char *text)
{
	struct curl_slist *longer = curl.slist_append(push->headers, text);

	push->headers = longer ?: push->headers;
	return longer;
}

static int prepare(struct push *push, struct error *err)
{
	CURL *easy = push->easy = curl.easy_init();
	bool is_whole = easy && add_header(push, "Content-Type: application/octet-stream") &&
			add_header(push, "Expect:");

	push->url = curl.url();
	vec_for_each(header, &push->opts.headers)
		is_whole = is_whole && add_header(push, *header);
	if (!is_whole || !push->url)
		return error_no_memory(err);
	if (push->opts.ca_file && access(push->opts.ca_file, R_OK))
		return error_sys(err, -errno, "cannot read %s", push->opts.ca_file);
	if (push->opts.ca_file)
		curl.easy_setopt(easy, CURLOPT_CAINFO, push->opts.ca_file);
	curl.easy_setopt(easy, CURLOPT_HTTPHEADER, push->headers);
	curl.easy_setopt(easy, CURLOPT_USERAGENT, "hytrace/" HYTRACE_VERSION);
	curl.easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl.easy_setopt(easy, CURLOPT_TIMEOUT, REQUEST_SECONDS);
	curl.easy_setopt(easy, CURLOPT_ERRORBUFFER, push->failure);
	curl.easy_setopt(easy, CURLOPT_WRITEFUNCTION, take_answer);
	curl.easy_setopt(easy, CURLOPT_WRITEDATA, &push->answer);
	curl.easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, is_given_up);
	curl.easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
	return parse_url(push, err) ?: authorize(push, err);
}

int push_new(const struct push_opts *opts, struct courier **out, struct error *err)
{
	static const char *const names[] = { FUNCTIONS(NAME) NULL };
	struct push *push;
	int ret = library_load(LIBRARY, names, &curl);

	if (ret || curl.global_init(CURL_GLOBAL_DEFAULT)) {
		ret = error_set(err, -ELIBACC, "--push needs " LIBRARY ", which cannot be loaded");
		error_hint(err, "Debian's package is libcurl4; a static hytrace has only --out");
		return ret;
	}
	push = malloc(sizeof(*push));
	if (!push)
		return error_no_memory(err);
	*push = (struct push){ { NULL, post, free_push }, .opts = *opts };
	ret = prepare(push, err);
	if (ret)
		free_push(&push->courier);
	else
		*out = &push->courier;
	return ret;
}
