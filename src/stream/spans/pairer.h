/* What each kind of span builds on. A pairer makes one kind of span from one recording's events. */
#pragma once

#include "kstrace/model/type_builder.h"
#include "kstrace/stream/spans/verdict.h"
#include "stream/spans/doubts.h"
#include "stream/spans/output.h"

#define KS_MAX_OPEN_SPANS (1 << 20)
#define KS_INGREDIENT_FIELDS 7
#define KS_UNKNOWN_DELAY (-1)

struct ks_pairer;

/* A record of an ingredient, with the fields that the ingredient names. */
struct ks_span_event {
	const struct ks_record *record;
	const struct ks_field *const *fields;
};

typedef struct ks_error *ks_span_follower(struct ks_pairer *pairer, struct ks_span_event event);

enum ks_ingredient_trait {
	KS_LENDS_CALLCHAIN = 1 << 0, /* to the span that it begins */
	KS_READS_CALLCHAIN = 1 << 1, /* for a field, so also if the sink wants none */
	KS_IS_ALTERNATIVE = 1 << 2,  /* to an earlier one, so live mode need not enable it */
	KS_READS_CONTEXT = 1 << 3,   /* whether it ran in an interrupt */
};

/* The events that play one part in a kind of span. */
struct ks_ingredient {
	const char *events; /* a glob on the full name */
	/* Integers, but "$name" is text. After a "?", a field may be missing. */
	const char *fields[KS_INGREDIENT_FIELDS];
	ks_span_follower *follow;
	unsigned traits;
};

struct ks_span_kind {
	const char *name;
	const struct ks_field_description *fields; /* its own */
	size_t field_count;
	const struct ks_ingredient *ingredients; /* up to one without events */
	/* Keys are threads or CPUs: few enough to remember which of them have had a span. */
	bool remembers_keys;
	bool is_cpu_local;  /* events lost on other CPUs do not concern a span */
	bool skips_copies;  /* of an event that several instances have, it takes one's */
	size_t pairer_size; /* of a structure that begins with the pairer; 0 for just that */

	/* All of these may be NULL. */
	unsigned other_kinds; /* KS_RECORD_BIT()s for follow_other() */
	struct ks_error *(*follow_other)(struct ks_pairer *pairer, const struct ks_record *record);
	/* In the place of ks_pairer_cut(). */
	struct ks_error *(*cut)(struct ks_pairer *pairer, const struct ks_record *gap);
	void (*deinit)(struct ks_pairer *pairer);
	const char *(*word)(size_t field, size_t index); /* see ks_span_word() */
};

struct ks_pairer {
	const struct ks_span_kind *kind;
	const struct ks_span_layout *layout;
	const struct ks_instance *instance; /* that its spans are said to be in */
	struct ks_catalog *catalog;
	struct ks_span_output *output;
	struct ks_source *const *sources; /* by input */
	bool keeps_callchains;
	bool reports_waits;	 /* as KS_RECORD_WAIT */
	bool ends_in_gap;	 /* of any CPU */
	enum ks_verdict verdict; /* on the record that is being followed */
	uint16_t flags;		 /* of that record, as in a span */
	uint64_t now;
	uint64_t known_since; /* the start of the trace, or the end of the last gap */
	struct ks_doubts doubts;
	struct ks_open_spans open;
	struct ks_open_spans queued;   /* what waits to begin; only the start counts */
	bool has_input[KS_MAX_INPUTS]; /* whether it gets events from there */
};

/* `otherwise` is for a field that the event lacks. */
static inline int64_t ks_span_integer_or(struct ks_span_event event, size_t field,
					 int64_t otherwise)
{
	return event.fields[field]
		       ? (int64_t)ks_field_integer(event.fields[field], event.record->payload)
		       : otherwise;
}

static inline int64_t ks_span_integer(struct ks_span_event event, size_t field)
{
	return (int64_t)ks_field_integer(event.fields[field], event.record->payload);
}

static inline struct ks_bytes ks_span_text(struct ks_span_event event, size_t field)
{
	return ks_field_text(event.fields[field], event.record->payload, event.record->size);
}

static inline struct ks_span_owner ks_span_owner_of(const struct ks_record *event)
{
	return (struct ks_span_owner){ event->comm, event->cpu, event->pid, event->tid,
				       ks_record_common_pid(event) };
}

/* Every CPU has an idle task of its own, and all of them have the pid 0. */
static inline uint64_t ks_span_thread_key(const struct ks_record *event)
{
	int32_t tid = ks_record_common_pid(event);

	return tid ? (uint32_t)tid : 1ULL << 32 | (uint32_t)event->cpu;
}

static inline uint64_t ks_span_cpu_key(const struct ks_record *event, int64_t number)
{
	return (uint64_t)(uint32_t)event->cpu << 32 | (uint32_t)number;
}

/* Makes the record the span's beginning: its time, offset, flags and callchain. */
struct ks_error *ks_pairer_restart(const struct ks_pairer *pairer, struct ks_open_span *span,
				   const struct ks_record *record);

/* Adds a span without a beginning or an owner. At the limit, the oldest is cut. */
struct ks_error *ks_pairer_add(struct ks_pairer *pairer, uint64_t key, struct ks_open_span **span);

/* Begins a span that belongs to the event's thread and CPU. */
struct ks_error *ks_pairer_begin(struct ks_pairer *pairer, uint64_t key,
				 const struct ks_record *event, struct ks_open_span **span);

/*
 * Makes the span for an event that ends one whose beginning is missing. If the key is new, that
 * lay before the trace or in a gap. Otherwise nothing is known, and the span has no duration.
 */
struct ks_error *ks_pairer_begin_unseen(struct ks_pairer *pairer, uint64_t key,
					const struct ks_record *event, struct ks_open_span **span);

/*
 * Delivers the span as ending now, and leaves it open. A filter on the fields of events judges the
 * one that began it or, if that lacks the fields, the one that ends it.
 */
static inline struct ks_error *ks_pairer_emit(struct ks_pairer *pairer,
					      const struct ks_open_span *span)
{
	if (KS_UNLIKELY(span->verdict != KS_ACCEPTED) &&
	    (span->verdict == KS_REJECTED || span->lacks_end || pairer->verdict != KS_ACCEPTED))
		return NULL;
	return ks_span_output_add_span(pairer->output, pairer->layout, pairer->instance->index,
				       span, pairer->now);
}

/* These deliver the span and remove it. The second says that its end was not recorded. */
struct ks_error *ks_pairer_end(struct ks_pairer *pairer, struct ks_open_span *span);
struct ks_error *ks_pairer_abandon(struct ks_pairer *pairer, struct ks_open_span *span);

/* Abandons the spans with that key that lie inside `kept`, or all of them for NULL. */
struct ks_error *ks_pairer_abandon_inside(struct ks_pairer *pairer, uint64_t key,
					  const struct ks_open_span *kept);

/* Abandons the spans that lost events may have ended, or all at the trace's end, for NULL. */
struct ks_error *ks_pairer_cut(struct ks_pairer *pairer, const struct ks_record *gap);

/* Notes that something waits from now on, unless it does already. */
struct ks_error *ks_pairer_enqueue(struct ks_pairer *pairer, uint64_t key, int32_t cpu);

/* How long it has waited, or KS_UNKNOWN_DELAY. */
int64_t ks_pairer_dequeue(struct ks_pairer *pairer, uint64_t key);

/* Sets a value to a copy of the text. A span has one such value at most. */
struct ks_error *ks_span_set_text(struct ks_open_span *span, size_t value, struct ks_bytes text);

/* For kinds whose keys are threads: a thread's exit abandons its spans. */
ks_span_follower ks_pairer_follow_exit;
struct ks_error *ks_pairer_follow_exit_record(struct ks_pairer *pairer,
					      const struct ks_record *record);
