/* Some texts of spans, such as a thread's state, are one of a few words. */
#pragma once

#include "kstrace/model/event_type.h"

/* NULL after the last word, and for other fields. */
const char *ks_span_word(const struct ks_event_type *type, const struct ks_field *field,
			 size_t index);
