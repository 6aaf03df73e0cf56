/*
 * A table of CPUs has no checksum, and a wrong place or size in it can hide whole pages. But the
 * extents must fill their ring's part of the file, with nothing but zeros between them.
 */
#include <inttypes.h>

#include "source/tracedat/blocks.h"

#define PROBE_SIZE 4096

static int by_offset(const void *a, const void *b)
{
	const struct ks_extent *first = *(struct ks_extent *const *)a;
	const struct ks_extent *second = *(struct ks_extent *const *)b;

	if (first->offset != second->offset)
		return first->offset < second->offset ? -1 : 1;
	return first < second ? -1 : first > second;
}

/* Padding is shorter than a page, so two pages tell. */
static struct ks_error *check_gap(const struct ks_layout *layout, const struct ks_ring *ring,
				  uint64_t start, uint64_t end)
{
	uint64_t limit = KS_MIN(KS_MIN(end, layout->size), start + 2ULL * ring->page_format.size);
	struct ks_cursor gap = ks_cursor_on_file(layout->fd, start, KS_MAX(start, limit), false);
	uint8_t bytes[PROBE_SIZE];

	while (ks_cursor_left(&gap)) {
		size_t size = KS_MIN(ks_cursor_left(&gap), sizeof(bytes));

		if (ks_cursor_read(&gap, bytes, size) && !ks_bytes_are_zero(bytes, size))
			return ks_notes_absorb(layout->notes, layout->path,
					       ks_error_input("the data from byte %" PRIu64
							      " to %" PRIu64 " belongs to no CPU",
							      start, KS_MIN(end, layout->size)));
	}
	return ks_cursor_check(&gap, "the file");
}

/* `reached` is by ring: how far its part of the file is accounted for. */
static struct ks_error *check_gaps(const struct ks_layout *layout, struct ks_extent **sorted,
				   uint64_t *reached)
{
	for (size_t i = 0; i < layout->rings.count; i++)
		reached[i] = layout->rings.items[i].start;
	for (size_t i = 0; i < layout->extents.count; i++) {
		const struct ks_extent *extent = sorted[i];
		const struct ks_ring *ring = &layout->rings.items[extent->ring];

		KS_TRY(check_gap(layout, ring, reached[extent->ring],
				 KS_MIN(extent->offset, ring->end)));
		reached[extent->ring] = KS_MAX(reached[extent->ring],
					       extent->offset + extent->size +
						       ring->is_packed * KS_CHUNK_COUNT_SIZE);
	}
	for (size_t i = 0; i < layout->rings.count; i++)
		KS_TRY(check_gap(layout, &layout->rings.items[i], reached[i],
				 layout->rings.items[i].end));
	return NULL;
}

/* An extent ends where the next begins, so that no event comes twice. */
static struct ks_error *cut_overlaps(struct ks_layout *layout, struct ks_extent **sorted)
{
	size_t kept = 0;

	for (size_t i = 1; i < layout->extents.count; i++) {
		struct ks_extent *before = sorted[i - 1];

		if (before->offset + before->size <= sorted[i]->offset)
			continue;
		before->size = sorted[i]->offset - before->offset;
		KS_TRY(ks_extent_absorb(layout, before,
					ks_error_input("its data runs into that of CPU %u at byte "
						       "%" PRIu64,
						       sorted[i]->cpu, sorted[i]->offset)));
	}
	for (size_t i = 0; i < layout->extents.count; i++)
		if (layout->extents.items[i].size)
			layout->extents.items[kept++] = layout->extents.items[i];
	layout->extents.count = kept;
	return NULL;
}

struct ks_error *ks_layout_check_extents(struct ks_layout *layout)
{
	size_t count = layout->extents.count;
	KS_AUTOFREE struct ks_extent **sorted = calloc(count + 1, sizeof(struct ks_extent *));
	KS_AUTOFREE uint64_t *reached = calloc(layout->rings.count + 1, sizeof(*reached));

	KS_TRY_ALLOC(sorted && reached);
	for (size_t i = 0; i < count; i++)
		sorted[i] = &layout->extents.items[i];
	qsort(sorted, count, sizeof(struct ks_extent *), by_offset);
	KS_TRY(check_gaps(layout, sorted, reached));
	return cut_overlaps(layout, sorted);
}
