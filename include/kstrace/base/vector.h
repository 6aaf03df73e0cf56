/* Growing arrays of any type. A zeroed vector is empty; free(vector.items) releases it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define KS_VECTOR(type)          \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

/* Both give false when memory runs out, and leave the vector as it was. */
#define KS_RESERVE(vector, wanted)                                               \
	((wanted) <= (vector)->capacity ||                                       \
	 ks_vector_grow((void *)&(vector)->items, &(vector)->capacity, (wanted), \
			sizeof(__typeof__(*(vector)->items))))
#define KS_PUSH(vector, ...)                        \
	(KS_RESERVE(vector, (vector)->count + 1) && \
	 ((vector)->items[(vector)->count++] = (__VA_ARGS__), true))

bool ks_vector_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);
