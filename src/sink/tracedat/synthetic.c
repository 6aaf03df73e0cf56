#include "sink/tracedat/synthetic.h"

#include "kstrace/model/flags.h"
#include "kstrace/model/type_builder.h"

/* The formats print so many frames, so a record has at least as many. */
#define DECLARED_FRAMES 8
#define MAX_FRAMES 4096

void ks_synthetic_events_deinit(struct ks_synthetic_events *self)
{
	ks_catalog_deinit(&self->catalog);
	ks_payload_builder_deinit(&self->builder);
	free(self->addresses.items);
	ks_arena_deinit(&self->arena);
}

struct ks_error *ks_synthesize_counter_type(struct ks_synthetic_events *self,
					    const struct ks_event_type *counter,
					    const struct ks_event_type **type)
{
	static const struct ks_field_description fields[] = {
		{ "ip", KS_U64, 0 },
		{ "period", KS_U64, 0 },
		{ "addr", KS_U64, 0 },
	};
	struct ks_type_description description = {
		.input = self->input,
		.system = "perf",
		.name = counter->handler_name,
		.fields = fields,
		.field_count = KS_COUNT(fields),
		.print_format =
			"\"ip=%ps period=%llu addr=0x%llx\", REC->ip, REC->period, REC->addr",
	};

	return ks_build_event_type(&self->catalog, &description, type);
}

struct ks_error *ks_synthesize_sample(struct ks_synthetic_events *self,
				      const struct ks_event_type *type, struct ks_record *record)
{
	struct ks_sample neutral;
	const struct ks_sample *sample = ks_record_sample(record, &neutral);

	ks_payload_begin(&self->builder, type, record->tid);
	ks_payload_set_integer(&self->builder, &type->fields[0], sample->at.ip);
	ks_payload_set_integer(&self->builder, &type->fields[1], sample->period);
	ks_payload_set_integer(&self->builder, &type->fields[2], sample->address);
	return ks_payload_finish(&self->builder, &self->arena, record);
}

static struct ks_error *build_stack_type(struct ks_synthetic_events *self, enum ks_stack_kind kind)
{
	bool is_kernel = kind == KS_STACK_KERNEL;
	const struct ks_field_description fields[] = {
		{ is_kernel ? "size" : "tgid", is_kernel ? KS_S32 : KS_U32, 0 },
		{ "caller", KS_POINTER, DECLARED_FRAMES },
	};
	struct ks_type_description description = {
		.input = self->input,
		.system = "ftrace",
		.name = is_kernel ? "kernel_stack" : "user_stack",
		.fields = fields,
		.field_count = KS_COUNT(fields),
	};
	KS_AUTOBUFFER print = { 0 };

	ks_buffer_putc(&print, '"');
	for (int i = 0; i < DECLARED_FRAMES; i++)
		ks_buffer_puts(&print, "\\t=> %ps\\n");
	ks_buffer_putc(&print, '"');
	for (int i = 0; i < DECLARED_FRAMES; i++)
		ks_buffer_printf(&print, ", (void *)REC->caller[%d]", i);
	description.print_format = ks_buffer_string(&print);
	KS_TRY(ks_buffer_check(&print));
	return ks_build_event_type(&self->catalog, &description, &self->stack_types[kind]);
}

static struct ks_error *collect_addresses(struct ks_synthetic_events *self, enum ks_stack_kind kind,
					  const struct ks_callchain *chain)
{
	size_t end = kind == KS_STACK_KERNEL ? chain->kernel_depth : chain->depth;

	self->addresses.count = 0;
	for (size_t i = kind == KS_STACK_KERNEL ? 0 : chain->kernel_depth; i < end; i++)
		if (!ks_frame_is_inlined(chain->frames[i]) && self->addresses.count < MAX_FRAMES)
			KS_TRY_ALLOC(KS_PUSH(&self->addresses, chain->frames[i].ip));
	return NULL;
}

static uint8_t flags_of(const struct ks_record *event)
{
	const struct ks_event_type *type = event->type;

	return ks_has_flags(type->common_fields, type->common_field_count)
		       ? event->payload[KS_FLAGS_OFFSET]
		       : 0;
}

struct ks_error *ks_synthesize_stack(struct ks_synthetic_events *self, enum ks_stack_kind kind,
				     struct ks_record *record)
{
	int32_t tid = ks_record_common_pid(record);
	uint8_t flags = flags_of(record);
	const struct ks_event_type *type;
	struct ks_field callers;
	size_t count;

	KS_TRY(collect_addresses(self, kind, record->callchain));
	record->type = NULL;
	if (!(count = self->addresses.count))
		return NULL;
	if (!self->stack_types[kind])
		KS_TRY(build_stack_type(self, kind));
	type = self->stack_types[kind];
	while (self->addresses.count < DECLARED_FRAMES)
		KS_TRY_ALLOC(KS_PUSH(&self->addresses, 0));
	/* As in the kernel, the frames go on beyond the declared ones. */
	callers = type->fields[1];
	callers.place = KS_PLACE_TRAILING;
	callers.counted_by = NULL;
	ks_payload_begin(&self->builder, type, tid);
	self->builder.bytes.size = KS_MIN(self->builder.bytes.size, callers.offset);
	ks_buffer_fill(&self->builder.bytes, 0, callers.offset - self->builder.bytes.size);
	/* A reader gives a stack only to an event of the same interrupt level. */
	ks_payload_set_integer(&self->builder, &type->common_fields[1], flags);
	ks_payload_set_integer(&self->builder, &type->fields[0],
			       kind == KS_STACK_KERNEL ? count : (uint32_t)record->pid);
	ks_payload_set_array(&self->builder, &callers, self->addresses.items,
			     self->addresses.count);
	return ks_payload_finish(&self->builder, &self->arena, record);
}
