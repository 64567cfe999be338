// SPDX-License-Identifier: GPL-2.0-or-later
#include "perfdata/tracing_data_write.h"

#include <string.h>

static void add_name(struct buf *out, const char *name)
{
	buf_add(out, name, strlen(name) + 1);
}

static void add_file(struct buf *out, const char *text)
{
	buf_add_u64(out, strlen(text));
	buf_add_text(out, text);
}

void tracing_data_write(const struct tracing_content *content, struct buf *out)
{
	add_name(out, "\027\010\104tracing0.6");
	buf_add(out, (uint8_t[]){ __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__, sizeof(long) }, 2);
	buf_add_u32(out, getpagesize());
	add_name(out, "header_page");
	add_file(out, content->header_page);
	add_name(out, "header_event");
	add_file(out, content->header_event);
	buf_add_u32(out, 0); /* ftrace's own formats */
	/* Nothing requires a system to be listed only once. */
	buf_add_u32(out, content->format_count);
	for (size_t i = 0; i < content->format_count; i++) {
		add_name(out, content->formats[i].system);
		buf_add_u32(out, 1);
		add_file(out, content->formats[i].text);
	}
	buf_add_u32(out, 0); /* kallsyms */
	buf_add_u32(out, strlen(content->printk_formats));
	buf_add_text(out, content->printk_formats);
	add_file(out, ""); /* saved_cmdlines, which would name other processes */
}
