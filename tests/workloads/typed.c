// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: typed [wait]. Calls functions, and passes USDT probes, with values that tests know. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier) */
#include <sys/mman.h>
#include <sys/sdt.h>

#include "workload.h"

struct pair {
	long first;
	int second;
};

struct order {
	char code[4];
	unsigned int kind : 3;
	int change : 5;
	union {
		short balance;
		unsigned short raw;
	};
	const char *customer;
	struct order *next;
	int lots[3];
};

__attribute__((section(".probes"))) volatile unsigned short shop_sale_semaphore;
static volatile long kept;

int refund(int amount, const char *why, unsigned char flags);
struct order *place(struct order *order);
void many(double ignored, struct pair pair, long c, long d, long e, long f, short seventh);
void call_namesake(void);

NOINLINE int refund(int amount, const char *why, unsigned char flags)
{
	kept = amount + (long)why + flags;
	return amount;
}

NOINLINE struct order *place(struct order *order)
{
	kept = (long)order;
	return order->next;
}

NOINLINE void many(double ignored, struct pair pair, long c, long d, long e, long f, short seventh)
{
	kept = (long)ignored + pair.first + pair.second + c + d + e + f + seventh;
}

/* The other is in namesake.c. */
static NOINLINE void namesake(void)
{
	kept++;
}

static NOINLINE void sell(int count, const char *item)
{
	if (!shop_sale_semaphore)
		return;
	DTRACE_PROBE2(shop, sale, count, item);
	DTRACE_PROBE2(shop, sale, -7, item + 1);
}

int main(int argc, __attribute__((unused)) char **argv)
{
	char why[] = "late", ada[] = "Ada\033[2J", item[] = "tea", essay[5000] = "";
	struct order second = { "B", .customer = mmap(NULL, 1, PROT_READ,
						      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) };
	struct order first = { { 'A', 'B', 'C', 'D' }, 5, -3, { -300 }, ada, &second, { 1, 2, 3 } };

	if (argc > 1)
		checkpoint("ready");
	memset(essay, 'x', sizeof(essay) - 1);
	refund(-22, why, 200);
	refund(5, essay, 1);
	place(place(&first));
	many(1.5, (struct pair){ 10, -11 }, 3, 4, 5, 6, -7);
	namesake();
	call_namesake();
	sell(3, item);
	return 0;
}
