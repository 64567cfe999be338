// SPDX-License-Identifier: GPL-2.0-or-later
#include "support/browser.h"

#include <fcntl.h>
#include <json-c/json.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/io.h"

#define TIMEOUT_MS 120000
#define FLAGS                                                                                        \
	"--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "    \
	"--disable-component-update --disable-sync --disable-crash-reporter --window-size=1280,900 " \
	"--user-data-dir=chromium --remote-debugging-pipe"

struct browser {
	int to, from;
	int last_id;
	const char *session;
	bool has_loaded;
	size_t size;
	char received[1 * MIB]; /* messages, each ended by a NUL */
};

/* The value at a JSON pointer, as text; NULL if there is none. */
static char *field(const char *message, const char *pointer)
{
	struct json_object *all = json_tokener_parse(message), *found = NULL;
	char *text = NULL;

	if (all && !json_pointer_get(all, pointer, &found) && found)
		text = test_format("%s", json_object_get_string(found));
	json_object_put(all);
	return text;
}

static char *quote(const char *text)
{
	struct json_object *string = json_object_new_string(text);
	char *quoted = test_format("%s", json_object_to_json_string(string));

	json_object_put(string);
	return quoted;
}

static char *receive(struct browser *browser)
{
	char *message;
	size_t size;

	while (!memchr(browser->received, 0, browser->size)) {
		struct pollfd polled = { browser->from, POLLIN, 0 };
		ssize_t got = 0;

		if (poll(&polled, 1, TIMEOUT_MS) == 1)
			got = read(browser->from, browser->received + browser->size,
				   sizeof(browser->received) - browser->size);
		if (got <= 0)
			fail_msg("Chromium does not answer:\n%s", test_read_file("chromium.log"));
		browser->size += got;
	}
	message = test_format("%s", browser->received);
	size = strlen(message) + 1;
	browser->size -= size;
	memmove(browser->received, browser->received + size, browser->size);
	return message;
}

static void check_event(struct browser *browser, const char *message)
{
	static const char *const faults[] = { "Runtime.exceptionThrown", "Runtime.consoleAPICalled",
					      "Log.entryAdded", "Page.javascriptDialogOpening" };
	const char *method = field(message, "/method") ?: "";

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		if (!strcmp(method, faults[i]))
			fail_msg("the page caused %s", message);
	if (!strcmp(method, "Network.requestWillBeSent"))
		assert_string_equal(field(message, "/params/type"), "Document");
	browser->has_loaded |= !strcmp(method, "Page.loadEventFired");
}

/* Returns the answer. */
static char *call(struct browser *browser, const char *method, const char *params)
{
	const char *session = browser->session;
	char *request = test_format("{\"id\":%d,\"method\":\"%s\",\"params\":{%s}%s}",
				    ++browser->last_id, method, params,
				    session ? test_format(",\"sessionId\":\"%s\"", session) : "");

	assert_int_equal(io_write_all(browser->to, request, strlen(request) + 1), 0);
	for (;;) {
		char *message = receive(browser);

		if (field(message, "/error") || field(message, "/result/exceptionDetails"))
			fail_msg("%s gave %s", request, message);
		if (field(message, "/id"))
			return message;
		check_event(browser, message);
	}
}

struct browser *browser_start(void)
{
	static const char *const domains[] = { "Page", "Runtime", "Log", "Network" };
	struct browser *browser = test_keep(calloc(1, sizeof(*browser)));
	const char *program = getenv("CHROMIUM") ?: "chromium", *target;

	run_ok("command -v %s && mkfifo to-browser from-browser", program);
	process_start("env HOME=\"$PWD\" TMPDIR=\"$PWD\" %s " FLAGS
		      " %s 3<to-browser 4>from-browser >chromium.log 2>&1",
		      program, geteuid() ? "" : "--no-sandbox");
	browser->to = open("to-browser", O_WRONLY | O_CLOEXEC);
	browser->from = open("from-browser", O_RDONLY | O_CLOEXEC);
	assert_true(browser->to >= 0 && browser->from >= 0);
	target = field(call(browser, "Target.createTarget", "\"url\":\"about:blank\""),
		       "/result/targetId");
	browser->session = field(call(browser, "Target.attachToTarget",
				      test_format("\"targetId\":\"%s\",\"flatten\":true", target)),
				 "/result/sessionId");
	for (size_t i = 0; i < ARRAY_SIZE(domains); i++)
		call(browser, test_format("%s.enable", domains[i]), "");
	browser_eval(browser, "0");
	return browser;
}

void browser_open(struct browser *browser, const char *file)
{
	char *url = test_format("file://%s", (char *)test_keep(realpath(file, NULL)));

	browser->has_loaded = false;
	call(browser, "Page.navigate", test_format("\"url\":%s", quote(url)));
	while (!browser->has_loaded)
		check_event(browser, receive(browser));
	assert_string_equal(browser_eval(browser, "document.querySelector('parsererror')"), "null");
	while (strcmp(browser_eval(browser, "document.documentElement.matches('.ready')"), "true"))
		;
}

char *browser_eval(struct browser *browser, const char *format, ...)
{
	char *expression;
	va_list args;

	va_start(args, format);
	assert_true(vasprintf(&expression, format, args) >= 0);
	va_end(args);
	expression = test_format("new Promise(requestAnimationFrame).then(() => String(%s))",
				 (char *)test_keep(expression));
	return field(
		call(browser, "Runtime.evaluate",
		     test_format("\"awaitPromise\":true,\"expression\":%s", quote(expression))),
		"/result/result/value");
}

char *browser_text(struct browser *browser, const char *selector)
{
	return browser_eval(browser, "document.querySelector('%s').textContent", selector);
}

struct point browser_find(struct browser *browser, const char *expression)
{
	char *text = browser_eval(
		browser,
		"(r => [r.x + r.width / 2, r.y + r.height / 2])((%s).getBoundingClientRect())",
		expression);
	struct point middle = { 0 };

	assert_int_equal(sscanf(text, "%lf,%lf", &middle.x, &middle.y), 2);
	return middle;
}

static void mouse(struct browser *browser, const char *type, struct point at, const char *more)
{
	call(browser, "Input.dispatchMouseEvent",
	     test_format("\"type\":\"mouse%s\",\"x\":%f,\"y\":%f%s", type, at.x, at.y, more));
}

static char *left_button(int modifiers, int clicks)
{
	return test_format(",\"button\":\"left\",\"modifiers\":%d,\"clickCount\":%d", modifiers,
			   clicks);
}

void browser_hover(struct browser *browser, struct point at)
{
	mouse(browser, "Moved", at, "");
}

void browser_click(struct browser *browser, struct point at, int modifiers)
{
	browser_hover(browser, at);
	mouse(browser, "Pressed", at, left_button(modifiers, 1));
	mouse(browser, "Released", at, left_button(modifiers, 1));
}

void browser_double_click(struct browser *browser, struct point at)
{
	browser_click(browser, at, 0);
	mouse(browser, "Pressed", at, left_button(0, 2));
	mouse(browser, "Released", at, left_button(0, 2));
}

void browser_drag(struct browser *browser, struct point from, struct point to)
{
	browser_hover(browser, from);
	mouse(browser, "Pressed", from, left_button(0, 1));
	mouse(browser, "Moved", to, left_button(0, 0));
	mouse(browser, "Released", to, left_button(0, 1));
}

void browser_click_on(struct browser *browser, const char *selector)
{
	char *expression = test_format("document.querySelector('%s')", selector);

	browser_click(browser, browser_find(browser, expression), 0);
}

void browser_type(struct browser *browser, const char *selector, const char *text)
{
	browser_click_on(browser, selector);
	call(browser, "Input.insertText", test_format("\"text\":%s", quote(text)));
}

void browser_press(struct browser *browser, const char *key, int code)
{
	char *which = test_format("\"key\":\"%s\",\"windowsVirtualKeyCode\":%d", key, code);

	call(browser, "Input.dispatchKeyEvent", test_format("\"type\":\"rawKeyDown\",%s", which));
	call(browser, "Input.dispatchKeyEvent", test_format("\"type\":\"keyUp\",%s", which));
}

void browser_become_phone(struct browser *browser, int width)
{
	call(browser, "Emulation.setDeviceMetricsOverride",
	     test_format("\"width\":%d,\"height\":900,\"deviceScaleFactor\":1,\"mobile\":false",
			 width));
	call(browser, "Emulation.setEmulatedMedia",
	     "\"features\":[{\"name\":\"prefers-color-scheme\",\"value\":\"dark\"}]");
}
