/* Our tracing instance, "kstrace-PID-N", and the descriptors that keep it busy. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "kstrace/base/vector.h"
#include "source/live/directory.h"

/* A zeroed instance does not exist. */
struct ks_live_instance {
	struct ks_directory directory;
	char name[48];
	atomic_bool exists;
	KS_VECTOR(atomic_int) descriptors;
	int switch_fd;
};

/* Tracing is off in the new instance. Removes first those that killed runs have left. */
struct ks_error *ks_live_instance_create(struct ks_live_instance *instance,
					 const struct ks_directory *top);
void ks_live_instance_deinit(struct ks_live_instance *instance);

/* The instance owns the descriptor. */
struct ks_error *ks_live_instance_open(struct ks_live_instance *instance, const char *file,
				       int flags, int *fd);

struct ks_error *ks_live_instance_switch(struct ks_live_instance *instance, bool is_on);

/* Returns 0 or an errno. Safe in a signal handler, and more than once. */
int ks_live_instance_remove(struct ks_live_instance *instance);
