#include "sink/sql/rows.h"

#include "kstrace/model/tasks.h"
#include "kstrace/print/labels.h"
#include "kstrace/symbols/source_lines.h"

#define CACHE_BITS 12
#define MAX_ROWS UINT32_MAX /* for the indexes */

/* The code of a text that follows from an object that never changes, and a number. */
struct cached_code {
	const void *owner;
	uint64_t number;
	int32_t code;
};

struct target {
	struct ks_sql_column *column;
	struct ks_column *values;
	struct cached_code *cache;

	/* For the type of the latest event. */
	const struct ks_event_type *type;
	const struct ks_field *field;
	const struct ks_labeler *labeler;
	bool has_simple_labels; /* that the field alone decides */
};

struct task {
	int32_t pid;
	int32_t tgid;
	const struct ks_name *comm;
	uint64_t first_ts;
	uint64_t last_ts;
	uint64_t events;
};

struct ks_sql_filler {
	struct ks_sql_table *table;
	struct ks_catalog *catalog;
	KS_VECTOR(struct target) targets;
	struct ks_buffer text;
	KS_VECTOR(struct task) tasks;
	struct ks_table task_places;   /* from a pid to its place plus one */
	bool has_processes;	       /* else an event's pid is only that of its thread */
	struct ks_tasks *kernel_names; /* NULL until a task is outside perf's PID namespace */
};

static struct ks_error *add_integer(struct target *target, uint64_t value)
{
	return ks_column_add_integer(target->values, value);
}

static struct ks_error *add_null(struct target *target)
{
	return add_integer(target, (uint64_t)KS_NULL_CODE);
}

static struct cached_code *cache_slot(struct target *target, const void *owner, uint64_t number)
{
	return &target->cache[((uintptr_t)owner + number) * 0x9e3779b97f4a7c15ULL >>
			      (64 - CACHE_BITS)];
}

static void cache_last_code(struct target *target, const void *owner, uint64_t number)
{
	const int32_t *codes = (const int32_t *)target->values->values.data;

	*cache_slot(target, owner, number) =
		(struct cached_code){ owner, number, codes[target->values->rows - 1] };
}

/* `name` lives as long as the trace, or is NULL. */
static struct ks_error *add_name(struct target *target, const char *name)
{
	const struct cached_code *slot = cache_slot(target, name, 0);

	if (!name)
		return add_null(target);
	if (slot->owner == name)
		return add_integer(target, (uint64_t)slot->code);
	KS_TRY(ks_column_add_text(target->values,
				  (struct ks_bytes){ (const uint8_t *)name, strlen(name) }));
	cache_last_code(target, name, 0);
	return NULL;
}

/* Empties the buffer. */
static struct ks_error *add_buffer(struct target *target, struct ks_buffer *text)
{
	struct ks_bytes bytes = { (const uint8_t *)ks_buffer_string(text), text->size };

	KS_TRY(ks_buffer_check(text));
	text->size = 0;
	return ks_column_add_text(target->values, bytes);
}

static struct ks_error *add_label(struct ks_sql_filler *filler, struct target *target,
				  const uint8_t *payload)
{
	uint64_t value = ks_field_integer(target->field, payload);
	const struct cached_code *slot = cache_slot(target, target->labeler, value);

	if (slot->owner == target->labeler && slot->number == value)
		return add_integer(target, (uint64_t)slot->code);
	if (ks_labeler_append(target->labeler, payload, &filler->text) || filler->text.failed)
		KS_TRY(add_buffer(target, &filler->text));
	else
		KS_TRY(add_null(target));
	if (target->has_simple_labels)
		cache_last_code(target, target->labeler, value);
	return NULL;
}

static struct ks_error *add_field(struct ks_sql_filler *filler, struct target *target,
				  const struct ks_record *event)
{
	const struct ks_field *field = target->field;
	struct ks_bytes text;

	if (field->kind == KS_FIELD_INTEGER)
		return add_integer(target, ks_field_integer(field, event->payload));
	if (field->kind != KS_FIELD_TEXT)
		return ks_column_add_elements(target->values,
					      ks_field_bytes(field, event->payload, event->size),
					      field->swap);
	text = ks_field_text(field, event->payload, event->size);
	if (!field->is_binary)
		return ks_column_add_text(target->values, text);
	/* SQL's functions would stop at a NUL. */
	for (size_t i = 0; i < text.size; i++)
		if (text.data[i])
			ks_buffer_putc(&filler->text, (char)text.data[i]);
		else
			ks_buffer_puts(&filler->text, "\\x00");
	return add_buffer(target, &filler->text);
}

static struct ks_error *follow_type(const struct ks_sql_table *table, struct target *target,
				    const struct ks_event_type *type)
{
	const struct ks_field *const *fields;

	target->type = type;
	target->field = ks_sql_table_field(table, target->column, type);
	if (target->column->origin != KS_SQL_LABEL)
		return NULL;
	KS_TRY(ks_labeler_find(type, target->field, &target->labeler));
	target->has_simple_labels =
		target->labeler && ks_labeler_fields(target->labeler, &fields) == 1;
	return NULL;
}

static struct ks_error *add_event_value(struct ks_sql_filler *filler, struct target *target,
					const struct ks_record *event)
{
	struct ks_sample neutral;

	if (KS_UNLIKELY(target->column->field && target->type != event->type))
		KS_TRY(follow_type(filler->table, target, event->type));
	switch (target->column->origin) {
	case KS_SQL_TS:
		return add_integer(target, event->ts);
	case KS_SQL_CPU:
		return add_integer(target, (uint64_t)event->cpu);
	case KS_SQL_PID:
		return add_integer(target, (uint64_t)ks_record_common_pid(event));
	case KS_SQL_COMM:
		return add_name(target, event->comm->text);
	case KS_SQL_OFFSET:
		return add_integer(target, event->key);
	case KS_SQL_INSTANCE:
		return add_name(target, filler->catalog->instances.items[event->instance]->name);
	case KS_SQL_EVENT_NAME:
		return add_name(target, event->type->full_name);
	case KS_SQL_LABEL:
		return target->labeler ? add_label(filler, target, event->payload)
				       : add_null(target);
	case KS_SQL_SAMPLE_IP:
		return add_integer(target, ks_record_sample(event, &neutral)->at.ip);
	case KS_SQL_SAMPLE_ADDRESS:
		return add_integer(target, ks_record_sample(event, &neutral)->address);
	case KS_SQL_SAMPLE_PERIOD:
		return add_integer(target, ks_record_sample(event, &neutral)->period);
	default:
		return add_field(filler, target, event);
	}
}

static struct ks_error *add_frame_value(struct ks_sql_filler *filler, struct target *target,
					const struct ks_record *event, struct ks_frame frame,
					size_t depth)
{
	const struct ks_symbol *symbol;

	switch (target->column->origin) {
	case KS_SQL_OFFSET:
		return add_integer(target, event->key);
	case KS_SQL_FRAME_DEPTH:
		return add_integer(target, depth);
	case KS_SQL_FRAME_IP:
		return add_integer(target, frame.ip);
	case KS_SQL_FRAME_SYMBOL:
		symbol = ks_frame_symbol(frame);
		return add_name(target, symbol ? symbol->name : NULL);
	case KS_SQL_FRAME_DSO:
		return add_name(target, frame.map ? ks_frame_dso_name(frame, ks_frame_symbol(frame))
						  : NULL);
	case KS_SQL_FRAME_INLINED:
		return add_integer(target, ks_frame_is_inlined(frame));
	default:
		if (!frame.source || !frame.source->path)
			return add_null(target);
		ks_source_line_describe(&filler->text, frame.source);
		return add_buffer(target, &filler->text);
	}
}

static struct ks_error *add_task_value(struct target *target, const struct task *task)
{
	switch (target->column->origin) {
	case KS_SQL_TASK_PID:
		return add_integer(target, (uint64_t)task->pid);
	case KS_SQL_TASK_TGID:
		return add_integer(target, (uint64_t)task->tgid);
	case KS_SQL_TASK_COMM:
		return add_name(target, task->comm->text);
	case KS_SQL_TASK_FIRST_TS:
		return add_integer(target, task->first_ts);
	case KS_SQL_TASK_LAST_TS:
		return add_integer(target, task->last_ts);
	default:
		return add_integer(target, task->events);
	}
}

static struct ks_error *count_row(struct ks_sql_table *table)
{
	if (KS_UNLIKELY(++table->rows >= MAX_ROWS))
		return ks_error_usage("%s has more than %u rows; select fewer with --time",
				      table->name, MAX_ROWS - 1);
	return NULL;
}

static struct ks_error *add_event(struct ks_sql_filler *filler, const struct ks_record *event)
{
	const struct ks_sql_range *bounds = filler->table->needed;

	if (!ks_sql_range_has(bounds[KS_SQL_TS], (int64_t)event->ts) ||
	    !ks_sql_range_has(bounds[KS_SQL_CPU], event->cpu) ||
	    !ks_sql_range_has(bounds[KS_SQL_PID], ks_record_common_pid(event)))
		return NULL;
	for (size_t i = 0; i < filler->targets.count; i++)
		KS_TRY(add_event_value(filler, &filler->targets.items[i], event));
	return count_row(filler->table);
}

static struct ks_error *add_frames(struct ks_sql_filler *filler, const struct ks_record *event)
{
	size_t count = event->callchain ? event->callchain->depth : 0;
	const struct ks_frame *frames = count ? event->callchain->frames : NULL;

	/* A counter's sample without a callchain still has its own function. */
	if (!count && event->sample && !event->type->is_tracepoint) {
		frames = &event->sample->at;
		count = 1;
	}
	for (size_t depth = 0; depth < count; depth++) {
		for (size_t i = 0; i < filler->targets.count; i++)
			KS_TRY(add_frame_value(filler, &filler->targets.items[i], event,
					       frames[depth], depth));
		KS_TRY(count_row(filler->table));
	}
	return NULL;
}

static struct ks_error *follow_task(struct ks_sql_filler *filler, const struct ks_record *event)
{
	int32_t pid = ks_record_common_pid(event);
	uintptr_t place = (uintptr_t)ks_table_find(&filler->task_places, (uint32_t)pid);
	bool is_outside = pid && !event->tid; /* of perf's PID namespace, so it is called swapper */
	const struct ks_name *kernel_name = NULL;
	struct ks_sample neutral;
	struct task *task;

	if (is_outside && !filler->kernel_names)
		KS_TRY(ks_tasks_create(filler->catalog, true, &filler->kernel_names));
	if (filler->kernel_names)
		KS_TRY(ks_tasks_follow(filler->kernel_names, event->type,
				       (struct ks_bytes){ event->payload, event->size }, pid,
				       &kernel_name));
	if (!place) {
		KS_TRY_ALLOC(KS_PUSH(
			&filler->tasks,
			(struct task){ .pid = pid, .tgid = KS_NULL_CODE, .first_ts = event->ts }));
		place = filler->tasks.count;
		KS_TRY_ALLOC(ks_table_set(&filler->task_places, (uint32_t)pid, (void *)place));
	}
	task = &filler->tasks.items[place - 1];
	/* perf no longer knows the name or the process of a thread that is ending. */
	if (event->tid >= 0 || !task->comm)
		task->comm = is_outside ? kernel_name : event->comm;
	if (event->pid >= 0 && !event->lacks_process && !is_outside &&
	    (event->pid != event->tid || task->tgid == KS_NULL_CODE))
		task->tgid = event->pid;
	filler->has_processes |=
		event->pid != event->tid || ks_record_sample(event, &neutral)->who.main_thread;
	task->last_ts = event->ts;
	task->events++;
	return NULL;
}

struct ks_error *ks_sql_filler_add(struct ks_sql_filler *filler, const struct ks_record *event)
{
	if (filler->table->kind == KS_SQL_TASKS)
		return follow_task(filler, event);
	return filler->table->kind == KS_SQL_FRAMES ? add_frames(filler, event)
						    : add_event(filler, event);
}

struct ks_error *ks_sql_filler_finish(struct ks_sql_filler *filler)
{
	filler->table->rows += filler->tasks.count;
	for (size_t row = 0; !filler->has_processes && row < filler->tasks.count; row++)
		filler->tasks.items[row].tgid = KS_NULL_CODE;
	for (size_t i = 0; i < filler->targets.count; i++) {
		struct target *target = &filler->targets.items[i];

		for (size_t row = 0; row < filler->tasks.count; row++)
			KS_TRY(add_task_value(target, &filler->tasks.items[row]));
		ks_column_finish(target->values);
	}
	return NULL;
}

struct ks_error *ks_sql_filler_create(struct ks_sql_table *table, struct ks_catalog *catalog,
				      struct ks_sql_filler **created)
{
	KS_AUTO(ks_sql_filler) *filler = calloc(1, sizeof(*filler));

	KS_TRY_ALLOC(filler && KS_RESERVE(&filler->targets, table->columns.count));
	filler->table = table;
	filler->catalog = catalog;
	for (size_t i = 0; i < table->columns.count; i++) {
		struct ks_sql_column *column = &table->columns.items[i];
		struct target target = { .column = column };

		if (!column->is_needed)
			continue;
		KS_TRY_ALLOC(column->values = ks_column_create(column->name, &column->shape));
		target.values = column->values;
		if (column->shape.kind == KS_FIELD_TEXT && column->origin != KS_SQL_FIELD)
			KS_TRY_ALLOC(target.cache = calloc(1 << CACHE_BITS, sizeof(*target.cache)));
		filler->targets.items[filler->targets.count++] = target;
	}
	*created = KS_STEAL(filler);
	return NULL;
}

void ks_sql_filler_destroy(struct ks_sql_filler *filler)
{
	for (size_t i = 0; i < filler->targets.count; i++)
		free(filler->targets.items[i].cache);
	free(filler->targets.items);
	ks_buffer_deinit(&filler->text);
	free(filler->tasks.items);
	ks_table_deinit(&filler->task_places);
	ks_tasks_destroy(filler->kernel_names);
	free(filler);
}
