#include "sink/tracedat/description.h"

#include <inttypes.h>

#include "source/tracedat/layout.h"

static void put_headers(const struct ks_dat_encoder *encoder, struct ks_buffer *out)
{
	KS_AUTOBUFFER page = { 0 };
	KS_AUTOBUFFER event = { 0 };

	ks_page_describe_header(encoder->format, &page);
	ks_buffer_puts(&event, "# compressed entry header\n"
			       "\ttype_len    :    5 bits\n"
			       "\ttime_delta  :   27 bits\n"
			       "\tarray       :   32 bits\n\n"
			       "\tpadding     : type == 29\n"
			       "\ttime_extend : type == 30\n"
			       "\ttime_stamp : type == 31\n"
			       "\tdata max type_len  == 28\n");
	ks_dat_put_string(out, "header_page");
	ks_dat_put_sized(encoder, out, 8, &page);
	ks_dat_put_string(out, "header_event");
	ks_dat_put_sized(encoder, out, 8, &event);
}

static void put_kallsyms(const struct ks_map *map, struct ks_buffer *out)
{
	static const char letters[] = {
		[KS_BINDING_LOCAL] = 't', [KS_BINDING_GLOBAL] = 'T', [KS_BINDING_WEAK] = 'W'
	};

	ks_dso_load(map->dso);
	for (size_t i = 0; i < map->dso->symbols.count; i++) {
		const struct ks_symbol *symbol = &map->dso->symbols.items[i];

		if (strpbrk(symbol->name, " \t\n"))
			continue;
		ks_buffer_printf(out, "%016" PRIx64 " %c %s%s%s\n", symbol->start + map->bias,
				 letters[symbol->binding], symbol->name, symbol->module ? "\t" : "",
				 symbol->module ? symbol->module : "");
	}
}

/* Addresses are those of one boot, so the first input that can name them does. */
void ks_dat_describe_parts(struct ks_dat_contents *contents, struct ks_buffer *parts)
{
	const struct ks_dat_encoder *encoder = &contents->encoder;
	KS_AUTOBUFFER printk_formats = { 0 };
	KS_AUTOBUFFER kallsyms = { 0 };
	KS_AUTOBUFFER names = { 0 };

	for (size_t i = 0; i < contents->catalog->inputs.count; i++) {
		const struct ks_input *input = contents->catalog->inputs.items[i];

		if (!kallsyms.size && input->kernel_map)
			put_kallsyms(input->kernel_map, &kallsyms);
		if (!printk_formats.size && input->printk_formats)
			ks_buffer_puts(&printk_formats, input->printk_formats);
	}
	ks_frame_symbols_put(&contents->frame_symbols, &kallsyms);
	ks_saved_names_put(&contents->names, &names);
	put_headers(encoder, &parts[KS_PART_HEADERS]);
	ks_dat_formats_put(&contents->formats, encoder, &parts[KS_PART_FTRACE_FORMATS],
			   &parts[KS_PART_EVENT_FORMATS]);
	ks_dat_put_sized(encoder, &parts[KS_PART_KALLSYMS], 4, &kallsyms);
	ks_dat_put_sized(encoder, &parts[KS_PART_PRINTK_FORMATS], 4, &printk_formats);
	ks_dat_put_sized(encoder, &parts[KS_PART_SAVED_NAMES], 8, &names);
}

const char *ks_dat_clock(const struct ks_dat_contents *contents)
{
	static const char *const clocks[] = { "global", "perf", "mono", "mono_raw", "boot", "tai" };
	const struct ks_input *input = contents->catalog->inputs.items[0];

	if (!input->clock_is_time)
		return input->clock ? input->clock : "counter";
	for (size_t i = 0; input->clock && i < KS_COUNT(clocks); i++)
		if (strcmp(input->clock, clocks[i]) == 0)
			return clocks[i];
	return "local";
}

void ks_dat_put_option(const struct ks_dat_encoder *encoder, struct ks_buffer *options, unsigned id,
		       const struct ks_buffer *value)
{
	ks_dat_put_number(encoder, options, id, 2);
	ks_dat_put_sized(encoder, options, 4, value);
}

KS_PRINTF(4, 5)
static void put_text_option(const struct ks_dat_encoder *encoder, struct ks_buffer *options,
			    unsigned id, const char *format, ...)
{
	KS_AUTOBUFFER text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	ks_buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	ks_buffer_putc(&text, '\0');
	ks_dat_put_option(encoder, options, id, &text);
}

/* No page marks the events that were lost after a CPU's last one. The last two lines are ours. */
static void put_statistics(const struct ks_dat_encoder *encoder, struct ks_buffer *options,
			   const struct ks_dat_instance *instance)
{
	if (*instance->name)
		put_text_option(encoder, options, KS_OPTION_CPU_STATS, "\nBuffer: %s\n\n",
				instance->name);
	for (size_t cpu = 0; cpu < instance->cpus.count; cpu++) {
		const struct ks_dat_cpu_buffer *buffer = &instance->cpus.items[cpu];

		if (buffer->lost > 0)
			put_text_option(encoder, options, KS_OPTION_CPU_STATS,
					"CPU: %zu\ndropped events: %" PRId64
					"\ndropped until: %" PRIu64 "\ndropped on any CPU: %d\n",
					cpu, buffer->lost, buffer->lost_until,
					buffer->is_loss_of_any_cpu);
	}
}

void ks_dat_describe_recording(const struct ks_dat_contents *contents, struct ks_buffer *options)
{
	const struct ks_input *input = contents->catalog->inputs.items[0];
	const struct ks_dat_encoder *encoder = &contents->encoder;
	KS_AUTOBUFFER cpu_count = { 0 };
	KS_AUTOBUFFER periods = { 0 };
	size_t cpus = 1;

	for (size_t i = 0; i < contents->catalog->inputs.count; i++)
		cpus = KS_MAX(cpus, KS_MIN(contents->catalog->inputs.items[i]->cpus, KS_MAX_CPUS));
	for (size_t i = 0; i < contents->instances.count; i++) {
		cpus = KS_MAX(cpus, contents->instances.items[i].cpus.count);
		put_statistics(encoder, options, &contents->instances.items[i]);
	}
	ks_dat_put_number(encoder, &cpu_count, cpus, 4);
	ks_dat_put_option(encoder, options, KS_OPTION_CPU_COUNT, &cpu_count);
	put_text_option(encoder, options, KS_OPTION_CLOCK, "[%s]\n", ks_dat_clock(contents));
	if (input->architecture)
		put_text_option(encoder, options, KS_OPTION_UNAME, "Linux %s %s %s",
				input->host ? input->host : "unknown",
				input->kernel ? input->kernel : "unknown", input->architecture);
	ks_saved_names_put_periods(&contents->names, encoder, &periods);
	if (contents->names.periods.count)
		ks_dat_put_option(encoder, options, KS_OPTION_NAME_PERIODS, &periods);
	/* Readers add this option to every timestamp, so any value but 0 would move them. */
	if (input->has_wall_clock && !input->wall_clock_offset)
		put_text_option(encoder, options, KS_OPTION_DATE, "0x0");
}
