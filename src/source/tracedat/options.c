/* The options that versions 6 and 7 share. */
#include "kstrace/model/catalog.h"
#include "source/tracedat/layout.h"

const char *ks_layout_chosen_clock(struct ks_layout *layout, const char *clocks)
{
	const char *start = strchr(clocks, '[');
	const char *clock =
		start ? ks_arena_string(&layout->data.arena, start + 1, strcspn(start + 1, "]"))
		      : NULL;

	if (start && !clock)
		ks_notes_lack_memory(layout->notes);
	return clock;
}

static struct ks_error *read_text_option(struct ks_layout *layout, uint64_t id, const char *text)
{
	switch (id) {
	case KS_OPTION_DATE:
		layout->has_date = true;
		layout->ts_offset += (uint64_t)strtoll(text, NULL, 0) * KS_NSEC_PER_USEC;
		break;
	case KS_OPTION_OFFSET:
		layout->ts_offset += (uint64_t)strtoll(text, NULL, 0);
		break;
	case KS_OPTION_CLOCK:
		layout->clock = ks_layout_chosen_clock(layout, text);
		break;
	case KS_OPTION_UNAME:
		layout->uname = text;
		break;
	case KS_OPTION_VERSION:
		layout->recorder_version = text;
		break;
	case KS_OPTION_LAST_BOOT_INFO:
		if (layout->last_boot_options.count == KS_MAX_INSTANCES)
			return ks_error_input("the limit is %d instances", KS_MAX_INSTANCES);
		KS_TRY_ALLOC(KS_PUSH(&layout->last_boot_options, text));
		break;
	case KS_OPTION_PROCESS_MAPS:
		KS_TRY_ALLOC(KS_PUSH(&layout->process_map_options, text));
		break;
	default:
		return ks_statistics_parse(&layout->statistics, text, &layout->data.arena);
	}
	return NULL;
}

struct ks_error *ks_layout_read_option(struct ks_layout *layout, uint64_t id,
				       struct ks_cursor content)
{
	struct ks_arena *arena = &layout->data.arena;
	uint64_t size = ks_cursor_left(&content);
	const char *text;
	uint64_t cpus;

	switch (id) {
	case KS_OPTION_DATE:
	case KS_OPTION_OFFSET:
	case KS_OPTION_CLOCK:
	case KS_OPTION_UNAME:
	case KS_OPTION_VERSION:
	case KS_OPTION_CPU_STATS:
	case KS_OPTION_PROCESS_MAPS:
	case KS_OPTION_LAST_BOOT_INFO:
		KS_TRY(read_text_option(layout, id, ks_cursor_text(&content, size, arena)));
		break;
	case KS_OPTION_CPU_COUNT:
		/* gpuvis's recorder used this id for something else, of another size. */
		cpus = size == 4 ? ks_cursor_number(&content, 4) : 0;
		if (cpus <= KS_MAX_CPUS)
			layout->cpus = KS_MAX(layout->cpus, (uint32_t)cpus);
		break;
	case KS_OPTION_TSC_TO_NSEC:
		layout->tsc_multiplier = (uint32_t)ks_cursor_number(&content, 4);
		layout->tsc_shift = (uint32_t)ks_cursor_number(&content, 4);
		if (layout->tsc_shift > 32)
			return ks_error_input("the clock's shift, %u, is impossible",
					      layout->tsc_shift);
		break;
	case KS_OPTION_TIME_SHIFT:
		layout->time_shift.data = (const uint8_t *)ks_cursor_text(&content, size, arena);
		layout->time_shift.size = size;
		break;
	case KS_OPTION_NAME_PERIODS:
		text = ks_cursor_text(&content, size, arena);
		layout->name_periods =
			ks_cursor_on_memory(text, content.failed ? 0 : size, content.swap);
		break;
	default:
		break;
	}
	return ks_cursor_check(&content, "an option");
}
