/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A flame graph as one SVG. It holds a finished drawing, for viewers that run no script, and the
 * whole tree, from which the script draws again at any width and zoom.
 */
#pragma once

#include "output/web/flame_tree.h"

/* The text is untrusted. */
struct flame_svg {
	const struct flame_tree *tree; /* with its weights */
	const char *subject, *heading, *summary;
	const char *loss; /* follows the summary; may be "" */
};

/* Returns 0 or -ENOMEM. */
int flame_svg_write(const struct flame_svg *svg, struct writer *out);
