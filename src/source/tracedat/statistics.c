#include "source/tracedat/statistics.h"

#include "kstrace/base/text.h"
#include "source/ring/page.h"

void ks_statistics_deinit(struct ks_statistics *statistics)
{
	free(statistics->instance_names.items);
	free(statistics->cpus.items);
}

/* The number on the line that begins with `label`; 0 if there is none. */
static int64_t number_after(const char *text, const char *label)
{
	for (const char *line = text; *line; line += strspn(line, "\n")) {
		if (ks_text_starts_with(line, label)) {
			int64_t number = strtoll(line + strlen(label), NULL, 10);

			return KS_MAX(number, 0);
		}
		line = strchrnul(line, '\n');
	}
	return 0;
}

struct ks_error *ks_statistics_parse(struct ks_statistics *statistics, const char *text,
				     struct ks_arena *arena)
{
	const char *heading = strstr(text, "Buffer: ");
	struct ks_cpu_statistics cpu = {
		.ring_name = "",
		.cpu = (uint32_t)number_after(text, "CPU:"),
		.has_events = number_after(text, "entries:") || number_after(text, "read events:"),
		.overwritten = number_after(text, "overrun:"),
		.dropped = ks_lost_sum(number_after(text, "dropped events:"),
				       number_after(text, "commit overrun:")),
		.dropped_until = (uint64_t)number_after(text, "dropped until:"),
		.is_drop_of_any_cpu = number_after(text, "dropped on any CPU:"),
	};

	if (heading) {
		heading += strlen("Buffer: ");
		heading = ks_arena_string(arena, heading, strcspn(heading, "\n"));
		KS_TRY_ALLOC(heading && KS_PUSH(&statistics->instance_names, heading));
	}
	if (statistics->instance_names.count)
		cpu.ring_name =
			statistics->instance_names.items[statistics->instance_names.count - 1];
	if (cpu.has_events || cpu.overwritten || cpu.dropped)
		KS_TRY_ALLOC(KS_PUSH(&statistics->cpus, cpu));
	return NULL;
}

static int by_cpu(const void *a, const void *b)
{
	const struct ks_cpu_statistics *first = a;
	const struct ks_cpu_statistics *second = b;

	if (first->cpu != second->cpu)
		return first->cpu < second->cpu ? -1 : 1;
	return strcmp(first->ring_name, second->ring_name);
}

void ks_statistics_sort(struct ks_statistics *statistics)
{
	if (statistics->cpus.count)
		qsort(statistics->cpus.items, statistics->cpus.count,
		      sizeof(struct ks_cpu_statistics), by_cpu);
}

const struct ks_cpu_statistics *ks_statistics_find(const struct ks_statistics *statistics,
						   const char *ring_name, uint32_t cpu)
{
	struct ks_cpu_statistics key = { .ring_name = ring_name, .cpu = cpu };

	if (!statistics->cpus.count)
		return NULL;
	return bsearch(&key, statistics->cpus.items, statistics->cpus.count, sizeof(key), by_cpu);
}
