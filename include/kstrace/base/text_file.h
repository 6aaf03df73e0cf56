/* Files of lines that a user may have typed, or copied through an editor or another system. */
#pragma once

#include "kstrace/base/buffer.h"

/* Drops a byte order mark and trailing blanks, and ends lines with LF alone. It refuses UTF-16. */
struct ks_error *ks_text_file_normalize(const char *path, struct ks_buffer *text);

/* Fills the empty `text` with the file at `path`, decompressed and normalized. */
struct ks_error *ks_text_file_load(const char *path, struct ks_buffer *text);
