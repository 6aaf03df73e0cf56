/* Explains why much of a profile has no function names. */
#include "kstrace/sink/stacks.h"

#define LEAST_PERCENT 1

struct tally {
	const struct ks_dso *dso;
	uint64_t count;
};

struct tallies {
	KS_VECTOR(struct tally) list;
};

static void tallies_deinit(struct tallies *tallies)
{
	free(tallies->list.items);
}

static struct ks_error *count_in(struct tallies *tallies, const struct ks_dso *dso, uint64_t count)
{
	size_t index = 0;

	while (index < tallies->list.count && tallies->list.items[index].dso != dso)
		index++;
	if (index == tallies->list.count)
		KS_TRY_ALLOC(KS_PUSH(&tallies->list, (struct tally){ dso, 0 }));
	tallies->list.items[index].count += count;
	return NULL;
}

struct ks_error *ks_stacks_note_stripped(const struct ks_stacks *stacks)
{
	KS_CLEANUP(tallies_deinit) struct tallies tallies = { 0 };
	uint64_t total = 0;

	for (size_t i = 0; i < stacks->sums.count; i++) {
		const struct ks_stack_sum *sum = &stacks->sums.items[i];
		const struct ks_dso *dso = ks_table_find(&stacks->stripped_by_frame,
							 sum->stack->frames[sum->stack->depth - 1]);

		total += sum->count;
		if (dso && sum->count)
			KS_TRY(count_in(&tallies, dso, sum->count));
	}
	for (size_t i = 0; i < tallies.list.count; i++) {
		struct tally tally = tallies.list.items[i];

		if (100 * tally.count >= LEAST_PERCENT * total)
			ks_notes_add(tally.dso->notes, KS_NOTE_WARNING,
				     "%s is stripped, so some samples have no function name; "
				     "install its debug package, set DEBUGINFOD_URLS, or put an "
				     "unstripped copy under --symfs",
				     tally.dso->name);
	}
	return NULL;
}
