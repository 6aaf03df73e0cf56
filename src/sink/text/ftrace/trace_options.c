#include "sink/text/ftrace/trace_options.h"

#include "kstrace/base/buffer.h"
#include "kstrace/base/slice.h"

static const struct {
	const char *name;
	enum ks_ftrace_trace_option bit;
} names[] = {
	{ "irq-info", KS_SHOWS_FLAGS },
	{ "record-tgid", KS_SHOWS_TGID },
	{ "parent", KS_SHOWS_PARENT },
	{ "print-parent", KS_SHOWS_PARENT },
	{ "indent", KS_SHOWS_INDENT },
	{ "offset", KS_SHOWS_OFFSET },
	{ "sym-offset", KS_SHOWS_OFFSET },
	{ "funcgraph-abstime", KS_SHOWS_GRAPH_TIME },
	{ "funcgraph-proc", KS_SHOWS_GRAPH_TASK },
	{ "tailprint", KS_SHOWS_GRAPH_TAIL },
	{ "funcgraph-tail", KS_SHOWS_GRAPH_TAIL },
	{ "depth", KS_SHOWS_GRAPH_DEPTH },
};

static struct ks_error *refuse(struct ks_slice word)
{
	KS_AUTOBUFFER known = { 0 };

	for (size_t i = 0; i < KS_COUNT(names); i++)
		ks_buffer_printf(&known, "%s%s", i ? ", " : "", names[i].name);
	return ks_error_usage("-O has no option '%.*s'; it has %s", KS_SLICE_ARGUMENTS(word),
			      ks_buffer_string(&known));
}

static struct ks_error *take(struct ks_ftrace_text_options *options, struct ks_slice word)
{
	struct ks_slice name = word;
	bool is_off;

	if (!ks_slice_take(&name, "fgraph:") && !ks_slice_take(&name, "function:"))
		ks_slice_take(&name, "ftrace:");
	is_off = ks_slice_take(&name, "no") || ks_slice_take_suffix(&name, "=0") ||
		 ks_slice_take_suffix(&name, "=false");
	if (!is_off && !ks_slice_take_suffix(&name, "=1"))
		ks_slice_take_suffix(&name, "=true");
	for (size_t i = 0; i < KS_COUNT(names); i++) {
		if (ks_slice_is(name, names[i].name)) {
			*(is_off ? &options->disabled : &options->enabled) |= names[i].bit;
			*(is_off ? &options->enabled : &options->disabled) &= ~names[i].bit;
			return NULL;
		}
	}
	return refuse(word);
}

struct ks_error *ks_ftrace_text_set_options(struct ks_ftrace_text_options *options,
					    const char *list)
{
	for (const char *end;; list = end + 1) {
		end = strchrnul(list, ',');
		KS_TRY(take(options, ks_slice_trim((struct ks_slice){ list, end })));
		if (!*end)
			return NULL;
	}
}

struct ks_error *ks_ftrace_trace_options_apply(const struct ks_ftrace_text_options *options,
					       const char *layout, uint32_t offered,
					       uint32_t *shown)
{
	for (size_t i = 0; i < KS_COUNT(names); i++)
		if (names[i].bit & (options->enabled | options->disabled) & ~offered)
			return ks_error_usage("-O %s does not go with --format %s", names[i].name,
					      layout);
	*shown = (*shown | options->enabled) & ~options->disabled;
	return NULL;
}
