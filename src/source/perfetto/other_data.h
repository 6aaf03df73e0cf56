/* The data sources besides ftrace, which are skipped. */
#pragma once

#include "kstrace/base/buffer.h"

/* A bit for the data source that writes this field of a packet; 0 for metadata. */
uint64_t ks_other_data_bit(uint32_t packet_field);

/* Appends their names, with commas. */
void ks_other_data_list(uint64_t bits, struct ks_buffer *out);
