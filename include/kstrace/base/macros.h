#pragma once

#include <stddef.h>

#define KS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KS_MAX(a, b) ((a) > (b) ? (a) : (b))
#define KS_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define KS_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* GCC drops the call of a function that only prefetches, unless it is declared so. */
#define KS_ALWAYS_INLINE static inline __attribute__((always_inline))
#define KS_UNUSED __attribute__((unused))
#define KS_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define KS_CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#define KS_NSEC_PER_USEC 1000ULL
#define KS_NSEC_PER_MSEC 1000000ULL
#define KS_NSEC_PER_SEC 1000000000ULL

#define KS_CACHE_LINE_SIZE ((size_t)64)
