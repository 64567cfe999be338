// SPDX-License-Identifier: GPL-2.0-or-later
/* The places of usdt:PATH:PROVIDER:NAME. */
#include <fnmatch.h>
#include <string.h>

#include "base/text.h"
#include "record/events/probe_fields.h"
#include "record/events/probe_request.h"
#include "record/events/uprobe_site.h"
#include "symbols/usdt.h"

struct marked_file {
	struct probe_request *request;
	const char *path, *provider, *name;
	int fd;
	struct function_file file;
	VEC(struct usdt_note) notes; /* by provider and name */
};

static void marked_file_deinit(struct marked_file *marked)
{
	vec_deinit(&marked->notes);
	function_file_deinit(&marked->file);
	close_at(&marked->fd);
}

static int add_note(const struct usdt_note *note, void *context)
{
	return vec_push(&((struct marked_file *)context)->notes, *note);
}

static int compare_names(const struct usdt_note *a, const struct usdt_note *b)
{
	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name);
}

static int compare_notes(const void *left, const void *right)
{
	const struct usdt_note *a = left, *b = right;

	return compare_names(a, b) ?: COMPARE(a->address, b->address);
}

static struct probe_scope scope_of(const struct marked_file *marked, const struct usdt_note *note,
				   size_t at_least)
{
	struct probe_scope scope = { .convention = marked->file.header.e_machine == EM_386
							   ? CONVENTION_I386
							   : CONVENTION_C };

	probe_scope_add_usdt(&scope, note->arguments, at_least);
	return scope;
}

static void list_probe(const struct marked_file *marked, const char *place,
		       const struct usdt_note *note)
{
	struct probe_scope scope = scope_of(marked, note, 0);
	AUTO_BUF name = { 0 };
	AUTO_BUF detail = { 0 };

	buf_printf(&name, "%s%s", marked->request->prefix, place);
	for (const struct probe_value *value = scope.values; value < scope.values + scope.count;
	     value++)
		buf_printf(&detail, "%s%s:%c%u", detail.size ? ", " : "", value->name,
			   value->is_signed ? 's' : 'u', 8 * value->size);
	marked->request->visit(buf_text(&name), buf_text(&detail), marked->request->context);
	marked->request->matches++;
}

/* The compiler makes a place for each use of the probe, and for each copy that it inlines. */
static int add_sites(const struct marked_file *marked, const struct usdt_note *notes, size_t count)
{
	struct probe_request *request = marked->request;
	size_t arguments = 0;
	int ret = 0;

	if (count > PROBE_MAX_MATCHES)
		return error_set(request->err, -EINVAL, "cannot probe %s: it has over %d places",
				 notes->name, PROBE_MAX_MATCHES);
	for (size_t i = 0; i < count; i++)
		arguments = scope_of(marked, &notes[i], arguments).count;
	for (size_t i = 0; !ret && i < count; i++) {
		struct probe_scope scope = scope_of(marked, &notes[i], arguments);
		struct probe_site site = { 0 };

		if (i && notes[i].address == notes[i - 1].address)
			continue;
		if (!usdt_locate(&marked->file, &notes[i], &site.offset, &site.semaphore_offset))
			return error_set(
				request->err, -EINVAL,
				"cannot probe %s in %s: its note points at other code or data than a probe's",
				notes->name, marked->path);
		ret = probe_fields_add_site(request->list, &scope, site, request->err);
	}
	return ret;
}

static int take_probe(const struct marked_file *marked, const struct usdt_note *notes, size_t count)
{
	struct probe_request *request = marked->request;
	bool is_of_glob = probe_is_glob(marked->provider) || probe_is_glob(marked->name);
	AUTO_BUF place = { 0 };
	struct event *event;
	int ret;

	buf_printf(&place, "%s:%s:%s", marked->path, notes->provider, notes->name);
	if (request->visit) {
		list_probe(marked, buf_text(&place), notes);
		return 0;
	}
	ret = probe_request_add(request, is_of_glob ? buf_text(&place) : NULL, &event);
	ret = ret ?: probe_request_set_file(request, event, marked->fd);
	return ret ?: probe_request_settle(request, add_sites(marked, notes, count));
}

static int unknown_probe(const struct marked_file *marked)
{
	const struct usdt_note *nearest = marked->notes.items;
	struct error *err = marked->request->err;
	int ret;

	if (!marked->notes.count) {
		ret = error_set(err, -EINVAL, "%s has no USDT probes", marked->path);
		error_hint(
			err,
			"they may be in a library of its own, or left out of this build; uprobe: takes any function");
		return ret;
	}
	vec_for_each(note, &marked->notes)
		if (text_distance(marked->name, note->name) <
		    text_distance(marked->name, nearest->name))
			nearest = note;
	ret = error_set(err, -EINVAL, "%s has no USDT probe %s:%s", marked->path, marked->provider,
			marked->name);
	error_hint(err, "the nearest is %s:%s; `hytrace list usdt:%s` shows all", nearest->provider,
		   nearest->name, marked->path);
	return ret;
}

/* Cuts the last part off, or gives a glob for all. */
static const char *take_last(char *place)
{
	char *colon = strrchr(place, ':');

	if (!colon || strchr(colon, '/'))
		return "*";
	*colon = '\0';
	return colon + 1;
}

int probe_request_usdt(struct probe_request *request)
{
	CLEANUP(marked_file_deinit)
	struct marked_file marked = { .request = request, .path = request->place, .fd = -1 };
	const struct usdt_note *end, *next;
	int ret = 0;

	if (!*request->place || (request->list && !strchr(request->place, ':')))
		return probe_request_malformed(request, "PATH:PROVIDER:NAME");
	marked.name = take_last(request->place);
	marked.provider = take_last(request->place);
	marked.fd = probe_request_open(request, marked.path);
	if (marked.fd < 0)
		return marked.fd;
	if (function_file_init(&marked.file, marked.fd) ||
	    !uprobe_site_runs_here(marked.file.header.e_machine))
		return error_set(request->err, -EINVAL,
				 "cannot probe %s: it is not an ELF file for this CPU",
				 marked.path);
	if (usdt_each(&marked.file, add_note, &marked))
		return error_no_memory(request->err);
	vec_sort(&marked.notes, compare_notes);
	if (!marked.notes.count)
		return request->matches ? 0 : unknown_probe(&marked);
	end = marked.notes.items + marked.notes.count;
	for (const struct usdt_note *note = marked.notes.items; !ret && note < end; note = next) {
		for (next = note; next < end && !compare_names(note, next);)
			next++;
		if (!fnmatch(marked.provider, note->provider, 0) &&
		    !fnmatch(marked.name, note->name, 0))
			ret = take_probe(&marked, note, next - note);
	}
	return ret || request->matches ? ret : unknown_probe(&marked);
}
