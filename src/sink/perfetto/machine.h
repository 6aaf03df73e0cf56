#pragma once

#include "kstrace/base/buffer.h"
#include "kstrace/model/catalog.h"

/* Appends the first packets, which describe the machine and the clock of the first input. */
void ks_perfetto_describe_machine(const struct ks_catalog *catalog, struct ks_buffer *out);
