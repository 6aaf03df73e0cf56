#include "python/host/unused_handlers.h"

#include "kstrace/base/name_list.h"
#include "kstrace/base/text.h"
#include "python/errors.h"

/* A catch-all handler is not the wrong one if there are no events at all. */
static bool looks_like_handler(const char *name, bool has_events)
{
	if (strcmp(name, "trace_unhandled") == 0 || strcmp(name, "process_event") == 0)
		return has_events;
	return (strstr(name, "__") && !ks_text_starts_with(name, "__")) ||
	       strcmp(name, "context_switch") == 0;
}

/* `are_helpers` tells that the script uses each of them itself. */
static bool list_handlers(const struct ks_script *script, bool has_events,
			  struct ks_name_list *handlers, bool *are_helpers)
{
	KS_AUTOFUNCTIONS functions = { .script = script };

	*are_helpers = true;
	for (const char *name; (name = ks_script_next_function(&functions));) {
		if (!looks_like_handler(name, has_events))
			continue;
		if (*are_helpers && !ks_script_uses(script, name, KS_SCRIPT_ANYWHERE, are_helpers))
			return false;
		ks_name_list_add(handlers, "%s()", name);
	}
	return true;
}

static void list_events(const struct ks_dispatcher *dispatcher, const struct ks_catalog *catalog,
			struct ks_name_list *events)
{
	for (size_t i = 0; i < catalog->types.count; i++)
		if (ks_dispatcher_has_seen(dispatcher, catalog->types.items[i]))
			ks_name_list_add(events, "%s", catalog->types.items[i]->full_name);
}

bool ks_describe_unused_handlers(const struct ks_dispatcher *dispatcher,
				 const struct ks_script *script, const struct ks_trace *trace,
				 struct ks_buffer *warning)
{
	bool is_filtered =
		!ks_filter_accepts_all(trace->filter) || ks_filter_has(trace->filter, KS_BY_EVENT);
	KS_AUTONAMELIST handlers = { 0 };
	KS_AUTONAMELIST events = { 0 };
	bool are_helpers;

	if (!ks_dispatcher_was_unused(dispatcher))
		return true;
	list_events(dispatcher, &trace->catalog, &events);
	if (!list_handlers(script, events.count, &handlers, &are_helpers))
		return false;
	/* A process_event that the script uses may be meant as a handler all the same. */
	if (are_helpers && !(events.count && ks_dispatcher_can_call_process_event(dispatcher)))
		return true;
	ks_buffer_puts(warning, "no event handler was called: the script has ");
	ks_name_list_write(&handlers, warning);
	ks_buffer_printf(warning, ", but %s %s",
			 is_filtered ? "the filters leave" : "the trace has",
			 events.count ? "only " : "no events");
	ks_name_list_write(&events, warning);
	if (events.count && ks_dispatcher_is_process_event_helper(dispatcher))
		ks_buffer_puts(warning,
			       "; the script calls process_event() itself, so that gets no "
			       "tracepoints: use trace_unhandled(), or rename a helper");
	return ks_py_check(ks_buffer_check(warning));
}
