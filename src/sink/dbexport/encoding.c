/* A batch as the bytes that a database takes. */
#include "kstrace/base/digits.h"
#include "kstrace/sink/db_batch.h"
#include "sink/dbexport/sqlite_rows.h"

#define BIGINT_OID 20

static struct ks_bytes sequence_at(const struct ks_db_batch *batch, int64_t cell)
{
	const uint8_t *start = (const uint8_t *)batch->sequences.data + cell;

	return (struct ks_bytes){ start + sizeof(uint64_t), (size_t)ks_load64(start, false) };
}

KS_ALWAYS_INLINE void put_tagged(struct ks_buffer *out, enum ks_db_tag tag, uint64_t number)
{
	ks_buffer_putc(out, (char)tag);
	ks_buffer_append(out, &number, sizeof(number));
}

static void put_json_array(struct ks_buffer *out, struct ks_bytes elements)
{
	size_t start;
	uint64_t size;

	put_tagged(out, KS_DB_TAG_TEXT, 0);
	start = out->size;
	ks_buffer_putc(out, '[');
	for (size_t at = 0; at < elements.size; at += sizeof(int64_t)) {
		if (at)
			ks_buffer_putc(out, ',');
		ks_buffer_put_signed(out, (int64_t)ks_load64(elements.data + at, false));
	}
	ks_buffer_putc(out, ']');
	size = out->size - start;
	if (!out->failed)
		memcpy(out->data + start - sizeof(size), &size, sizeof(size));
}

static void put_sqlite_row(const struct ks_db_batch *batch, const int64_t *row,
			   const struct ks_db_columns *columns, struct ks_buffer *out)
{
	for (size_t i = 0; i < columns->count; i++) {
		enum ks_db_type type = batch->types[columns->places[i]];
		int64_t cell = row[columns->places[i]];

		if (type <= KS_DB_BIGINT) {
			put_tagged(out, KS_DB_TAG_NUMBER, (uint64_t)cell);
		} else if (type == KS_DB_ARRAY) {
			put_json_array(out, sequence_at(batch, cell));
		} else {
			struct ks_bytes bytes = sequence_at(batch, cell);

			put_tagged(out, type == KS_DB_TEXT ? KS_DB_TAG_TEXT : KS_DB_TAG_BLOB,
				   bytes.size);
			ks_buffer_append(out, bytes.data, bytes.size);
		}
	}
	ks_buffer_putc(out, KS_DB_TAG_END_OF_ROW);
}

KS_ALWAYS_INLINE void put_big_endian(struct ks_buffer *out, uint64_t value, size_t size)
{
	uint64_t bytes = ks_load64(&value, !KS_HOST_IS_BIG_ENDIAN);

	ks_buffer_append(out, (const char *)&bytes + sizeof(bytes) - size, size);
}

KS_ALWAYS_INLINE void put_copy_number(struct ks_buffer *out, uint64_t value, size_t size)
{
	put_big_endian(out, size, 4);
	put_big_endian(out, value, size);
}

/* One dimension that starts at 1. The server makes an array of no elements the same as '{}'. */
static void put_copy_array(struct ks_buffer *out, struct ks_bytes elements)
{
	size_t count = elements.size / sizeof(int64_t);
	const uint64_t header[] = { 1, false /* has nulls */, BIGINT_OID, count, 1 };

	put_big_endian(out, 4 * KS_COUNT(header) + (4 + sizeof(int64_t)) * count, 4);
	for (size_t i = 0; i < KS_COUNT(header); i++)
		put_big_endian(out, header[i], 4);
	for (size_t at = 0; at < elements.size; at += sizeof(int64_t))
		put_copy_number(out, ks_load64(elements.data + at, false), 8);
}

static void put_copy_row(const struct ks_db_batch *batch, const int64_t *row,
			 const struct ks_db_columns *columns, struct ks_buffer *out)
{
	put_big_endian(out, columns->count, 2);
	for (size_t i = 0; i < columns->count; i++) {
		enum ks_db_type type = batch->types[columns->places[i]];
		int64_t cell = row[columns->places[i]];

		if (type == KS_DB_BIGINT) {
			put_copy_number(out, (uint64_t)cell, 8);
		} else if (type == KS_DB_INTEGER) {
			put_copy_number(out, (uint64_t)cell, 4);
		} else if (type == KS_DB_BOOLEAN) {
			put_copy_number(out, cell != 0, 1);
		} else if (type == KS_DB_ARRAY) {
			put_copy_array(out, sequence_at(batch, cell));
		} else {
			struct ks_bytes bytes = sequence_at(batch, cell);

			put_big_endian(out, bytes.size, 4);
			ks_buffer_append(out, bytes.data, bytes.size);
		}
	}
}

/* Most of a sample is about hardware that few traces use, and would cost most of the time. */
static void choose_columns(const struct ks_db_batch *batch, struct ks_db_columns *columns)
{
	int64_t differences[KS_DB_BATCH_MAX_COLUMNS] = { 0 };

	for (size_t at = 0; batch->has_defaults && at < batch->cells.count; at += batch->width)
		for (size_t i = 0; i < batch->width; i++)
			differences[i] |= batch->cells.items[at + i] ^ batch->defaults[i];
	columns->count = 0;
	for (size_t i = 0; i < batch->width; i++)
		if (!batch->has_defaults || i == 0 || differences[i] ||
		    batch->types[i] > KS_DB_BIGINT)
			columns->places[columns->count++] = i;
}

struct ks_error *ks_db_batch_encode(const struct ks_db_batch *batch, enum ks_db_encoding encoding,
				    struct ks_db_columns *columns, struct ks_buffer *out)
{
	choose_columns(batch, columns);
	for (size_t at = 0; at < batch->cells.count; at += batch->width) {
		if (encoding == KS_DB_FOR_SQLITE)
			put_sqlite_row(batch, batch->cells.items + at, columns, out);
		else
			put_copy_row(batch, batch->cells.items + at, columns, out);
	}
	return ks_buffer_check(out);
}
