#include "sink/text/ftrace/leaves.h"

/* When a CPU stays silent for longer, its call gets two lines. */
#define MAX_QUEUED_BYTES (16 << 20)

struct ks_queued_event {
	struct ks_ftrace_event event;
	struct ks_queued_event *next;
	size_t size;
	bool waits;
	struct ks_record record;
	uint64_t extra[];
};

void ks_leaf_queue_deinit(struct ks_leaf_queue *queue)
{
	while (queue->first)
		ks_leaf_queue_remove_first(queue);
	ks_table_deinit(&queue->waiting);
}

static uint64_t key_of(const struct ks_leaf_queue *queue, const struct ks_record *record)
{
	return queue->looks_per_cpu ? ks_ftrace_cpu_key(record) : record->instance;
}

static bool is_return_of(const struct ks_ftrace_event *event, const struct ks_ftrace_event *entry)
{
	return event->type && event->type->role == KS_ROLE_GRAPH_EXIT &&
	       event->record->tid == entry->record->tid &&
	       event->record->cpu == entry->record->cpu &&
	       ks_ftrace_frame(event, event->type->function).ip ==
		       ks_ftrace_frame(entry, entry->type->function).ip;
}

struct ks_error *ks_leaf_queue_add(struct ks_leaf_queue *queue, const struct ks_ftrace_event *event)
{
	uint64_t key = key_of(queue, event->record);
	struct ks_queued_event *entry = ks_table_remove(&queue->waiting, key);
	size_t size = sizeof(*entry) + ks_record_extra_size(event->record);
	struct ks_queued_event *added;

	if (entry) {
		entry->waits = false;
		entry->event.is_leaf = is_return_of(event, &entry->event);
		entry->event.duration = event->duration;
		if (entry->event.is_leaf)
			return NULL;
	}
	KS_TRY_ALLOC(added = malloc(size));
	*added = (struct ks_queued_event){ .event = *event, .size = size };
	ks_record_copy(&added->record, event->record, added->extra);
	added->event.record = &added->record;
	*(queue->first ? &queue->last->next : &queue->first) = added;
	queue->last = added;
	queue->bytes += size;
	if (event->type && event->type->role == KS_ROLE_GRAPH_ENTRY)
		KS_TRY_ALLOC(added->waits = ks_table_set(&queue->waiting, key, added));
	return NULL;
}

const struct ks_ftrace_event *ks_leaf_queue_first(const struct ks_leaf_queue *queue, bool has_ended)
{
	if (!queue->first || (queue->first->waits && !has_ended && queue->bytes < MAX_QUEUED_BYTES))
		return NULL;
	return &queue->first->event;
}

void ks_leaf_queue_remove_first(struct ks_leaf_queue *queue)
{
	struct ks_queued_event *first = queue->first;

	if (first->waits)
		ks_table_remove(&queue->waiting, key_of(queue, &first->record));
	queue->first = first->next;
	queue->bytes -= first->size;
	free(first);
}
