#include "sink/text/perf/fields.h"

#include <linux/perf_event.h>
#include <strings.h>

#include "kstrace/base/cleanup.h"
#include "kstrace/base/text.h"

#define FIELDS_OF_SAMPLE (FIELDS_OF_HEADING | FIELD_PERIOD | FIELDS_OF_FRAME)
#define FIELDS_OF_MEMORY                                                                 \
	(FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT | FIELD_RETIRE_LAT | \
	 FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE)
#define FIELDS_OF_PAYLOAD (FIELD_TRACE | FIELD_BPF_OUTPUT)
#define NO_HARDWARE_TRACE "it needs a decoded hardware trace, such as Intel PT's"
#define NO_MACHINE_CODE "kstrace prints no machine code"
#define NO_GUESTS "kstrace does not tell a guest's samples apart"
#define MAX_MISSPELLING 3

/* Those with a bit come first, and loops stop at the first without one. */
static const struct field {
	const char *name;
	uint32_t bit;
	uint64_t parts;	    /* of which a sample must have one */
	const char *remedy; /* perf record's option for them; without a bit, why it is refused */
} all_fields[] = {
	{ "comm", FIELD_COMM, 0, NULL },
	{ "pid", FIELD_PID, PERF_SAMPLE_TID, NULL },
	{ "tid", FIELD_TID, PERF_SAMPLE_TID, NULL },
	{ "cpu", FIELD_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "misc", FIELD_MISC, 0, NULL },
	{ "tod", FIELD_TOD, 0, NULL },
	{ "time", FIELD_TIME, PERF_SAMPLE_TIME, "-T" },
	{ "period", FIELD_PERIOD, 0, NULL },
	{ "event", FIELD_EVENT, 0, NULL },
	{ "trace", FIELD_TRACE, 0, NULL },
	{ "addr", FIELD_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "data_src", FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ "weight", FIELD_WEIGHT, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ins_lat", FIELD_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "retire_lat", FIELD_RETIRE_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ip", FIELD_IP, PERF_SAMPLE_IP, NULL },
	{ "sym", FIELD_SYM, 0, NULL },
	{ "symoff", FIELD_SYMOFF, 0, NULL },
	{ "dso", FIELD_DSO, 0, NULL },
	{ "dsoff", FIELD_DSOFF, 0, NULL },
	{ "srcline", FIELD_SRCLINE, 0, NULL },
	{ "iregs", FIELD_IREGS, PERF_SAMPLE_REGS_INTR, "-I" },
	{ "uregs", FIELD_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ "brstack", FIELD_BRSTACK, 0, NULL },
	{ "brstacksym", FIELD_BRSTACKSYM, 0, NULL },
	{ "bpf-output", FIELD_BPF_OUTPUT, 0, NULL },
	{ "phys_addr", FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ "data_page_size", FIELD_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
	{ "code_page_size", FIELD_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },

	{ "callindent", 0, 0, NO_HARDWARE_TRACE },
	{ "flags", 0, 0, NO_HARDWARE_TRACE },
	{ "ipc", 0, 0, NO_HARDWARE_TRACE },
	{ "synth", 0, 0, NO_HARDWARE_TRACE },
	{ "insn", 0, 0, NO_MACHINE_CODE },
	{ "insnlen", 0, 0, NO_MACHINE_CODE },
	{ "disasm", 0, 0, NO_MACHINE_CODE },
	{ "brstackinsn", 0, 0, NO_MACHINE_CODE },
	{ "brstackinsnlen", 0, 0, NO_MACHINE_CODE },
	{ "brstackdisasm", 0, 0, NO_MACHINE_CODE },
	{ "machine_pid", 0, 0, NO_GUESTS },
	{ "vcpu", 0, 0, NO_GUESTS },
	{ "brstackoff", 0, 0, "brstack,dsoff gives the branches' offsets in their binaries" },
	{ "brcntr", 0, 0, "kstrace does not read the counters of branches" },
	{ "cgroup", 0, 0, "kstrace does not read the cgroups of samples" },
	{ "metric", 0, 0, "kstrace does not have perf's tables of metrics" },
	{ "srccode", 0, 0, "kstrace prints no source code; srcline gives the file and line" },
};

static const struct {
	const char *name; /* in front of a list */
	uint32_t defaults;
	uint32_t invalid;
} classes[KS_PERF_EVENT_CLASSES] = {
	[KS_PERF_HARDWARE] = { "hw", FIELDS_OF_SAMPLE, FIELDS_OF_PAYLOAD },
	[KS_PERF_SOFTWARE] = { "sw", FIELDS_OF_SAMPLE | FIELD_BPF_OUTPUT, FIELD_TRACE },
	[KS_PERF_TRACEPOINT] = { "trace", FIELDS_OF_HEADING | FIELD_TRACE, 0 },
	[KS_PERF_HARDWARE_CACHE] = { NULL, FIELDS_OF_SAMPLE, FIELDS_OF_PAYLOAD },
	[KS_PERF_RAW] = { "raw", FIELDS_OF_SAMPLE | FIELDS_OF_MEMORY, FIELDS_OF_PAYLOAD },
	[KS_PERF_BREAKPOINT] = { "break", FIELDS_OF_SAMPLE, FIELDS_OF_PAYLOAD },
	[KS_PERF_OTHER_PMU] = { NULL, FIELDS_OF_SAMPLE, FIELDS_OF_PAYLOAD },
};

/* A list of fields is for the classes from `first` to `last`. */
struct scope {
	size_t first;
	size_t last;
};

static struct ks_error *find_scope(const char *name, struct scope *scope)
{
	for (size_t i = 0; i < KS_COUNT(classes); i++) {
		*scope = (struct scope){ i, i };
		if (classes[i].name && strcasecmp(name, classes[i].name) == 0)
			return NULL;
	}
	if (strcasecmp(name, "synth") == 0)
		return ks_error_usage("-F synth: is not supported: " NO_HARDWARE_TRACE);
	return ks_error_usage("-F takes hw, sw, trace, raw or break before a colon, not '%s'",
			      name);
}

static struct ks_error *no_such_field(const char *name)
{
	size_t least = MAX_MISSPELLING;
	const char *nearest = NULL;
	KS_AUTOBUFFER names = { 0 };

	for (size_t i = 0; all_fields[i].bit; i++) {
		size_t distance = ks_text_distance(name, all_fields[i].name, least);

		ks_buffer_printf(&names, "%s%s", i ? ", " : "", all_fields[i].name);
		if (distance < least) {
			least = distance;
			nearest = all_fields[i].name;
		}
	}
	if (nearest)
		return ks_error_usage("-F has no field '%s'; did you mean %s?", name, nearest);
	return ks_error_usage("-F has no field '%s', only: %s", name, ks_buffer_string(&names));
}

static const struct field *find_field(const char *name)
{
	for (size_t i = 0; i < KS_COUNT(all_fields); i++)
		if (strcasecmp(name, all_fields[i].name) == 0)
			return &all_fields[i];
	return NULL;
}

static struct ks_error *choose_field(struct ks_perf_text_options *options, struct scope scope,
				     const char *name, bool removes)
{
	const struct field *field = find_field(name);
	bool is_for_all = scope.first != scope.last;

	if (!field)
		return no_such_field(name);
	if (!field->bit && !removes)
		return ks_error_usage("perf script's field %s is not supported: %s", field->name,
				      field->remedy);
	if (!is_for_all && (classes[scope.first].invalid & field->bit))
		return ks_error_usage("%s events have no field %s", classes[scope.first].name,
				      field->name);
	for (size_t i = scope.first; i <= scope.last; i++) {
		struct ks_perf_field_choice *choice = &options->fields[i];

		if (classes[i].invalid & field->bit)
			continue;
		choice->is_given = true;
		if (removes) {
			choice->added &= ~field->bit;
			choice->required &= ~field->bit;
			choice->removed |= field->bit;
		} else {
			choice->added |= field->bit;
			choice->required |= is_for_all ? field->bit : 0;
		}
	}
	return NULL;
}

static bool is_sign(char character)
{
	return character == '+' || character == '-';
}

struct ks_error *ks_perf_text_choose_fields(struct ks_perf_text_options *options, const char *list)
{
	struct scope scope = { 0, KS_PERF_EVENT_CLASSES - 1 };
	KS_AUTOFREE char *copy = calloc(strlen(list) + 1, 1);
	char *rest = copy;
	bool edits;

	KS_TRY_ALLOC(copy);
	for (size_t size = 0; *list; list++)
		if (*list != ' ')
			copy[size++] = *list;
	if (!copy[strspn(copy, ",")])
		return ks_error_usage("-F needs fields, such as comm,tid,time or +pid");
	if (strchr(copy, ':'))
		KS_TRY(find_scope(strsep(&rest, ":"), &scope));
	edits = is_sign(rest[strspn(rest, ",")]);
	for (size_t i = scope.first; !edits && i <= scope.last; i++)
		options->fields[i] =
			(struct ks_perf_field_choice){ .removed = UINT32_MAX, .is_given = true };
	for (const char *name; (name = strsep(&rest, ","));) {
		if (!*name)
			continue;
		if (is_sign(*name) != edits)
			return ks_error_usage(
				"in one -F, either all fields have a + or - in front, "
				"or none has");
		KS_TRY(choose_field(options, scope, name + edits, *name == '-'));
	}
	return NULL;
}

uint32_t ks_perf_chosen_fields(const struct ks_perf_text_options *options,
			       enum ks_perf_event_class kind)
{
	const struct ks_perf_field_choice *choice = &options->fields[kind];
	uint32_t fields = (classes[kind].defaults & ~choice->removed) | choice->added;

	return fields & FIELD_DSOFF ? fields | FIELD_DSO : fields;
}

struct ks_error *ks_perf_fit_fields(uint32_t *fields, uint32_t required, const char *event,
				    uint64_t parts)
{
	for (const struct field *field = all_fields; field->bit; field++) {
		if (!(*fields & field->bit) || !field->parts || (parts & field->parts))
			continue;
		if (required & field->bit)
			return ks_error_input("-F %s: it was not recorded for %s%s%s", field->name,
					      event, field->remedy ? "; use perf record " : "",
					      field->remedy ? field->remedy : "");
		*fields &= ~field->bit;
	}
	if ((*fields & FIELD_SYMOFF) && !(*fields & FIELD_SYM))
		return ks_error_usage(
			"-F: symoff needs sym; to leave out both, use -F -sym,-symoff");
	if ((*fields & FIELD_SRCLINE) && !(*fields & FIELD_IP))
		return ks_error_usage("-F: srcline needs ip, which %s does not show; add +ip",
				      event);
	return NULL;
}
