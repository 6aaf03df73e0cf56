#include "source/tracedat/page_index.h"

#include "source/tracedat/page_iterator.h"

static struct ks_error *index_extent(struct ks_page_iterator *iterator, size_t number,
				     struct ks_page *page, struct ks_indexed_extent *extent)
{
	int64_t lost = 0;

	for (bool ended;;) {
		KS_TRY(iterator->next_page(iterator, number, page, &ended));
		if (ended)
			break;
		lost = ks_lost_sum(lost, page->lost);
		if (!page->records.count)
			continue;
		KS_TRY_ALLOC(KS_PUSH(&extent->pages,
				     (struct ks_indexed_page){ page->key, page->file_offset, lost,
							       page->records.count }));
		extent->record_count += page->records.count;
		lost = 0;
	}
	extent->lost_at_end = lost;
	return NULL;
}

struct ks_error *ks_page_index_build(struct ks_page_index *index, const struct ks_layout *layout)
{
	struct ks_page_iterator *iterator;
	struct ks_error *error = NULL;
	struct ks_page page = { 0 };

	KS_TRY_ALLOC(index->extents = calloc(layout->extents.count + 1, sizeof(*index->extents)));
	index->extent_count = layout->extents.count;
	KS_TRY(ks_file_pages_create(layout, NULL, &iterator));
	for (size_t i = 0; !error && i < index->extent_count; i++) {
		error = index_extent(iterator, i, &page, &index->extents[i]);
		index->page_count += index->extents[i].pages.count;
	}
	free(page.records.items);
	iterator->destroy(iterator);
	return error;
}

void ks_page_index_deinit(struct ks_page_index *index)
{
	for (size_t i = 0; i < index->extent_count; i++)
		free(index->extents[i].pages.items);
	free(index->extents);
}
