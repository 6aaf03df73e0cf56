#include "sink/aggregation/group_encoding.h"

static size_t stored_size(const struct ks_name *text)
{
	return (sizeof(*text) + text->size + 8) & ~(size_t)7;
}

static void encode_cells(struct ks_buffer *out, const struct ks_cell *cells, size_t count)
{
	size_t size = count * sizeof(*cells);

	for (size_t i = 0; i < count; i++)
		size += cells[i].kind == KS_CELL_TEXT ? stored_size(cells[i].text) : 0;
	ks_protobuf_varint(out, size);
	for (size_t i = 0; i < count; i++) {
		bool is_text = cells[i].kind == KS_CELL_TEXT;

		ks_protobuf_varint(out, cells[i].kind);
		ks_protobuf_varint(out, is_text ? cells[i].text->size : cells[i].number);
		if (is_text)
			ks_buffer_append(out, cells[i].text->text, cells[i].text->size);
	}
}

void ks_cells_decode(struct ks_protobuf_reader *in, struct ks_cell *cells, size_t count)
{
	char *room = (char *)(cells + count);

	for (size_t i = 0; i < count; i++) {
		struct ks_name *text = (struct ks_name *)room;

		cells[i].kind = ks_protobuf_take_varint(in);
		cells[i].number = ks_protobuf_take_varint(in);
		if (cells[i].kind != KS_CELL_TEXT)
			continue;
		*text = (struct ks_name){ .size = (uint32_t)cells[i].number };
		memcpy(text->text, in->at, text->size);
		text->text[text->size] = '\0';
		in->at += text->size;
		room += stored_size(text);
		cells[i].text = text;
	}
}

static void encode_numbers(struct ks_buffer *out, const uint64_t *numbers, size_t count)
{
	char *at;

	if (!count || !ks_buffer_reserve(out, count * KS_PROTOBUF_MAX_VARINT))
		return;
	at = out->data + out->size;
	for (size_t i = 0; i < count; i++)
		at = ks_protobuf_put_varint(at, numbers[i]);
	out->size = (size_t)(at - out->data);
}

static void decode_numbers(struct ks_protobuf_reader *in, uint64_t *numbers, size_t count)
{
	struct ks_protobuf_reader rest = *in; /* which stays in registers */

	for (size_t i = 0; i < count; i++)
		numbers[i] = ks_protobuf_take_varint(&rest);
	*in = rest;
}

static void encode_sum(struct ks_buffer *out, struct ks_sum sum)
{
	ks_protobuf_varint(out, sum.low);
	ks_protobuf_varint(out, (uint64_t)sum.high);
}

static struct ks_sum decode_sum(struct ks_protobuf_reader *in)
{
	uint64_t low = ks_protobuf_take_varint(in);

	return (struct ks_sum){ low, (int64_t)ks_protobuf_take_varint(in) };
}

static void encode_values(struct ks_buffer *out, const struct ks_distribution *values)
{
	ks_protobuf_varint(out, values->totals.count);
	ks_protobuf_varint(out, values->totals.least);
	ks_protobuf_varint(out, values->totals.greatest);
	encode_sum(out, values->totals.sum);
	ks_protobuf_varint(out, values->exact.count);
	ks_protobuf_varint(out, values->rounded.count);
	encode_numbers(out, values->exact.items, values->exact.count);
	encode_numbers(out, values->rounded.items, values->rounded.count);
}

/* `values` is empty. */
static struct ks_error *decode_values(struct ks_protobuf_reader *in, struct ks_distribution *values)
{
	size_t exact, rounded;

	values->totals.count = ks_protobuf_take_varint(in);
	values->totals.least = ks_protobuf_take_varint(in);
	values->totals.greatest = ks_protobuf_take_varint(in);
	values->totals.sum = decode_sum(in);
	exact = ks_protobuf_take_varint(in);
	rounded = ks_protobuf_take_varint(in);
	KS_TRY_ALLOC(KS_RESERVE(&values->exact, exact) && KS_RESERVE(&values->rounded, rounded));
	decode_numbers(in, values->exact.items, values->exact.count = exact);
	decode_numbers(in, values->rounded.items, values->rounded.count = rounded);
	return NULL;
}

static void encode_figures(struct ks_buffer *out, const struct ks_aggregation_request *request,
			   const struct ks_group *group)
{
	ks_protobuf_varint(out, group->first_position);
	ks_protobuf_varint(out, group->last_position);
	encode_values(out, &group->values);
	for (size_t i = 0; i < request->sum_count; i++)
		encode_sum(out, group->sums[i]);
	for (size_t i = 0; i < group->worst.count; i++) {
		ks_protobuf_varint(out, group->worst.items[i]->value);
		ks_protobuf_varint(out, group->worst.items[i]->position);
		encode_cells(out, group->worst.items[i]->cells, request->kept_count);
	}
}

static int compare_worst_first(const void *one, const void *other)
{
	const struct ks_kept_event *first = *(struct ks_kept_event *const *)one;
	const struct ks_kept_event *second = *(struct ks_kept_event *const *)other;

	return ks_is_milder(first, second) - ks_is_milder(second, first);
}

static struct ks_error *add_worst(struct ks_protobuf_reader *in,
				  const struct ks_aggregation_request *shape,
				  struct ks_group *group)
{
	while (in->at != in->end) {
		uint64_t value = ks_protobuf_take_varint(in);
		uint64_t position = ks_protobuf_take_varint(in);
		struct ks_kept_event *event;

		KS_TRY_ALLOC(KS_RESERVE(&group->worst, group->worst.count + 1));
		KS_TRY_ALLOC(event = malloc(sizeof(*event) + ks_protobuf_take_varint(in)));
		*event = (struct ks_kept_event){ value, position };
		ks_cells_decode(in, event->cells, shape->kept_count);
		group->worst.items[group->worst.count++] = event;
	}
	if (group->worst.count > 1)
		qsort(group->worst.items, group->worst.count, sizeof(struct ks_kept_event *),
		      compare_worst_first);
	while (group->worst.count > shape->worst_count)
		free(group->worst.items[--group->worst.count]);
	return NULL;
}

struct ks_error *ks_group_add_figures(struct ks_protobuf_reader *in,
				      const struct ks_aggregation_request *shape,
				      struct ks_group *group)
{
	KS_CLEANUP(ks_distribution_deinit) struct ks_distribution more = { 0 };
	uint64_t first = ks_protobuf_take_varint(in);
	uint64_t last = ks_protobuf_take_varint(in);

	group->first_position = KS_MIN(group->first_position, first);
	group->last_position = KS_MAX(group->last_position, last);
	KS_TRY(decode_values(in, group->values.totals.count ? &more : &group->values));
	KS_TRY(ks_distribution_update(&group->values, &more));
	for (size_t i = 0; i < shape->sum_count; i++) {
		struct ks_sum sum = decode_sum(in);

		ks_sum_add(&group->sums[i], sum.low, false);
		group->sums[i].high += sum.high;
	}
	return add_worst(in, shape, group);
}

void ks_group_encode(struct ks_buffer *out, const struct ks_aggregation_request *request,
		     const struct ks_group *group)
{
	struct ks_group_header header = { 0 };
	size_t start = out->size;

	ks_buffer_append(out, &header, sizeof(header));
	encode_cells(out, group->key, request->key_count);
	header.key_size = out->size - start - sizeof(header);
	encode_figures(out, request, group);
	header.figures_size = out->size - start - sizeof(header) - header.key_size;
	if (!out->failed)
		memcpy(out->data + start, &header, sizeof(header));
}
