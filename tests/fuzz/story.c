#include "story.h"

#include "kstrace/model/payload_builder.h"
#include "kstrace/model/type_builder.h"
#include "kstrace/stream/time_span.h"
#include "stream/spans/types.h"

#define CPUS 4
#define MAX_FIELDS 8
#define RECORDS_PER_READ 5

/* seeds.py has its size. */
struct step {
	uint8_t kind;  /* one of `events`, or one of the other records after them */
	uint8_t place; /* two bits each: the CPU, thread, context and depth of the callchain */
	uint8_t delay;
	uint8_t values[MAX_FIELDS / 2 + 1];
};

/* A field with a $ in front is text. */
static const char *const events[][2 + MAX_FIELDS] = {
	{ "sched", "sched_switch", "prev_pid", "next_pid", "prev_state", "$prev_comm", "$next_comm",
	  "prev_prio", "next_prio" },
	{ "sched", "sched_waking", "pid", "$comm", "target_cpu", "prio" },
	{ "sched", "sched_wakeup", "pid", "$comm", "target_cpu", "prio" },
	{ "sched", "sched_wakeup_new", "pid", "$comm" },
	{ "sched", "sched_process_fork", "child_pid" },
	{ "sched", "sched_process_exec", "pid", "old_pid" },
	{ "sched", "sched_process_exit", "pid" },
	{ "sched", "sched_process_free", "pid" },
	{ "task", "task_newtask", "pid", "$comm", "clone_flags" },
	{ "raw_syscalls", "sys_enter", "id" },
	{ "raw_syscalls", "sys_exit", "id", "ret" },
	{ "syscalls", "sys_enter_read", "__syscall_nr" },
	{ "syscalls", "sys_exit_read", "ret" },
	{ "irq", "irq_handler_entry", "irq", "$name" },
	{ "irq", "irq_handler_exit", "irq" },
	{ "irq_vectors", "local_timer_entry", "vector" },
	{ "irq_vectors", "local_timer_exit", "vector" },
	{ "irq", "softirq_raise", "vec" },
	{ "irq", "softirq_entry", "vec" },
	{ "irq", "softirq_exit", "vec" },
	{ "ftrace", "funcgraph_entry", "func", "depth" },
	{ "ftrace", "funcgraph_exit", "func", "depth", "calltime", "rettime" },
	{ "ftrace", "function", "ip", "parent_ip" },
	{ "ftrace", "print", "$buf", "ip" },
	{ "block", "block_rq_issue", "dev", "sector", "nr_sector", "$rwbs" },
	{ "block", "block_rq_requeue", "dev", "sector", "nr_sector", "$rwbs" },
	{ "block", "block_rq_complete", "dev", "sector", "nr_sector", "$rwbs", "error" },
	{ "lock", "contention_begin", "lock_addr", "flags" },
	{ "lock", "contention_end", "lock_addr" },
	{ "workqueue", "workqueue_queue_work", "work" },
	{ "workqueue", "workqueue_execute_start", "work", "function" },
	{ "workqueue", "workqueue_execute_end", "work", "function" },
	{ "power", "cpu_idle", "cpu_id", "state" },
	{ "power", "cpu_frequency", "cpu_id", "state" },
	{ "systrace", "zero", "flag", "$name" },
	{ "gpu", "tracing_mark_write", "trace_begin", "$trace_name" },
};

enum {
	GAP = KS_COUNT(events),
	SWITCH,
	EXIT,
	KINDS,
};

static const int64_t numbers[16] = {
	0, 1, 2, 3, 4, 8, 16, 32, 0x80, 0x100, -1, -2, INT32_MAX, UINT32_MAX, INT64_MAX, INT64_MIN,
};
static const char *const texts[16] = {
	"",	 "G|1|t|a|1", "G|",	 "C|1|a",   "H|1|t|1",	"ten",	   "B|1|a\n", "B|2|b",
	"E|1\n", "E",	      "S|1|a|1", "F|1|a|1", "S|2|a|-1", "C|1|a|5", "B|",      "\"\377\033'",
};
static const char *const block_flags[8] = { "", "R", "WS", "D", "FF", "FWS", "N", "F" };

struct story {
	struct ks_source source;
	struct ks_catalog *catalog;
	const struct step *steps;
	size_t count;
	const struct ks_event_type *types[KS_COUNT(events)];
};

struct teller {
	struct ks_reader reader;
	const struct story *story;
	const struct ks_plan *plan;
	size_t next;
	uint64_t now;
	uint64_t latest[CPUS];
	struct ks_payload_builder payload;
};

static unsigned value_of(const struct step *step, size_t index)
{
	return step->values[index / 2] >> 4 * (index % 2) & 15;
}

static const char *text_of(const struct ks_field *field, unsigned value)
{
	return strcmp(field->name, "rwbs") == 0 ? block_flags[value % KS_COUNT(block_flags)]
						: texts[value];
}

static struct ks_error *add_event(struct teller *self, const struct step *step,
				  struct ks_record record, struct ks_batch *batch)
{
	static const uint8_t contexts[] = { 0, 0x08, 0x10, 0x48 };
	const struct ks_event_type *type = self->story->types[step->kind % KINDS];
	uint8_t want = self->plan->wants[type->index];
	size_t depth = want & KS_WANT_CALLCHAIN ? step->place >> 6 : 0;
	struct ks_callchain *chain;

	if (!want)
		return NULL;
	ks_payload_begin(&self->payload, type, record.tid);
	ks_payload_set_integer(&self->payload, &type->common_fields[1],
			       contexts[step->place >> 4 & 3]);
	for (size_t i = 0; i < type->field_count; i++) {
		if (type->fields[i].kind == KS_FIELD_TEXT)
			ks_payload_set_string(&self->payload, &type->fields[i],
					      text_of(&type->fields[i], value_of(step, i)));
		else
			ks_payload_set_integer(&self->payload, &type->fields[i],
					       (uint64_t)numbers[value_of(step, i)]);
	}
	KS_TRY(ks_payload_finish(&self->payload, &batch->arena, &record));
	if (depth) {
		KS_TRY_ALLOC(record.callchain = chain = ks_callchain_create(&batch->arena, depth));
		for (; chain->depth < KS_MIN(depth, self->plan->max_stack); chain->depth++)
			chain->frames[chain->depth] =
				(struct ks_frame){ .ip = chain->depth +
							 value_of(step, MAX_FIELDS) };
	}
	*ks_batch_add(batch) = record;
	return NULL;
}

static struct ks_error *add_other(const struct teller *self, const struct step *step,
				  struct ks_record record, struct ks_batch *batch)
{
	const struct ks_switch task_switch = {
		.size = sizeof(task_switch),
		.other_pid = -1,
		.other_tid = -1,
		.is_out = value_of(step, 0) & 1,
		.is_preempted = (value_of(step, 0) & 3) == 3,
	};

	record.kind = step->kind % KINDS == SWITCH ? KS_RECORD_SWITCH : KS_RECORD_EXIT;
	record.task_switch = record.kind == KS_RECORD_SWITCH ? &task_switch : NULL;
	return self->plan->other_kinds & KS_RECORD_BIT(record.kind)
		       ? ks_batch_add_copy(batch, &record)
		       : NULL;
}

static struct ks_error *tell(struct teller *self, const struct step *step, struct ks_batch *batch)
{
	uint64_t delay = step->delay < 250 ? step->delay : 1ULL << (63 - 8 * (255 - step->delay));
	struct ks_record record = { .key = self->next, .cpu = step->place % CPUS };
	uint64_t since = self->latest[record.cpu];

	self->now += KS_MIN(delay, UINT64_MAX - self->now);
	self->latest[record.cpu] = record.ts = self->now;
	record.pid = record.tid = step->place / CPUS % FUZZ_STORY_THREADS;
	KS_TRY_ALLOC(record.comm = ks_names_intern(&self->story->catalog->names, "ten",
						   (size_t)record.tid));
	if (step->kind % KINDS == GAP)
		return ks_batch_add_gap(batch, &record, (int64_t)value_of(step, 0) - 1, since);
	return step->kind % KINDS < GAP ? add_event(self, step, record, batch)
					: add_other(self, step, record, batch);
}

static struct ks_error *read_steps(struct ks_reader *reader, struct ks_batch *batch, bool *ended)
{
	struct teller *self = KS_CONTAINER_OF(reader, struct teller, reader);

	for (; batch->count < RECORDS_PER_READ && self->next < self->story->count; self->next++)
		KS_TRY(tell(self, &self->story->steps[self->next], batch));
	*ended = self->next == self->story->count;
	return NULL;
}

static void destroy_teller(struct ks_reader *reader)
{
	struct teller *self = KS_CONTAINER_OF(reader, struct teller, reader);

	ks_payload_builder_deinit(&self->payload);
	free(self);
}

static struct ks_error *start(struct ks_source *source, const struct ks_plan *plan,
			      struct ks_reader **reader)
{
	struct teller *self = malloc(sizeof(*self));

	KS_TRY_ALLOC(self);
	*self = (struct teller){ .reader = { .read = read_steps, .destroy = destroy_teller },
				 .story = KS_CONTAINER_OF(source, struct story, source),
				 .plan = plan,
				 .now = 1000 };
	*reader = &self->reader;
	return NULL;
}

static void destroy_story(struct ks_source *source)
{
	free(KS_CONTAINER_OF(source, struct story, source));
}

static struct ks_error *add_type(struct story *story, const struct ks_input *input, size_t kind)
{
	struct ks_field_description fields[MAX_FIELDS];
	struct ks_type_description description = { input, events[kind][0], events[kind][1],
						   .fields = fields };

	for (const char *const *name = events[kind] + 2; *name; name++)
		fields[description.field_count++] =
			**name == '$' ? (struct ks_field_description){ *name + 1, KS_CHAR,
								       KS_DYNAMIC_LENGTH }
				      : (struct ks_field_description){ *name, KS_S64, 0 };
	return ks_build_event_type(story->catalog, &description, &story->types[kind]);
}

/* Only the events that occur are described, which decides how some spans are paired. */
static struct ks_error *describe(struct story *story)
{
	const struct ks_instance *instance;
	struct ks_input *input;

	KS_TRY(ks_catalog_add_input(story->catalog, "story", &input));
	input->format = "story";
	input->architecture = "x86_64";
	input->long_size = 8;
	input->cpus = CPUS;
	input->clock_is_time = true;
	input->big_endian = KS_HOST_IS_BIG_ENDIAN;
	KS_TRY(ks_catalog_add_instance(story->catalog, input, "", &instance));
	for (size_t i = 0; i < story->count; i++) {
		size_t kind = story->steps[i].kind % KINDS;

		if (kind < GAP && !story->types[kind])
			KS_TRY(add_type(story, input, kind));
	}
	return ks_span_types_add(story->catalog, input);
}

struct ks_error *fuzz_open_story(struct ks_bytes bytes, const struct ks_trace_options *given,
				 struct ks_trace **trace)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	struct ks_trace_options options = *given;
	struct story *story;

	KS_TRY(ks_trace_create(trace));
	KS_TRY_ALLOC(story = malloc(sizeof(*story)));
	*story = (struct story){ .source = { .start = start, .destroy = destroy_story },
				 .catalog = &(*trace)->catalog,
				 .steps = (const struct step *)bytes.data,
				 .count = bytes.size / sizeof(struct step) };
	KS_TRY(ks_trace_add_source(*trace, &story->source));
	KS_TRY(describe(story));
	ks_catalog_seal(story->catalog);
	KS_TRY(ks_trace_resolve_percent(*trace, &options, &arena));
	return ks_trace_select(*trace, &options);
}
