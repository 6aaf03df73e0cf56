/* A group as bytes, which only this process reads back. */
#pragma once

#include "kstrace/base/protobuf_reader.h"
#include "kstrace/sink/aggregation.h"

/* A group begins with this. Its key follows, and then its figures. */
struct ks_group_header {
	uint64_t key_size;
	uint64_t figures_size;
};

void ks_group_encode(struct ks_buffer *out, const struct ks_aggregation_request *request,
		     const struct ks_group *group);

/* Encoded cells, such as a key, follow a varint: the room that `cells` needs, with their texts. */
void ks_cells_decode(struct ks_protobuf_reader *in, struct ks_cell *cells, size_t count);

/* Merges encoded figures, which fill `in`, into those of the group. */
struct ks_error *ks_group_add_figures(struct ks_protobuf_reader *in,
				      const struct ks_aggregation_request *shape,
				      struct ks_group *group);
