/* What the inputs of a trace share. Sources fill it in as they open; then its lists are fixed. */
#pragma once

#include "kstrace/base/notes.h"
#include "kstrace/base/vector.h"
#include "kstrace/model/event_type.h"
#include "kstrace/model/input.h"
#include "kstrace/model/names.h"

#define KS_MAX_INPUTS 128
#define KS_MAX_INSTANCES 4096
#define KS_MAX_CPUS 16384
#define KS_MAX_EVENT_TYPES 262144

/* A format that cannot be used. Of its type, only the names hold. */
struct ks_bad_format {
	struct ks_event_type type;
	const char *fault;
};

struct ks_catalog {
	KS_VECTOR(struct ks_input *) inputs;
	KS_VECTOR(struct ks_instance *) instances;
	KS_VECTOR(struct ks_event_type *) types; /* all that are described, recorded or not */
	KS_VECTOR(struct ks_bad_format) bad_formats;
	struct ks_names names;
	struct ks_notes notes;
	struct ks_arena arena; /* for what the lists point to; only while opening */
};

void ks_catalog_init(struct ks_catalog *catalog);
void ks_catalog_deinit(struct ks_catalog *catalog);

struct ks_error *ks_catalog_add_input(struct ks_catalog *catalog, const char *path,
				      struct ks_input **input);
struct ks_error *ks_catalog_add_instance(struct ks_catalog *catalog, const struct ks_input *input,
					 const char *name, const struct ks_instance **instance);

/* Adds a copy of `type`, with its index set. */
struct ks_error *ks_catalog_add_type(struct ks_catalog *catalog, const struct ks_event_type *type,
				     const struct ks_event_type **added);
