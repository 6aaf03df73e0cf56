#include "python/host/fields_dict.h"

void ks_fields_dicts_deinit(struct ks_fields_dicts *dicts)
{
	for (size_t i = 0; i < KS_COUNT(dicts->by_cpu); i++)
		ks_reused_dict_deinit(&dicts->by_cpu[i]);
}

static inline bool set_field(struct ks_reused_dict *dict, struct ks_values *values,
			     const struct ks_field *field, const struct ks_record *record)
{
	if (field->kind == KS_FIELD_INTEGER)
		return KS_REUSED_DICT_SET(dict, field->name,
					  ks_field_integer(field, record->payload),
					  ks_values_field(values, field, record));
	return ks_reused_dict_put(dict, field->name, 0,
				  ks_values_field_again(values, field, record,
							ks_reused_dict_borrow_next(dict),
							KS_REUSED_VALUE_HOLDERS));
}

PyObject *ks_py_fields_dict(struct ks_fields_dicts *dicts, struct ks_py_trace *trace,
			    const struct ks_record *record)
{
	struct ks_reused_dict *dict = &dicts->by_cpu[ks_reused_cpu_slot(record->cpu)];
	struct ks_values *values = &trace->values;
	uint64_t secs = record->ts / KS_NSEC_PER_SEC;
	int32_t pid = ks_record_common_pid(record);

	if (!ks_reused_dict_begin(dict, false) ||
	    !KS_REUSED_DICT_SET(dict, "common_cpu", record->cpu,
				ks_values_signed(values, record->cpu)) ||
	    !KS_REUSED_DICT_SET(dict, "common_s", secs, ks_values_unsigned(values, secs)) ||
	    !ks_reused_dict_put_time(dict, "common_ns", record->ts % KS_NSEC_PER_SEC) ||
	    !KS_REUSED_DICT_SET(dict, "common_pid", pid, ks_values_signed(values, pid)) ||
	    !KS_REUSED_DICT_SET(dict, "common_comm", record->comm->index,
				ks_values_name(values, record->comm)) ||
	    !ks_reused_dict_put_callchain(dict, "common_callchain", trace, record->callchain))
		return NULL;
	for (size_t i = 0; i < record->type->field_count; i++)
		if (!set_field(dict, values, &record->type->fields[i], record))
			return NULL;
	return ks_reused_dict_finish(dict);
}
