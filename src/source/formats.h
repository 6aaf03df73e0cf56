/* Finds an input's format. Each function gives NULL if no format takes it. */
#pragma once

#include "kstrace/base/buffer.h"
#include "source/input_format.h"

const struct ks_input_format *ks_format_of_file(struct ks_bytes head);
const struct ks_input_format *ks_format_to_try(struct ks_bytes head); /* or by `may_follow` */
const struct ks_input_format *ks_format_reading_pipe(struct ks_bytes head);
const struct ks_input_format *ks_format_of_directory(int fd);

/* Appends the names of all formats, as "a, b or c". */
void ks_formats_list(struct ks_buffer *out);
