#include "sink/tracedat/saved_names.h"

void ks_saved_names_deinit(struct ks_saved_names *names)
{
	if (names->learnt)
		ks_tasks_destroy(names->learnt);
	ks_table_deinit(&names->by_tid);
	free(names->all.items);
	free(names->periods.items);
	ks_arena_deinit(&names->arena);
}

static struct ks_error *keep_period(struct ks_saved_names *names, struct ks_name_period period)
{
	if (names->periods.count == KS_MAX_NAME_PERIODS)
		names->is_over_limit = true;
	else
		KS_TRY_ALLOC(KS_PUSH(&names->periods, period));
	return NULL;
}

struct ks_error *ks_saved_names_follow(struct ks_saved_names *names, const struct ks_record *event)
{
	struct ks_bytes payload = { event->payload, event->size };
	int32_t tid = ks_record_common_pid(event);
	struct ks_saved_name *saved = ks_table_find(&names->by_tid, (uint32_t)tid);
	const struct ks_name *unknown = names->learnt->unknown_name;
	const struct ks_name *learnt;

	KS_TRY(ks_tasks_follow(names->learnt, event->type, payload, tid, &learnt));
	/* perf has no id and no name for a thread that exits, or is outside its PID namespace. */
	if (tid <= 0 || event->tid <= 0 || event->comm == unknown)
		return NULL;
	if (KS_UNLIKELY(!saved)) {
		KS_TRY_ALLOC(saved = ks_arena_zalloc(&names->arena, sizeof(*saved)));
		KS_TRY_ALLOC(ks_table_set(&names->by_tid, (uint32_t)tid, saved));
		KS_TRY_ALLOC(KS_PUSH(&names->all, saved));
	}
	if (KS_UNLIKELY(saved->period.name != event->comm)) {
		if (saved->is_untold || saved->is_mistold)
			KS_TRY(keep_period(names, saved->period));
		*saved = (struct ks_saved_name){ .period = { tid, event->ts, 0, event->comm } };
	}
	saved->period.last = KS_MAX(saved->period.last, event->ts);
	saved->is_untold |= learnt == unknown;
	saved->is_mistold |= learnt != unknown && learnt != event->comm;
	return NULL;
}

struct ks_error *ks_saved_names_finish(struct ks_saved_names *names, struct ks_notes *notes)
{
	for (size_t i = 0; i < names->all.count; i++)
		if (names->all.items[i]->is_mistold)
			KS_TRY(keep_period(names, names->all.items[i]->period));
	if (names->is_over_limit)
		ks_notes_add(notes, KS_NOTE_WARNING,
			     "a trace.dat holds %d earlier names of tasks, so some events get "
			     "another name of their thread",
			     KS_MAX_NAME_PERIODS);
	return NULL;
}

void ks_saved_names_put_periods(const struct ks_saved_names *names,
				const struct ks_dat_encoder *encoder, struct ks_buffer *out)
{
	for (size_t i = 0; i < names->periods.count; i++) {
		const struct ks_name_period *period = &names->periods.items[i];

		ks_dat_put_number(encoder, out, (uint32_t)period->tid, 4);
		ks_dat_put_number(encoder, out, period->first, 8);
		ks_dat_put_number(encoder, out, period->last, 8);
		ks_buffer_append(out, period->name->text, strnlen(period->name->text, UINT8_MAX));
		ks_buffer_putc(out, '\0');
	}
}

void ks_saved_names_put(const struct ks_saved_names *names, struct ks_buffer *out)
{
	for (size_t i = 0; i < names->all.count; i++) {
		const struct ks_name_period *saved = &names->all.items[i]->period;

		/* libtraceevent stops at a line without a name. */
		if (!saved->name->text[strspn(saved->name->text, " \t\r\f\v")])
			continue;
		ks_buffer_printf(out, "%d ", saved->tid);
		for (const char *at = saved->name->text; *at; at++)
			ks_buffer_putc(out, *at == '\n' ? '?' : *at);
		ks_buffer_putc(out, '\n');
	}
}
