/* A list for a message, of which only the start is shown: "a, b, c and 12 more". */
#pragma once

#include "kstrace/base/buffer.h"

/* Zero it. */
struct ks_name_list {
	struct ks_buffer shown;
	size_t count;
	size_t limit; /* how many are shown; 0 for the default */
};

static inline void ks_name_list_deinit(struct ks_name_list *list)
{
	ks_buffer_deinit(&list->shown);
}

#define KS_AUTONAMELIST KS_CLEANUP(ks_name_list_deinit) struct ks_name_list

/* Control characters are escaped, since a name may come from a trace. */
void ks_name_list_add(struct ks_name_list *list, const char *format, ...) KS_PRINTF(2, 3);

/* If memory ran out for the list, `out` fails too. */
void ks_name_list_write(struct ks_name_list *list, struct ks_buffer *out);
