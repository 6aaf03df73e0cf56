/* The script that `kstrace script -g python` writes. */
#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/catalog.h"

/* `chosen` tells by type index which events get a handler. */
struct ks_error *ks_skeleton_write(const struct ks_catalog *catalog, const bool *chosen,
				   struct ks_buffer *out);
