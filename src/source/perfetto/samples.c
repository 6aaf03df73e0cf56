#include "source/perfetto/samples.h"

#include <inttypes.h>

#include "source/perfetto/timebase.h"

#define MAX_WRITERS 65536
#define MAX_COUNTERS 8192
#define MAX_OPEN_BUNDLES 65536
#define MAX_NAME_SIZE 256
#define BUNDLE_SIZE (32 << 10)
#define BUNDLE_BUDGET (8 << 20) /* for all that are open */
#define SKIP_NOT_IN_SCOPE 4
#define PACKED_SAMPLE 3 /* its field in an event */

/* The samples of one sequence. */
struct writer {
	uint32_t index;
	struct ks_table ids;
	uint64_t losses; /* the file's, when its state was last cleared */
	bool has_lost_state;
	const struct ks_name *name;
	uint64_t period;
	uint32_t clock;
};

struct open_bundle {
	uint32_t writer;
	struct ks_buffer bytes;
};

void ks_sample_tables_deinit(struct ks_sample_tables *tables)
{
	ks_callstacks_deinit(&tables->callstacks);
	ks_table_deinit(&tables->exported_ids);
	free(tables->counters.items);
}

void ks_sample_survey_deinit(struct ks_sample_survey *survey)
{
	for (size_t i = 0; i < survey->writers.capacity; i++)
		if (survey->writers.slots[i].value)
			ks_table_deinit(&((struct writer *)survey->writers.slots[i].value)->ids);
	for (size_t i = 0; i < survey->open_bundles.capacity; i++)
		if (survey->open_bundles.slots[i].value)
			ks_buffer_deinit(
				&((struct open_bundle *)survey->open_bundles.slots[i].value)
					 ->bytes);
	ks_clocks_deinit(&survey->clocks);
	ks_table_deinit(&survey->writers);
	ks_table_deinit(&survey->counter_by_name);
	ks_table_deinit(&survey->open_bundles);
	ks_arena_deinit(&survey->arena);
}

static struct ks_error *set_defaults(struct ks_sample_survey *survey, struct writer *writer,
				     struct ks_bytes defaults)
{
	struct ks_bytes timebase =
		ks_protobuf_find(ks_protobuf_find(defaults, PF_DEFAULTS_SAMPLE).bytes,
				 PF_SAMPLE_DEFAULTS_TIMEBASE)
			.bytes;
	KS_AUTOBUFFER name = { 0 };

	writer->clock = (uint32_t)ks_protobuf_find(defaults, PF_PACKET_CLOCK).value;
	writer->period = ks_timebase_period(timebase);
	if (timebase.data)
		ks_timebase_name(timebase, &name);
	else
		ks_buffer_puts(&name, "samples");
	KS_TRY(ks_buffer_check(&name));
	KS_TRY_ALLOC(writer->name = ks_names_intern(&survey->tables->callstacks.names, name.data,
						    name.size));
	return NULL;
}

static struct ks_error *add_writer(struct ks_sample_survey *survey, uint32_t sequence,
				   struct writer **writer)
{
	KS_TRY_ALLOC(*writer = ks_arena_zalloc(&survey->arena, sizeof(**writer)));
	if (survey->writers.count == MAX_WRITERS)
		return ks_error_usage("it has more than %d writers of samples, the limit",
				      MAX_WRITERS);
	(*writer)->index = (uint32_t)survey->writers.count;
	KS_TRY_ALLOC(ks_table_set(&survey->writers, sequence, *writer));
	return set_defaults(survey, *writer, (struct ks_bytes){ 0 });
}

static struct ks_error *find_counter(struct ks_sample_survey *survey, const struct ks_name *name,
				     size_t *index)
{
	struct ks_sample_tables *tables = survey->tables;
	uintptr_t number = (uintptr_t)ks_table_find(&survey->counter_by_name, (uintptr_t)name);
	const struct ks_event_type *type;

	*index = number ? number - 1 : tables->counters.count;
	if (number)
		return NULL;
	if (*index == MAX_COUNTERS)
		return ks_error_input("the limit is %d kinds of samples", MAX_COUNTERS);
	KS_TRY(ks_build_counter_type(survey->catalog, survey->input, name->text,
				     (struct ks_bytes){ 0 }, &type));
	KS_TRY_ALLOC(KS_PUSH(&tables->counters, type) &&
		     ks_table_set(&survey->counter_by_name, (uintptr_t)name,
				  (void *)(uintptr_t)(*index + 1)));
	return NULL;
}

static struct ks_error *flush(struct ks_sample_survey *survey, struct open_bundle *bundle)
{
	KS_AUTOBUFFER bytes = bundle->bytes;

	bundle->bytes = (struct ks_buffer){ 0 };
	survey->open_bytes -= bytes.size;
	KS_TRY(ks_buffer_check(&bytes));
	return bytes.size
		       ? survey->add_bundle(survey, bundle->writer,
					    (struct ks_bytes){ (uint8_t *)bytes.data, bytes.size })
		       : NULL;
}

static struct ks_error *flush_all(struct ks_sample_survey *survey)
{
	for (size_t i = 0; i < survey->open_bundles.capacity; i++)
		if (survey->open_bundles.slots[i].value)
			KS_TRY(flush(survey, survey->open_bundles.slots[i].value));
	return NULL;
}

static struct ks_error *find_bundle(struct ks_sample_survey *survey, const struct writer *writer,
				    int32_t cpu, struct open_bundle **bundle)
{
	uint64_t key = (uint64_t)writer->index << 32 | (uint32_t)cpu;

	*bundle = ks_table_find(&survey->open_bundles, key);
	if (*bundle)
		return NULL;
	if (survey->open_bundles.count == MAX_OPEN_BUNDLES)
		return ks_error_usage("its samples come in more than %d sorted pieces, the limit",
				      MAX_OPEN_BUNDLES);
	KS_TRY_ALLOC(*bundle = ks_arena_zalloc(&survey->arena, sizeof(**bundle)));
	(*bundle)->writer = writer->index;
	KS_TRY_ALLOC(ks_table_set(&survey->open_bundles, key, *bundle));
	return NULL;
}

/* The fields of a PerfSample, by their numbers; kstrace's own follow those of Perfetto. */
struct sample_fields {
	struct ks_protobuf_field standard[PF_SAMPLE_SKIPPED + 1];
	struct ks_protobuf_field own[PF_OWN_SAMPLE_END - PF_OWN_SAMPLE_PERIOD];
};

static const struct ks_protobuf_field *own(const struct sample_fields *fields, uint32_t number)
{
	return &fields->own[number - PF_OWN_SAMPLE_PERIOD];
}

static struct ks_error *read_fields(struct ks_bytes sample, struct sample_fields *fields)
{
	struct ks_protobuf_reader reader = ks_protobuf_read(sample);
	struct ks_protobuf_field field;

	while (ks_protobuf_next(&reader, &field)) {
		if (field.number < KS_COUNT(fields->standard))
			fields->standard[field.number] = field;
		else if (field.number >= PF_OWN_SAMPLE_PERIOD && field.number < PF_OWN_SAMPLE_END)
			fields->own[field.number - PF_OWN_SAMPLE_PERIOD] = field;
	}
	if (reader.failed)
		return ks_error_input("its sample is malformed");
	if (fields->standard[PF_SAMPLE_CPU].value >= KS_MAX_CPUS)
		return ks_error_input("it names no CPU below %d", KS_MAX_CPUS);
	return NULL;
}

static struct ks_error *pack(struct ks_sample_survey *survey, const struct writer *writer,
			     const struct sample_fields *fields, const struct ks_callstack *stack,
			     uint64_t time)
{
	const struct ks_protobuf_field *period = own(fields, PF_OWN_SAMPLE_PERIOD);
	struct ks_bytes comm = own(fields, PF_OWN_SAMPLE_COMM)->bytes;
	bool has_cpu = !own(fields, PF_OWN_SAMPLE_NO_CPU)->value;
	int32_t cpu = has_cpu ? (int32_t)fields->standard[PF_SAMPLE_CPU].value : KS_NO_CPU;
	size_t counter, size, event, message;
	struct open_bundle *bundle;
	struct ks_buffer *out;

	KS_TRY(find_counter(survey, writer->name, &counter));
	KS_TRY(find_bundle(survey, writer, cpu, &bundle));
	out = &bundle->bytes;
	size = out->size;
	if (!size)
		ks_protobuf_integer(out, PF_BUNDLE_CPU, (uint32_t)KS_MAX(cpu, 0));
	if (!size && !has_cpu)
		ks_protobuf_integer(out, PF_OWN_BUNDLE_NO_CPU, true);
	event = ks_protobuf_begin(out, PF_BUNDLE_EVENT);
	ks_protobuf_integer(out, PF_EVENT_TIMESTAMP, time);
	ks_protobuf_integer(out, PF_EVENT_PID, fields->standard[PF_SAMPLE_TID].value);
	message = ks_protobuf_begin(out, PACKED_SAMPLE);
	ks_protobuf_varint(out, counter);
	ks_protobuf_varint(out, stack ? stack->number + 1 : 0);
	ks_protobuf_varint(out, period->number ? period->value : writer->period);
	ks_protobuf_varint(out, fields->standard[PF_SAMPLE_PID].value);
	ks_protobuf_varint(out, fields->standard[PF_SAMPLE_MODE].value);
	ks_protobuf_varint(out, !own(fields, PF_OWN_SAMPLE_NO_CALLCHAIN)->value);
	if (comm.size)
		ks_buffer_append(out, comm.data, KS_MIN(comm.size, MAX_NAME_SIZE));
	ks_protobuf_end(out, message);
	ks_protobuf_end(out, event);
	survey->count++;
	survey->open_bytes += out->size - size;
	if (survey->open_bytes > BUNDLE_BUDGET)
		return flush_all(survey);
	return out->size < BUNDLE_SIZE ? NULL : flush(survey, bundle);
}

struct ks_error *ks_sample_unpack(const struct ks_sample_tables *tables, struct ks_bytes bytes,
				  struct ks_packed_sample *sample)
{
	struct ks_protobuf_reader reader = ks_protobuf_read(bytes);
	uint64_t counter = ks_protobuf_take_varint(&reader);
	uint64_t stack = ks_protobuf_take_varint(&reader);

	if (counter >= tables->counters.count || stack > tables->callstacks.list.count)
		return ks_error_input("the temporary file has changed");
	sample->type = tables->counters.items[counter];
	sample->stack = stack ? tables->callstacks.list.items[stack - 1] : NULL;
	sample->period = ks_protobuf_take_varint(&reader);
	sample->pid = (int32_t)ks_protobuf_take_varint(&reader);
	sample->cpu_mode = (uint8_t)ks_protobuf_take_varint(&reader);
	sample->has_callchain = ks_protobuf_take_varint(&reader);
	sample->comm = (struct ks_bytes){ reader.at, (size_t)(reader.end - reader.at) };
	return NULL;
}

static struct ks_error *add_sample(struct ks_sample_survey *survey, const struct writer *writer,
				   const struct ks_table *ids,
				   const struct ks_packet_fields *packet)
{
	struct sample_fields fields = { 0 };
	const struct ks_protobuf_field *standard = fields.standard;
	uint64_t time = packet->timestamp.value;
	const struct ks_callstack *stack;

	KS_TRY(read_fields(packet->sample, &fields));
	stack = ks_callstack_find(ids, standard[PF_SAMPLE_CALLSTACK].value);
	if (standard[PF_SAMPLE_LOST].number || standard[PF_SAMPLE_SKIPPED].number) {
		survey->dropped += standard[PF_SAMPLE_LOST].number
					   ? (uint32_t)standard[PF_SAMPLE_LOST].value
					   : standard[PF_SAMPLE_SKIPPED].value != SKIP_NOT_IN_SCOPE;
	} else if (!standard[PF_SAMPLE_TID].number) {
		survey->unattached += standard[PF_SAMPLE_COUNT].number != 0;
	} else if (!packet->timestamp.number) {
		return ks_error_input("its sample has no time");
	} else if (writer->has_lost_state) {
		survey->orphans++;
	} else if (!stack && standard[PF_SAMPLE_CALLSTACK].value) {
		survey->undefined++;
	} else if (!own(&fields, PF_OWN_SAMPLE_OF_EVENT)->value) {
		survey->unplaced += !ks_clocks_convert(
			&survey->clocks, packet->clock ? packet->clock : writer->clock, &time);
		return pack(survey, writer, &fields, stack, time);
	}
	return NULL;
}

struct ks_error *ks_sample_survey_add(struct ks_sample_survey *survey,
				      const struct ks_packet_fields *packet, uint64_t losses)
{
	struct writer *writer = ks_table_find(&survey->writers, packet->sequence);
	struct ks_callstacks *callstacks = &survey->tables->callstacks;
	struct ks_table *ids;

	if (!writer && !packet->sample.data &&
	    !ks_protobuf_find(packet->defaults, PF_DEFAULTS_SAMPLE).number)
		return NULL;
	if (!writer)
		KS_TRY(add_writer(survey, packet->sequence, &writer));
	ids = survey->is_export ? &survey->tables->exported_ids : &writer->ids;
	/* What was lost may have given the ids new meanings. */
	if (packet->clears_state) {
		ks_callstacks_forget(callstacks, &writer->ids);
		writer->has_lost_state = false;
		writer->losses = losses;
	} else if (!survey->is_export && (packet->follows_loss || writer->losses != losses)) {
		writer->has_lost_state = true;
	}
	if (packet->defaults.data)
		KS_TRY(set_defaults(survey, writer, packet->defaults));
	if (!writer->has_lost_state)
		KS_TRY(ks_callstacks_intern(callstacks, ids, packet->interned));
	return packet->sample.data ? add_sample(survey, writer, ids, packet) : NULL;
}

static void report(const struct ks_sample_survey *survey, enum ks_note_kind kind, uint64_t count,
		   const char *what)
{
	if (count)
		ks_notes_add(&survey->catalog->notes, kind, "%s: %" PRIu64 " %s",
			     survey->input->path, count, what);
}

struct ks_error *ks_sample_survey_finish(struct ks_sample_survey *survey)
{
	struct ks_callstacks *callstacks = &survey->tables->callstacks;

	report(survey, KS_NOTE_WARNING, survey->dropped, "samples were lost while it was recorded");
	report(survey, KS_NOTE_WARNING, survey->orphans,
	       "samples are skipped: the packets that define their callstacks were lost");
	report(survey, KS_NOTE_DAMAGE, survey->undefined,
	       callstacks->is_over_limit
		       ? "callstacks are missing: the limits are 4,194,304 interned ids and 256 MiB"
		       : "callstacks are not defined in it; their samples are skipped");
	report(survey, KS_NOTE_WARNING, survey->unplaced,
	       "samples keep the times of their own clock, which it does not relate to the boot "
	       "clock");
	report(survey, KS_NOTE_WARNING, survey->unattached,
	       "readings of perf counters are skipped");
	if (callstacks->symbols.is_over_limit)
		ks_notes_add(&survey->catalog->notes, KS_NOTE_WARNING,
			     "%s: some frames have no name: the limits are %d names, as many "
			     "addresses of them, and %d binaries",
			     survey->input->path, KS_MAX_TEXT_SYMBOLS, KS_MAX_TEXT_DSOS);
	ks_text_symbols_seal(&callstacks->symbols);
	return flush_all(survey);
}
