/* span:cpu_idle and span:cpu_frequency. Their CPU is the one that the event names. */
#include "stream/spans/kinds.h"

#define AWAKE (-1)

enum {
	IN_CPU,
	IN_STATE
};

struct idle {
	struct ks_pairer pairer;
	KS_VECTOR(uint64_t) gap_ends; /* by CPU; 0 if it had no gap */
	uint64_t known_since;	      /* with gaps: the pairer's, but for the gaps of single CPUs */
	bool has_gaps;
};

static const struct ks_field_description idle_fields[] = { { "state", KS_S32, 0 } };
static const struct ks_field_description frequency_fields[] = { { "khz", KS_U32, 0 } };

static struct ks_error *cut_idle(struct ks_pairer *pairer, const struct ks_record *gap)
{
	struct idle *self = (struct idle *)pairer;

	if (!self->has_gaps)
		self->known_since = pairer->known_since;
	self->has_gaps = true;
	if (gap && (uint32_t)gap->cpu < KS_MAX_CPUS) {
		while (self->gap_ends.count <= (size_t)gap->cpu)
			KS_TRY_ALLOC(KS_PUSH(&self->gap_ends, 0));
		self->gap_ends.items[gap->cpu] = pairer->now;
	} else {
		self->known_since = pairer->now;
	}
	return ks_pairer_cut(pairer, gap);
}

static void deinit_idle(struct ks_pairer *pairer)
{
	free(((struct idle *)pairer)->gap_ends.items);
}

/* What other CPUs have lost does not hide an event of this one. */
static uint64_t unseen_idle_start(const struct idle *self, uint64_t cpu)
{
	uint64_t since = self->has_gaps ? self->known_since : self->pairer.known_since;

	return cpu < self->gap_ends.count ? KS_MAX(since, self->gap_ends.items[cpu]) : since;
}

/* Ends the CPU's span, and begins the next if it `begins`. */
static struct ks_error *change(struct ks_pairer *pairer, struct ks_span_event event, bool begins)
{
	uint64_t cpu = (uint64_t)ks_span_integer(event, IN_CPU);
	struct ks_open_span *span = ks_open_spans_find(&pairer->open, cpu);

	if (cpu >= KS_MAX_CPUS)
		return NULL;
	if (!span && !begins && !ks_open_spans_know(&pairer->open, cpu)) {
		KS_TRY(ks_pairer_begin_unseen(pairer, cpu, event.record, &span));
		span->owner.cpu = (int32_t)cpu;
		span->start = unseen_idle_start((struct idle *)pairer, cpu);
		span->values[0].number = AWAKE; /* which stands for a state that is unknown */
	}
	if (span)
		KS_TRY(ks_pairer_end(pairer, span));
	if (!begins)
		return NULL;
	KS_TRY(ks_pairer_begin(pairer, cpu, event.record, &span));
	span->owner.cpu = (int32_t)cpu;
	span->values[0].number = (int32_t)ks_span_integer(event, IN_STATE);
	return NULL;
}

static struct ks_error *follow_idle(struct ks_pairer *pairer, struct ks_span_event event)
{
	return change(pairer, event, (int32_t)ks_span_integer(event, IN_STATE) != AWAKE);
}

static struct ks_error *follow_frequency(struct ks_pairer *pairer, struct ks_span_event event)
{
	return change(pairer, event, true);
}

static const struct ks_ingredient idle_ingredients[] = {
	{ "power:cpu_idle", { "cpu_id", "state" }, follow_idle, KS_LENDS_CALLCHAIN },
	{ 0 },
};

static const struct ks_ingredient frequency_ingredients[] = {
	{ "power:cpu_frequency", { "cpu_id", "state" }, follow_frequency, KS_LENDS_CALLCHAIN },
	{ 0 },
};

const struct ks_span_kind ks_cpu_idle_spans = {
	.name = "cpu_idle",
	.fields = idle_fields,
	.field_count = KS_COUNT(idle_fields),
	.ingredients = idle_ingredients,
	.pairer_size = sizeof(struct idle),
	.cut = cut_idle,
	.deinit = deinit_idle,
	.remembers_keys = true,
	.is_cpu_local = true,
};

const struct ks_span_kind ks_cpu_frequency_spans = {
	.name = "cpu_frequency",
	.fields = frequency_fields,
	.field_count = KS_COUNT(frequency_fields),
	.ingredients = frequency_ingredients,
};
