/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `export --base`: a differential flame graph, as an SVG or as a page with a table. */
#pragma once

#include "output/export/export.h"

int change_graph_write_svg(const struct export_job *job, struct error *err);
int change_graph_write_page(const struct export_job *job, struct error *err);
