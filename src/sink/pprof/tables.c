#include "sink/pprof/tables.h"

#include "kstrace/base/protobuf.h"
#include "kstrace/base/text.h"

/* The fields of these messages. */
enum {
	ID = 1
};
enum {
	MAPPING_START = 2,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID
};
enum {
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_INLINE_FRAMES = 10
};
enum {
	LOCATION_MAPPING = 2,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4
};

void ks_pprof_tables_init(struct ks_pprof_tables *self, const struct ks_stacks *stacks)
{
	*self = (struct ks_pprof_tables){ .stacks = stacks };
	ks_names_init(&self->strings);
	ks_names_init(&self->mappings);
	ks_names_init(&self->functions);
	ks_names_init(&self->locations);
	ks_pprof_string(self, "");
}

void ks_pprof_tables_deinit(struct ks_pprof_tables *self)
{
	ks_buffer_deinit(&self->out);
	ks_names_deinit(&self->strings);
	ks_names_deinit(&self->mappings);
	ks_names_deinit(&self->functions);
	ks_names_deinit(&self->locations);
}

/* Ids count from 1. Returns whether the key is new, so that the caller must write its entry. */
static bool add(struct ks_pprof_tables *self, struct ks_names *table, const void *key, size_t size,
		uint64_t *id)
{
	size_t count = table->by_hash.count;
	const struct ks_name *known = ks_names_intern_unshared(table, key, size);

	self->out.failed |= !known;
	*id = known ? known->index + 1 : 1;
	return known && known->index == count;
}

/* pprof prints names as they are, so control characters are escaped here. */
uint64_t ks_pprof_string(struct ks_pprof_tables *self, const char *text)
{
	uint64_t id;

	text = text ? text : "";
	if (add(self, &self->strings, text, strlen(text), &id)) {
		size_t start = ks_protobuf_begin(&self->out, KS_PPROF_STRING);

		ks_text_puts(&self->out, text, KS_TEXT_TERMINAL);
		ks_protobuf_end(&self->out, start);
	}
	return id - 1;
}

static uint64_t find_mapping(struct ks_pprof_tables *self, const struct ks_map *map)
{
	const struct ks_dso *dso = map->dso;
	uint64_t build_id;
	uint64_t file;
	size_t start;
	uint64_t id;

	if (!add(self, &self->mappings, &(uintptr_t){ (uintptr_t)map }, sizeof(uintptr_t), &id))
		return id;
	file = ks_pprof_string(self, dso->long_name);
	build_id = ks_pprof_string(self, *dso->build_id ? dso->build_id : dso->file_build_id);
	start = ks_protobuf_begin(&self->out, KS_PPROF_MAPPING);
	ks_protobuf_integer(&self->out, ID, id);
	ks_protobuf_integer(&self->out, MAPPING_START, map->start);
	ks_protobuf_integer(&self->out, MAPPING_LIMIT, map->end);
	ks_protobuf_integer(&self->out, MAPPING_OFFSET, map->file_offset);
	ks_protobuf_integer(&self->out, MAPPING_FILE, file);
	ks_protobuf_integer(&self->out, MAPPING_BUILD_ID, build_id);
	/* Otherwise pprof would look up the names again, in the binaries of its own machine. */
	for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		ks_protobuf_integer(&self->out, field, true);
	ks_protobuf_end(&self->out, start);
	return id;
}

void ks_pprof_add_main_mapping(struct ks_pprof_tables *self)
{
	for (size_t i = 0; i < self->stacks->frames.count; i++) {
		const struct ks_stack_frame *frame = self->stacks->frames.items[i];

		if (frame->map && !frame->is_kernel && *frame->dso == '/' &&
		    !strstr(frame->dso, ".so")) {
			find_mapping(self, frame->map);
			return;
		}
	}
}

static uint64_t find_function(struct ks_pprof_tables *self, const struct ks_stack_frame *frame)
{
	uint64_t name = ks_pprof_string(self, frame->symbol);
	uint64_t key[] = { name, ks_pprof_string(self, frame->path) };
	uint64_t id;

	if (add(self, &self->functions, key, sizeof(key), &id)) {
		size_t start = ks_protobuf_begin(&self->out, KS_PPROF_FUNCTION);

		ks_protobuf_integer(&self->out, ID, id);
		ks_protobuf_integer(&self->out, FUNCTION_NAME, name);
		ks_protobuf_integer(&self->out, FUNCTION_FILE, key[1]);
		ks_protobuf_end(&self->out, start);
	}
	return id;
}

uint64_t ks_pprof_location(struct ks_pprof_tables *self, const uint32_t *frames, size_t count)
{
	const struct ks_stack_frame *const *all = self->stacks->frames.items;
	KS_AUTOBUFFER location = { 0 };
	uint64_t id;

	if (!add(self, &self->locations, frames, count * sizeof(*frames), &id))
		return id;
	ks_protobuf_integer(&location, ID, id);
	if (all[*frames]->map)
		ks_protobuf_integer(&location, LOCATION_MAPPING,
				    find_mapping(self, all[*frames]->map));
	ks_protobuf_integer(&location, LOCATION_ADDRESS, all[*frames]->ip);
	while (count--) {
		const struct ks_stack_frame *frame = all[frames[count]];
		size_t start;

		if (!frame->symbol)
			continue;
		start = ks_protobuf_begin(&location, LOCATION_LINE);
		ks_protobuf_integer(&location, LINE_FUNCTION, find_function(self, frame));
		ks_protobuf_integer(&location, LINE_NUMBER, frame->line);
		ks_protobuf_end(&location, start);
	}
	self->out.failed |= location.failed;
	ks_protobuf_bytes(&self->out, KS_PPROF_LOCATION, location.data, location.size);
	return id;
}
