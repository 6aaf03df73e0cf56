#include "stream/timelines.h"

/* KASLR moves the kernel in steps of at least 2 MiB; _text and _stext are closer than that. */
#define MIN_KERNEL_DISTANCE (1 << 20)
/* More than NTP corrects, and less than it takes to boot and record. */
#define MIN_BOOT_TIME_DISTANCE (10 * KS_NSEC_PER_SEC)

static bool differ(const char *a, const char *b)
{
	return a && b && strcmp(a, b) != 0;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return KS_MIN(a - b, b - a);
}

/* NULL if it is unknown. */
static const char *time_base(const struct ks_input *input)
{
	if (!input->clock_is_time)
		return input->clock;
	/* trace-cmd --date has converted the timestamps. */
	if (input->has_wall_clock && !input->wall_clock_offset)
		return "realtime";
	if (!differ(input->clock, "local") || !differ(input->clock, "global") ||
	    !differ(input->clock, "perf"))
		return input->clock ? "sched_clock" : NULL;
	return input->clock;
}

static const char *clock_name(const struct ks_input *input)
{
	if (input->has_wall_clock && !input->wall_clock_offset)
		return "realtime";
	return input->clock ? input->clock : "local";
}

static bool is_time_of_day(const struct ks_input *input)
{
	return strcmp(clock_name(input), "realtime") == 0 || strcmp(clock_name(input), "tai") == 0;
}

/* A converted file has that word where its input did not say. */
static bool names_differ(const char *a, const char *b)
{
	return differ(a, b) && differ(a, "unknown") && differ(b, "unknown");
}

/* `addresses` has the start of each input's kernel, or 0. */
static const char *evidence_of_other_boot(const struct ks_input *a, const struct ks_input *b,
					  const uint64_t *addresses)
{
	uint64_t a_address = addresses[a->index];
	uint64_t b_address = addresses[b->index];

	if (names_differ(a->host, b->host))
		return "host names";
	if (names_differ(a->kernel, b->kernel))
		return "kernel versions";
	if (a_address && b_address && distance(a_address, b_address) >= MIN_KERNEL_DISTANCE)
		return "kernel addresses";
	if (a->has_wall_clock && b->has_wall_clock &&
	    distance((uint64_t)a->wall_clock_offset, (uint64_t)b->wall_clock_offset) >=
		    MIN_BOOT_TIME_DISTANCE)
		return "boot times";
	return NULL;
}

static bool clocks_differ(const struct ks_input *a, const struct ks_input *b)
{
	return a->clock_is_time != b->clock_is_time || differ(time_base(a), time_base(b));
}

static bool warn_of_clocks(struct ks_notes *notes, const struct ks_input *a,
			   const struct ks_input *b)
{
	if (!clocks_differ(a, b))
		return false;
	ks_notes_add(notes, KS_NOTE_WARNING,
		     "%s uses the clock %s and %s uses %s, so their merged events are in no "
		     "meaningful order; choose one clock with `trace-cmd record -C` and "
		     "`perf record -k`",
		     a->path, clock_name(a), b->path, clock_name(b));
	return true;
}

static void warn_of_different_timelines(struct ks_trace *trace, const uint64_t *addresses)
{
	struct ks_catalog *catalog = &trace->catalog;
	const struct ks_input *first = NULL;

	for (size_t i = 0; i < catalog->inputs.count; i++) {
		const struct ks_input *input = catalog->inputs.items[i];
		const char *evidence;

		if (trace->sources.items[i]->has_host_time)
			continue;
		if (!first)
			first = input;
		if (warn_of_clocks(&catalog->notes, first, input))
			break;
		evidence = evidence_of_other_boot(first, input, addresses);
		if (!evidence || is_time_of_day(input))
			continue;
		ks_notes_add(&catalog->notes, KS_NOTE_WARNING,
			     "%s and %s are from different boots (their %s differ), so their "
			     "timestamps and pids are unrelated; read them one at a time",
			     first->path, input->path, evidence);
		break;
	}
}

static bool may_share_timeline(const struct ks_trace *trace, const uint64_t *addresses, size_t a,
			       size_t b)
{
	struct ks_input *const *inputs = trace->catalog.inputs.items;
	struct ks_source *const *sources = trace->sources.items;

	return sources[a]->has_host_time == sources[b]->has_host_time && !sources[a]->lacks_times &&
	       !sources[b]->lacks_times && !clocks_differ(inputs[a], inputs[b]) &&
	       !evidence_of_other_boot(inputs[a], inputs[b], addresses);
}

/* An input that says little about itself fits two that differ, so each member is asked. */
static bool fits_timeline(const struct ks_trace *trace, const uint64_t *addresses, size_t input,
			  size_t timeline)
{
	for (size_t i = timeline; i < input; i++)
		if (trace->timelines[i] == timeline &&
		    !may_share_timeline(trace, addresses, i, input))
			return false;
	return trace->timelines[timeline] == timeline;
}

struct ks_error *ks_find_timelines(struct ks_trace *trace)
{
	uint64_t addresses[KS_MAX_INPUTS] = { 0 };

	if (trace->sources.count == 1)
		return NULL;
	for (size_t i = 0; i < trace->sources.count; i++) {
		struct ks_source *source = trace->sources.items[i];
		size_t timeline = 0;

		if (source->find_kernel_address)
			KS_TRY(source->find_kernel_address(source, &addresses[i]));
		while (timeline < i && !fits_timeline(trace, addresses, i, timeline))
			timeline++;
		trace->timelines[i] = (uint8_t)timeline;
	}
	warn_of_different_timelines(trace, addresses);
	return NULL;
}
