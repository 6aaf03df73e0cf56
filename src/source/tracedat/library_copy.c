#include "source/tracedat/library_copy.h"

#include <inttypes.h>
#include <stdio.h>

#include "kstrace/base/file.h"
#include "source/tracedat/page_iterator.h"

#define TABLE_ENTRY_SIZE 16

struct copier {
	const struct ks_layout *layout;
	struct ks_page_format format;
	int fd;
	uint64_t size;
	struct ks_buffer head; /* everything before the pages */
	size_t table;	       /* of CPUs, within the head */
	struct ks_buffer page_bytes;
	struct ks_page page;
	struct ks_page_iterator *iterator;
};

static void copier_deinit(struct copier *copier)
{
	ks_close_descriptor(&copier->fd);
	ks_buffer_deinit(&copier->head);
	ks_buffer_deinit(&copier->page_bytes);
	free(copier->page.records.items);
	if (copier->iterator)
		copier->iterator->destroy(copier->iterator);
}

static void store(const struct copier *copier, char *bytes, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		bytes[copier->format.big_endian ? size - 1 - i : i] = (char)(value >> 8 * i);
}

static void put_number(struct copier *copier, uint64_t value, size_t size)
{
	char bytes[8];

	store(copier, bytes, value, size);
	ks_buffer_append(&copier->head, bytes, size);
}

static void put_string(struct copier *copier, const char *text)
{
	ks_buffer_append(&copier->head, text, strlen(text) + 1);
}

static void put_option(struct copier *copier, enum ks_option_id id, size_t size)
{
	put_number(copier, id, 2);
	put_number(copier, size, 4);
}

static void put_options(struct copier *copier)
{
	const struct ks_layout *layout = copier->layout;
	char offset[32];

	put_string(copier, "options  ");
	snprintf(offset, sizeof(offset), "%" PRId64, (int64_t)layout->ts_offset);
	put_option(copier, KS_OPTION_OFFSET, strlen(offset) + 1);
	put_string(copier, offset);
	if (layout->tsc_multiplier) {
		put_option(copier, KS_OPTION_TSC_TO_NSEC, 16);
		put_number(copier, layout->tsc_multiplier, 4);
		put_number(copier, layout->tsc_shift, 4);
		put_number(copier, 0, 8);
	}
	if (layout->time_shift.size) {
		put_option(copier, KS_OPTION_TIME_SHIFT, layout->time_shift.size);
		ks_buffer_append(&copier->head, layout->time_shift.data, layout->time_shift.size);
	}
	put_number(copier, KS_OPTION_DONE, 2);
}

static void put_head(struct copier *copier)
{
	struct ks_page_format format = copier->format;
	KS_AUTOBUFFER header_page = { 0 };

	ks_page_describe_header(format, &header_page);
	copier->head.failed |= header_page.failed;
	put_string(copier, KS_TRACING_MAGIC "6");
	put_number(copier, format.big_endian, 1);
	put_number(copier, format.long_size, 1);
	put_number(copier, format.size, 4);
	put_string(copier, "header_page");
	put_number(copier, header_page.size, 8);
	ks_buffer_append(&copier->head, header_page.data, header_page.size);
	put_string(copier, "header_event");
	/* No event header, ftrace formats, systems, symbols, printk formats or task names. */
	ks_buffer_fill(&copier->head, 0, 8 + 4 + 4 + 4 + 4 + 8);
	put_number(copier, copier->layout->cpus, 4);
	put_options(copier);
	put_string(copier, "flyrecord");
	copier->table = copier->head.size;
	ks_buffer_fill(&copier->head, 0, copier->layout->cpus * TABLE_ENTRY_SIZE);
	ks_buffer_fill(&copier->head, 0, -copier->head.size % format.size);
}

/* The copy ends with the page's last sound record, and has no flag for lost events. */
static struct ks_error *write_page(struct copier *copier)
{
	const struct ks_page *page = &copier->page;
	const struct ks_raw_record *last = &page->records.items[page->records.count - 1];
	size_t size = (size_t)(last->payload - page->bytes) + last->size;
	struct ks_buffer *bytes = &copier->page_bytes;

	bytes->size = 0;
	ks_buffer_append(bytes, page->bytes, size);
	ks_buffer_fill(bytes, 0, copier->format.size - size);
	KS_TRY(ks_buffer_check(bytes));
	store(copier, bytes->data + 8, size - ks_page_header_size(copier->format),
	      copier->format.long_size);
	copier->size += bytes->size;
	return ks_file_write(copier->fd, bytes->data, bytes->size);
}

static struct ks_error *copy_extent(struct copier *copier, size_t index)
{
	char *entry = copier->head.data + copier->table +
		      copier->layout->extents.items[index].cpu * TABLE_ENTRY_SIZE;
	uint64_t start = copier->size;

	if (ks_load64(entry, false))
		return ks_error_input("%s: a CPU is listed twice", copier->layout->path);
	for (bool ended;;) {
		KS_TRY(copier->iterator->next_page(copier->iterator, index, &copier->page, &ended));
		if (ended)
			break;
		if (copier->page.records.count)
			KS_TRY(write_page(copier));
	}
	store(copier, entry, start, 8);
	store(copier, entry + 8, copier->size - start, 8);
	return NULL;
}

struct ks_error *ks_library_copy_create(const struct ks_layout *layout, size_t ring, int *fd)
{
	KS_CLEANUP(copier_deinit)
	struct copier copier = { .layout = layout,
				 .format = layout->rings.items[ring].page_format,
				 .fd = -1 };

	copier.format.size = ks_library_copy_page_size(&layout->rings.items[ring]);
	put_head(&copier);
	KS_TRY(ks_buffer_check(&copier.head));
	KS_TRY(ks_file_pages_create(layout, NULL, &copier.iterator));
	KS_TRY(ks_file_create_temporary(&copier.fd));
	copier.size = copier.head.size;
	lseek(copier.fd, (off_t)copier.size, SEEK_SET);
	for (size_t i = 0; i < layout->extents.count; i++)
		if (layout->extents.items[i].ring == ring)
			KS_TRY(copy_extent(&copier, i));
	lseek(copier.fd, 0, SEEK_SET);
	KS_TRY(ks_file_write(copier.fd, copier.head.data, copier.head.size));
	lseek(copier.fd, 0, SEEK_SET);
	*fd = ks_steal_descriptor(&copier.fd);
	return NULL;
}
