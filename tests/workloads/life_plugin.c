// SPDX-License-Identifier: GPL-2.0-or-later
/* A library that the `life` workload loads late. */
#include "workload.h"

void plugin_burn(void);

void plugin_burn(void)
{
	burn_us(100000);
}
