// SPDX-License-Identifier: GPL-2.0-or-later
/* The places of uprobe:PATH:SYMBOL[+OFFSET]. */
#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "record/events/probe_fields.h"
#include "record/events/probe_request.h"
#include "record/events/uprobe_site.h"
#include "symbols/function.h"
#include "types/program_types.h"

struct program {
	struct probe_request *request;
	const char *path;
	int fd;
	char fd_path[32], root[32];
	struct function_file file;
	bool is_elf;
	struct program_types *types;
	VEC(struct match) matches; /* by name, then address */
};

struct match {
	struct function function;
	bool is_local;
};

static void program_deinit(struct program *program)
{
	vec_deinit(&program->matches);
	program_types_free(program->types);
	function_file_deinit(&program->file);
	close_at(&program->fd);
}

static int program_open(struct program *program)
{
	pid_t root_tid = program->request->opts->root_tid;
	AUTO_FREE char *full_path = *program->path == '/' ? NULL : realpath(program->path, NULL);

	program->fd = probe_request_open(program->request, program->path);
	if (program->fd < 0)
		return program->fd;
	snprintf(program->fd_path, sizeof(program->fd_path), "/proc/self/fd/%d", program->fd);
	snprintf(program->root, sizeof(program->root), "/proc/%d/root", root_tid);
	program->is_elf = !function_file_init(&program->file, program->fd);
	return program_types_new(program->fd_path, full_path ?: program->path,
				 root_tid ? program->root : NULL, &program->types)
		       ? error_no_memory(program->request->err)
		       : 0;
}

static int add_match(const struct function *function, bool is_local, void *context)
{
	return vec_push(&((struct program *)context)->matches,
			(struct match){ *function, is_local });
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return strcmp(a->function.name, b->function.name)
		       ?: COMPARE(a->function.address, b->function.address);
}

static int find_matches(struct program *program, const char *glob)
{
	size_t kept = 0;

	if (program->is_elf && function_each(&program->file, glob, add_match, program))
		return error_no_memory(program->request->err);
	vec_sort(&program->matches, compare_matches);
	vec_for_each(match, &program->matches)
		if (!kept || compare_matches(match, &program->matches.items[kept - 1]))
			program->matches.items[kept++] = *match;
	program->matches.count = kept;
	return 0;
}

static enum convention convention_of(const struct program *program, const struct function *function)
{
	if (program->is_elf && program->file.header.e_machine == EM_386)
		return CONVENTION_I386;
	/* Go's assembly functions take their arguments on the stack. */
	return function->name && function_is_go(&program->file, function) &&
			       !text_ends_with(function->name, ".abi0")
		       ? CONVENTION_GO
		       : CONVENTION_C;
}

/* A compiler's copy, such as NAME.isra.0, may take other arguments than its source has. */
static bool find_signature(const struct program *program, const struct function *function,
			   struct signature *out)
{
	return function->name && convention_of(program, function) == CONVENTION_C &&
	       (!strchr(function->name, '.') ||
		strstr(function->name, ".lto_priv.") == strchr(function->name, '.')) &&
	       program_types_signature(program->types, function->address, out);
}

static int add_site(const struct program *program, const char *symbol, uint64_t offset,
		    bool may_be_typed)
{
	struct probe_request *request = program->request;
	struct probe_scope scope = { .is_return = request->is_return };
	struct probe_site site = { 0 };
	struct function function = { 0 };
	struct signature signature;
	int ret = uprobe_site_locate(
		&(struct uprobe_site){ .path = program->path,
				       .symbol = symbol,
				       .offset = offset,
				       .is_return = request->is_return,
				       .allows_unchecked = request->opts->allows_unchecked },
		program->fd, &site.offset, request->err);

	if (ret)
		return ret;
	/* Past the entry, the registers may hold anything. */
	if (!program->is_elf || function_at(&program->file, site.offset, &function) ||
	    function.file_offset != site.offset)
		function.name = NULL;
	else
		scope.convention = convention_of(program, &function);
	probe_scope_add_function(
		&scope,
		may_be_typed && find_signature(program, &function, &signature) ? &signature : NULL);
	return probe_fields_add_site(request->list, &scope, site, request->err);
}

static bool are_static_namesakes(const struct match *group, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!group[i].is_local)
			return false;
	return count > 1;
}

/* A global function wins over others of its name. Static ones are all probed. */
static int add_event(const struct program *program, const char *symbol, uint64_t offset,
		     const struct match *group, size_t count, bool is_of_glob)
{
	struct probe_request *request = program->request;
	AUTO_BUF text = { 0 };
	struct event *event;
	int ret;

	buf_printf(&text, "%s:%s", program->path, symbol);
	ret = probe_request_add(request, is_of_glob ? buf_text(&text) : NULL, &event);
	ret = ret ?: probe_request_set_file(request, event, program->fd);
	if (ret)
		return ret;
	if (!are_static_namesakes(group, count))
		return probe_request_settle(request, add_site(program, symbol, offset, true));
	if (offset || count > PROBE_MAX_MATCHES) {
		ret = error_set(request->err, -EINVAL, "%s has %zu functions named %s",
				program->path, count, symbol);
		error_hint(request->err, "pick one from `hytrace list uprobe:%s`", buf_text(&text));
	} else if (!is_of_glob) {
		log_warn(
			"%s has %zu functions named %s, and all are probed, without types; `hytrace list uprobe:%s` tells them apart",
			program->path, count, symbol, buf_text(&text));
	}
	for (size_t i = 0; !ret && i < count; i++) {
		char place[32];

		snprintf(place, sizeof(place), "0x%" PRIx64, group[i].function.file_offset);
		ret = add_site(program, place, 0, false);
	}
	return probe_request_settle(request, ret);
}

static void list_functions(const struct program *program, const struct match *group, size_t count)
{
	struct probe_request *request = program->request;

	for (const struct match *match = group; match < group + count; match++) {
		AUTO_BUF name = { 0 };
		AUTO_BUF detail = { 0 };
		struct signature signature;

		buf_printf(&name, "%s%s:", request->prefix, program->path);
		if (count > 1)
			buf_printf(&name, "0x%" PRIx64, match->function.file_offset);
		else
			buf_add_text(&name, match->function.name);
		if (find_signature(program, &match->function, &signature))
			signature_declare(&signature, match->function.name, &detail);
		else if (count > 1)
			buf_add_text(&detail, match->function.name);
		request->visit(buf_text(&name), buf_text(&detail), request->context);
		request->matches++;
	}
}

/* Of a function's aliases, the first stands for all. */
static bool is_alias(const struct program *program, const struct match *match)
{
	for (const struct match *other = program->matches.items; other < match; other++)
		if (other->function.address == match->function.address)
			return true;
	return false;
}

static int take_matches(const struct program *program)
{
	const struct match *end, *next;
	int ret = 0;

	if (!program->matches.count)
		return 0;
	end = program->matches.items + program->matches.count;
	for (const struct match *match = program->matches.items; !ret && match < end;
	     match = next) {
		for (next = match;
		     next < end && !strcmp(next->function.name, match->function.name);)
			next++;
		if (program->request->visit)
			list_functions(program, match, next - match);
		else if (!is_alias(program, match))
			ret = add_event(program, match->function.name, 0, match, next - match,
					true);
	}
	return ret;
}

int probe_request_program(struct probe_request *request)
{
	CLEANUP(program_deinit)
	struct program program = { .request = request, .path = request->place, .fd = -1 };
	char *symbol = strrchr(request->place, ':'), everything[] = "*";
	uint64_t offset;
	int ret;

	if (symbol)
		*symbol++ = '\0';
	else if (request->visit)
		symbol = everything;
	if (!symbol || !probe_take_offset(symbol, &offset) || !*program.path)
		return probe_request_malformed(request, "PATH:SYMBOL");
	ret = program_open(&program) ?: find_matches(&program, symbol);
	if (ret)
		return ret;
	/* Go's methods have names like main.(*T).Run, which match themselves as globs. */
	if (request->visit || (probe_is_glob(symbol) &&
			       function_named(&program.file, symbol, &(struct function){ 0 })))
		return take_matches(&program);
	return add_event(&program, symbol, offset, program.matches.items,
			 probe_is_glob(symbol) ? 0 : program.matches.count, false);
}
