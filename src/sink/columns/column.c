#include "kstrace/sink/column.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kstrace/base/text.h"

#define HUGE_PAGE_SIZE (2 << 20)
/* From this size on, a huge page that is partly used wastes little. */
#define LONG_COLUMN_SIZE (2 * HUGE_PAGE_SIZE)
/* Room for malloc's header, in a mapping of whole huge pages. Linux aligns only those. */
#define MALLOC_OVERHEAD 64

static void add_offset(struct ks_column *column, size_t offset)
{
	int64_t value = (int64_t)offset;

	ks_buffer_append(&column->offsets, &value, sizeof(value));
}

struct ks_column *ks_column_create(const char *name, const struct ks_field *shape)
{
	struct ks_column *column = calloc(1, sizeof(*column));
	bool is_text = shape->kind == KS_FIELD_TEXT;

	if (!column)
		return NULL;
	atomic_init(&column->references, 1);
	column->name = strdup(name);
	column->kind = shape->kind;
	column->element_size = is_text ? sizeof(int32_t) : shape->element_size;
	column->is_signed = is_text || (shape->is_signed && shape->kind != KS_FIELD_BYTES);
	if (!is_text && shape->kind != KS_FIELD_INTEGER && shape->place == KS_PLACE_FIXED)
		column->width = shape->size / shape->element_size;
	add_offset(column, 0);
	/* Consumers of the buffers do not expect NULL, even for an empty one. */
	if (column->name && !column->offsets.failed && ks_buffer_reserve(&column->values, 0) &&
	    ks_buffer_reserve(&column->dictionary, 0))
		return column;
	ks_column_release(column);
	return NULL;
}

struct ks_column *ks_column_retain(struct ks_column *column)
{
	atomic_fetch_add(&column->references, 1);
	return column;
}

void ks_column_release(struct ks_column *column)
{
	if (atomic_fetch_sub(&column->references, 1) != 1)
		return;
	free(column->name);
	ks_buffer_deinit(&column->values);
	ks_buffer_deinit(&column->nulls);
	ks_buffer_deinit(&column->offsets);
	ks_buffer_deinit(&column->dictionary);
	ks_table_deinit(&column->codes);
	free(column);
}

/* With small pages, faults take as long as filling the column does. */
static bool grow_in_huge_pages(struct ks_buffer *values, size_t needed)
{
	size_t pages = needed / HUGE_PAGE_SIZE;
	size_t capacity = (pages + pages / 2 + 1) * HUGE_PAGE_SIZE - MALLOC_OVERHEAD;
	char *data = needed < SIZE_MAX / 2 ? realloc(values->data, capacity) : NULL;
	size_t lead = (uintptr_t)data % (size_t)getpagesize();

	if (!data)
		return false;
	values->data = data;
	values->capacity = capacity;
	/* Advice for only a part would split the mapping, and realloc() would have to copy it. */
	madvise(data - lead, lead + capacity, MADV_HUGEPAGE);
	return true;
}

static void *extend_values(struct ks_column *column, size_t size)
{
	struct ks_buffer *values = &column->values;
	size_t needed = values->size + size;

	if (needed >= values->capacity &&
	    !(needed < LONG_COLUMN_SIZE ? ks_buffer_grow(values, size)
					: grow_in_huge_pages(values, needed)))
		return NULL;
	values->size = needed;
	return values->data + needed - size;
}

void *ks_column_extend(struct ks_column *column, size_t count)
{
	column->rows += count;
	return extend_values(column, count * column->element_size);
}

struct ks_error *ks_column_add_integer(struct ks_column *column, uint64_t value)
{
	void *place = ks_column_extend(column, 1);

	KS_TRY_ALLOC(place);
	if (column->element_size == 4)
		*(uint32_t *)place = (uint32_t)value;
	else if (column->element_size == 8)
		*(uint64_t *)place = value;
	else if (column->element_size == 2)
		*(uint16_t *)place = (uint16_t)value;
	else
		*(uint8_t *)place = (uint8_t)value;
	return NULL;
}

/* The text's code plus one; or 0, and then `key` is a free one for it. */
static uintptr_t find_text(const struct ks_column *column, struct ks_bytes text, uint64_t *key)
{
	for (*key = ks_hash_bytes(text.data, text.size);; ++*key) {
		uintptr_t entry = (uintptr_t)ks_table_find(&column->codes, *key);
		struct ks_bytes known;

		if (!entry)
			return 0;
		known = ks_column_text(column, entry - 1);
		if (known.size == text.size && memcmp(known.data, text.data, text.size) == 0)
			return entry;
	}
}

/* Different bytes can give one text, which the dictionary must still hold only once. */
static struct ks_error *learn_text(struct ks_column *column, struct ks_bytes raw, uintptr_t *entry)
{
	struct ks_buffer *dictionary = &column->dictionary;
	size_t start = dictionary->size;
	struct ks_bytes text;
	uint64_t key;

	ks_text_append(dictionary, raw.data, raw.size, KS_TEXT_UTF8);
	KS_TRY(ks_buffer_check(dictionary));
	text = (struct ks_bytes){ (uint8_t *)dictionary->data + start, dictionary->size - start };
	*entry = find_text(column, text, &key);
	if (*entry) {
		dictionary->size = start;
		return NULL;
	}
	if (ks_column_text_count(column) == INT32_MAX)
		return ks_error_usage("%s has too many distinct strings; read it in batches",
				      column->name);
	add_offset(column, dictionary->size);
	KS_TRY(ks_buffer_check(&column->offsets));
	*entry = ks_column_text_count(column);
	KS_TRY_ALLOC(ks_table_set(&column->codes, key, (void *)*entry));
	return NULL;
}

struct ks_error *ks_column_add_text(struct ks_column *column, struct ks_bytes text)
{
	uint64_t key;
	uintptr_t entry = find_text(column, text, &key);
	int32_t *code;

	if (!entry)
		KS_TRY(learn_text(column, text, &entry));
	KS_TRY_ALLOC(code = ks_column_extend(column, 1));
	*code = (int32_t)(entry - 1);
	return NULL;
}

struct ks_error *ks_column_add_elements(struct ks_column *column, struct ks_bytes elements,
					bool swap)
{
	size_t unit = column->element_size;
	size_t size = elements.size - elements.size % unit;
	uint8_t *place = extend_values(column, size);

	KS_TRY_ALLOC(place);
	if (!swap && size)
		memcpy(place, elements.data, size);
	for (size_t i = 0; swap && i < size; i++)
		place[i] = elements.data[i ^ (unit - 1)];
	column->rows++;
	if (!column->width)
		add_offset(column, column->values.size / unit);
	return ks_buffer_check(&column->offsets);
}

struct ks_error *ks_column_add_null(struct ks_column *column)
{
	const union {
		double real;
		uint64_t bits;
	} filler = { .real = column->is_real ? NAN : 0 };

	column->null_count++;
	if (column->kind == KS_FIELD_TEXT)
		return ks_column_add_integer(column, (uint64_t)KS_NULL_CODE);
	ks_buffer_fill(&column->nulls, false, column->rows - column->nulls.size);
	ks_buffer_putc(&column->nulls, true);
	KS_TRY(ks_buffer_check(&column->nulls));
	if (column->kind == KS_FIELD_INTEGER)
		return ks_column_add_integer(column, filler.bits);
	return ks_column_add_elements(column, (struct ks_bytes){ 0 }, false);
}

static void shrink(struct ks_buffer *buffer)
{
	char *data = realloc(buffer->data, buffer->size + 1);

	if (!data)
		return;
	buffer->data = data;
	buffer->capacity = buffer->size + 1;
}

void ks_column_finish(struct ks_column *column)
{
	shrink(&column->values);
	shrink(&column->offsets);
	shrink(&column->dictionary);
	ks_table_deinit(&column->codes);
}
