#pragma once

#include "source/text/text.h"

/* If `sample` shows that the text is wrapped, goes on with a copy whose lines are whole. */
struct ks_error *ks_text_join_if_wrapped(struct ks_text *text, struct ks_bytes sample);

/* Reads the whole file, fills in `text` and its input, and adds the types to the catalog. */
struct ks_error *ks_text_survey(struct ks_text *text);
