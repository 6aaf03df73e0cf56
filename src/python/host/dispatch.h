/* Routes a trace's records to a script's handlers. */
#pragma once

#include "python/host/context.h"
#include "python/host/script.h"

#include "kstrace/stream/stream.h"

struct ks_dispatcher;

/* Looks up and binds the handlers in the script's globals. */
struct ks_dispatcher *ks_dispatcher_create(struct ks_context *context,
					   const struct ks_script *script);
void ks_dispatcher_destroy(struct ks_dispatcher *dispatcher);
KS_DEFINE_AUTO(ks_dispatcher)

/* Asks for just what the handlers need. Valid as long as the dispatcher. */
struct ks_stream_options ks_dispatcher_needs(const struct ks_dispatcher *dispatcher);
bool ks_dispatcher_takes_losses(const struct ks_dispatcher *dispatcher);

/* Whether the script has no handler for any record. */
bool ks_dispatcher_is_idle(const struct ks_dispatcher *dispatcher);

/* Whether no handler has got an event or a side record, and no warning has said why. */
bool ks_dispatcher_was_unused(const struct ks_dispatcher *dispatcher);

/* Whether the script has one that could take a sample. */
bool ks_dispatcher_can_call_process_event(const struct ks_dispatcher *dispatcher);

/* Whether it gets no tracepoints only because the script calls it. */
bool ks_dispatcher_is_process_event_helper(const struct ks_dispatcher *dispatcher);

/* Whether an event of this type has come, with or without a handler. */
bool ks_dispatcher_has_seen(const struct ks_dispatcher *dispatcher,
			    const struct ks_event_type *type);

/* Stops early on Ctrl-C. If it fails, `failed` is the record that was being handled, or NULL. */
bool ks_dispatcher_handle(struct ks_dispatcher *dispatcher, const struct ks_batch *batch,
			  const struct ks_record **failed);

/* After the last batch, also if Ctrl-C came early: delivers what waited for a later record. */
bool ks_dispatcher_finish(struct ks_dispatcher *dispatcher);
