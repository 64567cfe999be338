// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/overloads.h"

#include <string.h>

#include "symbols/demangle.h"

/*
 * Demangling every symbol would take longer than most commands do. A mangled name has its
 * parameters last, so in sorted order overloads are neighbours, and only those are demangled.
 * Sorting is slow too, so names are first put in buckets, and only the buckets that are asked about
 * are sorted.
 */
struct overload_name {
	const char *mangled;
	uint32_t hash;
	uint32_t size; /* without a suffix such as .cold or @plt */
};

struct overload_bucket {
	uint32_t start, count;
	bool is_sorted;
};

void overloads_deinit(struct overloads *overloads)
{
	vec_deinit(&overloads->names);
	free(overloads->buckets);
	buf_deinit(&overloads->own);
	buf_deinit(&overloads->other);
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

/* Those of a method, such as const, come before its name. */
static const char *past_qualifiers(const char *mangled)
{
	const char *at = mangled + strlen("_Z");

	if (*at == 'N')
		while (*++at == 'K' || *at == 'V' || *at == 'r' || *at == 'R' || *at == 'O')
			;
	return at;
}

/* Of the plain identifiers that the name starts with, each of which has its length before it. */
static uint32_t hash_of(const char *mangled, const char *end)
{
	const char *at = past_qualifiers(mangled);
	uint32_t hash = 0;

	if (at[0] == 'S' && at[1] == 't') /* std:: */
		at += 2;
	do {
		size_t length = 0;

		at += *at == 'L'; /* static */
		for (; is_digit(*at); at++)
			length = 10 * length + (*at - '0');
		if (!length || length > (size_t)(end - at))
			break;
		/* Three of its letters spread the names well enough. */
		hash = (hash + length) * 0x9e3779b1 + (unsigned char)at[0] +
		       ((unsigned char)at[length / 2] << 8) + ((unsigned char)at[length - 1] << 16);
		at += length;
	} while (mangled[2] == 'N');
	return hash;
}

static struct overload_name name_of(const char *mangled)
{
	size_t size = MIN(strchrnul(mangled, '.'), strchrnul(mangled, '@')) - mangled;

	return (struct overload_name){ mangled, hash_of(mangled, mangled + size),
				       MIN(size, UINT32_MAX) };
}

/* Steps over a byte, and gives its place in an order that keeps overloads together. 0 at the end.
 */
static int next_rank(const char **at)
{
	unsigned char byte;

	*at += **at == 'L' && is_digit((*at)[1]); /* one of them may be static */
	byte = *(*at)++;
	switch (byte) {
	case '.':
	case '@':
		return 0;
	case '2': /* a constructor has two names, and either may be the one that is listed */
		return (*at)[-2] == 'C' ? '1' : byte;
	case 'I': /* template arguments and ABI tags make another name of it */
	case 'B':
		return byte + 256;
	default:
		return byte;
	}
}

/* Neighbours have much in common. The result may be short, but never parts an L from its digit. */
static size_t common_start(const char *a, const char *b, size_t limit)
{
	size_t same = 0;

	while (limit - same >= sizeof(uint64_t) && !memcmp(a + same, b + same, sizeof(uint64_t)))
		same += sizeof(uint64_t);
	while (same < limit && a[same] == b[same])
		same++;
	return same - (same && a[same - 1] == 'L');
}

static int compare_names(const void *left, const void *right)
{
	const struct overload_name *a = left, *b = right;
	const char *in_a = past_qualifiers(a->mangled), *in_b = past_qualifiers(b->mangled);
	size_t before_a = in_a - a->mangled, before_b = in_b - b->mangled, same;
	int rank, order = COMPARE(a->hash, b->hash);

	if (order)
		return order;
	same = common_start(in_a, in_b, MIN(a->size - before_a, b->size - before_b));
	in_a += same;
	in_b += same;
	do {
		rank = next_rank(&in_a);
		order = rank - next_rank(&in_b);
	} while (rank && !order);
	return order ?: COMPARE(before_a, before_b) ?: memcmp(a->mangled, b->mangled, before_a);
}

int overloads_add(struct overloads *overloads, const struct symtab *table)
{
	vec_for_each(symbol, &table->symbols)
		if (demangle_is_cxx(symbol->name) && overloads->names.count < UINT32_MAX &&
		    vec_push(&overloads->names, name_of(symbol->name)))
			return -ENOMEM;
	return 0;
}

static struct overload_bucket *bucket_of(const struct overloads *overloads, uint32_t hash)
{
	return &overloads->buckets[hash % overloads->bucket_count];
}

static bool fill_buckets(struct overloads *overloads)
{
	size_t count = overloads->names.count, start = 0;
	AUTO_FREE struct overload_name *ordered = malloc(count * sizeof(*ordered));

	overloads->bucket_count = count / 4 | 1;
	overloads->buckets =
		ordered ? calloc(overloads->bucket_count, sizeof(*overloads->buckets)) : NULL;
	if (!overloads->buckets)
		return false;
	vec_for_each(name, &overloads->names)
		bucket_of(overloads, name->hash)->count++;
	for (size_t i = 0; i < overloads->bucket_count; i++) {
		overloads->buckets[i].start = start;
		start += overloads->buckets[i].count;
		overloads->buckets[i].count = 0;
	}
	vec_for_each(name, &overloads->names) {
		struct overload_bucket *bucket = bucket_of(overloads, name->hash);

		ordered[bucket->start + bucket->count++] = *name;
	}
	memcpy(overloads->names.items, ordered, count * sizeof(*ordered));
	return true;
}

/* How many of the sorted names come before name or, with or_equal, not after it. */
static size_t count_before(const struct overload_name *names, size_t count,
			   const struct overload_name *name, bool or_equal)
{
	return PARTITION_POINT(count, i, compare_names(&names[i], name) < or_equal);
}

static bool read_alike(struct overloads *overloads, const char *a, const char *b,
		       enum demangle_form form)
{
	size_t length;

	a = demangle(a, form, DEMANGLE_MAX_SIZE, &overloads->own);
	b = demangle(b, form, DEMANGLE_MAX_SIZE, &overloads->other);
	length = strcspn(a, "@");
	return length == strcspn(b, "@") && !memcmp(a, b, length);
}

static bool is_overload(struct overloads *overloads, const struct overload_name *a,
			const struct overload_name *b)
{
	return a->hash == b->hash && read_alike(overloads, a->mangled, b->mangled, DEMANGLE_BARE) &&
	       !read_alike(overloads, a->mangled, b->mangled, DEMANGLE_WITH_PARAMETERS);
}

bool overloads_has(struct overloads *overloads, const char *mangled)
{
	struct overload_name name = name_of(mangled);
	struct overload_bucket *bucket;
	struct overload_name *names;
	size_t before, after;

	if (!overloads->names.count || (!overloads->buckets && !fill_buckets(overloads)))
		return false;
	bucket = bucket_of(overloads, name.hash);
	names = overloads->names.items + bucket->start;
	if (!bucket->is_sorted)
		qsort(names, bucket->count, sizeof(*names), compare_names);
	bucket->is_sorted = true;
	before = count_before(names, bucket->count, &name, false);
	after = count_before(names, bucket->count, &name, true);
	return (before && is_overload(overloads, &name, &names[before - 1])) ||
	       (after < bucket->count && is_overload(overloads, &name, &names[after]));
}
