#include "source/perfdata/survey.h"

#include "kstrace/base/thread.h"
#include "source/perfdata/recording.h"

#define LEAST_FILE (4 << 20)
#define LEAST_STRETCH (16 << 10)
#define SHARED_STRETCHES 8192 /* which cover from 128 MiB to 2 GiB */
#define OWN_STRETCHES 2048
#define SERIES_PER_STRETCH 8 /* on average; with more, the list is full sooner */
#define MAX_TASKS (1 << 16)
#define MAX_WASTE (16 << 20) /* by so much the bytes outside stretches may exceed those inside */
#define RECENT_TASK_BITS 9
#define SHORTCUTS 256
#define PREFETCH_DISTANCE 1024 /* also exceeds the offsets of a sample's fixed fields */

struct task_time {
	uint64_t task;
	uint64_t time; /* 0 in a free slot */
};

struct event_state {
	struct ks_perf_series *series;	  /* in the growing stretch, or NULL */
	struct ks_table earliest_by_task; /* times */
	struct task_time recent[1 << RECENT_TASK_BITS];
};

/* From the id in a sample to all that is needed to read it. */
struct shortcut {
	uint64_t id;
	struct event_state *event; /* NULL in a free slot */
	struct ks_perf_offsets offsets;
};

struct ks_perf_survey {
	const struct ks_perf_recording *recording;
	uint64_t start;
	size_t limit; /* of stretches */
	struct ks_perf_stretch *stretches;
	struct ks_perf_series *series;

	pthread_t thread;
	pid_t process; /* a forked child has no thread */
	atomic_bool must_stop;
	atomic_size_t count;	  /* so many stretches are finished, and never change */
	_Atomic uint64_t full_at; /* the position where it ran out of room, or 0 */

	/* The thread's own. */
	struct ks_perf_selection selection;
	struct ks_perf_read_buffer input;
	struct event_state *events; /* by attr index */
	struct shortcut shortcuts[SHORTCUTS];
	struct ks_arena times;
	size_t task_count;
	size_t series_count;
	uint64_t bytes_covered;
};

static inline struct task_time *recent_slot(struct event_state *event, uint64_t task)
{
	return &event->recent[task * 0x9e3779b97f4a7c15ULL >> (64 - RECENT_TASK_BITS)];
}

static bool is_earliest(struct ks_perf_survey *survey, struct event_state *event, uint64_t task,
			uint64_t time)
{
	uint64_t *earliest = ks_table_find(&event->earliest_by_task, task);

	if (earliest && *earliest <= time)
		return false;
	if (earliest)
		*earliest = time;
	else if (survey->task_count < MAX_TASKS &&
		 (earliest = ks_arena_copy(&survey->times, &time, sizeof(time))))
		survey->task_count += ks_table_set(&event->earliest_by_task, task, earliest);
	return true;
}

/* The sample at `offset` in the window. False for any other record, and for a part of one. */
KS_ALWAYS_INLINE bool examine(const struct ks_perf_selection *selection, struct ks_bytes window,
			      size_t offset, struct ks_perf_entry *sample)
{
	struct record_header header;

	if (window.size - offset < RECORD_HEADER_SIZE)
		return false;
	header = record_header_at(window.data + offset, selection->swap);
	return header.type == RECORD_SAMPLE && header.size <= window.size - offset &&
	       header.size % 8 == 0 &&
	       ks_perf_examine_sample(selection, window.data + offset, header.size, sample) ==
		       KS_PERF_KEEP;
}

/*
 * Passes the samples from `offset` on that only make their series longer, as nearly all do.
 * `last_time` is that of the last one passed.
 */
static size_t pass_plain_samples(const struct ks_perf_survey *survey, size_t offset, int32_t cpu,
				 uint64_t *last_time)
{
	const struct ks_bytes window = survey->input.window;
	const size_t id_offset = survey->selection.sample_id_offset;
	uint64_t time = *last_time;

	while (window.size - offset >= PREFETCH_DISTANCE) {
		const uint8_t *record = window.data + offset;
		struct record_header header = record_header_at(record, false);
		uint64_t id = id_offset ? ks_load64(record + id_offset, false) : 0;
		const struct shortcut *known = &survey->shortcuts[id % SHORTCUTS];
		uint64_t own_time = ks_load64(record + known->offsets.time, false);
		uint64_t task = ks_load64(record + known->offsets.task, false);
		const struct task_time *recent;

		__builtin_prefetch(record + PREFETCH_DISTANCE - 1);
		if (header.type != RECORD_SAMPLE || header.size % 8 ||
		    header.size > window.size - offset || header.size < known->offsets.size ||
		    known->id != id || !known->event || !known->event->series || own_time < time ||
		    (int32_t)ks_load32(record + known->offsets.cpu, false) != cpu)
			break;
		recent = recent_slot(known->event, task);
		if (recent->task != task || recent->time - 1 >= own_time)
			break;
		known->event->series->last.position = survey->input.position + offset;
		time = own_time;
		offset += header.size;
	}
	*last_time = time;
	return offset;
}

static void add_shortcut(struct ks_perf_survey *survey, const struct ks_perf_attr *attr,
			 const uint8_t *record)
{
	const struct ks_perf_offsets *offsets = &attr->in_sample;
	size_t id_offset = survey->selection.sample_id_offset;
	uint64_t id = id_offset ? ks_load64(record + id_offset, false) : 0;

	if (!survey->selection.swap && offsets->time && offsets->cpu && offsets->task &&
	    offsets->size >= id_offset + 8)
		survey->shortcuts[id % SHORTCUTS] =
			(struct shortcut){ id, &survey->events[attr->index], *offsets };
}

/* Until it is finished, a series has only the position of its last sample. */
static size_t grow_stretch(struct ks_perf_survey *survey, struct ks_perf_stretch *stretch,
			   struct ks_perf_entry sample)
{
	const struct ks_perf_selection selection = survey->selection;
	const struct ks_bytes window = survey->input.window;
	const int32_t cpu = sample.cpu;
	size_t offset = 0;
	uint64_t time;

	do {
		struct event_state *event = &survey->events[sample.attr->index];
		uint8_t place = sample.attr->in_sample.task;
		uint64_t task = place ? ks_load64(window.data + offset + place, false) : 0;
		struct task_time *recent = recent_slot(event, task);

		time = sample.time;
		if (KS_UNLIKELY(recent->task != task || recent->time - 1 >= time)) {
			*recent = (struct task_time){ task, time };
			stretch->has_new_task |= is_earliest(survey, event, task, time);
		}
		if (KS_UNLIKELY(!event->series)) {
			event->series =
				&survey->series[survey->series_count + stretch->series_count++];
			examine(&selection, window, offset, &event->series->first);
			event->series->first.position = stretch->start + offset;
		}
		event->series->last.position = stretch->start + offset;
		add_shortcut(survey, sample.attr, window.data + offset);
		offset = pass_plain_samples(survey, offset + sample.size, cpu, &time);
	} while (examine(&selection, window, offset, &sample) && sample.time >= time &&
		 sample.cpu == cpu);
	return offset;
}

/* Returns its size. */
static size_t take_stretch(struct ks_perf_survey *survey, struct ks_perf_entry first)
{
	struct ks_perf_stretch *stretch = &survey->stretches[survey->count];
	struct ks_perf_series *series = &survey->series[survey->series_count];
	size_t size;

	*stretch = (struct ks_perf_stretch){ .start = survey->input.position, .series = series };
	size = grow_stretch(survey, stretch, first);
	stretch->end = stretch->start + size;
	for (size_t i = 0; i < stretch->series_count; i++) {
		examine(&survey->selection, survey->input.window,
			series[i].last.position - stretch->start, &series[i].last);
		survey->events[series[i].first.attr->index].series = NULL;
	}
	if (size >= LEAST_STRETCH && first.time) {
		survey->bytes_covered += size;
		survey->series_count += stretch->series_count;
		survey->count++;
	}
	return size;
}

static bool has_room(const struct ks_perf_survey *survey)
{
	return survey->count < survey->limit &&
	       survey->series_count <= SERIES_PER_STRETCH * survey->limit;
}

/* False at damage, and at records that are not followed by the next one or hold others. */
static bool can_pass(struct record_header header)
{
	return header.size >= RECORD_HEADER_SIZE && header.type && header.type != RECORD_SAMPLE &&
	       header.type != RECORD_COMPRESSED && header.type != RECORD_COMPRESSED2 &&
	       header.type != RECORD_AUXTRACE && header.type != RECORD_TRACING_DATA;
}

/* Goes through the window's whole records. False if the survey ends here. */
static bool walk(struct ks_perf_survey *survey)
{
	struct ks_perf_read_buffer *input = &survey->input;

	while (input->window.size >= RECORD_HEADER_SIZE && has_room(survey)) {
		struct record_header header =
			record_header_at(input->window.data, survey->selection.swap);
		struct ks_perf_entry sample;

		if (header.size > input->window.size)
			break;
		if (examine(&survey->selection, input->window, 0, &sample))
			ks_perf_read_buffer_consume(input, take_stretch(survey, sample));
		else if (can_pass(header))
			ks_perf_read_buffer_consume(input, header.size);
		else
			return false;
	}
	return has_room(survey) &&
	       input->position - survey->start < 2 * survey->bytes_covered + MAX_WASTE;
}

static void release_working_memory(struct ks_perf_survey *survey)
{
	for (size_t i = 0; survey->events && i < survey->selection.attrs->list.count; i++)
		ks_table_deinit(&survey->events[i].earliest_by_task);
	free(survey->events);
	free(survey->selection.wants_samples);
	ks_arena_deinit(&survey->times);
	ks_perf_read_buffer_deinit(&survey->input);
}

/* What goes wrong here, the scanner will meet and report. */
static void *run(void *argument)
{
	struct ks_perf_survey *survey = argument;

	while (!survey->must_stop && !survey->input.has_ended) {
		KS_AUTO(ks_error) *error = ks_perf_read_buffer_fill(&survey->input, 0);

		if (error || !walk(survey))
			break;
	}
	if (!has_room(survey))
		survey->full_at = survey->input.position;
	release_working_memory(survey);
	return NULL;
}

static struct ks_error *start_thread(struct ks_perf_survey *survey)
{
	const struct ks_perf_recording *recording = survey->recording;
	size_t count = recording->attrs.list.count;

	KS_TRY(ks_perf_selection_init(&survey->selection, &recording->attrs, recording->swap));
	memset(survey->selection.wants_samples, KS_WANT_EVENTS, count);
	KS_TRY_ALLOC(survey->events = calloc(count, sizeof(*survey->events)));
	KS_TRY_ALLOC(survey->stretches = malloc(survey->limit * sizeof(*survey->stretches)));
	/* The last stretch may have a series of every event. */
	KS_TRY_ALLOC(survey->series = malloc((SERIES_PER_STRETCH * survey->limit + count) *
					     sizeof(*survey->series)));
	KS_TRY(ks_perf_read_buffer_init(&survey->input, recording->fd, false, survey->start,
					recording->data_end, (struct ks_bytes){ 0 }));
	survey->process = getpid();
	return ks_thread_start(&survey->thread, run, survey);
}

static struct ks_perf_survey *start_at(const struct ks_perf_recording *recording, uint64_t position,
				       size_t limit)
{
	KS_AUTO(ks_error) *error = NULL;
	struct ks_perf_survey *survey;

	if (recording->data_end - position < LEAST_FILE || !(survey = calloc(1, sizeof(*survey))))
		return NULL;
	survey->recording = recording;
	survey->start = position;
	survey->limit = limit;
	if (!(error = start_thread(survey)))
		return survey;
	release_working_memory(survey);
	free(survey->stretches);
	free(survey->series);
	free(survey);
	return NULL;
}

struct ks_perf_survey *ks_perf_survey_start(const struct ks_perf_recording *recording)
{
	if (recording->is_pipe || recording->files.list.count > 1)
		return NULL;
	return start_at(recording, recording->data_start, SHARED_STRETCHES);
}

void ks_perf_survey_destroy(struct ks_perf_survey *survey)
{
	if (!survey)
		return;
	survey->must_stop = true;
	if (survey->process == getpid())
		pthread_join(survey->thread, NULL);
	free(survey->stretches);
	free(survey->series);
	free(survey);
}

void ks_perf_survey_cursor_deinit(struct ks_perf_survey_cursor *cursor)
{
	ks_perf_survey_destroy(cursor->own);
	ks_perf_survey_destroy(cursor->next);
}

const struct ks_perf_stretch *ks_perf_survey_find(struct ks_perf_survey_cursor *cursor,
						  uint64_t position)
{
	while (cursor->survey) {
		const struct ks_perf_survey *survey = cursor->survey;
		uint64_t full_at = survey->full_at; /* first, so that `count` is then final */
		size_t count = survey->count;

		while (cursor->index < count && survey->stretches[cursor->index].start < position)
			cursor->index++;
		/* Not sooner, because the pass may end long before. */
		if (full_at && !cursor->has_started_next &&
		    count - cursor->index <= OWN_STRETCHES) {
			cursor->has_started_next = true;
			cursor->next = start_at(survey->recording, KS_MAX(full_at, position),
						OWN_STRETCHES);
		}
		if (cursor->index < count)
			return &survey->stretches[cursor->index];
		if (!full_at)
			break;
		ks_perf_survey_destroy(cursor->own);
		*cursor = (struct ks_perf_survey_cursor){ .survey = cursor->next,
							  .own = cursor->next };
	}
	return NULL;
}
