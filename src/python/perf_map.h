/* A map as perf shows it to scripts, in the sample dict and in kstrace.perf. */
#pragma once

#include "kstrace/model/dso.h"

/* perf narrows the kernel's map to its symbols. */
static inline bool ks_perf_map_spans_symbols(const struct ks_map *map)
{
	return map->dso->is_kernel && map->dso->symbols_end;
}

static inline uint64_t ks_perf_map_start(const struct ks_map *map)
{
	return ks_perf_map_spans_symbols(map) ? map->dso->symbols_start : map->start;
}

static inline uint64_t ks_perf_map_end(const struct ks_map *map)
{
	return ks_perf_map_spans_symbols(map) ? map->dso->symbols_end : map->end;
}

static inline const char *ks_perf_map_build_id(const struct ks_map *map)
{
	return *map->dso->build_id ? map->dso->build_id : map->dso->file_build_id;
}
