#include <strings.h>
#include <unistd.h>

#include "kstrace/base/file.h"
#include "kstrace/sink/heartbeat.h"
#include "sink/text/layout.h"

#define WRITE_SIZE (128 << 10)

static const struct ks_text_layout *const layouts[] = {
	&ks_kstrace_layout,
	&ks_perf_layout,
	&ks_trace_cmd_layout,
	&ks_kernel_layout,
};

struct ks_error *ks_text_layout_find(const char *name, const struct ks_text_layout **layout)
{
	KS_AUTOBUFFER names = { 0 };

	for (size_t i = 0; i < KS_COUNT(layouts); i++) {
		*layout = layouts[i];
		if (strcasecmp(name, layouts[i]->name) == 0)
			return NULL;
		if (i)
			ks_buffer_puts(&names, i + 1 < KS_COUNT(layouts) ? ", " : " or ");
		ks_buffer_puts(&names, layouts[i]->name);
	}
	return ks_error_usage("--format takes %s, not '%s'", ks_buffer_string(&names), name);
}

static const struct ks_text_layout *layout_of(const struct ks_text_sink *sink)
{
	return sink->options->layout ? sink->options->layout : &ks_kstrace_layout;
}

static void sink_deinit(struct ks_text_sink *sink)
{
	if (sink->state && layout_of(sink)->deinit)
		layout_of(sink)->deinit(sink->state);
	ks_printer_destroy(sink->printer);
	free(sink->wants);
	ks_buffer_deinit(&sink->out);
	ks_buffer_deinit(&sink->escaped);
	ks_arena_deinit(&sink->arena);
}

static struct ks_error *flush(struct ks_text_sink *sink)
{
	struct ks_buffer *text = &sink->out;
	size_t size;

	KS_TRY(ks_buffer_check(text));
	KS_TRY(ks_notes_check_memory(&sink->trace->catalog.notes));
	if (sink->escapes) {
		ks_text_append(&sink->escaped, text->data, text->size, KS_TEXT_LINES);
		text->size = 0;
		text = &sink->escaped;
		KS_TRY(ks_buffer_check(text));
	}
	size = text->size;
	text->size = 0;
	return ks_error_wrap(ks_file_write(sink->fd, text->data, size), "standard output");
}

static struct ks_error *print_batch(void *context, const struct ks_batch *batch)
{
	struct ks_text_sink *sink = context;
	const struct ks_text_layout *layout = layout_of(sink);

	for (size_t i = 0; i < batch->count; i++) {
		ks_batch_prefetch(batch, i);
		KS_TRY(layout->append(sink, &batch->records[i]));
		if (sink->out.size >= WRITE_SIZE)
			KS_TRY(flush(sink));
	}
	/* Flush now: in a live trace, the next batch may take long to arrive. */
	return flush(sink);
}

/* Passes on only the progress, so that the caller does not count lost events twice. */
struct progress_observer {
	struct ks_observer observer;
	struct ks_heartbeat caller;
};

static struct ks_error *observe_progress(struct ks_observer *observer, const struct ks_batch *batch)
{
	struct progress_observer *self =
		KS_CONTAINER_OF(observer, struct progress_observer, observer);

	if (batch)
		return ks_heartbeat_send(&self->caller, batch->progress);
	return self->caller.observer->observe(self->caller.observer, NULL);
}

static struct ks_error *begin(struct ks_text_sink *sink, struct ks_observer *caller)
{
	struct progress_observer progress = { { observe_progress }, { .observer = caller } };
	struct ks_error *error;

	sink->observer = caller ? &progress.observer : NULL;
	error = layout_of(sink)->begin(sink);
	sink->observer = NULL;
	ks_heartbeat_deinit(&progress.caller);
	return error;
}

struct ks_error *ks_print_trace(struct ks_trace *trace, const struct ks_text_options *options,
				int fd, struct ks_observer *observer)
{
	KS_CLEANUP(sink_deinit)
	struct ks_text_sink sink = { .trace = trace, .options = options, .fd = fd };
	const struct ks_text_layout *layout = layout_of(&sink);

	sink.escapes = !layout->escapes_itself && isatty(fd);
	sink.wants = ks_wants_create(&trace->catalog, KS_WANT_EVENTS | KS_WANT_CALLCHAIN);
	sink.plan.wants = sink.wants;
	sink.state = ks_arena_zalloc(&sink.arena, layout->state_size);
	KS_TRY_ALLOC(sink.wants && sink.state);
	KS_TRY(ks_printer_create(&trace->catalog, &sink.printer));
	if (layout->begin)
		KS_TRY(begin(&sink, observer));
	if (!sink.skips_records)
		KS_TRY(ks_stream_run(trace, &sink.plan, print_batch, &sink, observer));
	if (layout->end)
		KS_TRY(layout->end(&sink));
	return flush(&sink);
}
