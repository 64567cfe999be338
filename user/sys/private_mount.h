/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mounts that are attached nowhere, and end with their descriptor. */
#pragma once

/* Mounts a kernel file system such as tracefs. Returns an fd of its root; needs CAP_SYS_ADMIN. */
int private_mount(const char *type);
