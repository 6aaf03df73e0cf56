#include "stream/task_ids.h"

static bool is_text(const struct ks_input *input)
{
	return strcmp(input->format, "text") == 0;
}

/* The field that has the kernel's id of the event's own thread, if a recorder may give another. */
static const struct ks_field *find_kernel_tid(const struct ks_event_type *type)
{
	if (type->is_span)
		return NULL;
	if (strcmp(type->input->format, "perf.data") == 0)
		return type->common_pid;
	/* perf prints neither common_pid nor the flags. */
	if (is_text(type->input) && type->input->flags == KS_FLAGS_NONE &&
	    strcmp(type->full_name, "sched:sched_switch") == 0)
		return ks_event_type_field_of_kind(type, "prev_pid", KS_FIELD_INTEGER);
	return NULL;
}

struct ks_error *ks_task_id_check_init(struct ks_task_id_check *check, struct ks_trace *trace,
				       const uint8_t *wants, bool needs_processes)
{
	const struct ks_type_list *types = &trace->catalog.types;

	check->trace = trace;
	for (size_t i = 0; i < trace->sources.count; i++)
		check->needs_processes |=
			needs_processes && !trace->sources.items[i]->lacks_processes;
	KS_TRY_ALLOC(check->kernel_tids = calloc(types->limit + 1, sizeof(void *)));
	for (size_t i = 0; i < types->count; i++)
		if (wants[i] && (check->kernel_tids[i] = find_kernel_tid(types->items[i])))
			check->witness_count++;
	return NULL;
}

void ks_task_id_check_deinit(struct ks_task_id_check *check)
{
	free((void *)check->kernel_tids);
}

static void report_namespace(struct ks_trace *trace, const struct ks_input *input)
{
	if (is_text(input)) {
		ks_notes_add(&trace->catalog.notes, KS_NOTE_WARNING,
			     "%s seems to be from a PID namespace: its task column has other ids "
			     "than fields such as prev_pid, so threads may be confused; use the "
			     "perf.data instead",
			     input->path);
		return;
	}
	trace->sources.items[input->index]->is_in_pid_namespace = true;
	ks_notes_add(&trace->catalog.notes, KS_NOTE_WARNING,
		     "%s was recorded in a PID namespace: --pid, --tid and samples have its ids, "
		     "and call every task outside it swapper, 0. Tracepoints' fields have the "
		     "kernel's ids; select by those with --filter 'common_pid == N'",
		     input->path);
}

/* The idle task has one id everywhere, and perf has none for a thread that is ending. */
static void check_namespace(struct ks_task_id_check *check, const struct ks_record *event)
{
	const struct ks_type_list *types = &check->trace->catalog.types;
	const struct ks_field *field = check->kernel_tids[event->type->index];
	int32_t kernel_tid = field ? (int32_t)ks_field_integer(field, event->payload) : 0;

	if (kernel_tid <= 0 || event->tid < 0)
		return;
	if (kernel_tid != event->tid)
		report_namespace(check->trace, event->type->input);
	for (size_t i = 0; i < types->count; i++) {
		if (!check->kernel_tids[i] || types->items[i]->input != event->type->input)
			continue;
		check->kernel_tids[i] = NULL;
		check->witness_count--;
	}
}

static void report_unknown_process(struct ks_task_id_check *check, const struct ks_input *input)
{
	/* Such an input has had its warning. */
	if (check->trace->sources.items[input->index]->lacks_processes)
		return;
	check->needs_processes = false;
	ks_notes_add(&check->trace->catalog.notes, KS_NOTE_WARNING,
		     "%s does not tell the process of some threads, so --pid selects those only by "
		     "their own ids; the SQL table tasks lists them with no tgid",
		     input->path);
}

void ks_task_id_check_run(struct ks_task_id_check *check, const struct ks_batch *batch)
{
	const struct ks_record *end = batch->records + batch->count;

	for (const struct ks_record *at = batch->records; check->witness_count && at < end; at++)
		if (at->kind == KS_RECORD_EVENT)
			check_namespace(check, at);
	for (const struct ks_record *at = batch->records; check->needs_processes && at < end; at++)
		if (at->lacks_process && at->kind == KS_RECORD_EVENT)
			report_unknown_process(check, at->type->input);
}
