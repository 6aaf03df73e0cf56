#include "kstrace/sink/off_cpu.h"

struct sleep {
	size_t stack; /* an index into the sums */
	uint64_t start;
	uint64_t woken;
	uint64_t waits_until;
};

struct span_fields {
	const struct ks_event_type *type;
	const struct ks_field *state;
	const struct ks_field *wakeup_event;
	const struct ks_field *has_start;
	const struct ks_field *has_end;
	const struct ks_field *start;
	const struct ks_field *is_guess;
};

struct ks_off_cpu {
	struct ks_stacks *stacks;
	struct span_fields fields;
	struct ks_table woken_by_pid; /* the sleeps whose threads wait for a CPU */
	struct ks_sleep_counts counts;
	size_t window_count;
	struct ks_time_span windows[];
};

struct ks_error *ks_off_cpu_create(struct ks_stacks *stacks, const struct ks_time_span *windows,
				   size_t window_count, struct ks_off_cpu **created)
{
	struct ks_off_cpu *self = calloc(1, sizeof(*self) + window_count * sizeof(*windows));

	KS_TRY_ALLOC(*created = self);
	self->stacks = stacks;
	self->window_count = window_count;
	memcpy(self->windows, windows, window_count * sizeof(*windows));
	return NULL;
}

static void forget_woken(struct ks_off_cpu *self)
{
	for (size_t i = 0; i < self->woken_by_pid.capacity; i++)
		free(self->woken_by_pid.slots[i].value);
	ks_table_deinit(&self->woken_by_pid);
}

void ks_off_cpu_destroy(struct ks_off_cpu *self)
{
	forget_woken(self);
	free(self);
}

static bool is_in_window(const struct ks_off_cpu *self, uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < self->window_count; i++)
		if (self->windows[i].first <= start && end <= self->windows[i].last)
			return true;
	return false;
}

/* Whether it counts. */
static bool end_sleep(struct ks_off_cpu *self, const struct sleep *sleep, uint64_t end)
{
	struct ks_stack_sum *sum = &self->stacks->sums.items[sleep->stack];

	if (!is_in_window(self, sleep->start, end))
		return false;
	sum->count++;
	sum->period += end - sleep->start;
	return true;
}

static struct ks_error *find_fields(const struct ks_event_type *type, struct span_fields *fields)
{
	struct span_fields found = {
		type,
		ks_event_type_field_of_kind(type, "state", KS_FIELD_TEXT),
		ks_event_type_field_of_kind(type, "wakeup_event", KS_FIELD_TEXT),
		ks_event_type_field_of_kind(type, "has_start", KS_FIELD_INTEGER),
		ks_event_type_field_of_kind(type, "has_end", KS_FIELD_INTEGER),
		ks_event_type_field_of_kind(type, "start", KS_FIELD_INTEGER),
		ks_event_type_field_of_kind(type, "is_guess", KS_FIELD_INTEGER),
	};

	if (!found.state || !found.wakeup_event || !found.has_start || !found.has_end ||
	    !found.start || !found.is_guess)
		return ks_error_usage("%s lacks the fields of a thread's span", type->full_name);
	*fields = found;
	return NULL;
}

static bool has_text(const struct ks_record *span, const struct ks_field *field, const char *text)
{
	struct ks_bytes own = ks_field_text(field, span->payload, span->size);

	return own.size == strlen(text) && memcmp(own.data, text, own.size) == 0;
}

static struct ks_error *wait_for_cpu(struct ks_off_cpu *self, uint32_t pid, struct sleep sleep)
{
	KS_AUTOFREE struct sleep *copy = malloc(sizeof(*copy));

	KS_TRY_ALLOC(copy);
	*copy = sleep;
	KS_TRY_ALLOC(ks_table_set(&self->woken_by_pid, pid, copy));
	copy = NULL;
	return NULL;
}

static struct ks_error *follow_wait(struct ks_off_cpu *self, const struct ks_record *record)
{
	uint32_t pid = (uint32_t)record->tid;
	KS_AUTOFREE struct sleep *sleep = ks_table_remove(&self->woken_by_pid, pid);

	if (!pid)
		forget_woken(self);
	if (!sleep)
		return NULL;
	if (record->wait->start != sleep->waits_until) {
		self->counts.ended_by_wakeup += end_sleep(self, sleep, sleep->woken);
		return NULL;
	}
	if (record->wait->has_end) {
		self->counts.ended_by_switch += end_sleep(self, sleep, record->ts);
		return NULL;
	}
	sleep->waits_until = record->ts;
	return wait_for_cpu(self, pid, *sleep);
}

static bool is_asleep(const struct ks_record *span, const struct ks_field *state)
{
	return !has_text(span, state, "running") && !has_text(span, state, "preempted");
}

/* For any span but a runnable one. */
static struct ks_error *follow_span(struct ks_off_cpu *self, const struct ks_record *span)
{
	const struct span_fields *fields = &self->fields;
	uint32_t pid = (uint32_t)ks_record_common_pid(span);
	KS_AUTOFREE struct sleep *earlier = ks_table_remove(&self->woken_by_pid, pid);
	struct sleep sleep = { .start = ks_field_integer(fields->start, span->payload),
			       .woken = span->ts,
			       .waits_until = span->ts };

	if (earlier)
		self->counts.ended_by_wakeup += end_sleep(self, earlier, earlier->woken);
	if (!span->callchain || !span->callchain->depth || !is_asleep(span, fields->state) ||
	    !ks_field_integer(fields->has_start, span->payload) ||
	    !is_in_window(self, sleep.start, sleep.start))
		return NULL;
	self->counts.begun++;
	self->counts.latest_start = KS_MAX(self->counts.latest_start, sleep.start);
	KS_TRY(ks_stacks_find(self->stacks, span, &sleep.stack));
	if (!has_text(span, fields->wakeup_event, ""))
		return wait_for_cpu(self, pid, sleep);
	if (ks_field_integer(fields->has_end, span->payload))
		self->counts.ended_by_switch += end_sleep(self, &sleep, span->ts);
	else
		self->counts.end_not_recorded += ks_field_integer(fields->is_guess, span->payload);
	return NULL;
}

struct ks_error *ks_off_cpu_add(struct ks_off_cpu *self, const struct ks_record *record)
{
	if (record->kind == KS_RECORD_WAIT)
		return follow_wait(self, record);
	if (record->kind != KS_RECORD_EVENT)
		return NULL;
	if (record->type != self->fields.type)
		KS_TRY(find_fields(record->type, &self->fields));
	return has_text(record, self->fields.state, "runnable") ? NULL : follow_span(self, record);
}

struct ks_sleep_counts ks_off_cpu_finish(struct ks_off_cpu *self)
{
	if (!self->counts.ended_by_wakeup && self->counts.ended_by_switch)
		return self->counts;
	for (size_t i = 0; i < self->woken_by_pid.capacity; i++) {
		const struct sleep *sleep = self->woken_by_pid.slots[i].value;

		if (sleep)
			self->counts.ended_by_wakeup += end_sleep(self, sleep, sleep->woken);
	}
	forget_woken(self);
	return self->counts;
}
