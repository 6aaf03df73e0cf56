#include "sink/aggregation/group_runs.h"

#include <fcntl.h>

#include "kstrace/base/cursor.h"
#include "kstrace/base/file.h"
#include "sink/aggregation/group_encoding.h"

#define WRITE_SIZE (256 << 10)
#define READ_SIZE 8192
#define MANY_RUNS 32
#define FILE_NAME "the temporary file for an aggregation's groups (set TMPDIR)"

struct run {
	struct ks_cursor rest; /* what is not in `window` yet */
	struct ks_buffer window;
	size_t taken; /* of the window */
	struct ks_group_header header;
	struct ks_buffer key; /* of its next group */
};

struct ks_group_reader {
	struct ks_aggregation_request shape; /* only its counts */
	int fd;
	struct ks_buffer in_memory; /* the last run */
	struct ks_buffer key;
	struct ks_buffer figures;
	struct run **heap; /* the runs that have groups left, the least key first */
	size_t heap_count;
	size_t run_count;
	struct run runs[];
};

KS_DEFINE_AUTO(ks_group)
KS_DEFINE_AUTO(ks_group_reader)

/* Negative numbers come first, and texts last. */
static int compare_cells(struct ks_cell one, struct ks_cell other)
{
	int order;

	if (one.kind != other.kind)
		return one.kind < other.kind ? -1 : 1;
	if (one.kind != KS_CELL_TEXT || one.text == other.text)
		return (one.number > other.number) - (one.number < other.number);
	order = memcmp(one.text->text, other.text->text, KS_MIN(one.text->size, other.text->size));
	return order ? order
		     : (one.text->size > other.text->size) - (one.text->size < other.text->size);
}

static int compare_keys(const struct ks_cell *one, const struct ks_cell *other, size_t count)
{
	int order = 0;

	for (size_t i = 0; !order && i < count; i++)
		order = compare_cells(one[i], other[i]);
	return order;
}

static int compare_groups(const void *one, const void *other, void *key_count)
{
	return compare_keys((*(struct ks_group *const *)one)->key,
			    (*(struct ks_group *const *)other)->key, *(size_t *)key_count);
}

static void sort_groups(struct ks_group **groups, size_t count, size_t key_count)
{
	if (count)
		qsort_r(groups, count, sizeof(struct ks_group *), compare_groups, &key_count);
}

void ks_group_runs_clear(struct ks_group_runs *runs)
{
	if (runs->ends.items)
		ks_close_descriptor(&runs->fd);
	free(runs->ends.items);
	*runs = (struct ks_group_runs){ 0 };
}

/* `end` is where the new run begins, and write_out() moves it. */
static struct ks_error *begin_run(struct ks_group_runs *runs, uint64_t *end)
{
	*end = runs->ends.count ? runs->ends.items[runs->ends.count - 1] : 0;
	if (!runs->ends.items)
		runs->fd = -1;
	KS_TRY_ALLOC(KS_RESERVE(&runs->ends, runs->ends.count + 1));
	return runs->fd < 0 ? ks_file_create_temporary(&runs->fd) : NULL;
}

static struct ks_error *write_out(struct ks_group_runs *runs, struct ks_buffer *out, uint64_t *end)
{
	KS_TRY(ks_buffer_check(out));
	KS_TRY(ks_error_wrap(ks_file_write(runs->fd, out->data, out->size), FILE_NAME));
	*end += out->size;
	out->size = 0;
	return NULL;
}

struct ks_error *ks_group_runs_add(struct ks_group_runs *runs,
				   const struct ks_aggregation_request *request,
				   struct ks_group **groups, size_t count)
{
	KS_AUTOBUFFER out = { 0 };
	uint64_t end;

	KS_TRY(begin_run(runs, &end));
	sort_groups(groups, count, request->key_count);
	for (size_t i = 0; i < count; i++) {
		ks_group_encode(&out, request, groups[i]);
		if (out.size >= WRITE_SIZE || i + 1 == count)
			KS_TRY(write_out(runs, &out, &end));
	}
	runs->ends.items[runs->ends.count++] = end;
	return NULL;
}

static struct ks_error *read_bytes(struct run *run, void *bytes, size_t size)
{
	size_t buffered = KS_MIN(size, run->window.size - run->taken);

	if (buffered)
		memcpy(bytes, run->window.data + run->taken, buffered);
	run->taken += buffered;
	if (buffered == size)
		return NULL;
	ks_cursor_read(&run->rest, (char *)bytes + buffered, size - buffered);
	run->window.size = run->taken = 0;
	KS_TRY_ALLOC(ks_buffer_reserve(&run->window, READ_SIZE - 1));
	run->window.size = KS_MIN(READ_SIZE, ks_cursor_left(&run->rest));
	ks_cursor_read(&run->rest, run->window.data, run->window.size);
	return ks_cursor_check(&run->rest, FILE_NAME);
}

/* The bytes last as long as `storage` is left alone. */
static struct ks_error *read_part(struct run *run, size_t size, struct ks_buffer *storage,
				  struct ks_protobuf_reader *part)
{
	storage->size = 0;
	KS_TRY_ALLOC(ks_buffer_reserve(storage, size));
	*part = ks_protobuf_read((struct ks_bytes){ (const uint8_t *)storage->data, size });
	return read_bytes(run, storage->data, size);
}

static const struct ks_cell *key_of(const struct run *run)
{
	return (const struct ks_cell *)run->key.data;
}

static struct ks_error *read_key(struct ks_group_reader *self, struct run *run)
{
	struct ks_protobuf_reader in;
	size_t size;

	KS_TRY(read_bytes(run, &run->header, sizeof(run->header)));
	KS_TRY(read_part(run, run->header.key_size, &self->key, &in));
	size = ks_protobuf_take_varint(&in);
	run->key.size = 0;
	KS_TRY_ALLOC(ks_buffer_reserve(&run->key, size));
	run->key.size = size;
	ks_cells_decode(&in, (struct ks_cell *)run->key.data, self->shape.key_count);
	return NULL;
}

static bool precedes(const struct ks_group_reader *self, const struct run *one,
		     const struct run *other)
{
	int order = compare_keys(key_of(one), key_of(other), self->shape.key_count);

	return order ? order < 0 : one < other;
}

static void sift_down(struct ks_group_reader *self, size_t place)
{
	struct run **heap = self->heap;
	struct run *run = heap[place];

	for (size_t child; (child = 2 * place + 1) < self->heap_count; place = child) {
		child += child + 1 < self->heap_count &&
			 precedes(self, heap[child + 1], heap[child]);
		if (!precedes(self, heap[child], run))
			break;
		heap[place] = heap[child];
	}
	heap[place] = run;
}

void ks_group_reader_destroy(struct ks_group_reader *self)
{
	for (size_t i = 0; i < self->run_count; i++) {
		ks_buffer_deinit(&self->runs[i].window);
		ks_buffer_deinit(&self->runs[i].key);
	}
	ks_close_descriptor(&self->fd);
	ks_buffer_deinit(&self->in_memory);
	ks_buffer_deinit(&self->key);
	ks_buffer_deinit(&self->figures);
	free(self->heap);
	free(self);
}

static struct ks_error *add_run(struct ks_group_reader *self, struct ks_cursor bytes)
{
	struct run *run = &self->runs[self->run_count++];

	run->rest = bytes;
	self->heap[self->heap_count++] = run;
	return read_key(self, run);
}

struct ks_error *ks_group_reader_create(const struct ks_group_runs *runs,
					const struct ks_aggregation_request *request,
					struct ks_group **groups, size_t count,
					struct ks_group_reader **created)
{
	size_t most = runs->ends.count + 1;
	KS_AUTO(ks_group_reader) *self = calloc(1, sizeof(*self) + most * sizeof(self->runs[0]));

	KS_TRY_ALLOC(self);
	self->shape = *request;
	self->fd = -1;
	KS_TRY_ALLOC(self->heap = calloc(most, sizeof(struct run *)));
	if (runs->ends.count && (self->fd = fcntl(runs->fd, F_DUPFD_CLOEXEC, 0)) < 0)
		return ks_error_system("cannot read " FILE_NAME);
	for (size_t i = 0; i < runs->ends.count; i++)
		KS_TRY(add_run(self, ks_cursor_on_file(self->fd, i ? runs->ends.items[i - 1] : 0,
						       runs->ends.items[i], false)));
	sort_groups(groups, count, request->key_count);
	for (size_t i = 0; i < count; i++)
		ks_group_encode(&self->in_memory, request, groups[i]);
	KS_TRY(ks_buffer_check(&self->in_memory));
	if (count)
		KS_TRY(add_run(self, ks_cursor_on_memory(self->in_memory.data, self->in_memory.size,
							 false)));
	for (size_t i = self->heap_count; i--;)
		sift_down(self, i);
	*created = KS_STEAL(self);
	return NULL;
}

void ks_group_destroy(struct ks_group *group)
{
	ks_distribution_deinit(&group->values);
	for (size_t i = 0; i < group->worst.count; i++)
		free(group->worst.items[i]);
	free(group->worst.items);
	free(group);
}

/* One without events, which has the run's key. NULL when memory runs out. */
static struct ks_group *create_group(const struct ks_aggregation_request *shape,
				     const struct run *run)
{
	size_t sums_size = shape->sum_count * sizeof(struct ks_sum);
	struct ks_group *group = malloc(sizeof(*group) + run->key.size + sums_size);
	char *key;

	if (!group)
		return NULL;
	*group = (struct ks_group){ .first_position = UINT64_MAX };
	key = memcpy(group->key, run->key.data, run->key.size);
	group->sums = memset(key + run->key.size, 0, sums_size);
	for (size_t i = 0; i < shape->key_count; i++)
		if (group->key[i].kind == KS_CELL_TEXT)
			group->key[i].text =
				(void *)(key + ((const char *)group->key[i].text - run->key.data));
	return group;
}

static struct ks_error *take_first(struct ks_group_reader *self, struct ks_group *group)
{
	struct run *run = self->heap[0];
	struct ks_protobuf_reader in;

	KS_TRY(read_part(run, run->header.figures_size, &self->figures, &in));
	KS_TRY(ks_group_add_figures(&in, &self->shape, group));
	if (run->taken < run->window.size || ks_cursor_left(&run->rest))
		KS_TRY(read_key(self, run));
	else
		self->heap[0] = self->heap[--self->heap_count];
	sift_down(self, 0);
	return NULL;
}

struct ks_error *ks_group_reader_next(struct ks_group_reader *self, struct ks_group **next)
{
	KS_AUTO(ks_group) *group = NULL;
	struct ks_error *error;

	*next = NULL;
	if (!self->heap_count)
		return NULL;
	KS_TRY_ALLOC(group = create_group(&self->shape, self->heap[0]));
	do
		error = take_first(self, group);
	while (!error && self->heap_count &&
	       compare_keys(key_of(self->heap[0]), group->key, self->shape.key_count) == 0);
	if (error)
		self->heap_count = 0;
	else
		*next = KS_STEAL(group);
	return error;
}

/* Waiting until the file has doubled keeps the time of all merges linear. */
struct ks_error *ks_group_runs_compact(struct ks_group_runs *runs,
				       const struct ks_aggregation_request *request)
{
	KS_CLEANUP(ks_group_runs_clear) struct ks_group_runs merged = { 0 };
	KS_AUTO(ks_group_reader) *reader = NULL;
	KS_AUTOBUFFER out = { 0 };
	size_t count = runs->ends.count;
	uint64_t end;

	if (count < MANY_RUNS || runs->ends.items[count - 1] < 2 * runs->ends.items[0])
		return NULL;
	KS_TRY(ks_group_reader_create(runs, request, NULL, 0, &reader));
	KS_TRY(begin_run(&merged, &end));
	while (reader && reader->heap_count) {
		KS_AUTO(ks_group) *group = NULL;

		KS_TRY(ks_group_reader_next(reader, &group));
		ks_group_encode(&out, request, group);
		if (out.size >= WRITE_SIZE || !reader->heap_count)
			KS_TRY(write_out(&merged, &out, &end));
	}
	merged.ends.items[merged.ends.count++] = end;
	ks_group_runs_clear(runs);
	*runs = merged;
	merged = (struct ks_group_runs){ 0 };
	return NULL;
}
