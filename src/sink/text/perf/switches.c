#include "sink/text/perf/switches.h"

static struct ks_error *check_event(const struct ks_perf_styles *styles, const char *option,
				    const char *name)
{
	const struct ks_catalog *catalog = &styles->trace->catalog;
	bool exists = false;

	if (!name || catalog->grows)
		return NULL;
	for (size_t i = 0; i < catalog->types.count; i++) {
		const struct ks_perf_style *style = styles->by_type[i];

		if (strcmp(name, style ? style->name : catalog->types.items[i]->full_name) != 0)
			continue;
		if (ks_filter_selects_type(styles->trace->filter, catalog->types.items[i]))
			return NULL;
		exists = true;
	}
	if (exists)
		return ks_error_usage("%s: %s would never be seen; add it to -e", option, name);
	return ks_error_usage("%s: the trace has no event '%s'; give its whole name, such as "
			      "sched:sched_switch",
			      option, name);
}

struct ks_error *ks_perf_check_switches(const struct ks_perf_styles *styles)
{
	KS_TRY(check_event(styles, "--switch-on", styles->options->switch_on));
	return check_event(styles, "--switch-off", styles->options->switch_off);
}

bool ks_perf_passes_switches(const struct ks_perf_text_options *options, const char *event,
			     bool *is_off)
{
	const char *awaited = *is_off ? options->switch_on : options->switch_off;

	if (!awaited || strcmp(event, awaited) != 0)
		return !*is_off;
	*is_off = !*is_off;
	return options->shows_on_off_events;
}
