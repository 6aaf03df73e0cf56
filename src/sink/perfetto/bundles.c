#include "sink/perfetto/bundles.h"

#define BUNDLE_SIZE (64 << 10)
#define BUNDLE_BUDGET (8 << 20) /* for the open bundles of all CPUs */

struct ks_error *ks_bundles_join_inputs(struct ks_bundles *bundles, const uint8_t *timelines)
{
	struct ks_instance *const *instances = bundles->catalog->instances.items;
	size_t count = bundles->catalog->instances.count;

	KS_TRY_ALLOC(bundles->joined_instances = calloc(count + 1, sizeof(uint16_t)));
	for (size_t i = 0; i < count; i++) {
		uint16_t first = 0;

		while (timelines[instances[first]->input->index] !=
			       timelines[instances[i]->input->index] ||
		       strcmp(instances[first]->name, instances[i]->name) != 0)
			first++;
		bundles->joined_instances[i] = first;
	}
	return NULL;
}

void ks_bundles_deinit(struct ks_bundles *bundles)
{
	for (size_t i = 0; i < bundles->by_cpu.capacity; i++) {
		struct ks_bundle *bundle = bundles->by_cpu.slots[i].value;

		if (!bundle)
			continue;
		ks_buffer_deinit(&bundle->events);
		ks_buffer_deinit(&bundle->derived_events);
		free(bundle);
	}
	ks_table_deinit(&bundles->by_cpu);
	free(bundles->joined_instances);
}

struct ks_error *ks_bundles_find(struct ks_bundles *bundles, const struct ks_record *record,
				 struct ks_bundle **found)
{
	uint64_t key =
		(uint64_t)bundles->joined_instances[record->instance] << 32 | (uint32_t)record->cpu;
	KS_AUTOFREE struct ks_bundle *bundle = NULL;

	*found = ks_table_find(&bundles->by_cpu, key);
	if (KS_LIKELY(*found))
		return NULL;
	KS_TRY_ALLOC(bundle = calloc(1, sizeof(*bundle)));
	bundle->instance = bundles->catalog->instances.items[record->instance]->name;
	bundle->cpu = record->cpu;
	KS_TRY_ALLOC(ks_table_set(&bundles->by_cpu, key, bundle));
	bundles->full_size = KS_MIN(BUNDLE_SIZE, BUNDLE_BUDGET / bundles->by_cpu.count);
	*found = KS_STEAL(bundle);
	return NULL;
}

/* The sizes are worked out first, so that the events are copied only once. */
static void put_bundle(struct ks_buffer *out, const struct ks_buffer *head,
		       const struct ks_buffer *events)
{
	char size_bytes[KS_PROTOBUF_MAX_VARINT];
	size_t size = head->size + events->size;
	size_t size_length = (size_t)(ks_protobuf_put_varint(size_bytes, size) - size_bytes);
	const size_t tags_and_sequence = 3;

	ks_protobuf_tag(out, PF_TRACE_PACKET, KS_PROTOBUF_BYTES);
	ks_protobuf_varint(out, tags_and_sequence + size_length + size);
	ks_protobuf_tag(out, PF_PACKET_BUNDLE, KS_PROTOBUF_BYTES);
	ks_protobuf_varint(out, size);
	ks_buffer_append(out, head->data, head->size);
	ks_buffer_append(out, events->data, events->size);
	ks_protobuf_integer(out, PF_PACKET_SEQUENCE, KS_SEQUENCE_EVENTS);
}

static struct ks_error *flush(struct ks_bundles *bundles, const struct ks_bundle *bundle,
			      struct ks_buffer *events)
{
	KS_AUTOBUFFER head = { 0 };

	KS_TRY(ks_buffer_check(events));
	if (!events->size)
		return NULL;
	ks_protobuf_integer(&head, PF_BUNDLE_CPU, (uint32_t)KS_MAX(bundle->cpu, 0));
	if (bundle->cpu == KS_NO_CPU)
		ks_protobuf_integer(&head, PF_OWN_BUNDLE_NO_CPU, true);
	if (*bundle->instance)
		ks_protobuf_string(&head, PF_OWN_BUNDLE_INSTANCE, bundle->instance);
	if (events == &bundle->derived_events)
		ks_protobuf_integer(&head, PF_OWN_BUNDLE_DERIVED, true);
	KS_TRY(ks_buffer_check(&head));
	put_bundle(&bundles->packets->out, &head, events);
	events->size = 0;
	if (events->capacity > 4 * bundles->full_size)
		ks_buffer_deinit(events);
	return ks_packets_flush_if_full(bundles->packets);
}

struct ks_error *ks_bundles_flush(struct ks_bundles *bundles, struct ks_bundle *bundle)
{
	KS_TRY(flush(bundles, bundle, &bundle->events));
	return flush(bundles, bundle, &bundle->derived_events);
}

/* A bundle can tell only of a loss before its first event. */
struct ks_error *ks_bundles_add_gap(struct ks_bundles *bundles, const struct ks_record *gap)
{
	struct ks_bundle *bundle;

	KS_TRY(ks_bundles_find(bundles, gap, &bundle));
	KS_TRY(ks_bundles_flush(bundles, bundle));
	ks_protobuf_integer(&bundle->events, PF_BUNDLE_LOST_EVENTS, true);
	if (gap->gap->count != KS_UNKNOWN_COUNT)
		ks_protobuf_integer(&bundle->events, PF_OWN_BUNDLE_LOST_COUNT,
				    (uint64_t)gap->gap->count);
	return NULL;
}

struct ks_error *ks_bundles_finish(struct ks_bundles *bundles)
{
	for (size_t i = 0; i < bundles->by_cpu.capacity; i++)
		if (bundles->by_cpu.slots[i].value)
			KS_TRY(ks_bundles_flush(bundles, bundles->by_cpu.slots[i].value));
	return NULL;
}
