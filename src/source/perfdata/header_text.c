#include "source/perfdata/header_text.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "kstrace/base/clock.h"

#define RULE "# ========\n"
#define NEEDS_MORE_DETAIL NULL, put_pointer_to_detail

struct section {
	const struct ks_perf_recording *recording;
	const struct feature_style *style;
	struct ks_cursor cursor;
	struct ks_arena *arena;
	struct ks_buffer *out;
};

struct feature_style {
	const char *name;
	const char *title;
	void (*put)(struct section *section);
};

static uint64_t next_number(struct section *section, size_t size)
{
	return ks_cursor_number(&section->cursor, size);
}

static const char *next_text(struct section *section)
{
	return ks_perf_read_text(&section->cursor, section->arena);
}

/* For a loop over a list, whose length may be damaged. */
static bool has_more(const struct section *section, uint64_t index, uint64_t count)
{
	return index < count && ks_cursor_left(&section->cursor);
}

static void put_title(struct section *section)
{
	ks_buffer_printf(section->out, "# %s\n", section->style->title);
}

static void put_text(struct section *section)
{
	ks_buffer_printf(section->out, "# %s : %s\n", section->style->title, next_text(section));
}

static void put_pointer_to_detail(struct section *section)
{
	ks_buffer_printf(section->out, "# %s info available, use -I to display\n",
			 section->style->name);
}

static void put_cpu_counts(struct section *section)
{
	uint64_t available = next_number(section, 4);

	ks_buffer_printf(section->out,
			 "# nrcpus online : %" PRIu64 "\n# nrcpus avail : %" PRIu64 "\n",
			 next_number(section, 4), available);
}

static void put_memory(struct section *section)
{
	ks_buffer_printf(section->out, "# total memory : %" PRIu64 " kB\n",
			 next_number(section, 8));
}

static void put_command(struct section *section)
{
	ks_buffer_puts(section->out, "# cmdline : ");
	for (uint64_t i = 0, count = next_number(section, 4); has_more(section, i, count); i++) {
		for (const char *word = next_text(section); *word; word++) {
			ks_buffer_puts(section->out, *word == '\'' ? "\\" : "");
			ks_buffer_putc(section->out, *word);
		}
		ks_buffer_putc(section->out, ' ');
	}
	ks_buffer_putc(section->out, '\n');
}

static void put_events(struct section *section)
{
	const struct ks_perf_attrs *attrs = &section->recording->attrs;
	uint64_t count = next_number(section, 4);
	uint64_t attr_size = next_number(section, 4);

	for (uint64_t i = 0; has_more(section, i, KS_MIN(count, attrs->list.count)); i++) {
		uint64_t id_count;

		ks_cursor_skip(&section->cursor, attr_size);
		id_count = next_number(section, 4);
		ks_buffer_printf(section->out, "# event : name = %s, ", next_text(section));
		for (uint64_t id = 0; has_more(section, id, id_count); id++)
			ks_buffer_printf(section->out, "%s %" PRIu64, id ? "," : ", id = {",
					 next_number(section, 8));
		ks_buffer_puts(section->out, id_count ? " }" : "");
		ks_perf_describe_attr(section->out, attrs->list.items[i]);
		ks_buffer_putc(section->out, '\n');
	}
}

static void put_pmus(struct section *section)
{
	uint64_t count = next_number(section, 4);

	ks_buffer_printf(section->out, "# pmu mappings: %s", count ? "" : "not available");
	for (uint64_t i = 0; has_more(section, i, count); i++) {
		uint64_t type = next_number(section, 4);

		ks_buffer_printf(section->out, "%s%s = %" PRIu64, i ? ", " : "", next_text(section),
				 type);
	}
	ks_buffer_putc(section->out, '\n');
}

static void put_groups(struct section *section)
{
	const struct ks_source *source = &section->recording->source;
	uint64_t next = 0; /* groups do not overlap */

	for (uint64_t i = 0, count = next_number(section, 4); has_more(section, i, count); i++) {
		const char *name = next_text(section);
		uint64_t leader = next_number(section, 4);
		uint64_t end = leader + next_number(section, 4);

		if (leader < next || end < leader + 2 || end > source->recorded_event_count)
			continue;
		ks_buffer_printf(section->out, "# group: %s",
				 strcmp(name, "{anon_group}") == 0 ? "" : name);
		for (next = leader; next < end; next++)
			ks_buffer_printf(section->out, "%c%s", next == leader ? '{' : ',',
					 source->recorded_events[next].name);
		ks_buffer_puts(section->out, "}\n");
	}
}

static void put_seconds(struct ks_buffer *out, const char *before, uint64_t time, const char *after)
{
	ks_buffer_printf(out, "%s%" PRIu64 ".%06" PRIu64 "%s", before,
			 (uint64_t)(time / KS_NSEC_PER_SEC),
			 (uint64_t)(time % KS_NSEC_PER_SEC / 1000), after);
}

static void put_sample_times(struct section *section)
{
	struct ks_time_span span = section->recording->sample_times;

	put_seconds(section->out, "# time of first sample : ", span.first, "\n");
	put_seconds(section->out, "# time of last sample : ", span.last, "\n");
	ks_buffer_printf(section->out, "# sample duration : %10.3f ms\n",
			 (double)(span.last - span.first) / KS_NSEC_PER_MSEC);
}

static void put_clock_frequency(struct section *section)
{
	ks_buffer_printf(section->out, "# clockid frequency: %" PRIu64 " MHz\n",
			 next_number(section, 8) * 1000);
}

static void put_directory_version(struct section *section)
{
	ks_buffer_printf(section->out, "# directory data version : %" PRIu64 "\n",
			 next_number(section, 8));
}

static void put_title_if_empty(struct section *section)
{
	if (!next_number(section, 4))
		put_title(section);
}

static void put_compression(struct section *section)
{
	ks_cursor_skip(&section->cursor, 4);
	ks_buffer_printf(section->out, "# compressed : %s",
			 next_number(section, 4) == 1 ? "Zstd" : "Unknown");
	ks_buffer_printf(section->out, ", level = %d", (int32_t)next_number(section, 4));
	ks_buffer_printf(section->out, ", ratio = %d\n", (int32_t)next_number(section, 4));
}

/* Without a `pmu`, its name follows the list. */
static void put_capabilities_of(struct section *section, const char *pmu)
{
	KS_AUTOBUFFER list = { 0 };

	for (uint64_t i = 0, count = next_number(section, 4); has_more(section, i, count); i++) {
		ks_buffer_printf(&list, "%s%s=", i ? ", " : "", next_text(section));
		ks_buffer_puts(&list, next_text(section));
	}
	section->out->failed |= list.failed;
	ks_buffer_printf(section->out, "# %s pmu capabilities: %s\n",
			 pmu ? pmu : next_text(section),
			 list.size ? ks_buffer_string(&list) : "not available");
}

static void put_cpu_capabilities(struct section *section)
{
	put_capabilities_of(section, "cpu");
}

static void put_capabilities(struct section *section)
{
	for (uint64_t i = 0, count = next_number(section, 4); has_more(section, i, count); i++)
		put_capabilities_of(section, NULL);
}

static void put_local_time(struct ks_buffer *out, time_t seconds, bool is_numeric)
{
	char text[64] = "";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(text, sizeof(text), is_numeric ? "%F %T" : "%a %b %e %T %Y", &local);
	ks_buffer_puts(out, text);
}

static void put_reference_time(struct section *section)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};
	uint64_t version = next_number(section, 4);
	uint64_t clock = next_number(section, 4);
	uint64_t wall_time = next_number(section, 8);
	uint64_t time = next_number(section, 8);
	const char *name = clock < KS_COUNT(names) && names[clock] ? names[clock] : "(not found)";

	if (version != 1)
		return;
	ks_buffer_printf(section->out, "# clockid: %s (%" PRIu64 ")\n# reference time: ", name,
			 clock);
	put_local_time(section->out, (time_t)(wall_time / KS_NSEC_PER_SEC), true);
	ks_buffer_printf(section->out, ".%06u", (unsigned)(wall_time % KS_NSEC_PER_SEC / 1000));
	put_seconds(section->out, " = ", wall_time, " (TOD) = ");
	ks_buffer_printf(section->out, "%s (%s)\n",
			 ks_input_time(section->recording->input, time).text, name);
}

static void put_machine(struct section *section)
{
	ks_buffer_printf(section->out, "# e_machine : %" PRIu64 "\n", next_number(section, 4));
	ks_buffer_printf(section->out, "#   e_flags : %" PRIu64 "\n", next_number(section, 4));
}

static void put_cache_line_size(struct section *section)
{
	ks_buffer_printf(section->out, "# cacheline size: %" PRIu64 "\n", next_number(section, 4));
}

/* By the feature's number. */
static const struct feature_style styles[FEATURES_OF_PERF] = {
	[1] = { "TRACING_DATA", NULL, NULL },
	{ "BUILD_ID", NULL, NULL },
	{ "HOSTNAME", "hostname", put_text },
	{ "OSRELEASE", "os release", put_text },
	{ "VERSION", "perf version", put_text },
	{ "ARCH", "arch", put_text },
	{ "NRCPUS", NULL, put_cpu_counts },
	{ "CPUDESC", "cpudesc", put_text },
	{ "CPUID", "cpuid", put_text },
	{ "TOTAL_MEM", NULL, put_memory },
	{ "CMDLINE", NULL, put_command },
	{ "EVENT_DESC", NULL, put_events },
	{ "CPU_TOPOLOGY", NEEDS_MORE_DETAIL },
	{ "NUMA_TOPOLOGY", NEEDS_MORE_DETAIL },
	{ "BRANCH_STACK", "contains samples with branch stack", put_title },
	{ "PMU_MAPPINGS", NULL, put_pmus },
	{ "GROUP_DESC", NULL, put_groups },
	{ "AUXTRACE", "contains AUX area data (e.g. instruction trace)", put_title },
	{ "STAT", "contains stat data", put_title },
	{ "CACHE", NEEDS_MORE_DETAIL },
	{ "SAMPLE_TIME", NULL, put_sample_times },
	{ "MEM_TOPOLOGY", NEEDS_MORE_DETAIL },
	{ "CLOCKID", NULL, put_clock_frequency },
	{ "DIR_FORMAT", NULL, put_directory_version },
	{ "BPF_PROG_INFO", "bpf_prog_info empty", put_title_if_empty },
	{ "BPF_BTF", "btf info empty", put_title_if_empty },
	{ "COMPRESSED", NULL, put_compression },
	{ "CPU_PMU_CAPS", NULL, put_cpu_capabilities },
	{ "CLOCK_DATA", NULL, put_reference_time },
	{ "HYBRID_TOPOLOGY", NEEDS_MORE_DETAIL },
	{ "PMU_CAPS", NULL, put_capabilities },
	{ "CPU_DOMAIN_INFO", NEEDS_MORE_DETAIL },
	{ "E_MACHINE", NULL, put_machine },
	{ "CLN_SIZE", NULL, put_cache_line_size },
};

static struct ks_error *put_features(const struct ks_perf_recording *recording,
				     struct ks_buffer *out)
{
	KS_CLEANUP(ks_arena_deinit) struct ks_arena arena = { 0 };

	for (size_t i = 0; i < KS_COUNT(styles); i++) {
		struct section section = { recording, &styles[i], recording->features[i], &arena,
					   out };
		size_t start = out->size;

		if (!(recording->feature_bits >> i & 1) || !styles[i].put)
			continue;
		styles[i].put(&section);
		if (section.cursor.failed)
			out->size = start;
		KS_TRY(ks_notes_absorb(
			&recording->catalog->notes, recording->input->path,
			ks_cursor_check(&section.cursor, "a section of the header")));
	}
	return NULL;
}

struct ks_error *ks_perf_describe_header(struct ks_source *source, struct ks_buffer *out)
{
	const struct ks_perf_recording *recording =
		KS_CONTAINER_OF(source, struct ks_perf_recording, source);
	uint64_t start = recording->data_section_start;
	uint64_t end = recording->has_pipe_format ? 0 : recording->data_end;
	struct stat status;

	if (fstat(recording->fd, &status) < 0)
		return ks_error_system("cannot read %s", recording->input->path);
	ks_buffer_puts(out, RULE "# captured on    : ");
	put_local_time(out, status.st_mtime, false);
	ks_buffer_printf(out,
			 "\n# header version : 1\n# data offset    : %" PRIu64
			 "\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n",
			 start, end - start, end);
	if (recording->has_pipe_format) {
		ks_buffer_puts(out, RULE "#\n");
		return put_features(recording, out);
	}
	KS_TRY(put_features(recording, out));
	ks_buffer_puts(out, "# missing features: ");
	for (size_t i = 1; i < KS_COUNT(styles); i++)
		if (!(recording->feature_bits >> i & 1))
			ks_buffer_printf(out, "%s ", styles[i].name);
	ks_buffer_puts(out, "\n" RULE "#\n");
	return NULL;
}
