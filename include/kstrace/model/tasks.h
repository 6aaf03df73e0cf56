/* The names of tasks as time goes on, learnt from the scheduler's events. For one thread. */
#pragma once

#include "kstrace/model/catalog.h"

#define KS_MAX_TASK_NAME 15
#define KS_UNKNOWN_TASK "<...>"

struct ks_tasks;

struct ks_error *ks_tasks_create(struct ks_catalog *catalog, struct ks_tasks **tasks);
void ks_tasks_destroy(struct ks_tasks *tasks);

struct ks_error *ks_tasks_set_name(struct ks_tasks *tasks, int32_t tid, struct ks_bytes name);

/* Takes the names in the text of the kernel's saved_cmdlines file. */
struct ks_error *ks_tasks_add_saved_names(struct ks_tasks *tasks, const char *text);

/* Whether events of this type must be shown to ks_tasks_follow() even if nothing wants them. */
bool ks_tasks_learn_from(const struct ks_tasks *tasks, const struct ks_event_type *type);

/* Takes events in time order. `comm` gets the name that thread `tid` has during the event. */
struct ks_error *ks_tasks_follow(struct ks_tasks *tasks, const struct ks_event_type *type,
				 struct ks_bytes payload, int32_t tid, const struct ks_name **comm);
