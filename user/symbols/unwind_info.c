// SPDX-License-Identifier: GPL-2.0-or-later
#include "symbols/unwind_info.h"

#include "base/sort.h"
#include "base/vec.h"
#include "symbols/cfi.h"
#include "symbols/code_proof.h"
#include "symbols/go/frames.h"

#define MAX_SPANS (2 * MIB)
#define SIGRETURN_REACH 16
#define FUNCTION_ALIGNMENT 16
#define CLONE_TAIL_SIZE 10 /* from the system call to the ret, which glibc leaves undescribed */
#define MAX_CODE_SECTIONS 64
#define MAX_GAPS 8192
#define V8_SMALLEST_BUILTINS (256 * KIB)

enum source {
	FROM_EH_FRAME,
	FROM_DEBUG_FRAME,
	FROM_GO,
	FROM_PROOF,
	FROM_KIND, /* whose entry is a frame_kind that needs no fields */
};

/* A run of code that one entry of one source describes. */
struct span {
	uint64_t start, end; /* start comes first, for sorting */
	uint32_t entry;
	uint8_t source, go_setup_size;
};

struct unwind_info {
	struct elf_image image;
	struct cfi_section cfi[FROM_DEBUG_FRAME + 1];
	void *unpacked;
	struct go_table go;
	struct go_switches go_switches;
	bool is_go;
	struct code_proof proof;
	unsigned int gap_count;
	VEC(struct span) spans;
	size_t settled; /* so many spans are in order, and apart */
};

void unwind_info_free(struct unwind_info *info)
{
	if (!info)
		return;
	vec_deinit(&info->spans);
	vec_deinit(&info->proof.rows);
	free(info->unpacked);
	free(info);
}

/* The number of the first settled span that ends after address. */
static size_t find_span(const struct unwind_info *info, uint64_t address)
{
	return PARTITION_POINT(info->settled, i, info->spans.items[i].end <= address);
}

static struct span span_of_kind(uint64_t start, uint64_t end, enum frame_kind kind)
{
	return (struct span){ .start = start, .end = end, .source = FROM_KIND, .entry = kind };
}

/* What an earlier source has described stays as it is. */
static int add_span(struct unwind_info *info, struct span span)
{
	const GElf_Phdr *segment = elf_image_code_segment(&info->image, span.start);
	size_t next = find_span(info, span.start);

	/* Linkers leave the entries of discarded code in place, with an address of 0. */
	if (!segment || !span.start || span.end > segment->p_vaddr + segment->p_memsz)
		return 0;
	if (next < info->settled)
		span.end = MIN(span.end, info->spans.items[next].start);
	if (span.start >= span.end)
		return 0;
	/* An entry point that is written in C or Go is described as if it had been called. */
	if (info->image.is_program && span.start == info->image.entry && span.source != FROM_PROOF)
		span = span_of_kind(span.start, span.end, FRAME_ROOT);
	return info->spans.count < MAX_SPANS ? vec_push(&info->spans, span) : -EFBIG;
}

static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(a->entry, b->entry);
}

/* Ends the adding of one source's spans. */
static void settle(struct unwind_info *info)
{
	struct span *spans = info->spans.items;

	if (info->settled == info->spans.count)
		return;
	vec_sort_by_first_word(&info->spans, compare_spans);
	info->settled = 1;
	for (size_t i = 1; i < info->spans.count; i++) {
		struct span *last = &spans[info->settled - 1];

		last->end = MIN(last->end, spans[i].start);
		info->settled -= last->start == last->end;
		spans[info->settled++] = spans[i];
	}
	info->spans.count = info->settled;
}

static bool is_sigreturn(struct unwind_info *info, uint64_t address)
{
	size_t size;

	return code_find_sigreturn(info->image.abi,
				   elf_image_read(&info->image, address, SIGRETURN_REACH), &size);
}

static int add_cfi(struct unwind_info *info, enum source source, struct cursor bytes,
		   uint64_t address)
{
	struct cfi_fde fde;
	int ret = 0;

	info->cfi[source] = (struct cfi_section){ .abi = info->image.abi,
						  .bytes = bytes,
						  .address = address,
						  .is_debug_frame = source == FROM_DEBUG_FRAME };
	for (size_t at = 0; !ret && cfi_next_fde(&info->cfi[source], &at, &fde);) {
		struct span span = {
			.start = fde.start, .end = fde.end, .source = source, .entry = fde.at
		};

		if (fde.is_signal && is_sigreturn(info, fde.start))
			span = span_of_kind(fde.start, fde.end, FRAME_KERNEL_SIGNAL);
		ret = add_span(info, span);
	}
	settle(info);
	return ret;
}

static int add_eh_frame(struct unwind_info *info)
{
	struct elf_image *image = &info->image;
	uint64_t address = image->eh_frame_header.p_vaddr;
	GElf_Shdr header;
	Elf_Scn *section = elf_image_section(image, ".eh_frame", &header);

	if (section)
		return add_cfi(info, FROM_EH_FRAME, elf_image_read_section(image, section),
			       header.sh_addr);
	if (!address)
		return 0;
	/* Nothing gives its size, but an empty entry ends it. */
	address = cfi_address_from_header(image->abi, elf_image_read(image, address, 16), address);
	return address ? add_cfi(info, FROM_EH_FRAME, elf_image_read(image, address, UINT64_MAX),
				 address)
		       : 0;
}

static int add_debug_frame(struct unwind_info *info, struct elf_image *image)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_image_section(image, ".debug_frame", &header);

	/* Go's takes no notice of a switch of stacks. */
	if (!section || info->is_go || info->cfi[FROM_DEBUG_FRAME].abi)
		return 0;
	return add_cfi(info, FROM_DEBUG_FRAME,
		       elf_image_unpack_section(image, section, &info->unpacked), 0);
}

/* For whatever has no rule yet between two addresses. */
static int add_frame_pointers(struct unwind_info *info, uint64_t start, uint64_t end)
{
	int ret = 0;

	for (size_t next = find_span(info, start); !ret && start < end; next++) {
		ret = add_span(info, span_of_kind(start, end, FRAME_BY_POINTER));
		start = next < info->settled ? info->spans.items[next].end : end;
	}
	settle(info);
	return ret;
}

static int add_go(struct unwind_info *info)
{
	int ret = go_table_init(&info->go, &info->image);
	struct go_function function;
	GElf_Shdr text;

	info->is_go = ret != -ENOENT;
	if (!ret && info->go.layout < GO_1_18)
		ret = -ENOTSUP;
	if (ret == -ENOTSUP && info->image.abi->machine == EM_X86_64 &&
	    elf_image_section(&info->image, ".text", &text))
		return add_frame_pointers(info, text.sh_addr, text.sh_addr + text.sh_size);
	if (ret)
		return 0;
	go_switches_find(&info->go, &info->go_switches);
	for (uint64_t i = 0; !ret && i < info->go.count; i++) {
		if (!go_table_function(&info->go, i, &function))
			continue;
		/* Its handlers return to here, and the byte before is padding. */
		if (go_ends_signals(&function)) {
			if (is_sigreturn(info, function.start))
				ret = add_span(info, span_of_kind(function.start - 1, function.end,
								  FRAME_KERNEL_SIGNAL));
			continue;
		}
		ret = add_span(info, (struct span){ .start = function.start,
						    .end = function.end,
						    .source = FROM_GO,
						    .entry = i,
						    .go_setup_size = go_frame_setup_size(
							    &info->go, &function) });
	}
	settle(info);
	return ret;
}

/* V8's builtins are JIT code that was generated ahead of time, and keep the same frames. */
static int add_v8_builtins(struct unwind_info *info)
{
	struct elf_image *image = &info->image;
	struct cursor size;
	uint64_t start;
	bool has_room = false;

	/* Symbols take long to read. */
	for (size_t i = 1; i < info->settled; i++)
		has_room |= info->spans.items[i].start - info->spans.items[i - 1].end >=
			    V8_SMALLEST_BUILTINS;
	start = has_room ? elf_image_symbol(image, "v8_Default_embedded_blob_code_") : 0;
	if (!start)
		return 0;
	size = elf_image_read(image, elf_image_symbol(image, V8_BUILTINS_SIZE_SYMBOL),
			      sizeof(uint32_t));
	return add_frame_pointers(info, start, start + cursor_u32(&size));
}

/* Nearly all gaps between functions are, and reading each would take longer than all the rest. */
static bool is_padding(struct unwind_info *info, uint64_t start, uint64_t end, size_t next)
{
	struct frame_rule first = { .kind = FRAME_UNKNOWN };

	if (end - start >= FUNCTION_ALIGNMENT || end % FUNCTION_ALIGNMENT || next == info->settled)
		return false;
	if (end - start == CLONE_TAIL_SIZE)
		unwind_info_find(info, end, &first);
	return first.kind != FRAME_ROOT;
}

static void load_symbols(struct unwind_info *info)
{
	struct elf_image *image = &info->image;
	GElf_Shdr header;

	if (!info->proof.symbols.data && !info->proof.symbols.failed)
		info->proof.symbols = elf_image_read_section(
			image, elf_image_section(image, ".symtab", &header)
				       ?: elf_image_section(image, ".dynsym", &header));
}

/* For whatever has no rule yet between two addresses. */
static int prove(struct unwind_info *info, uint64_t start, uint64_t end, bool of_plt)
{
	struct elf_image *image = &info->image;
	int ret = 0;

	for (size_t next = find_span(info, start); !ret && start < end; next++) {
		const struct span *span = next < info->settled ? &info->spans.items[next] : NULL;
		uint64_t stop = span ? MIN(span->start, end) : end;

		if (start < stop && stop - start <= CODE_PROOF_MAX_SIZE &&
		    info->gap_count < MAX_GAPS &&
		    (of_plt || !is_padding(info, start, stop, next))) {
			info->gap_count++;
			if (!of_plt && stop - start >= CODE_PROOF_SIZE_FOR_SYMBOLS)
				load_symbols(info);
			ret = code_proof_add(&info->proof,
					     elf_image_read(image, start, stop - start), start,
					     of_plt);
		}
		start = span ? span->end : end;
	}
	return ret;
}

static bool is_plt(const struct elf_image *image, const GElf_Shdr *section)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (elf_image_section_is_named(image, section, names[i]))
			return true;
	return false;
}

/* A segment of code may hold data too, so sections are better where there are any. */
static int prove_sections(struct unwind_info *info, bool of_plt, unsigned int *count)
{
	GElf_Shdr header;
	int ret = 0;

	for (Elf_Scn *section = NULL; !ret && *count < MAX_CODE_SECTIONS &&
				      (section = elf_nextscn(info->image.elf, section)) &&
				      gelf_getshdr(section, &header);) {
		if (!(header.sh_flags & SHF_EXECINSTR) || is_plt(&info->image, &header) != of_plt)
			continue;
		++*count;
		if (header.sh_type != SHT_NOBITS)
			ret = prove(info, header.sh_addr, header.sh_addr + header.sh_size, of_plt);
	}
	return ret;
}

static int add_proofs(struct unwind_info *info)
{
	const struct elf_image *image = &info->image;
	unsigned int sections = 0;
	int ret;

	info->proof = (struct code_proof){ .abi = image->abi, .entry_point = image->entry };
	/* Stubs come first, since time may run out. */
	ret = prove_sections(info, true, &sections) ?: prove_sections(info, false, &sections);
	for (size_t i = 0; !ret && !sections && i < image->segment_count; i++) {
		const GElf_Phdr *segment = &image->segments[i];

		if (segment->p_flags & PF_X)
			ret = prove(info, segment->p_vaddr, segment->p_vaddr + segment->p_filesz,
				    false);
	}
	for (size_t i = 0; !ret && i < info->proof.rows.count; i++) {
		const struct proved_row *row = &info->proof.rows.items[i];

		ret = add_span(info, (struct span){ .start = row->start,
						    .end = row->end,
						    .source = FROM_PROOF,
						    .entry = i });
	}
	settle(info);
	return ret;
}

int unwind_info_new(Elf *file, struct unwind_info **out)
{
	AUTO(unwind_info) *info = calloc(1, sizeof(*info));
	int ret = info ? elf_image_init(&info->image, file) : -ENOMEM;

	ret = ret ?: add_eh_frame(info);
	ret = ret ?: add_go(info);
	ret = ret ?: add_debug_frame(info, &info->image);
	if (ret || info->image.is_over_budget)
		return ret ?: -EFBIG;
	ret = add_v8_builtins(info);
	ret = ret ?: add_proofs(info);
	if (!ret)
		*out = TAKE(info);
	return ret;
}

int unwind_info_new_without_code(Elf *debug_file, struct unwind_info **out)
{
	AUTO(unwind_info) *info = calloc(1, sizeof(*info));
	int ret = info ? elf_image_init(&info->image, debug_file) : -ENOMEM;

	if (!ret)
		*out = TAKE(info);
	return ret;
}

int unwind_info_add_debug_file(struct unwind_info *info, Elf *debug_file)
{
	struct elf_image image;

	return elf_image_init(&image, debug_file) ?: add_debug_frame(info, &image);
}

const struct elf_image *unwind_info_image(const struct unwind_info *info)
{
	return &info->image;
}

static int walk_span(struct unwind_info *info, const struct span *span,
		     const struct frame_walk *walk)
{
	struct go_function function;
	struct frame_rule rule;

	if (span->source == FROM_PROOF) {
		code_proof_rule(&info->proof, &info->proof.rows.items[span->entry], &rule);
		return frame_walk_visit(walk, span->start, span->end, &rule);
	}
	if (span->source == FROM_KIND)
		return frame_walk_visit(walk, span->start, span->end,
					&(struct frame_rule){ .kind = span->entry });
	if (span->source == FROM_GO)
		return go_table_function(&info->go, span->entry, &function)
			       ? go_walk(&info->go, &info->go_switches, &function,
					 span->go_setup_size, walk)
			       : 0;
	return cfi_walk(&info->cfi[span->source], span->entry, walk);
}

int unwind_info_walk(struct unwind_info *info, const struct frame_walk *walk)
{
	struct frame_walk part = *walk;
	int ret = 0;

	for (size_t i = find_span(info, walk->start);
	     !ret && i < info->settled && info->spans.items[i].start < walk->end; i++) {
		const struct span *span = &info->spans.items[i];

		part.start = MAX(walk->start, span->start);
		part.end = MIN(walk->end, span->end);
		ret = walk_span(info, span, &part);
	}
	return ret;
}

static int copy_rule(void *out, UNUSED uint64_t start, UNUSED uint64_t end,
		     const struct frame_rule *rule)
{
	*(struct frame_rule *)out = *rule;
	return 0;
}

void unwind_info_find(struct unwind_info *info, uint64_t address, struct frame_rule *out)
{
	*out = (struct frame_rule){ .kind = FRAME_UNKNOWN };
	unwind_info_walk(info, &(struct frame_walk){ .start = address,
						     .end = address + 1,
						     .visit = copy_rule,
						     .context = out });
}
