#include "source/perfdata/stretch.h"

#include "source/perfdata/window.h"

static bool is_needless(const struct ks_perf_window *window, const struct ks_perf_stretch *stretch,
			const struct ks_perf_series *series)
{
	if (!ks_perf_window_skims(window, &series->first))
		return false;
	if (series->first.time > window->last)
		return true;
	return !stretch->has_new_task && (series->last.time < window->first ||
					  !ks_window_has_cpu(window->wanted, series->last.cpu));
}

struct ks_perf_wanted_samples ks_perf_stretch_find_wanted(const struct ks_perf_selection *selection,
							  const struct ks_perf_stretch *stretch)
{
	struct ks_perf_wanted_samples wanted = { .are_all_needless = true };

	for (size_t i = 0; i < stretch->series_count; i++) {
		const struct ks_perf_series *series = &stretch->series[i];

		if (!selection->wants_samples[series->first.attr->index])
			continue;
		wanted.first = wanted.first ? wanted.first : &series->first;
		if (!wanted.last || series->last.position > wanted.last->position)
			wanted.last = &series->last;
		wanted.are_some_skimmed |=
			ks_perf_window_skims(selection->window, &series->first) ||
			ks_perf_window_skims(selection->window, &series->last);
		wanted.are_all_needless &= is_needless(selection->window, stretch, series);
	}
	return wanted;
}
