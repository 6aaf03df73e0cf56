/* The library reader: records and their times come from libtracecmd. */
#include "kstrace/model/catalog.h"
#include "kstrace/print/tep.h"
#include "source/tracedat/library_file.h"
#include "source/tracedat/library_trial.h"
#include "source/tracedat/page_iterator.h"

struct extent_state {
	size_t next_page;
	struct ks_buffer bytes; /* the library frees a record's data with the record */
};

struct library_pages {
	struct ks_page_iterator iterator;
	const struct ks_layout *layout;
	struct ks_page_index index;
	struct ks_library_file file;
	struct extent_state states[];
};

/* The library trusts the counts in the option, and gives no reason if it refuses it. */
static struct ks_error *check_time_shift(const struct ks_layout *layout)
{
	struct ks_cursor cursor =
		ks_cursor_on_memory(layout->time_shift.data, layout->time_shift.size,
				    layout->data.big_endian != KS_HOST_IS_BIG_ENDIAN);
	uint64_t samples = 0;
	uint64_t cpus;

	if (!layout->time_shift.size)
		return NULL;
	ks_cursor_skip(&cursor, 8 + 4); /* the host's trace id, and flags */
	cpus = ks_cursor_number(&cursor, 4);
	if (cpus > KS_MAX_CPUS)
		return ks_error_input("the guest's time shift has too many CPUs");
	while (cpus-- && !cursor.failed) {
		uint64_t count = ks_cursor_number(&cursor, 4);

		/* The library would divide by zero. */
		if (!count && !cursor.failed)
			return ks_error_input("the guest's time shift has a CPU without samples");
		ks_cursor_skip(&cursor, count * 3 * 8);
		samples += count;
	}
	/* Newer recorders add a fourth word for each sample. */
	if (ks_cursor_left(&cursor))
		ks_cursor_skip(&cursor, samples * 8);
	return ks_cursor_check(&cursor, "the guest's time shift");
}

/* Copies each record to its offset in the page, which gives it the same key as in our reader. */
static struct ks_error *read_records(struct ks_library_cpu *cpu, size_t count, struct ks_page *page)
{
	KS_TRY_ALLOC(KS_RESERVE(&page->records, count));
	for (; page->records.count < count; ks_library_cpu_advance(cpu)) {
		const struct tep_record *record = cpu->next;
		uint64_t offset;

		if (!record)
			return ks_error_input("libtracecmd finds too few records");
		/* A long record has its length between its header and its payload. */
		offset = record->offset % cpu->page_size +
			 (uint64_t)(record->record_size - record->size);
		if (offset > cpu->page_size || (uint64_t)record->size > cpu->page_size - offset)
			return ks_error_input(
				"libtracecmd finds a record that ends outside its page");
		page->records.items[page->records.count++] = (struct ks_raw_record){
			record->ts,
			memcpy((uint8_t *)page->bytes + offset, record->data, (size_t)record->size),
			(uint32_t)record->size,
		};
	}
	return NULL;
}

static struct ks_error *next_page(struct ks_page_iterator *base, size_t index, struct ks_page *page,
				  bool *ended)
{
	struct library_pages *iterator = KS_CONTAINER_OF(base, struct library_pages, iterator);
	const struct ks_indexed_extent *extent = &iterator->index.extents[index];
	struct ks_library_cpu *cpu = &iterator->file.cpus[index];
	struct extent_state *state = &iterator->states[index];
	size_t number = state->next_page++;

	*ended = number > extent->pages.count;
	page->records.count = 0;
	page->lost = extent->lost_at_end;
	if (number >= extent->pages.count)
		return NULL;
	KS_TRY_ALLOC(ks_buffer_reserve(&state->bytes, cpu->page_size));
	page->bytes = (const uint8_t *)state->bytes.data;
	page->key = extent->pages.items[number].position;
	page->file_offset = extent->pages.items[number].file_offset;
	page->lost = extent->pages.items[number].lost;
	iterator->iterator.progress += 1 / (double)iterator->index.page_count;
	return ks_error_wrap(read_records(cpu, extent->pages.items[number].record_count, page),
			     "%s: CPU %u", iterator->layout->path,
			     iterator->layout->extents.items[index].cpu);
}

static void destroy(struct ks_page_iterator *base)
{
	struct library_pages *iterator = KS_CONTAINER_OF(base, struct library_pages, iterator);

	ks_library_file_deinit(&iterator->file);
	ks_page_index_deinit(&iterator->index);
	for (size_t i = 0; i < iterator->layout->extents.count; i++)
		ks_buffer_deinit(&iterator->states[i].bytes);
	free(iterator);
}

static bool can_read_original(const struct library_pages *iterator)
{
	const struct ks_layout *layout = iterator->layout;
	enum ks_library_verdict verdict;

	/* The library applies a guest's time shift only to the top buffer. */
	if (ks_notes_get(layout->notes, KS_NOTE_DAMAGE, 0) ||
	    (layout->time_shift.size && layout->rings.count > 1))
		return false;
	verdict = ks_library_try(layout, &iterator->index);
	if (verdict == KS_LIBRARY_DISAGREES)
		ks_notes_add(layout->notes, KS_NOTE_WARNING,
			     "%s: libtracecmd does not find the same records as kstrace, so it "
			     "reads a copy of the pages that kstrace has checked",
			     layout->path);
	return verdict == KS_LIBRARY_AGREES;
}

static struct ks_error *open_file(struct library_pages *iterator, bool prefers_original)
{
	struct ks_error *error;

	KS_TRY(check_time_shift(iterator->layout));
	KS_TRY(ks_page_index_build(&iterator->index, iterator->layout));
	if (!prefers_original || !can_read_original(iterator))
		return ks_library_file_open_copies(&iterator->file);
	ks_tep_lock();
	error = ks_library_file_open_original(&iterator->file);
	ks_tep_unlock();
	return error;
}

struct ks_error *ks_library_pages_create(const struct ks_layout *layout, bool prefers_original,
					 struct ks_page_iterator **created)
{
	struct library_pages *iterator =
		calloc(1, sizeof(*iterator) + layout->extents.count * sizeof(iterator->states[0]));
	struct ks_error *error;

	KS_TRY_ALLOC(iterator);
	iterator->iterator =
		(struct ks_page_iterator){ .next_page = next_page, .destroy = destroy };
	iterator->layout = layout;
	iterator->file.layout = layout;
	error = open_file(iterator, prefers_original);
	if (error)
		destroy(&iterator->iterator);
	else
		*created = &iterator->iterator;
	return ks_error_wrap(error, "%s", layout->path);
}
