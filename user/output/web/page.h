/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the SVG and the HTML page share. */
#pragma once

#include "analysis/stream/analysis.h"
#include "base/writer.h"

/* Files of web/, joined and embedded at build time. */
extern const char page_svg_style[], page_svg_controls[], page_svg_script[];
extern const char page_html_body[], page_html_script[], page_change_body[], page_change_script[];

/* Around the data of an HTML page. The title is untrusted. */
void page_begin_html(struct writer *out, const char *title, const char *body);
void page_end_html(struct writer *out, const char *script);

/* Untrusted text, for an element or a quoted attribute. Unprintable bytes become \xNN. */
void page_text(struct writer *out, const char *text);

/* What was recorded, in words; untrusted. */
const char *page_subject(const struct analysis *analysis);
