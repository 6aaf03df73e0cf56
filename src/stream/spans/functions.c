/* span:function: the calls that calls.c finds, with their times. */
#include "kstrace/model/call_paths.h"
#include "kstrace/stream/spans/calls.h"
#include "stream/spans/kernel_code.h"
#include "stream/spans/kinds.h"

enum {
	NAME,
	DEPTH,
	SELF,
	INTERRUPTED,
	CONTEXT,
	ADDRESS,
	TOTAL,
	PATH,
	CALLER_PATH,
	LEVEL,
	CHILDREN = TOTAL /* until the call ends */
};

static const struct ks_field_description fields[] = {
	{ "name", KS_CHAR, KS_DYNAMIC_LENGTH },
	{ "depth", KS_S32, 0 },
	{ "self", KS_S64, 0 },
	{ "interrupted", KS_S64, 0 },
	{ "context", KS_CHAR, 8 },
	{ "address", KS_U64, 0 },
	{ "total", KS_S64, 0 },
	{ "path", KS_U64, 0 },
	{ "caller_path", KS_U64, 0 },
};

enum {
	COMMON_FLAGS,
	CALL_TIME,
	RETURN_TIME
};

struct functions {
	struct ks_pairer pairer;
	struct ks_call_listener listener;
	struct ks_calls *calls;
	struct ks_span_event event; /* the one that is being followed */
	struct ks_call_paths paths;
	uint64_t last_key;
};

static struct ks_open_span *span_of(struct functions *self, const struct ks_function_call *call)
{
	return call ? ks_open_spans_find(&self->pairer.open, call->id) : NULL;
}

static int64_t level_of(struct ks_span_event event)
{
	return ks_context_level((uint64_t)ks_span_integer_or(event, COMMON_FLAGS, 0));
}

/* A return has the call's duration too, by a clock of the tracer's own. */
static uint64_t infer_start(const struct functions *self)
{
	const struct ks_pairer *pairer = &self->pairer;
	uint64_t duration = (uint64_t)ks_span_integer_or(self->event, RETURN_TIME, 0) -
			    (uint64_t)ks_span_integer_or(self->event, CALL_TIME, 0);

	return KS_MAX(pairer->now - KS_MIN(duration, pairer->now), pairer->known_since);
}

/* The numbers of different instances differ. */
static struct ks_error *number_path(struct functions *self, struct ks_open_span *span,
				    const struct ks_open_span *outer)
{
	struct ks_call_step step = { .parent_id = outer ? (uint64_t)outer->values[PATH].number : 0,
				     .ip = (uint64_t)span->values[ADDRESS].number };
	uint64_t id;
	bool is_new;

	KS_TRY(ks_call_paths_intern(&self->paths, step, &id, &is_new));
	span->values[PATH].number = (int64_t)((uint64_t)self->pairer.instance->index << 40 | id);
	span->values[CALLER_PATH].number = (int64_t)step.parent_id;
	return NULL;
}

static struct ks_error *begin_call(struct ks_call_listener *listener, struct ks_function_call *call,
				   const struct ks_function_call *caller)
{
	struct functions *self = KS_CONTAINER_OF(listener, struct functions, listener);
	const struct ks_open_span *outer;
	struct ks_open_span *span;

	call->id = ++self->last_key;
	KS_TRY(ks_pairer_begin(&self->pairer, call->id, self->event.record, &span));
	if (call->flags & KS_CALL_NO_ENTRY) {
		span->start = infer_start(self);
		span->lacks_start = true;
	}
	span->values[DEPTH].number = (int32_t)call->depth;
	span->values[ADDRESS].number = (int64_t)call->function.ip;
	/* The code that leaves an interrupt runs without the interrupt's flag. */
	span->values[LEVEL].number = level_of(self->event);
	outer = span_of(self, caller);
	if (!span->values[LEVEL].number && outer)
		span->values[LEVEL] = outer->values[LEVEL];
	KS_TRY(number_path(self, span, outer));
	return ks_span_set_function(&self->pairer, span, NAME, call->function.ip);
}

static void add_time(union ks_span_value *sum, uint64_t time)
{
	sum->number = (int64_t)((uint64_t)sum->number + time);
}

static struct ks_error *end_call(struct ks_call_listener *listener, struct ks_function_call *call,
				 struct ks_function_call *caller)
{
	struct functions *self = KS_CONTAINER_OF(listener, struct functions, listener);
	struct ks_open_span *outer = span_of(self, caller);
	struct ks_open_span *span = span_of(self, call);
	union ks_span_value *values;
	uint64_t interrupted;
	uint64_t children;
	uint64_t total;

	if (!span)
		return NULL;
	values = span->values;
	if (call->flags & KS_CALL_NO_RETURN) {
		span->lacks_end = true;
	} else {
		/* The code that enters an interrupt has the flag only when it returns. */
		values[LEVEL].number = KS_MAX(values[LEVEL].number, level_of(self->event));
		span->owner = ks_span_owner_of(self->event.record);
	}
	interrupted = (uint64_t)values[INTERRUPTED].number;
	children = (uint64_t)values[CHILDREN].number;
	total = self->pairer.now - KS_MIN(span->start, self->pairer.now);
	total = KS_MAX(total - KS_MIN(interrupted, total), children);
	values[SELF].number = (int64_t)(total - children);
	values[TOTAL].number = (int64_t)total;
	values[CONTEXT].text = ks_context_name((enum ks_context_level)values[LEVEL].number);
	if (outer && ks_span_is_complete(span)) {
		bool interrupts = values[LEVEL].number > outer->values[LEVEL].number;

		add_time(&outer->values[INTERRUPTED], interrupted);
		add_time(&outer->values[interrupts ? INTERRUPTED : CHILDREN], total);
	}
	return ks_pairer_end(&self->pairer, span);
}

static struct ks_error *follow(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct functions *self = (struct functions *)pairer;

	if (!self->calls) {
		self->listener = (struct ks_call_listener){ begin_call, end_call };
		KS_TRY(ks_calls_create(pairer->catalog, &self->listener, &self->calls));
		ks_calls_expect_returns(self->calls);
		ks_calls_join_instances(self->calls);
	}
	self->event = event;
	return ks_calls_follow(self->calls, event.record);
}

static struct ks_error *cut(struct ks_pairer *pairer, const struct ks_record *gap)
{
	struct functions *self = (struct functions *)pairer;

	if (!self->calls)
		return NULL;
	return gap ? ks_calls_note_gap(self->calls, gap) : ks_calls_finish(self->calls);
}

static void deinit(struct ks_pairer *pairer)
{
	struct functions *self = (struct functions *)pairer;

	ks_calls_destroy(self->calls);
	ks_call_paths_deinit(&self->paths);
}

static const char *word(size_t field, size_t index)
{
	return field == CONTEXT ? ks_context_word(index) : NULL;
}

static const struct ks_ingredient ingredients[] = {
	{ "ftrace:funcgraph_entry",
	  { "?common_flags" },
	  follow,
	  KS_LENDS_CALLCHAIN | KS_READS_CONTEXT },
	{ "ftrace:fgraph_retaddr_entry",
	  { "?common_flags" },
	  follow,
	  KS_LENDS_CALLCHAIN | KS_READS_CONTEXT | KS_IS_ALTERNATIVE },
	{ "ftrace:funcgraph_exit", { "?common_flags", "?calltime", "?rettime" }, follow, 0 },
	{ 0 },
};

const struct ks_span_kind ks_function_spans = {
	.name = "function",
	.fields = fields,
	.field_count = KS_COUNT(fields),
	.ingredients = ingredients,
	.pairer_size = sizeof(struct functions),
	.cut = cut,
	.deinit = deinit,
	.word = word,
};
