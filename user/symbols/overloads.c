// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/overloads.h"

#include <ctype.h>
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
static uint32_t hash_of(const char *mangled)
{
	const char *at = past_qualifiers(mangled), *end = at + strlen(at);
	uint32_t hash = 0;

	if (at[0] == 'S' && at[1] == 't') /* std:: */
		at += 2;
	do {
		size_t length = 0;

		at += *at == 'L'; /* static */
		for (; isdigit((unsigned char)*at); at++)
			length = 10 * length + (*at - '0');
		if (!length || length > (size_t)(end - at))
			break;
		while (length--)
			hash = 31 * hash + (unsigned char)*at++;
	} while (mangled[2] == 'N');
	return hash;
}

/* Steps over a byte, and gives its place in an order that keeps overloads together. 0 at the end.
 */
static int next_rank(const char **at)
{
	unsigned char byte;

	*at += **at == 'L' && isdigit((unsigned char)(*at)[1]); /* one of them may be static */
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

static int compare_mangled(const char *a, const char *b)
{
	const char *in_a = past_qualifiers(a), *in_b = past_qualifiers(b);
	int by_qualifiers = COMPARE(in_a - a, in_b - b) ?: memcmp(a, b, in_a - a);
	int rank, order;

	do {
		rank = next_rank(&in_a);
		order = rank - next_rank(&in_b);
	} while (rank && !order);
	return order ?: by_qualifiers;
}

static int compare_names(const void *left, const void *right)
{
	const struct overload_name *a = left, *b = right;

	return compare_mangled(a->mangled, b->mangled);
}

int overloads_add(struct overloads *overloads, const struct symtab *table)
{
	vec_for_each(symbol, &table->symbols)
		if (demangle_is_cxx(symbol->name) && overloads->names.count < UINT32_MAX &&
		    vec_push(&overloads->names,
			     (struct overload_name){ symbol->name, hash_of(symbol->name) }))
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

/* How many of the sorted names come before mangled or, with or_equal, not after it. */
static size_t count_before(const struct overload_name *names, size_t count, const char *mangled,
			   bool or_equal)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_mangled(names[middle].mangled, mangled) < or_equal)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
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

static bool is_overload(struct overloads *overloads, const char *a, const char *b)
{
	return hash_of(a) == hash_of(b) && read_alike(overloads, a, b, DEMANGLE_BARE) &&
	       !read_alike(overloads, a, b, DEMANGLE_WITH_PARAMETERS);
}

bool overloads_has(struct overloads *overloads, const char *mangled)
{
	struct overload_bucket *bucket;
	struct overload_name *names;
	size_t before, after;

	if (!overloads->names.count || (!overloads->buckets && !fill_buckets(overloads)))
		return false;
	bucket = bucket_of(overloads, hash_of(mangled));
	names = overloads->names.items + bucket->start;
	if (!bucket->is_sorted)
		qsort(names, bucket->count, sizeof(*names), compare_names);
	bucket->is_sorted = true;
	before = count_before(names, bucket->count, mangled, false);
	after = count_before(names, bucket->count, mangled, true);
	return (before && is_overload(overloads, mangled, names[before - 1].mangled)) ||
	       (after < bucket->count && is_overload(overloads, mangled, names[after].mangled));
}
