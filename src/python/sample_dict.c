#include "python/sample_dict.h"

#include "python/callchain.h"
#include "python/template.h"

/* clang-format off */
enum { EV_NAME, ATTR, SAMPLE, RAW_BUF, COMM, CALLCHAIN, BRSTACK, BRSTACKSYM, IREGS, UREGS };
static const char *const top_keys[] = {
	"ev_name", "attr", "sample", "raw_buf", "comm", "callchain", "brstack", "brstacksym",
	"iregs", "uregs",
};

enum {
	PID, TID, CPU, IP, TIME, PERIOD, PHYS_ADDR, ADDR, VALUES, WEIGHT, TRANSACTION, DATASRC,
	DATASRC_DECODE, CPUMODE,
};
static const char *const sample_keys[] = {
	"pid", "tid", "cpu", "ip", "time", "period", "phys_addr", "addr", "values", "weight",
	"transaction", "datasrc", "datasrc_decode", "cpumode",
};
/* clang-format on */

#define NO_DATA_SOURCE_TEXT "|OP N/A|LVL N/A|SNP N/A|TLB N/A|LCK N/A|BLK  N/A"

struct ks_sample_templates {
	struct ks_template sample;
	PyObject *no_value; /* the tuple of a sample without read values */
	size_t type_count;
	struct ks_template tops[]; /* by type index */
};

void ks_sample_templates_destroy(struct ks_sample_templates *templates)
{
	if (!templates)
		return;
	for (size_t i = 0; i < templates->type_count; i++)
		ks_template_deinit(&templates->tops[i]);
	ks_template_deinit(&templates->sample);
	Py_XDECREF(templates->no_value);
	free(templates);
}

static bool create_templates(struct ks_py_trace *trace)
{
	size_t count = trace->trace->catalog.types.count;
	struct ks_sample_templates *templates =
		calloc(1, sizeof(*templates) + count * sizeof(templates->tops[0]));

	if (!templates)
		return ks_py_no_memory();
	templates->type_count = count;
	if ((templates->no_value = Py_BuildValue("(iii)", 0, 0, 0)) &&
	    ks_template_add_all(&templates->sample, sample_keys, KS_COUNT(sample_keys)) &&
	    ks_template_set(&templates->sample, DATASRC_DECODE, ks_py_string(NO_DATA_SOURCE_TEXT)))
		trace->samples = templates;
	else
		ks_sample_templates_destroy(templates);
	return trace->samples;
}

static bool prepare_top(struct ks_template *top, const struct ks_event_type *type)
{
	if (ks_template_add_all(top, top_keys, KS_COUNT(top_keys)) &&
	    ks_template_set(top, EV_NAME, ks_py_string(type->full_name)) &&
	    ks_template_set(top, ATTR,
			    PyBytes_FromStringAndSize((const char *)type->attr.data,
						      (Py_ssize_t)type->attr.size)) &&
	    ks_template_set(top, IREGS, ks_py_string("")) &&
	    ks_template_set(top, UREGS, ks_py_string("")))
		return true;
	ks_template_deinit(top);
	return false;
}

static PyObject *read_values(const struct ks_sample_templates *templates)
{
	PyObject *list = PyList_New(1);

	if (list)
		PyList_SET_ITEM(list, 0, Py_NewRef(templates->no_value));
	return list;
}

static PyObject *inner_dict(struct ks_py_trace *trace, const struct ks_record *record,
			    const struct ks_sample *sample)
{
	struct ks_template *template = &trace->samples->sample;
	struct ks_values *values = &trace->values;
	KS_AUTOREF *dict = NULL;

	if (!ks_template_set(template, PID, ks_values_signed(values, record->pid)) ||
	    !ks_template_set(template, TID, ks_values_signed(values, record->tid)) ||
	    !ks_template_set(template, CPU, ks_values_unsigned(values, (uint32_t)record->cpu)) ||
	    !ks_template_set(template, IP, ks_values_unsigned(values, sample->at.ip)) ||
	    !ks_template_set(template, TIME, PyLong_FromUnsignedLongLong(record->ts)) ||
	    !ks_template_set(template, PERIOD, ks_values_unsigned(values, sample->period)) ||
	    !ks_template_set(template, PHYS_ADDR,
			     ks_values_unsigned(values, sample->physical_address)) ||
	    !ks_template_set(template, ADDR, ks_values_unsigned(values, sample->address)) ||
	    !ks_template_set(template, WEIGHT, ks_values_unsigned(values, sample->weight)) ||
	    !ks_template_set(template, TRANSACTION,
			     ks_values_unsigned(values, sample->transaction)) ||
	    !ks_template_set(template, DATASRC, ks_values_unsigned(values, sample->data_source)) ||
	    !ks_template_set(template, CPUMODE, ks_values_unsigned(values, sample->cpu_mode)) ||
	    !(dict = ks_template_copy(template)) ||
	    !ks_template_set_own(template, dict, VALUES, read_values(trace->samples)))
		return NULL;
	return KS_STEAL(dict);
}

static bool add_location(PyObject *dict, struct ks_frame at)
{
	const struct ks_symbol *symbol = ks_frame_symbol(at);

	if (!ks_py_set_named(dict, "dso", ks_py_string(ks_frame_dso_name(at, symbol))) ||
	    !ks_py_set_named(dict, "dso_bid", ks_py_string(at.map->dso->build_id)) ||
	    !ks_py_set_named(dict, "dso_map_start", PyLong_FromUnsignedLongLong(at.map->start)) ||
	    !ks_py_set_named(dict, "dso_map_end", PyLong_FromUnsignedLongLong(at.map->end)))
		return false;
	return !symbol ||
	       (ks_py_set_named(dict, "symbol", ks_py_string(symbol->name)) &&
		ks_py_set_named(dict, "symoff",
				PyLong_FromUnsignedLongLong(ks_frame_offset(at, symbol))));
}

PyObject *ks_py_sample_dict(struct ks_py_trace *trace, const struct ks_record *record)
{
	struct ks_sample neutral;
	const struct ks_sample *sample = ks_record_sample(record, &neutral);
	struct ks_template *top;
	KS_AUTOREF *dict = NULL;

	if (!trace->samples && !create_templates(trace))
		return NULL;
	top = &trace->samples->tops[record->type->index];
	if ((!top->master && !prepare_top(top, record->type)) ||
	    !ks_template_set(top, COMM, ks_values_name(&trace->values, record->comm)) ||
	    !ks_template_set(
		    top, RAW_BUF,
		    PyBytes_FromStringAndSize((const char *)record->payload, record->size)) ||
	    !(dict = ks_template_copy(top)) ||
	    !ks_template_set_own(top, dict, SAMPLE, inner_dict(trace, record, sample)) ||
	    !ks_template_set_own(top, dict, CALLCHAIN, ks_py_callchain(trace, record->callchain)) ||
	    !ks_template_set_own(top, dict, BRSTACK, PyList_New(0)) ||
	    !ks_template_set_own(top, dict, BRSTACKSYM, PyList_New(0)) ||
	    (sample->at.map && !add_location(dict, sample->at)))
		return NULL;
	return KS_STEAL(dict);
}
