/*
 * In a PID namespace, perf's records have the namespace's ids, and a tracepoint's fields the
 * kernel's. Spans are paired by the kernel's, and then get the namespace's, as events have them.
 */
#pragma once

#include "kstrace/model/tasks.h"
#include "kstrace/source/source.h"

struct ks_pid_namespace;

/* It leaves alone the records of sources that are not in one. */
struct ks_error *ks_pid_namespace_create(struct ks_catalog *catalog,
					 struct ks_source *const *sources,
					 struct ks_pid_namespace **created);
void ks_pid_namespace_destroy(struct ks_pid_namespace *self);

/* Each tracepoint has both ids of its own thread. */
struct ks_error *ks_pid_namespace_learn(struct ks_pid_namespace *self,
					const struct ks_batch *batch);

/* Takes all events in order. A task outside the namespace also gets its name. */
struct ks_error *ks_pid_namespace_translate_event(struct ks_pid_namespace *self,
						  struct ks_record *event);

/* For perf's other records. False if the kernel's id is unknown. */
bool ks_pid_namespace_translate_record(const struct ks_pid_namespace *self,
				       struct ks_record *record);

/* Its ids become -1 if they are unknown. */
void ks_pid_namespace_translate_span(const struct ks_pid_namespace *self, struct ks_record *span);
