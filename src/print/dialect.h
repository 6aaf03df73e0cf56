/* Where trace-cmd and the kernel print an event otherwise than its print format says. */
#pragma once

#include "print/render.h"

struct ks_event_style;

typedef void ks_event_renderer(const struct ks_event_style *style, struct ks_rendering *rendering);

/* How the events of one type are printed. */
struct ks_event_style {
	const struct ks_print_format *format;
	ks_event_renderer *render; /* NULL if `format` says it all */
	const void *detail;	   /* for `render` */
};

/* Each gets a style with just the type's own format, and may change it. */
struct ks_error *ks_style_as_raw(struct ks_event_style *style, const struct ks_event_type *type,
				 struct ks_arena *arena);
struct ks_error *ks_style_as_plugin(struct ks_event_style *style, const struct ks_event_type *type,
				    struct ks_arena *arena);
struct ks_error *ks_style_as_kernel(struct ks_event_style *style, const struct ks_event_type *type,
				    struct ks_arena *arena);
void ks_style_as_system_call(struct ks_event_style *style, const struct ks_event_type *type);

/* Gives the style a copy of its format, which has pieces, so that those can be changed. */
struct ks_error *ks_style_copy_format(struct ks_event_style *style, struct ks_arena *arena,
				      struct ks_piece **pieces);

/*
 * Gives the style the print format `text`, unless that names a field which the type lacks.
 * `pieces` gets its pieces, to be changed, or else NULL.
 */
struct ks_error *ks_style_set_format(struct ks_event_style *style, const struct ks_event_type *type,
				     const char *text, struct ks_arena *arena,
				     struct ks_piece **pieces);
