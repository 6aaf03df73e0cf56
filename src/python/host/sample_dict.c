#include "python/host/sample_dict.h"

#include "python/host/reused_dict.h"
#include "python/host/sample_lists.h"
#include "python/perf_map.h"

#define PERF_6_1_ATTR_SIZE 128

/* The positions of keys, in perf's order. */
#define INDEX_OF_INNER 2
#define INDEX_OF_TIME 4
#define INDEX_OF_READ_VALUES 8

/* How far an address is resolved decides which keys a dict has. */
enum resolution {
	UNMAPPED,
	MAPPED,
	RESOLVED,
	RESOLUTION_LEVELS,
};

struct place {
	struct ks_frame frame;
	const struct ks_symbol *symbol;
};

struct place_keys {
	const char *dso, *build_id, *start, *end, *file_offset, *symbol, *offset;
};

struct dicts {
	struct ks_reused_dict outer;
	struct ks_reused_dict inner;
	size_t index_of_last_values;
	/* What they were last filled from, to compare with. */
	struct ks_record record;
	uint8_t sample[offsetof(struct ks_sample, who)];
};

struct type_dicts {
	struct place last_place; /* a tracepoint mostly has just one */
	struct dicts *variants[KS_REUSED_CPU_SLOTS * RESOLUTION_LEVELS * RESOLUTION_LEVELS];
};

struct ks_sample_templates {
	PyObject *no_value; /* the tuple of a sample without read values */
	size_t type_count;
	struct type_dicts types[]; /* by index */
};

struct filling {
	struct ks_py_trace *trace;
	const struct ks_record *record;
	const struct ks_sample *sample;
	PyObject *no_value;
	bool as_perf; /* only what perf 6.1 gives */
	struct place at;
	struct place target;
};

void ks_sample_templates_destroy(struct ks_sample_templates *templates)
{
	if (!templates)
		return;
	for (size_t i = 0; i < templates->type_count; i++) {
		for (size_t k = 0; k < KS_COUNT(templates->types[i].variants); k++) {
			struct dicts *dicts = templates->types[i].variants[k];

			if (!dicts)
				continue;
			ks_reused_dict_deinit(&dicts->outer);
			ks_reused_dict_deinit(&dicts->inner);
			free(dicts);
		}
	}
	Py_XDECREF(templates->no_value);
	free(templates);
}

static bool create_templates(size_t count, struct ks_sample_templates **created)
{
	KS_AUTOFREE struct ks_sample_templates *templates =
		calloc(1, sizeof(*templates) + count * sizeof(templates->types[0]));

	if (!templates)
		return ks_py_no_memory();
	templates->type_count = count;
	if (!(templates->no_value = Py_BuildValue("(iii)", 0, 0, 0)))
		return false;
	*created = KS_STEAL(templates);
	return true;
}

static inline bool set_number(struct ks_reused_dict *dict, const char *key, uint64_t value)
{
	return KS_REUSED_DICT_SET(dict, key, value, PyLong_FromUnsignedLongLong(value));
}

/* `text` lives as long as the trace. */
static inline bool set_text(struct ks_reused_dict *dict, const char *key, const char *text)
{
	return KS_REUSED_DICT_SET(dict, key, (uintptr_t)text, ks_py_string(text));
}

/* A pid or a CPU, which is -1 if unknown. */
static inline bool set_id(const struct filling *filling, struct ks_reused_dict *dict,
			  const char *key, int32_t id)
{
	int64_t value = filling->as_perf ? (int64_t)(uint32_t)id : id;

	return KS_REUSED_DICT_SET(dict, key, value,
				  ks_values_signed(&filling->trace->values, value));
}

static enum resolution resolution_of(struct place place)
{
	if (place.symbol)
		return RESOLVED;
	return place.frame.map ? MAPPED : UNMAPPED;
}

static bool set_place(const struct filling *filling, struct ks_reused_dict *dict,
		      const struct place_keys *keys, struct place place)
{
	const struct ks_map *map = place.frame.map;

	if (!map)
		return true;
	if (!set_text(dict, keys->dso, ks_frame_dso_name(place.frame, place.symbol)) ||
	    !set_text(dict, keys->build_id, ks_perf_map_build_id(map)) ||
	    !set_number(dict, keys->start, ks_perf_map_start(map)) ||
	    !set_number(dict, keys->end, ks_perf_map_end(map)) ||
	    (!filling->as_perf && !set_number(dict, keys->file_offset, map->file_offset)))
		return false;
	return !place.symbol ||
	       (set_text(dict, keys->symbol, place.symbol->name) &&
		set_number(dict, keys->offset, ks_frame_offset(place.frame, place.symbol)));
}

static bool set_read_values(const struct filling *filling, struct ks_reused_dict *dict)
{
	const struct ks_sample *sample = filling->sample;

	if ((sample->has_time_enabled && !set_number(dict, "time_enabled", sample->time_enabled)) ||
	    (sample->has_time_running && !set_number(dict, "time_running", sample->time_running)))
		return false;
	if (sample->value_count)
		return ks_reused_dict_put(dict, "values", 0, ks_py_read_values(sample));
	return ks_reused_dict_put_list(dict, "values", filling->no_value);
}

static bool set_target(const struct filling *filling, struct ks_reused_dict *dict)
{
	static const struct place_keys keys = {
		"addr_dso",	  "addr_dso_bid", "addr_dso_map_start", "addr_dso_map_end",
		"addr_map_pgoff", "addr_symbol",  "addr_symoff",
	};

	return KS_REUSED_DICT_SET(dict, "addr_correlates_sym", true, Py_NewRef(Py_True)) &&
	       set_place(filling, dict, &keys, filling->target);
}

static PyObject *fill_inner(const struct filling *filling, struct ks_reused_dict *dict)
{
	const struct ks_record *record = filling->record;
	const struct ks_sample *sample = filling->sample;

	if (!ks_reused_dict_begin(dict, true) || !set_id(filling, dict, "pid", record->pid) ||
	    !set_id(filling, dict, "tid", record->tid) ||
	    !set_id(filling, dict, "cpu", record->cpu) || !set_number(dict, "ip", sample->at.ip) ||
	    !ks_reused_dict_put_time(dict, "time", record->ts) ||
	    !set_number(dict, "period", sample->period) ||
	    !set_number(dict, "phys_addr", sample->physical_address) ||
	    !set_number(dict, "addr", sample->address) || !set_read_values(filling, dict) ||
	    !set_number(dict, "weight", sample->weight) ||
	    !set_number(dict, "transaction", sample->transaction) ||
	    !set_number(dict, "datasrc", sample->data_source) ||
	    !KS_REUSED_DICT_SET(dict, "datasrc_decode", sample->data_source,
				ks_py_data_source(sample->data_source)) ||
	    !set_number(dict, "cpumode", sample->cpu_mode))
		return NULL;
	if (!filling->as_perf && (!set_number(dict, "id", sample->id) ||
				  !set_number(dict, "stream_id", sample->stream_id) ||
				  !set_number(dict, "ins_lat", sample->instruction_latency)))
		return NULL;
	if (sample->has_target && !set_target(filling, dict))
		return NULL;
	return ks_reused_dict_finish(dict);
}

static PyObject *attr_bytes(const struct filling *filling)
{
	struct ks_bytes attr = filling->record->type->attr;

	if (filling->as_perf)
		attr.size = KS_MIN(attr.size, PERF_6_1_ATTR_SIZE);
	return PyBytes_FromStringAndSize((const char *)attr.data, (Py_ssize_t)attr.size);
}

static bool set_stacks(const struct filling *filling, struct ks_reused_dict *dict)
{
	const struct ks_sample *sample = filling->sample;

	if (!ks_reused_dict_put_callchain(dict, "callchain", filling->trace,
					  filling->record->callchain))
		return false;
	if (!sample->branch_count)
		return ks_reused_dict_put_list(dict, "brstack", NULL) &&
		       ks_reused_dict_put_list(dict, "brstacksym", NULL);
	return ks_reused_dict_put(dict, "brstack", 0, ks_py_branches(sample)) &&
	       ks_reused_dict_put(dict, "brstacksym", 0, ks_py_branch_symbols(sample));
}

static inline bool set_registers(const struct filling *filling, struct ks_reused_dict *dict,
				 const char *key, enum ks_register_set set)
{
	const char *architecture = filling->record->type->input->architecture;

	if (!filling->sample->register_masks[set])
		return set_text(dict, key, "");
	return ks_reused_dict_put(dict, key, 0,
				  ks_py_registers(filling->sample, set, architecture));
}

static bool set_payload(struct ks_reused_dict *dict, const struct ks_record *record)
{
	return ks_reused_dict_put(
		dict, "raw_buf", 0,
		PyBytes_FromStringAndSize((const char *)record->payload, record->size));
}

static bool set_last_values(const struct filling *filling, struct ks_reused_dict *dict)
{
	return set_stacks(filling, dict) &&
	       set_registers(filling, dict, "iregs", KS_REGISTERS_INTERRUPT) &&
	       set_registers(filling, dict, "uregs", KS_REGISTERS_USER);
}

static PyObject *fill(const struct filling *filling, struct dicts *dicts)
{
	static const struct place_keys keys = {
		"dso", "dso_bid", "dso_map_start", "dso_map_end", "map_pgoff", "symbol", "symoff",
	};
	const struct ks_record *record = filling->record;
	struct ks_reused_dict *dict = &dicts->outer;

	dicts->record.comm = NULL;
	if (!ks_reused_dict_begin(dict, false) ||
	    !set_text(dict, "ev_name", record->type->full_name) ||
	    !KS_REUSED_DICT_SET(dict, "attr", 0, attr_bytes(filling)) ||
	    !ks_reused_dict_put(dict, "sample", 0, fill_inner(filling, &dicts->inner)) ||
	    !set_payload(dict, record) ||
	    !KS_REUSED_DICT_SET(dict, "comm", record->comm->index,
				ks_values_name(&filling->trace->values, record->comm)) ||
	    !set_place(filling, dict, &keys, filling->at))
		return NULL;
	dicts->index_of_last_values = dict->next;
	if (!set_last_values(filling, dict))
		return NULL;
	dicts->record = *record;
	memcpy(dicts->sample, filling->sample, sizeof(dicts->sample));
	return ks_reused_dict_finish(dict);
}

/* As is usual for a tracepoint: the same task hits the same place again. */
static bool is_like_last(const struct filling *filling, const struct dicts *dicts)
{
	const struct ks_record *record = filling->record;

	return record->comm == dicts->record.comm && record->tid == dicts->record.tid &&
	       record->pid == dicts->record.pid && record->cpu == dicts->record.cpu &&
	       memcmp(dicts->sample, filling->sample, sizeof(dicts->sample)) == 0;
}

/* Sets only the values that is_like_last() does not compare. */
static PyObject *refill(const struct filling *filling, struct dicts *dicts)
{
	struct ks_reused_dict *outer = &dicts->outer;
	struct ks_reused_dict *inner = &dicts->inner;

	if (!ks_reused_dict_begin(outer, false) || !ks_reused_dict_begin(inner, true))
		return NULL;
	inner->next = INDEX_OF_TIME;
	if (!ks_reused_dict_put_time(inner, "time", filling->record->ts))
		return NULL;
	inner->next = INDEX_OF_READ_VALUES;
	outer->next = INDEX_OF_INNER;
	if (!set_read_values(filling, inner) ||
	    !ks_reused_dict_put(outer, "sample", 0, ks_reused_dict_finish(inner)) ||
	    !set_payload(outer, filling->record))
		return NULL;
	outer->next = dicts->index_of_last_values;
	return set_last_values(filling, outer) ? ks_reused_dict_finish(outer) : NULL;
}

static struct place resolve(struct ks_frame frame)
{
	return (struct place){ frame, ks_frame_symbol(frame) };
}

static size_t variant_of(const struct filling *filling)
{
	size_t keys =
		resolution_of(filling->at) * RESOLUTION_LEVELS + resolution_of(filling->target);

	return keys * KS_REUSED_CPU_SLOTS + ks_reused_cpu_slot(filling->record->cpu);
}

PyObject *ks_py_sample_dict(struct ks_sample_templates **templates, struct ks_py_trace *trace,
			    const struct ks_record *record)
{
	struct ks_sample neutral;
	const struct ks_sample *sample = ks_record_sample(record, &neutral);
	struct filling filling = {
		.trace = trace, .record = record, .sample = sample, .as_perf = trace->values.as_perf
	};
	struct type_dicts *type;
	struct dicts **dicts;

	if (!*templates && !create_templates(trace->trace->catalog.types.limit, templates))
		return NULL;
	filling.no_value = (*templates)->no_value;
	type = &(*templates)->types[record->type->index];
	if (type->last_place.frame.ip != sample->at.ip ||
	    type->last_place.frame.map != sample->at.map)
		type->last_place = resolve(sample->at);
	filling.at = type->last_place;
	if (sample->has_target)
		filling.target = resolve(
			(struct ks_frame){ .ip = sample->address, .map = sample->target_map });
	dicts = &type->variants[variant_of(&filling)];
	if (!*dicts && !(*dicts = calloc(1, sizeof(**dicts))))
		return PyErr_NoMemory();
	return is_like_last(&filling, *dicts) ? refill(&filling, *dicts) : fill(&filling, *dicts);
}
