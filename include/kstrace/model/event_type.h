/* A kind of event: a tracepoint with its format, or a counter that perf sampled. */
#pragma once

#include "kstrace/base/arena.h"
#include "kstrace/base/error.h"
#include "kstrace/model/field.h"

#define KS_MAX_FIELDS 1024
#define KS_KERNEL_IDS 65536
#define KS_NO_KERNEL_ID 0
#define KS_SPAN_SYSTEM "span"

enum ks_stack_kind {
	KS_STACK_NONE,
	KS_STACK_KERNEL, /* ftrace:kernel_stack */
	KS_STACK_USER,	 /* ftrace:user_stack */
};

struct ks_event_type {
	uint32_t index; /* in the catalog, so dense over all inputs */
	uint32_t id;	/* the kernel's id of a tracepoint, or KS_NO_KERNEL_ID */
	int32_t number; /* one for each name: the kernel's id if free, else above them all */
	bool is_tracepoint;
	bool is_span; /* derived from other events, and only when asked for by name */
	bool has_dynamic_fields;
	enum ks_stack_kind stack_kind;
	uint32_t least_size; /* of a payload */

	const char *system;	  /* "sched"; "" for a counter */
	const char *name;	  /* "sched_switch", "cpu-clock" */
	const char *full_name;	  /* "sched:sched_switch", "cpu-clock" */
	const char *handler_name; /* "sched__sched_switch", "cpu_clock" */

	const struct ks_field *fields; /* without the common ones */
	size_t field_count;
	const struct ks_field *common_fields;
	size_t common_field_count;
	const struct ks_field *common_pid; /* an integer, or NULL */

	const char *format_text; /* the kernel's format file; NULL for a counter */
	struct ks_bytes attr;	 /* perf_event_attr in the host's byte order, if perf recorded */
	const struct ks_input *input;
};

/* Fills in `type` from a format file. What it points to is allocated in `arena`. */
struct ks_error *ks_event_type_parse(struct ks_event_type *type, const struct ks_input *input,
				     const char *system, struct ks_bytes format_text,
				     struct ks_arena *arena);

/* The id in a format file, even in one that cannot be parsed; UINT64_MAX if there is none. */
uint64_t ks_format_id(const char *format_text);

/* Sets the four names. `system` is "" for a counter. */
struct ks_error *ks_event_type_set_names(struct ks_event_type *type, const char *system,
					 const char *name, struct ks_arena *arena);

/* An own or common field, one of flags.h, or NULL. It warns of a flag that was not recorded. */
const struct ks_field *ks_event_type_field(const struct ks_event_type *type, const char *name);

/* The same without the warning, and NULL too if the field is of another kind. */
const struct ks_field *ks_event_type_field_of_kind(const struct ks_event_type *type,
						   const char *name, enum ks_field_kind kind);

/* For a field that the user has named: warns if it is one of flags.h, and was not recorded. */
void ks_warn_of_unrecorded_flag(const struct ks_event_type *type, const struct ks_field *field);

/* Whether `field`, which may be NULL, is one of the type's own: not a common one. */
static inline bool ks_event_type_owns(const struct ks_event_type *type,
				      const struct ks_field *field)
{
	return (uintptr_t)field - (uintptr_t)type->fields < type->field_count * sizeof(*field);
}

/* Whether the two have the same name and give the same values, as in two files of one kernel. */
bool ks_event_type_is_like(const struct ks_event_type *a, const struct ks_event_type *b);

/* Where the last field ends in a payload of `least_size` or more; SIZE_MAX if one lies outside. */
size_t ks_event_type_used_size(const struct ks_event_type *type, const uint8_t *payload,
			       size_t size);

/* Whether every field lies inside the payload. A source passes on no record that fails this. */
static inline bool ks_event_type_fits(const struct ks_event_type *type, const uint8_t *payload,
				      size_t size)
{
	return size >= type->least_size &&
	       (!type->has_dynamic_fields || ks_event_type_used_size(type, payload, size) <= size);
}
