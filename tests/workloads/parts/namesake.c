// SPDX-License-Identifier: GPL-2.0-or-later
/* A part of typed.c, which has a static function of the same name. */
void call_namesake(void);

static volatile long kept;

static __attribute__((noinline)) void namesake(void)
{
	kept--;
}

void call_namesake(void)
{
	namesake();
}
