#include "kstrace/base/vector.h"

#include <stdlib.h>
#include <string.h>

#include "kstrace/base/macros.h"

bool ks_vector_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size)
{
	size_t grown = KS_MAX(wanted, *capacity + *capacity / 2 + 8);
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return true;
}
