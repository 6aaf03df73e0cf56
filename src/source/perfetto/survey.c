/*
 * A file holds each CPU's events in bundles, in the order in which the recorder emptied the
 * buffers, and has no index. This pass lists the bundles of each CPU, and learns everything else.
 */
#include "kstrace/base/file.h"
#include "source/perfetto/file.h"
#include "source/perfetto/other_data.h"
#include "source/perfetto/packets.h"

#define MAX_RUNS 65536
#define MAX_SEQUENCES 65536
#define MAX_BUNDLES (1 << 23)

/* The packets of one writer. */
struct sequence {
	uint32_t index;
	uint32_t generation; /* of its interned data; unique in the file */
	uint64_t losses;
	bool has_bundles;
	bool has_samples; /* only in a stand-in for a writer of those */
};

struct survey {
	struct ks_packet_walk walk;
	struct ks_perfetto_file *file;
	struct ks_table sequences;
	struct ks_table buffers;
	struct ks_table instances; /* by the hash of their names */
	struct ks_parsed_bundle bundle;
	struct ks_sample_survey samples;
	uint32_t generations;
	uint32_t clock;
	size_t bundle_count;
	uint64_t other_data;
	bool has_other_machines;
	bool has_flags[KS_ITEM_LISTS];
};

static void survey_deinit(struct survey *survey)
{
	ks_table_deinit(&survey->sequences);
	ks_table_deinit(&survey->buffers);
	ks_table_deinit(&survey->instances);
	ks_sample_survey_deinit(&survey->samples);
	ks_parsed_bundle_deinit(&survey->bundle);
}

static struct ks_error *find_instance(struct survey *survey, struct ks_bytes name,
				      const struct ks_instance **instance)
{
	struct ks_perfetto_file *file = survey->file;
	uint64_t key = ks_hash_bytes(name.data, name.size);
	const char *text;

	*instance = ks_table_find(&survey->instances, key);
	if (*instance)
		return NULL;
	KS_TRY_ALLOC(text = ks_arena_string(&file->catalog->arena, name.data,
					    KS_MIN(name.size, UINT8_MAX)));
	KS_TRY(ks_catalog_add_instance(file->catalog, file->input, text, instance));
	KS_TRY_ALLOC(ks_table_set(&survey->instances, key, (void *)*instance));
	return NULL;
}

static struct ks_error *begin_run(struct ks_perfetto_file *file, struct ks_perfetto_buffer *buffer)
{
	if (file->runs.count == MAX_RUNS)
		return ks_error_usage("its events come in more than %d sorted pieces, the limit",
				      MAX_RUNS);
	KS_TRY_ALLOC(KS_PUSH(&file->runs, (struct ks_run){ .buffer = buffer }));
	buffer->run = file->runs.count - 1;
	return NULL;
}

static struct ks_error *find_buffer(struct survey *survey, const struct sequence *sequence,
				    struct ks_perfetto_buffer **buffer)
{
	const struct ks_bundle_head *head = &survey->bundle.head;
	struct ks_perfetto_file *file = survey->file;
	const struct ks_instance *instance;
	uint64_t key;

	KS_TRY(find_instance(survey, head->instance, &instance));
	key = (uint64_t)sequence->index << 32 | (uint32_t)instance->index << 16 |
	      (uint16_t)head->cpu;
	*buffer = ks_table_find(&survey->buffers, key);
	if (*buffer)
		return NULL;
	KS_TRY_ALLOC(*buffer = ks_arena_alloc(&file->arena, sizeof(**buffer)));
	**buffer = (struct ks_perfetto_buffer){ file->buffer_count++, head->cpu,
						.instance = instance->index,
						.has_samples = sequence->has_samples };
	KS_TRY_ALLOC(ks_table_set(&survey->buffers, key, *buffer));
	file->input->cpus = KS_MAX(file->input->cpus, (uint32_t)(head->cpu + 1));
	return begin_run(file, *buffer);
}

static struct ks_error *learn_shapes(struct ks_perfetto_file *file,
				     const struct ks_parsed_bundle *bundle)
{
	const ks_bundle_items *events = &bundle->lists[KS_ITEMS_PLAIN];

	for (size_t i = 0; i < bundle->descriptors.count; i++)
		KS_TRY(ks_shapes_describe(&file->shapes, bundle->descriptors.items[i]));
	for (size_t i = 0; i < events->count; i++)
		KS_TRY(ks_shapes_learn(&file->shapes, &events->items[i]));
	for (size_t list = KS_ITEMS_WAKING; list < KS_ITEM_LISTS; list++) {
		if (!bundle->lists[list].count)
			continue;
		file->has_compact_events = true;
		KS_TRY(ks_shapes_learn_compact(&file->shapes, bundle->lists[list].items->number));
	}
	return NULL;
}

static void note_flags(struct survey *survey)
{
	for (size_t list = 0; list < KS_ITEM_LISTS; list++) {
		const ks_bundle_items *events = &survey->bundle.lists[list];

		for (size_t i = 0; !survey->has_flags[list] && i < events->count; i++)
			survey->has_flags[list] = events->items[i].flags;
	}
}

/* Of the compact events, only wakings have a column for flags. No event has a preempt count. */
static enum ks_recorded_flags recorded_flags(const struct survey *survey)
{
	if (survey->has_flags[KS_ITEMS_WAKING])
		return KS_FLAGS_OF_WAKINGS;
	return survey->has_flags[KS_ITEMS_PLAIN] ? KS_FLAGS_ALONE : KS_FLAGS_NONE;
}

static struct ks_error *extend_run(struct ks_perfetto_file *file, struct ks_perfetto_buffer *buffer,
				   const struct ks_parsed_bundle *bundle)
{
	struct ks_time_span span = { UINT64_MAX, 0 };
	struct ks_run *run = &file->runs.items[buffer->run];

	for (const ks_bundle_items *list = bundle->lists; list < bundle->lists + KS_ITEM_LISTS;
	     list++) {
		if (list->count) {
			span.first = KS_MIN(span.first, list->items[0].time);
			span.last = KS_MAX(span.last, list->items[list->count - 1].time);
		}
	}
	if (span.first > span.last)
		return NULL;
	if (run->has_events && span.first < run->span.last) {
		KS_TRY(begin_run(file, buffer));
		run = &file->runs.items[buffer->run];
	}
	run->span =
		(struct ks_time_span){ run->has_events ? run->span.first : span.first, span.last };
	file->span.first = file->has_events ? KS_MIN(file->span.first, span.first) : span.first;
	file->span.last = KS_MAX(file->span.last, span.last);
	run->has_events = file->has_events = true;
	return NULL;
}

static struct ks_error *spool(struct ks_perfetto_file *file, struct ks_bytes bundle,
			      uint64_t *position)
{
	if (file->spool < 0)
		KS_TRY(ks_file_create_temporary(&file->spool));
	*position = file->size + file->spool_size;
	file->spool_size += bundle.size;
	return ks_file_write_temporary(file->spool, bundle.data, bundle.size);
}

static struct ks_error *add_bundle(struct survey *survey, struct sequence *sequence,
				   struct ks_bytes bytes, uint64_t position)
{
	struct ks_perfetto_file *file = survey->file;
	const struct ks_bundle_head *head = &survey->bundle.head;
	uint64_t losses = sequence->has_samples ? 0 : survey->walk.losses + sequence->losses;
	struct ks_buffer *list;
	struct ks_perfetto_buffer *buffer;

	KS_TRY(ks_bundle_parse(&survey->bundle, bytes));
	if (head->is_derived)
		return NULL;
	if (++survey->bundle_count > MAX_BUNDLES)
		return ks_error_usage("it has more than %d bundles of events, the limit",
				      MAX_BUNDLES);
	if (!sequence->has_samples)
		KS_TRY(learn_shapes(file, &survey->bundle));
	note_flags(survey);
	KS_TRY(find_buffer(survey, sequence, &buffer));
	KS_TRY(extend_run(file, buffer, &survey->bundle));
	if (position == KS_NOT_IN_FILE)
		KS_TRY(spool(file, bytes, &position));
	list = &file->runs.items[buffer->run].bundles;
	ks_protobuf_varint(list, position);
	ks_protobuf_varint(list, bytes.size);
	ks_protobuf_varint(list, 2 * (uint64_t)sequence->generation + (buffer->losses != losses));
	file->has_gaps |= head->follows_loss || head->has_errors || buffer->losses != losses;
	file->bundle_bytes += bytes.size;
	buffer->losses = losses + head->has_errors;
	sequence->has_bundles = true;
	if (head->clock)
		survey->clock = head->clock;
	return ks_buffer_check(list);
}

static struct ks_error *add_samples(struct ks_sample_survey *samples, uint32_t writer,
				    struct ks_bytes bundle)
{
	struct sequence sequence = { MAX_SEQUENCES + writer, .has_samples = true };

	return add_bundle(KS_CONTAINER_OF(samples, struct survey, samples), &sequence, bundle,
			  KS_NOT_IN_FILE);
}

static struct ks_error *follow_sequence(struct survey *survey,
					const struct ks_packet_fields *fields,
					struct sequence **found)
{
	struct sequence *sequence = ks_table_find(&survey->sequences, fields->sequence);

	*found = sequence;
	if (!sequence && !fields->bundle.data &&
	    !ks_protobuf_find(fields->interned, PF_INTERNED_KERNEL_SYMBOL).number)
		return NULL;
	if (!sequence) {
		if (survey->sequences.count == MAX_SEQUENCES)
			return ks_error_usage("it has more than %d writers of events, the limit",
					      MAX_SEQUENCES);
		KS_TRY_ALLOC(sequence = ks_arena_zalloc(&survey->file->arena, sizeof(*sequence)));
		sequence->index = (uint32_t)survey->sequences.count;
		KS_TRY_ALLOC(ks_table_set(&survey->sequences, fields->sequence, sequence));
	}
	if (!*found || fields->clears_state)
		sequence->generation = ++survey->generations;
	/* A sequence's first packet always claims to follow a loss. */
	sequence->losses += fields->follows_loss && sequence->has_bundles;
	*found = sequence;
	return NULL;
}

static struct ks_packet_fields read_packet_fields(struct ks_bytes packet)
{
	struct ks_protobuf_reader reader = ks_protobuf_read(packet);
	struct ks_packet_fields fields = { 0 };
	struct ks_protobuf_field field;

	while (ks_protobuf_next(&reader, &field)) {
		if (field.number == PF_PACKET_SEQUENCE)
			fields.sequence = (uint32_t)field.value;
		else if (field.number == PF_PACKET_SEQUENCE_FLAGS ||
			 field.number == PF_PACKET_STATE_CLEARED)
			fields.clears_state |= field.value & PF_SEQUENCE_STATE_CLEARED;
		else if (field.number == PF_PACKET_PREVIOUS_DROPPED)
			fields.follows_loss = field.value;
		else if (field.number == PF_PACKET_MACHINE)
			fields.is_remote = field.value;
		else if (field.number == PF_PACKET_INTERNED)
			fields.interned = field.bytes;
		else if (field.number == PF_PACKET_BUNDLE)
			fields.bundle = field.bytes;
		else if (field.number == PF_PACKET_SAMPLE)
			fields.sample = field.bytes;
		else if (field.number == PF_PACKET_DEFAULTS)
			fields.defaults = field.bytes;
		else if (field.number == PF_PACKET_TIMESTAMP)
			fields.timestamp = field;
		else if (field.number == PF_PACKET_CLOCK)
			fields.clock = (uint32_t)field.value;
	}
	return fields;
}

static struct ks_error *read_content(struct survey *survey, const struct ks_protobuf_field *field)
{
	struct ks_perfetto_file *file = survey->file;

	survey->samples.is_export |= field->number == PF_OWN_PACKET_INPUT;
	switch (field->number) {
	case PF_PACKET_BUNDLE:
	case PF_PACKET_SAMPLE:
		return NULL;
	case PF_PACKET_CONFIG:
		return ks_shapes_read_config(&file->shapes, field->bytes);
	case PF_OWN_PACKET_TYPE:
		return ks_shapes_declare(&file->shapes, field->bytes);
	case PF_PACKET_SYSTEM_INFO:
	case PF_OWN_PACKET_INPUT:
	case PF_PACKET_PROCESS_TREE:
		return ks_perfetto_describe(file, field);
	case PF_PACKET_CLOCK_SNAPSHOT:
		KS_TRY(ks_clocks_add(&survey->samples.clocks, field->bytes));
		return ks_perfetto_describe(file, field);
	default:
		survey->other_data |= field->bytes.data ? ks_other_data_bit(field->number) : 0;
		return NULL;
	}
}

static struct ks_error *visit(struct ks_packet_walk *walk, struct ks_bytes packet, uint64_t offset)
{
	struct survey *survey = KS_CONTAINER_OF(walk, struct survey, walk);
	struct ks_protobuf_reader reader = ks_protobuf_read(packet);
	struct ks_packet_fields fields = read_packet_fields(packet);
	struct ks_protobuf_field field;
	struct sequence *sequence;

	survey->has_other_machines |= fields.is_remote;
	if (fields.is_remote)
		return NULL;
	while (ks_protobuf_next(&reader, &field))
		KS_TRY(read_content(survey, &field));
	KS_TRY(ks_sample_survey_add(&survey->samples, &fields, walk->losses));
	KS_TRY(follow_sequence(survey, &fields, &sequence));
	if (!sequence)
		return NULL;
	KS_TRY(ks_perfetto_symbols_add(&survey->file->symbols, sequence->generation,
				       fields.interned));
	if (!fields.bundle.data)
		return NULL;
	if (offset != KS_NOT_IN_FILE)
		offset += (uint64_t)(fields.bundle.data - packet.data);
	return add_bundle(survey, sequence, fields.bundle, offset);
}

static struct ks_error *report_other_data(struct survey *survey)
{
	struct ks_perfetto_file *file = survey->file;
	KS_AUTOBUFFER names = { 0 };

	ks_other_data_list(survey->other_data, &names);
	if (survey->has_other_machines)
		ks_buffer_printf(&names, "%sdata of other machines", names.size ? ", " : "");
	KS_TRY(ks_buffer_check(&names));
	if (!survey->bundle_count && names.size && !survey->walk.losses)
		return ks_error_input(
			"this Perfetto trace has no ftrace events or samples, only %s; record it "
			"with the data source linux.ftrace or linux.perf",
			ks_buffer_string(&names));
	if (names.size)
		ks_notes_add(&file->catalog->notes, KS_NOTE_WARNING,
			     "%s: kstrace reads only its ftrace events and samples, and skips: %s",
			     file->input->path, ks_buffer_string(&names));
	return NULL;
}

struct ks_error *ks_perfetto_survey(struct ks_perfetto_file *file)
{
	struct ks_input *input = file->input;
	KS_CLEANUP(survey_deinit)
	struct survey survey = {
		.walk = { file->fd, file->size, input->path, &file->catalog->notes,
			  .visit = visit },
		.file = file,
		.samples = { &file->samples, file->catalog, input, .add_bundle = add_samples },
	};
	const struct ks_instance *top;

	KS_TRY(find_instance(&survey, (struct ks_bytes){ (const uint8_t *)"", 0 }, &top));
	KS_TRY(ks_walk_packets(&survey.walk));
	KS_TRY(ks_sample_survey_finish(&survey.samples));
	if (survey.clock && survey.samples.count)
		ks_notes_add(
			&file->catalog->notes, KS_NOTE_WARNING,
			"%s: its samples have the boot clock and its ftrace events another, so "
			"their times do not compare",
			input->path);
	input->compression = survey.walk.compression;
	if (!survey.samples.is_export) {
		input->clock = ks_perfetto_clock_name(survey.clock);
		input->has_wall_clock &= !survey.clock;
		input->flags = recorded_flags(&survey);
		file->source.hides_interrupts = input->flags == KS_FLAGS_NONE;
	}
	return report_other_data(&survey);
}
