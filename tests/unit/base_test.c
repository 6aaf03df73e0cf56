/*
 * Checks of src/base that no trace reaches reliably. `base_test NAME` runs one, and aborts if it
 * fails. `base_test text STYLE` escapes standard input, for test_base.py to judge.
 */
#include <assert.h>
#include <semaphore.h>
#include <sys/wait.h>

#include "kstrace/base/arena.h"
#include "kstrace/base/bytes.h"
#include "kstrace/base/file.h"
#include "kstrace/base/heap.h"
#include "kstrace/base/table.h"
#include "kstrace/base/text.h"
#include "kstrace/base/thread.h"

#define ROUNDS 200000

/* xorshift64, so that every machine runs the same steps. */
static uint64_t next_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	return *state ^= *state << 17;
}

/* Against an array. With few keys the table stays small, and probes wrap around its end. */
static void check_table(size_t key_count)
{
	KS_CLEANUP(ks_table_deinit) struct ks_table table = { 0 };
	KS_AUTOFREE uint64_t *keys = calloc(key_count, sizeof(*keys));
	KS_AUTOFREE bool *is_present = calloc(key_count, sizeof(*is_present));
	uint64_t state = 1;
	size_t count = 0;

	assert(keys && is_present);
	for (size_t round = 0; round < ROUNDS / key_count * 8; round++) {
		size_t chosen = next_random(&state) % key_count;

		if (is_present[chosen]) {
			void *removed = ks_table_remove(&table, keys[chosen]);

			assert(removed == &keys[chosen]);
			count--;
		} else {
			bool was_set;

			keys[chosen] = next_random(&state);
			was_set = ks_table_set(&table, keys[chosen], &keys[chosen]);
			assert(was_set);
			count++;
		}
		is_present[chosen] = !is_present[chosen];
		assert(table.count == count);
		for (size_t i = 0; i < key_count; i++)
			assert(ks_table_find(&table, keys[i]) == (is_present[i] ? &keys[i] : NULL));
	}
}

/* Merges 100 sequences with many ties, each of which ends at a random step. */
static void check_heap(void)
{
	struct ks_heap_entry last = { 0 };
	ks_heap heap = { 0 };
	uint64_t state = 1;
	size_t left = 0;

	for (; left < 100; left++)
		if (!ks_heap_add(&heap, (struct ks_heap_entry){ next_random(&state) % 9,
								left * 37 % 100, NULL }))
			abort();
	while (heap.count) {
		struct ks_heap_entry first = heap.items[0];

		assert(first.time > last.time ||
		       (first.time == last.time && first.rank >= last.rank));
		last = first;
		first.time += next_random(&state) % 3;
		if (next_random(&state) % 1000) {
			ks_heap_replace_first(&heap, first);
		} else {
			ks_heap_remove_first(&heap);
			left--;
		}
		assert(heap.count == left);
	}
	free(heap.items);
}

/* Sizes from nothing to more than a block, before and after resets: no allocation overlaps. */
static void check_arena(void)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };
	struct ks_bytes taken[250];
	uint64_t state = 1;
	void *impossible;

	for (int round = 0; round < 20; round++) {
		for (size_t i = 0; i < KS_COUNT(taken); i++) {
			size_t size = next_random(&state) % (1U << i % 18);
			uint8_t *bytes = ks_arena_alloc(&arena, size);

			assert(bytes && (uintptr_t)bytes % 8 == 0);
			taken[i] = (struct ks_bytes){ memset(bytes, (int)i, size), size };
		}
		for (size_t i = 0; i < KS_COUNT(taken); i++)
			for (size_t at = 0; at < taken[i].size; at++)
				assert(taken[i].data[at] == i);
		ks_arena_reset(&arena);
		assert(!arena.used);
	}
	impossible = ks_arena_alloc(&arena, SIZE_MAX - 3);
	assert(!impossible);
}

static pthread_mutex_t outer = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t inner = PTHREAD_MUTEX_INITIALIZER;
static bool is_work_done;

static void *work_slowly(void *has_begun)
{
	KS_LOCKED(&outer);

	sem_post(has_begun);
	usleep(100000);
	ks_lock(&inner);
	ks_unlock(&inner);
	usleep(100000);
	is_work_done = true;
	return NULL;
}

static void check_child_finds_work_done(void)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		alarm(60);
		ks_lock(&outer);
		_exit(!is_work_done);
	}
	waitpid(child, &status, 0);
	assert(status == 0);
}

static void check_fork(void)
{
	pthread_t thread;
	sem_t has_begun;

	sem_init(&has_begun, 0, 0);
	if (ks_thread_start(&thread, work_slowly, &has_begun))
		abort();
	sem_wait(&has_begun);
	check_child_finds_work_done();
	pthread_join(thread, NULL);
	/* A thread does not wait for itself. */
	KS_LOCKED(&inner);
	check_child_finds_work_done();
}

static void escape_input(enum ks_text_style style)
{
	KS_AUTOBUFFER in = { 0 };
	KS_AUTOBUFFER out = { 0 };

	if (ks_file_load("/dev/stdin", &in))
		abort();
	ks_text_append(&out, in.data, in.size, style);
	if (ks_file_write(STDOUT_FILENO, out.data, out.size))
		abort();
}

int main(int argc, char **argv)
{
	if (argc == 3 && strcmp(argv[1], "text") == 0) {
		escape_input((enum ks_text_style)strtol(argv[2], NULL, 10));
	} else if (argc == 2 && strcmp(argv[1], "table") == 0) {
		check_table(8);
		check_table(500);
	} else if (argc == 2 && strcmp(argv[1], "heap") == 0) {
		check_heap();
	} else if (argc == 2 && strcmp(argv[1], "arena") == 0) {
		check_arena();
	} else if (argc == 2 && strcmp(argv[1], "fork") == 0) {
		check_fork();
	} else {
		return 2;
	}
	return 0;
}
