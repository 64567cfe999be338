// SPDX-License-Identifier: GPL-2.0-or-later
#include "output/web/page.h"

#include "base/text.h"

#define WEB(file) ".incbin \"user/output/web/" file "\"\n"
#define EMBED(name, files)                                                    \
	__asm__(".pushsection .rodata\n.global " #name "\n" #name ":\n" files \
		".byte 0\n.popsection")

#define SHARED_SCRIPTS WEB("common.js") WEB("packed.js") WEB("tree.js") WEB("flame.js")
#define HTML_SCRIPTS SHARED_SCRIPTS WEB("header.js") WEB("fragment.js")
#define TIMELINE_STATE WEB("trace.js") WEB("waits.js") WEB("time_axis.js") WEB("thread_rows.js")
#define TIMELINE_VIEW WEB("pen.js") WEB("track.js") WEB("thread_tip.js") WEB("timeline_view.js")
#define TIMELINE_SCRIPTS TIMELINE_STATE TIMELINE_VIEW WEB("timeline.js")

EMBED(page_svg_style, WEB("flame.css"));
EMBED(page_svg_controls, WEB("controls.svg"));
EMBED(page_svg_script, SHARED_SCRIPTS WEB("svg_main.js"));
EMBED(page_html_style, WEB("flame.css") WEB("page.css"));
EMBED(page_html_body, WEB("body.html"));
EMBED(page_html_script,
      HTML_SCRIPTS TIMELINE_SCRIPTS WEB("relatives.js") WEB("table.js") WEB("html_main.js"));
EMBED(page_change_body, WEB("change.html"));
EMBED(page_change_script, HTML_SCRIPTS WEB("change_main.js"));

extern const char page_html_style[];

void page_text(struct writer *out, const char *text)
{
	while (*text) {
		size_t length = text_printable_length(text);

		if (!length)
			writer_escaped(out, text, ++length);
		else if (strchr("<>&\"'", *text))
			writer_printf(out, "&#%d;", *text);
		else
			writer_add(out, text, length);
		text += length;
	}
}

const char *page_subject(const struct analysis *analysis)
{
	const struct recording *recording = analysis->recording;

	return recording->manifest.target ?: recording->header.command_line ?: recording->path;
}

void page_begin_html(struct writer *out, const char *title, const char *body)
{
	writer_text(out,
		    "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
		    "<meta name=\"viewport\" content=\"width=device-width\">\n<title>");
	page_text(out, title);
	writer_text(out, "</title>\n<style>\n");
	writer_text(out, page_html_style);
	writer_text(out, "</style>\n");
	writer_text(out, body);
}

void page_end_html(struct writer *out, const char *script)
{
	writer_text(out, "<script>\n");
	writer_text(out, script);
	writer_text(out, "</script>\n</html>\n");
}
