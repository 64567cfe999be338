/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A probe's field, such as "name=path->dentry->d_name.name:string", as steps of a fetch plan. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "hytrace/fetch.h"
#include "record/events/probe_scope.h"

enum field_form {
	FORM_SIGNED,
	FORM_UNSIGNED,
	FORM_HEX,
	FORM_POINTER,
	FORM_TEXT,
};

struct field_path {
	char name[PROBE_NAME_SIZE];
	enum field_form form;
	unsigned int size; /* of a number */
	bool is_result;	   /* itself, not something that it points to */
	/* The last one fills the field; the caller says which, in its `other`. */
	struct hy_fetch steps[HY_MAX_PLAN];
	size_t count;
};

/* text is [NAME=]EXPRESSION[:TYPE]. Returns -EINVAL for a mistake in it. */
int field_path_parse(const struct probe_scope *scope, const char *text, struct field_path *out,
		     struct error *err);
