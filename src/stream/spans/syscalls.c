/* span:syscall, from raw_syscalls or, in a trace without those events, from syscalls. */
#include "kstrace/print/syscalls.h"

#include <inttypes.h>
#include <stdio.h>

#include "kstrace/base/text.h"
#include "stream/spans/kinds.h"

#define NO_NUMBER (-1)
#define MAX_CACHED_NAMES 4096

enum {
	NAME,
	RET,
	NUMBER
};

static const struct ks_field_description fields[] = {
	{ "name", KS_CHAR, KS_DYNAMIC_LENGTH },
	{ "ret", KS_S64, 0 },
};

struct syscalls {
	struct ks_pairer pairer;
	struct ks_table name_by_number;
	struct ks_arena names;
	bool has_raw_events;
	bool has_named_events;
	bool shows_exits;
	size_t checked_types; /* for that */
};

static void warn_of_numbers(const struct ks_input *input)
{
	ks_notes_add(input->notes, KS_NOTE_WARNING,
		     "%s does not name its architecture, so system calls have only numbers%s",
		     input->path,
		     strcmp(input->format, "text") == 0
			     ? "; put a line such as \"# arch : x86_64\" or \"# arch : aarch64\" "
			       "at its top"
			     : "");
}

static struct ks_error *look_up_name(struct syscalls *self, struct ks_open_span *call,
				     int64_t number)
{
	KS_AUTOFREE char *known = NULL;
	char unknown[sizeof("syscall()") + 20];
	const char *text;
	char *name;

	known = ks_syscall_name(self->pairer.instance->input->architecture, number);
	if (!self->pairer.instance->input->architecture)
		warn_of_numbers(self->pairer.instance->input);
	snprintf(unknown, sizeof(unknown), "syscall(%" PRId64 ")", number);
	text = known ? known : unknown;
	if (self->name_by_number.count == MAX_CACHED_NAMES)
		return ks_span_set_text(call, NAME,
					(struct ks_bytes){ (const uint8_t *)text, strlen(text) });
	KS_TRY_ALLOC(call->values[NAME].text = name =
			     ks_arena_string(&self->names, text, strlen(text)));
	KS_TRY_ALLOC(ks_table_set(&self->name_by_number, (uint64_t)number, name));
	return NULL;
}

static inline struct ks_error *name_call(struct syscalls *self, struct ks_open_span *call,
					 int64_t number)
{
	call->values[NUMBER].number = number;
	call->values[NAME].text = ks_table_find(&self->name_by_number, (uint64_t)number);
	return KS_LIKELY(call->values[NAME].text) ? NULL : look_up_name(self, call, number);
}

static bool shows_exits(struct syscalls *self)
{
	const struct ks_type_list *types = &self->pairer.catalog->types;

	while (!self->shows_exits && self->checked_types < types->count) {
		const struct ks_event_type *type = types->items[self->checked_types++];

		self->shows_exits = self->pairer.has_input[type->input->index] &&
				    (type->attr.size ||
				     strcmp(type->full_name, "sched:sched_process_exit") == 0);
	}
	return self->shows_exits;
}

/* exit never returns. Unless the thread's end will show, it would last as long as the trace. */
static struct ks_error *check_for_exit(struct ks_pairer *pairer, struct ks_open_span *call)
{
	const char *name = call->values[NAME].text;

	if (name[0] != 'e' || !ks_text_starts_with(name, "exit") ||
	    shows_exits((struct syscalls *)pairer))
		return NULL;
	call->lacks_end = true;
	KS_TRY(ks_pairer_emit(pairer, call));
	ks_open_spans_remove(&pairer->open, call, false);
	return NULL;
}

static struct ks_error *leave(struct ks_pairer *pairer, struct ks_open_span *call,
			      struct ks_span_event event)
{
	const char *name = call->values[NAME].text;
	int64_t result = ks_span_integer(event, 0);

	/* A new thread's first event is the return from the call that made it. */
	if (call->lacks_start && !result && (strstr(name, "clone") || strstr(name, "fork")))
		call->start = pairer->now;
	call->values[RET].number = result;
	call->owner = ks_span_owner_of(event.record);
	return ks_pairer_end(pairer, call);
}

static struct ks_error *follow_raw_enter(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct syscalls *self = (struct syscalls *)pairer;
	uint64_t key = ks_span_thread_key(event.record);
	struct ks_open_span *call = ks_open_spans_find(&pairer->open, key);

	if (call && !self->has_raw_events) /* the same call, told by the other kind of event */
		ks_open_spans_remove(&pairer->open, call, true);
	else if (call)
		KS_TRY(ks_pairer_abandon(pairer, call));
	self->has_raw_events = true;
	KS_TRY(ks_pairer_begin(pairer, key, event.record, &call));
	KS_TRY(name_call(self, call, ks_span_integer(event, 0)));
	return check_for_exit(pairer, call);
}

/* sigreturn leaves with the number -1, and an exec with the number that the new program uses. */
static bool may_return_as(const struct ks_open_span *call, int64_t number)
{
	return call->values[NUMBER].number == number || number == NO_NUMBER ||
	       call->values[NUMBER].number == NO_NUMBER ||
	       ks_text_starts_with(call->values[NAME].text, "execve");
}

static struct ks_error *follow_raw_exit(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct syscalls *self = (struct syscalls *)pairer;
	uint64_t key = ks_span_thread_key(event.record);
	struct ks_open_span *call = ks_open_spans_find(&pairer->open, key);
	bool was_told = !self->has_raw_events && self->has_named_events && !call;
	int64_t number = ks_span_integer(event, 1);

	self->has_raw_events = true;
	if (call && may_return_as(call, number))
		return leave(pairer, call, event);
	if (was_told)
		return NULL;
	KS_TRY(ks_pairer_abandon_inside(pairer, key, NULL));
	KS_TRY(ks_pairer_begin_unseen(pairer, key, event.record, &call));
	KS_TRY(name_call(self, call, number));
	return leave(pairer, call, event);
}

static struct ks_error *follow_named_enter(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct syscalls *self = (struct syscalls *)pairer;
	uint64_t key = ks_span_thread_key(event.record);
	struct ks_open_span *call;

	if (self->has_raw_events)
		return NULL;
	self->has_named_events = true;
	KS_TRY(ks_pairer_abandon_inside(pairer, key, NULL));
	KS_TRY(ks_pairer_begin(pairer, key, event.record, &call));
	call->values[NAME].text = event.record->type->name + strlen("sys_enter_");
	call->values[NUMBER].number = NO_NUMBER;
	return check_for_exit(pairer, call);
}

static struct ks_error *follow_named_exit(struct ks_pairer *pairer, struct ks_span_event event)
{
	struct syscalls *self = (struct syscalls *)pairer;
	const char *name = event.record->type->name + strlen("sys_exit_");
	uint64_t key = ks_span_thread_key(event.record);
	struct ks_open_span *call = ks_open_spans_find(&pairer->open, key);

	if (self->has_raw_events)
		return NULL;
	self->has_named_events = true;
	if (!call || strcmp(call->values[NAME].text, name) != 0) {
		KS_TRY(ks_pairer_abandon_inside(pairer, key, NULL));
		KS_TRY(ks_pairer_begin_unseen(pairer, key, event.record, &call));
		call->values[NAME].text = name;
	}
	return leave(pairer, call, event);
}

/* A thread other than the main one takes the process's id when it calls exec. */
static struct ks_error *follow_exec(struct ks_pairer *pairer, struct ks_span_event event)
{
	uint32_t tid = (uint32_t)ks_span_integer(event, 0);
	uint32_t old_tid = (uint32_t)ks_span_integer(event, 1);
	struct ks_open_span *call = ks_open_spans_find(&pairer->open, old_tid);

	if (!call || tid == old_tid)
		return NULL;
	KS_TRY(ks_pairer_abandon_inside(pairer, tid, NULL));
	KS_TRY_ALLOC(ks_open_spans_move(&pairer->open, call, tid));
	return NULL;
}

static void deinit(struct ks_pairer *pairer)
{
	struct syscalls *self = (struct syscalls *)pairer;

	ks_table_deinit(&self->name_by_number);
	ks_arena_deinit(&self->names);
}

static const struct ks_ingredient ingredients[] = {
	{ "raw_syscalls:sys_enter", { "id" }, follow_raw_enter, KS_LENDS_CALLCHAIN },
	{ "raw_syscalls:sys_exit", { "ret", "id" }, follow_raw_exit, 0 },
	{ "syscalls:sys_enter_*",
	  { 0 },
	  follow_named_enter,
	  KS_LENDS_CALLCHAIN | KS_IS_ALTERNATIVE },
	{ "syscalls:sys_exit_*", { "ret" }, follow_named_exit, KS_IS_ALTERNATIVE },
	{ "sched:sched_process_exec", { "pid", "old_pid" }, follow_exec, 0 },
	{ "sched:sched_process_exit", { "pid" }, ks_pairer_follow_exit, 0 },
	{ 0 },
};

const struct ks_span_kind ks_syscall_spans = {
	.name = "syscall",
	.fields = fields,
	.field_count = KS_COUNT(fields),
	.ingredients = ingredients,
	.remembers_keys = true,
	.pairer_size = sizeof(struct syscalls),
	.other_kinds = KS_RECORD_BIT(KS_RECORD_EXIT),
	.follow_other = ks_pairer_follow_exit_record,
	.deinit = deinit,
};
