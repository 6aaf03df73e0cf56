#include "kstrace/model/counter_fields.h"

#define FIELD(text, member)                                                                    \
	{                                                                                      \
		.name = (text), .c_type = "u64", .offset = offsetof(struct ks_sample, member), \
		.size = sizeof(uint64_t), .element_size = sizeof(uint64_t)                     \
	}

const struct ks_field ks_counter_fields[KS_COUNTER_FIELD_COUNT] = {
	FIELD("ip", at.ip),
	FIELD("addr", address),
	FIELD("period", period),
};

const struct ks_field *ks_counter_field(const char *name)
{
	for (size_t i = 0; i < KS_COUNTER_FIELD_COUNT; i++)
		if (strcmp(name, ks_counter_fields[i].name) == 0)
			return &ks_counter_fields[i];
	return NULL;
}

uint64_t ks_counter_field_value(const struct ks_field *field, const struct ks_record *event)
{
	struct ks_sample neutral;

	return ks_field_integer(field, (const uint8_t *)ks_record_sample(event, &neutral));
}
