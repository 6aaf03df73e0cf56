#include "kstrace/model/flags.h"

#define BITS(text, place, bits)                                                          \
	{                                                                                \
		.name = (text), .c_type = "unsigned char", .offset = (place), .size = 1, \
		.element_size = 1, .mask = (bits)                                        \
	}

const struct ks_field ks_flag_fields[KS_FLAG_FIELDS] = {
	BITS("common_irqs_off", KS_FLAGS_OFFSET, KS_FLAG_IRQS_OFF),
	BITS("common_need_resched", KS_FLAGS_OFFSET, KS_FLAG_NEED_RESCHED),
	BITS("common_hardirq", KS_FLAGS_OFFSET, KS_FLAG_HARDIRQ),
	BITS("common_softirq", KS_FLAGS_OFFSET, KS_FLAG_SOFTIRQ),
	BITS("common_nmi", KS_FLAGS_OFFSET, KS_FLAG_NMI),
	BITS("common_preempt_depth", KS_PREEMPT_COUNT_OFFSET, 0x0f),
	BITS("common_migrate_disable", KS_PREEMPT_COUNT_OFFSET, 0xf0),
};

static bool is_byte_at(const struct ks_field *field, const char *name, uint32_t offset)
{
	return field->offset == offset && field->size == 1 && strcmp(field->name, name) == 0;
}

bool ks_has_flags(const struct ks_field *common_fields, size_t count)
{
	return count > 2 && is_byte_at(&common_fields[1], "common_flags", KS_FLAGS_OFFSET) &&
	       is_byte_at(&common_fields[2], "common_preempt_count", KS_PREEMPT_COUNT_OFFSET);
}
