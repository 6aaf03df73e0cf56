#include "kstrace/sink/pprof.h"

#include <fcntl.h>
#include <zlib.h>

#include "kstrace/base/protobuf.h"
#include "kstrace/sink/heartbeat.h"
#include "kstrace/stream/criteria.h"
#include "sink/pprof/tables.h"

#define BLOCK_SIZE (64 << 10)

/* The fields of these messages. */
enum {
	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT,
	LABEL_NUMBER
};

struct writer {
	struct ks_pprof_tables tables;
	struct ks_buffer message;
	/* The first value of a sample is its count. Then each event has one, for its periods. */
	struct ks_names events;
	gzFile file;
};

static void writer_deinit(struct writer *self)
{
	ks_pprof_tables_deinit(&self->tables);
	ks_buffer_deinit(&self->message);
	ks_names_deinit(&self->events);
	if (self->file)
		gzclose(self->file);
}

static void finish_message(struct writer *self, enum ks_pprof_field field)
{
	self->tables.out.failed |= self->message.failed;
	ks_protobuf_bytes(&self->tables.out, field, self->message.data, self->message.size);
	self->message.size = 0;
}

static void add_sample_type(struct writer *self, const char *name, const char *unit)
{
	ks_protobuf_integer(&self->message, VALUE_TYPE_NAME, ks_pprof_string(&self->tables, name));
	ks_protobuf_integer(&self->message, VALUE_TYPE_UNIT, ks_pprof_string(&self->tables, unit));
	finish_message(self, KS_PPROF_SAMPLE_TYPE);
}

static const struct ks_name *find_event(struct writer *self, const struct ks_stack *stack)
{
	return ks_names_intern_unshared(&self->events, stack->type->full_name,
					strlen(stack->type->full_name));
}

/* pprof shows the first counter at the start, or else the first tracepoint. */
static struct ks_error *add_sample_types(struct writer *self, const struct ks_stacks *stacks)
{
	const struct ks_event_type *shown = stacks->sums.items[0].stack->type;

	add_sample_type(self, "samples", "count");
	for (size_t i = 0; i < stacks->sums.count; i++) {
		const struct ks_stack *stack = stacks->sums.items[i].stack;
		size_t count = self->events.by_hash.count;
		const struct ks_name *event = find_event(self, stack);

		KS_TRY_ALLOC(event);
		if (event->index == count)
			add_sample_type(self, event->text,
					ks_period_is_time(event->text) ? "nanoseconds" : "count");
		if (stack->type->is_tracepoint == shown->is_tracepoint
			    ? stack->type->index < shown->index
			    : shown->is_tracepoint)
			shown = stack->type;
	}
	ks_protobuf_integer(&self->tables.out, KS_PPROF_DEFAULT_SAMPLE_TYPE,
			    ks_pprof_string(&self->tables, shown->full_name));
	return NULL;
}

static void add_locations(struct writer *self, const struct ks_stack *stack)
{
	const struct ks_stack_frame *const *frames = self->tables.stacks->frames.items;
	size_t start = ks_protobuf_begin(&self->message, SAMPLE_LOCATIONS);

	for (size_t end = stack->depth, real; end; end = real) {
		real = end - 1;
		while (real && frames[stack->frames[real]]->is_inlined &&
		       frames[stack->frames[real - 1]]->ip == frames[stack->frames[real]]->ip)
			real--;
		/* The callchain may lack the sample's own function, as when it has only user
		 * frames. */
		if (end == stack->depth && frames[stack->sampled]->ip &&
		    frames[stack->sampled]->symbol != frames[stack->frames[real]]->symbol)
			ks_protobuf_varint(&self->message,
					   ks_pprof_location(&self->tables, &stack->sampled, 1));
		ks_protobuf_varint(
			&self->message,
			ks_pprof_location(&self->tables, &stack->frames[real], end - real));
	}
	ks_protobuf_end(&self->message, start);
}

static void add_label(struct writer *self, const char *key, unsigned field, uint64_t value)
{
	size_t start = ks_protobuf_begin(&self->message, SAMPLE_LABEL);

	ks_protobuf_integer(&self->message, LABEL_KEY, ks_pprof_string(&self->tables, key));
	ks_protobuf_integer(&self->message, field, value);
	ks_protobuf_end(&self->message, start);
}

static void add_sample(struct writer *self, const struct ks_stack_sum *sum)
{
	const struct ks_stack *stack = sum->stack;
	uint32_t event = find_event(self, stack)->index;
	size_t start;

	add_locations(self, stack);
	start = ks_protobuf_begin(&self->message, SAMPLE_VALUES);
	ks_protobuf_varint(&self->message, sum->count);
	for (size_t i = 0; i < self->events.by_hash.count; i++)
		ks_protobuf_varint(&self->message, i == event ? sum->period : 0);
	ks_protobuf_end(&self->message, start);
	add_label(self, "comm", LABEL_TEXT, ks_pprof_string(&self->tables, stack->comm->text));
	add_label(self, "pid", LABEL_NUMBER, (uint64_t)(int64_t)stack->pid);
	add_label(self, "tid", LABEL_NUMBER, (uint64_t)(int64_t)stack->tid);
	finish_message(self, KS_PPROF_SAMPLE);
}

static struct ks_error *check_zlib(int status)
{
	if (status == Z_OK)
		return NULL;
	return status == Z_ERRNO ? ks_error_system("cannot write") : ks_error_memory();
}

static struct ks_error *flush(struct writer *self)
{
	struct ks_buffer *out = &self->tables.out;
	int status = Z_OK;

	KS_TRY(ks_buffer_check(out));
	if (gzfwrite(out->data, 1, out->size, self->file) != out->size)
		gzerror(self->file, &status);
	out->size = 0;
	return check_zlib(status);
}

static struct ks_error *write_stacks(const struct ks_stacks *stacks, int fd,
				     struct ks_observer *observer)
{
	KS_AUTOHEARTBEAT heartbeat = { .observer = observer };
	KS_CLEANUP(writer_deinit) struct writer writer = { 0 };
	KS_AUTOCLOSE int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);

	ks_pprof_tables_init(&writer.tables, stacks);
	ks_names_init(&writer.events);
	if (copy < 0)
		return ks_error_system("cannot write");
	KS_TRY_ALLOC(writer.file = gzdopen(copy, "wb1"));
	copy = -1;
	KS_TRY(add_sample_types(&writer, stacks));
	ks_pprof_add_main_mapping(&writer.tables);
	for (size_t i = 0; i < stacks->sums.count; i++) {
		add_sample(&writer, &stacks->sums.items[i]);
		if (writer.tables.out.size < BLOCK_SIZE)
			continue;
		KS_TRY(flush(&writer));
		KS_TRY(ks_heartbeat_send(&heartbeat, (double)i / (double)stacks->sums.count));
	}
	KS_TRY(flush(&writer));
	return check_zlib(gzclose(KS_STEAL(writer.file)));
}

static struct ks_error *explain_lack(const struct ks_trace *trace)
{
	KS_AUTOBUFFER given = { 0 };

	for (enum ks_criterion criterion = 0; criterion < KS_CRITERIA; criterion++)
		if (ks_filter_has(trace->filter, criterion))
			ks_buffer_printf(&given, "%s%s", given.size ? " and " : "",
					 ks_criterion_option(criterion));
	if (given.size)
		return ks_error_input(
			"found no samples or callchains among the events selected by %s",
			ks_buffer_string(&given));
	if (!trace->max_stack)
		return ks_error_input(
			"found no samples, and -G or --max-stack 0 leaves out callchains");
	return ks_error_input("found no samples or callchains; to record them: "
			      "`perf record -g -- COMMAND`");
}

struct ks_error *ks_write_pprof(struct ks_trace *trace, int fd, struct ks_observer *observer)
{
	struct ks_stream_options options = { .want_of_all = KS_WANT_EVERYTHING,
					     .needs_source_lines = true };
	unsigned keys = KS_STACKS_BY_COMM | KS_STACKS_BY_PID | KS_STACKS_BY_TID |
			KS_STACKS_BY_SAMPLED | KS_STACKS_BY_LINE | KS_STACKS_BY_ADDRESS;
	KS_AUTO(ks_stacks) *stacks = NULL;

	if (trace->frames.inlining == KS_INLINE_UNWOUND)
		trace->frames.inlining = KS_INLINE_ALL;
	KS_TRY(ks_stacks_create(
		(struct ks_stacks_options){ .keys = keys, .tracepoints_need_callchains = true },
		&stacks));
	KS_TRY(ks_stream_run(trace, &options, ks_stacks_add_batch, stacks, observer));
	KS_TRY(ks_notes_check_memory(&trace->catalog.notes));
	return stacks->sums.count ? write_stacks(stacks, fd, observer) : explain_lack(trace);
}
