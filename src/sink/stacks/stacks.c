#include "kstrace/sink/stacks.h"

#include "kstrace/base/text.h"
#include "kstrace/symbols/binary.h"
#include "kstrace/symbols/source_lines.h"

#define RECENT_BITS 15
#define PERF_CPU_MODE_GUEST_KERNEL 4
#define SCHED_STAT "sched:sched_stat_"
#define CONVERTED "perf:" /* the system of counters' samples in a trace.dat */

/* Saves looking up the symbol of an address again. */
struct ks_recent_frame {
	struct ks_frame frame;
	uint32_t index;
	bool is_kernel;
	bool is_used;
};

struct ks_error *ks_stacks_create(struct ks_stacks_options options, struct ks_stacks **stacks)
{
	KS_AUTO(ks_stacks) *self = calloc(1, sizeof(*self));

	KS_TRY_ALLOC(self);
	self->options = options;
	ks_names_init(&self->known_frames);
	ks_names_init(&self->known_stacks);
	KS_TRY_ALLOC(self->recent = calloc(1 << RECENT_BITS, sizeof(*self->recent)));
	*stacks = KS_STEAL(self);
	return NULL;
}

void ks_stacks_destroy(struct ks_stacks *self)
{
	free(self->frames.items);
	free(self->sums.items);
	ks_names_deinit(&self->known_frames);
	ks_names_deinit(&self->known_stacks);
	ks_table_deinit(&self->stripped_by_frame);
	free(self->recent);
	ks_buffer_deinit(&self->key);
	free(self);
}

static struct ks_error *intern_frame(struct ks_stacks *self, struct ks_frame frame, bool is_kernel,
				     uint32_t *index)
{
	const struct ks_symbol *symbol = ks_frame_symbol(frame);
	struct ks_stack_frame described = {
		.symbol = symbol ? symbol->name : NULL,
		.dso = frame.map ? ks_frame_dso_name(frame, symbol) : NULL,
		.is_kernel = is_kernel,
		.is_inlined = ks_frame_is_inlined(frame),
	};
	const struct ks_name *known;

	if (self->options.keys & KS_STACKS_BY_LINE && frame.source) {
		described.path = frame.source->path;
		described.line = frame.source->line;
	}
	if (self->options.keys & KS_STACKS_BY_ADDRESS) {
		described.map = frame.map;
		described.ip = frame.ip;
	}
	KS_TRY_ALLOC(KS_RESERVE(&self->frames, self->frames.count + 1));
	KS_TRY_ALLOC(known = ks_names_intern_unshared(&self->known_frames, &described,
						      sizeof(described)));
	if (known->index == self->frames.count)
		self->frames.items[self->frames.count++] = (const void *)known->text;
	if (!symbol && frame.map && ks_dso_is_stripped(frame.map->dso))
		KS_TRY_ALLOC(ks_table_set(&self->stripped_by_frame, known->index, frame.map->dso));
	*index = known->index;
	return NULL;
}

static inline struct ks_error *find_frame(struct ks_stacks *self, struct ks_frame frame,
					  bool is_kernel, uint32_t *index)
{
	uint64_t mixed = frame.ip + 31 * (uintptr_t)frame.source + 7 * (uintptr_t)frame.map;
	struct ks_recent_frame *recent =
		&self->recent[mixed * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_BITS)];

	if (recent->is_used && ks_frame_equals(recent->frame, frame) &&
	    recent->is_kernel == is_kernel) {
		*index = recent->index;
		return NULL;
	}
	KS_TRY(intern_frame(self, frame, is_kernel, index));
	*recent = (struct ks_recent_frame){ frame, *index, is_kernel, true };
	return NULL;
}

/* As in perf, that is the real function, even where the code was inlined into it. */
static struct ks_error *find_sampled(struct ks_stacks *self, const struct ks_record *record,
				     const struct ks_sample *sample, uint32_t *index)
{
	struct ks_frame frame = { .ip = sample->at.ip, .map = sample->at.map };
	bool is_kernel = sample->cpu_mode == KS_CPU_MODE_KERNEL ||
			 sample->cpu_mode == PERF_CPU_MODE_GUEST_KERNEL;

	if (self->ip) {
		frame.ip = ks_field_integer(self->ip, record->payload);
		frame.map = record->type->input->kernel_map;
		is_kernel = ks_frame_symbol(frame) ||
			    (record->callchain && record->callchain->kernel_depth);
		frame.map = is_kernel ? frame.map : NULL;
	} else if (!record->sample) {
		is_kernel = record->callchain->kernel_depth;
	}
	if (self->options.keys & KS_STACKS_BY_LINE)
		KS_TRY(ks_frame_find_source(frame, KS_SOURCE_LINES, &frame.source));
	return find_frame(self, frame, is_kernel, index);
}

static const struct ks_field *converted_field(const struct ks_event_type *type, const char *name)
{
	return ks_text_starts_with(type->full_name, CONVERTED)
		       ? ks_event_type_field_of_kind(type, name, KS_FIELD_INTEGER)
		       : NULL;
}

bool ks_counts_as_tracepoint(const struct ks_event_type *type)
{
	return type->is_tracepoint && !converted_field(type, "period");
}

static const struct ks_field *period_field(const struct ks_event_type *type)
{
	const struct ks_field *runtime;

	if (type->is_span)
		return ks_event_type_field_of_kind(type, "duration", KS_FIELD_INTEGER);
	if (!ks_counts_as_tracepoint(type))
		return converted_field(type, "period");
	/* perf takes these events' periods from a field. Other recorders have only the field. */
	if (type->attr.size || !ks_text_starts_with(type->full_name, SCHED_STAT))
		return NULL;
	runtime = ks_event_type_field_of_kind(type, "runtime", KS_FIELD_INTEGER);
	return runtime ? runtime : ks_event_type_field_of_kind(type, "delay", KS_FIELD_INTEGER);
}

static struct ks_error *find_weight(struct ks_stacks *self, const struct ks_event_type *type)
{
	const char *name = self->options.weight;
	const struct ks_field *field =
		name ? ks_event_type_field_of_kind(type, name, KS_FIELD_INTEGER)
		     : period_field(type);

	if (name && !field)
		return ks_error_usage("%s has no integer field '%s' to weight its stacks by",
				      type->full_name, name);
	self->latest_type = type;
	self->weight = field;
	self->ip = converted_field(type, "ip");
	return NULL;
}

static struct ks_error *describe(struct ks_stacks *self, const struct ks_record *record,
				 const struct ks_sample *sample, struct ks_stack *stack)
{
	const struct ks_callchain *chain = record->callchain;
	unsigned keys = self->options.keys;

	stack->type = record->type;
	stack->comm = keys & KS_STACKS_BY_COMM ? record->comm : NULL;
	stack->pid = keys & KS_STACKS_BY_PID ? record->pid : 0;
	stack->tid = keys & KS_STACKS_BY_TID ? record->tid : 0;
	stack->cpu = keys & KS_STACKS_BY_CPU ? record->cpu : 0;
	stack->sampled = 0;
	if (keys & KS_STACKS_BY_SAMPLED)
		KS_TRY(find_sampled(self, record, sample, &stack->sampled));
	if (!chain || !chain->depth)
		return find_sampled(self, record, sample, &stack->frames[0]);
	for (size_t i = 0; i < chain->depth; i++)
		KS_TRY(find_frame(self, chain->frames[i], i < chain->kernel_depth,
				  &stack->frames[chain->depth - 1 - i]));
	return NULL;
}

static bool has_stack(const struct ks_stacks *self, const struct ks_record *record)
{
	if (record->kind != KS_RECORD_EVENT)
		return false;
	if (record->callchain && record->callchain->depth)
		return true;
	if (!record->sample)
		return converted_field(record->type, "ip");
	return !(record->type->is_tracepoint && self->options.tracepoints_need_callchains);
}

struct ks_error *ks_stacks_find(struct ks_stacks *self, const struct ks_record *record,
				size_t *index)
{
	size_t depth = record->callchain ? KS_MAX(record->callchain->depth, 1) : 1;
	size_t size = offsetof(struct ks_stack, frames) + depth * sizeof(uint32_t);
	const struct ks_name *known;
	struct ks_sample neutral;
	struct ks_stack *stack;

	KS_TRY_ALLOC(ks_buffer_reserve(&self->key, size) &&
		     KS_RESERVE(&self->sums, self->sums.count + 1));
	stack = (void *)self->key.data;
	stack->depth = (uint32_t)depth;
	KS_TRY(describe(self, record, ks_record_sample(record, &neutral), stack));
	KS_TRY_ALLOC(known = ks_names_intern_unshared(&self->known_stacks, stack, size));
	if (known->index == self->sums.count)
		self->sums.items[self->sums.count++] =
			(struct ks_stack_sum){ .stack = (const void *)known->text };
	*index = known->index;
	return NULL;
}

struct ks_error *ks_stacks_add(struct ks_stacks *self, const struct ks_record *record)
{
	struct ks_sample neutral;
	uint64_t period;
	size_t index = 0;

	if (!has_stack(self, record))
		return NULL;
	if (record->type != self->latest_type)
		KS_TRY(find_weight(self, record->type));
	period = self->weight ? ks_field_integer(self->weight, record->payload)
			      : ks_record_sample(record, &neutral)->period;
	if (self->weight && self->weight->is_signed && (int64_t)period < 0)
		return ks_error_usage(
			"%s has a negative %s, which cannot be a weight; filter it out",
			record->type->full_name, self->weight->name);
	KS_TRY(ks_stacks_find(self, record, &index));
	self->sums.items[index].count++;
	self->sums.items[index].period += period;
	return NULL;
}

struct ks_error *ks_stacks_add_batch(void *stacks, const struct ks_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		ks_batch_prefetch(batch, i);
		KS_TRY(ks_stacks_add(stacks, &batch->records[i]));
	}
	return NULL;
}

bool ks_period_is_time(const char *event)
{
	static const char *const clocks[] = {
		"cpu-clock",	       "task-clock",	       "offcpu-time",
		CONVERTED "cpu_clock", CONVERTED "task_clock", CONVERTED "offcpu_time"
	};

	/* Modifiers may follow, as in cpu-clock:u, cpu-clock/freq=99/ and perf:cpu_clock_u. */
	for (size_t i = 0; i < KS_COUNT(clocks); i++)
		if (ks_text_starts_with(event, clocks[i]) &&
		    strchr(":/_", event[strlen(clocks[i])]))
			return true;
	return ks_text_starts_with(event, SCHED_STAT) || ks_text_starts_with(event, "span:");
}
