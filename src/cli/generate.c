#include "cli/generate.h"

#include "cli/console.h"
#include "cli/replacing.h"
#include "kstrace/base/file.h"
#include "kstrace/base/output.h"
#include "kstrace/sink/skeleton.h"
#include "kstrace/sink/summary.h"
#include "kstrace/stream/live_trace.h"

#define DEFAULT_PATH "kstrace-script.py"

/* The events that -e names, else those that occur. */
static struct ks_error *compose(struct ks_monitor *monitor, struct ks_buffer *script)
{
	KS_CLEANUP(ks_summary_deinit) struct ks_summary summary = { 0 };
	struct ks_trace *trace = monitor->trace;
	const struct ks_catalog *catalog = &trace->catalog;
	bool is_named = ks_filter_has(trace->filter, KS_BY_EVENT);
	KS_AUTOFREE bool *chosen = calloc(catalog->types.limit + 1, sizeof(*chosen));

	KS_TRY_ALLOC(chosen);
	if (!is_named || catalog->grows)
		KS_TRY(ks_summary_collect(&summary, trace, &monitor->observer));
	for (size_t i = 0; i < catalog->types.count; i++)
		chosen[i] = is_named
				    ? ks_filter_selects_type(trace->filter, catalog->types.items[i])
				    : summary.counts[i] != 0;
	KS_TRY(monitor->observer.observe(&monitor->observer, NULL));
	return ks_skeleton_write(catalog, chosen, summary.readings, script);
}

struct ks_error *ks_generate_script(struct ks_monitor *monitor, const char *path, bool replace)
{
	const struct ks_catalog *catalog = &monitor->trace->catalog;
	KS_AUTO(ks_output) *output = NULL;
	KS_AUTOBUFFER script = { 0 };

	monitor->has_shown_losses = true;
	if (path && strcmp(path, "-") == 0) {
		KS_TRY(compose(monitor, &script));
		return ks_console_print(&script);
	}
	if (!path)
		path = DEFAULT_PATH;
	if (!ks_live_of(monitor->trace))
		KS_TRY(ks_replacing_spare_inputs(path, catalog));
	KS_TRY(ks_output_create(path, false, replace, &output));
	KS_TRY(compose(monitor, &script));
	KS_TRY(ks_error_wrap(ks_file_write(output->fd, script.data, script.size), "%s",
			     output->path));
	KS_TRY(ks_output_commit(output));
	if (ks_live_of(monitor->trace))
		ks_console_say(
			"wrote %s; run it with `kstrace script --live -s %s` and the same -e",
			output->path, output->path);
	else
		ks_console_say("wrote %s; run it with `kstrace script -s %s %s`", output->path,
			       output->path, catalog->inputs.items[0]->path);
	return NULL;
}
