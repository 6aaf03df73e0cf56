/* The text of a CTF trace's metadata file. */
#pragma once

#include "kstrace/model/catalog.h"
#include "sink/ctf/event_class.h"

/* All that precedes the event classes. The first input speaks for the machine and the clock. */
void ks_ctf_describe_trace(const struct ks_catalog *catalog, struct ks_buffer *out);

void ks_ctf_describe_class(const struct ks_ctf_class *class, struct ks_buffer *out);
